"""A checkpoint that writes given text, whatever it is asked: each token decides the next."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

from tiny.files import write_weights
from tiny.idefics3 import DOCLING, SMOLVLM, Idefics3Checkpoint
from tiny.tokenizer import ByteTokenizer

BASES = {"docling": DOCLING, "smolvlm": SMOLVLM}
# Logits. The stop token is always the second choice.
SURE, DOUBTFUL, STOP = 40.0, 15.25, 15.0


@dataclass(frozen=True, kw_only=True)
class Scripted(Idefics3Checkpoint):
    pieces: Sequence[str]
    repeat_from: int | None
    doubtful: Collection[str]
    ordinary: Collection[str]

    def tokenizer(self) -> ByteTokenizer:
        usual = super().tokenizer()
        added = [piece for piece in self.pieces if piece not in usual.ids]
        return ByteTokenizer([*usual.control_tokens, *added], ordinary=self.ordinary)

    def write(self, folder: Path) -> None:
        if len(set(self.pieces)) != len(self.pieces) or len(self.pieces) >= self.decoder.width:
            raise ValueError(f"a script is up to {self.decoder.width - 1} different strings")
        tokenizer = self.tokenizer()
        stop = self.chat.control_tokens[-1]
        successors = [*self.pieces, stop if self.repeat_from is None else self.pieces[self.repeat_from]]

        tensors = self.weights().draw()
        for name, tensor in tensors.items():
            if name.startswith("model.text_model") and name.endswith(("o_proj.weight", "down_proj.weight")):
                tensor[:] = 0
        tensors["model.text_model.norm.weight"][:] = self.decoder.width**-0.5

        # Channel i + 1 stands for piece i, and channel 0 for every other token.
        embeddings, head = tensors["model.text_model.embed_tokens.weight"], tensors["lm_head.weight"]
        embeddings[:] = head[:] = 0
        embeddings[:, 0] = 1
        for channel, piece in enumerate(self.pieces, 1):
            embeddings[tokenizer.ids[piece], [0, channel]] = 0, 1
        head[tokenizer.ids[stop]] = STOP
        for channel, piece in enumerate(successors):
            head[tokenizer.ids[piece], channel] = DOUBTFUL if piece in self.doubtful else SURE

        write_weights(folder, tensors, self.dtype)
        self.write_settings(folder)


def write_scripted(
    folder: Path,
    pieces: Sequence[str],
    kind: str = "docling",
    repeat_from: int | None = None,
    doubtful: Collection[str] = (),
    ordinary: Collection[str] | bool = False,
    template: str | None = None,
) -> None:
    """One token for each of `pieces`. After the last it stops, or goes back to `repeat_from` for ever.

    They are control tokens, which a grammar admits only where it spells them, except for those in `ordinary`
    (True: all). `template` replaces the chat template; the prompt that it writes must not end with a piece.
    """
    base = replace(BASES[kind], tied=False)
    if template is not None:
        base = replace(base, chat=replace(base.chat, template=template))
    if isinstance(ordinary, bool):
        ordinary = pieces if ordinary else ()
    settings = {field.name: getattr(base, field.name) for field in fields(base)}
    script = Scripted(
        **settings, pieces=pieces, repeat_from=repeat_from, doubtful=doubtful, ordinary=ordinary
    )
    script.write(folder)
