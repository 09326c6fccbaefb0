"""The text files of Gemma, Mistral, Qwen and Llama 3: small vocabularies with the published pipelines."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tiny.files import write_json
from tiny.tokenizer import (
    FALLBACK_DECODERS,
    MARK_SPACES,
    SPACE_MARK,
    ByteTokenizer,
    FallbackTokenizer,
    added_token,
    split_by,
    starting_with,
)

_LEAD, _UPPER, _LOWER = (
    r"[^\r\n\p{L}\p{N}]?",
    r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]",
    r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]",
)
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
TEKKEN_PATTERN = (
    rf"{_LEAD}{_UPPER}*{_LOWER}+|{_LEAD}{_UPPER}+{_LOWER}*|\p{{N}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|{_SPACES}"
)
QWEN_PATTERN = (
    rf"(?i:'s|'t|'re|'ve|'m|'ll|'d)|{_LEAD}\p{{L}}+|\p{{N}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|{_SPACES}"
)
# Combining marks count as letters.
QWEN35_PATTERN = QWEN_PATTERN.replace(r"\p{L}+", r"[\p{L}\p{M}]+").replace(r"\s\p{L}", r"\s\p{L}\p{M}")
LLAMA3_PATTERN = QWEN_PATTERN.replace(r"|\p{N}|", r"|\p{N}{1,3}|")
GEMMA4_SIZE = 448


@dataclass(frozen=True)
class Vocabulary:
    tokenizer: Mapping[str, Any]  # tokenizer.json
    settings: Mapping[str, object]  # tokenizer_config.json
    stop_tokens: tuple[str, ...]

    @property
    def ids(self) -> dict[str, int]:
        added = {token["content"]: token["id"] for token in self.tokenizer["added_tokens"]}
        return {**self.tokenizer["model"]["vocab"], **added}

    def write(self, folder: Path, template: str | None = None, **sampling: object) -> None:
        """`template` goes into tokenizer_config.json."""
        write_json(folder / "tokenizer.json", self.tokenizer)
        chat = {"chat_template": template} if template else {}
        write_json(folder / "tokenizer_config.json", {**self.settings, **chat})
        stops = [self.ids[token] for token in self.stop_tokens]
        write_json(folder / "generation_config.json", {"eos_token_id": stops, **sampling})


def _renumbered(file: dict[str, Any], added: list[str], pieces: list[str], text: list[str]) -> dict[str, Any]:
    """`pieces` is the model's vocabulary, and other added tokens follow it. Those in `text` are printed."""
    ids = {token: id_ for id_, token in enumerate(dict.fromkeys([*pieces, *added]))}
    return file | {
        "added_tokens": [added_token(ids[token], token, False, special=token not in text) for token in added],
        "model": file["model"] | {"vocab": {token: ids[token] for token in pieces}},
    }


def _gemma_file(control: list[str], text: list[str], last: list[str], beyond: list[str]) -> dict[str, Any]:
    """Added tokens lie before the model's pieces, after them, and `beyond` the model's vocabulary."""
    first = ["<pad>", "<eos>", "<bos>", "<unk>", *control, *text]
    base = FallbackTokenizer([], ())
    file = _renumbered(base.to_json(), [*first, *last, *beyond], [*first, *base.ids, *last], text)
    file["model"]["merges"] = [*map(list, base.merges.values()), [SPACE_MARK, SPACE_MARK]]
    split = {"type": "Split", "pattern": {"String": " "}, "behavior": "MergedWithPrevious", "invert": False}
    return file | {
        "normalizer": MARK_SPACES,
        "pre_tokenizer": split,
        "post_processor": starting_with("<bos>", file["model"]["vocab"]),
        "decoder": {"type": "Sequence", "decoders": FALLBACK_DECODERS},
    }


def _gemma() -> Vocabulary:
    text = [*("\n" * count for count in range(1, 6)), 2 * SPACE_MARK, "<s>", "</s>"]
    markers = {"boi_token": "<start_of_image>", "eoi_token": "<end_of_image>"}
    file = _gemma_file(
        ["<start_of_turn>", "<end_of_turn>"], text, [*markers.values()], ["<image_soft_token>"]
    )
    image_tokens = markers | {"image_token": "<image_soft_token>"}
    settings = {
        "tokenizer_class": "GemmaTokenizer",
        "add_bos_token": True,
        **{f"{name}_token": f"<{name}>" for name in ("bos", "eos", "pad", "unk")},
        **image_tokens,
        "extra_special_tokens": image_tokens,
    }
    return Vocabulary(file, settings, ("<eos>", "<end_of_turn>"))


def _gemma4() -> Vocabulary:
    names = ("turn", "channel", "tool", "tool_call", "tool_response", "image", "audio")
    pairs = [token for name in names for token in (f"<|{name}>", f"<{name}|>")]
    file = _gemma_file([*pairs, "<|think|>", '<|"|>'], [], ["<|image|>", "<|audio|>", "<|video|>"], [])
    # The published vocabulary fills the model's, and llama.cpp's converter relies on that.
    pieces = file["model"]["vocab"]
    for piece in ["\n", 2 * SPACE_MARK, *(f"<unused{index}>" for index in range(GEMMA4_SIZE))]:
        if len(pieces) < GEMMA4_SIZE:
            pieces[piece] = len(pieces)
    settings = {
        "tokenizer_class": "GemmaTokenizer",
        **{f"{name}_token": f"<{name}>" for name in ("bos", "eos", "pad", "unk")},
        "mask_token": None,
        **{"boi_token": "<|image>", "eoi_token": "<image|>", "image_token": "<|image|>"},
        **{"boa_token": "<|audio>", "eoa_token": "<audio|>", "audio_token": "<|audio|>"},
    }
    return Vocabulary(file, settings, ("<eos>", "<turn|>", "<|tool_response>"))


def _with_start_token(file: dict[str, Any], start: str, stops: tuple[str, ...]) -> Vocabulary:
    settings = {"tokenizer_class": "PreTrainedTokenizerFast", "bos_token": start, "eos_token": stops[-1]}
    file["model"]["ignore_merges"] = True
    file["post_processor"] = starting_with(start, Vocabulary(file, settings, stops).ids)
    return Vocabulary(file, settings, stops)


def _tekken() -> Vocabulary:
    named = {0: "<unk>", 1: "<s>", 2: "</s>", 3: "[INST]", 4: "[/INST]", 9: "[TOOL_CALLS]", 10: "[IMG]"}
    named |= {11: "<pad>", 12: "[IMG_BREAK]", 13: "[IMG_END]", 17: "[SYSTEM_PROMPT]", 18: "[/SYSTEM_PROMPT]"}
    control = [named.get(id_, f"<SPECIAL_{id_}>") for id_ in range(20)]
    base = ByteTokenizer([])
    # No merge leads to the last piece, so only a look-up of the whole word finds it.
    pieces = [*control, *base.ids, "Describe"]
    file = _renumbered(base.to_json(split_by(TEKKEN_PATTERN)), control, pieces, [])
    return _with_start_token(file, "<s>", ("</s>",))


def _llama3() -> Vocabulary:
    stops = ("<|end_of_text|>", "<|eom_id|>", "<|eot_id|>")
    base = ByteTokenizer(["<|begin_of_text|>", "<|start_header_id|>", "<|end_header_id|>", *stops])
    return _with_start_token(base.to_json(split_by(LLAMA3_PATTERN)), "<|begin_of_text|>", stops)


def _qwen(pattern: str) -> Vocabulary:
    names = "endoftext im_start im_end vision_start vision_end vision_pad image_pad video_pad"
    text = [f"<{slash}{name}>" for name in ("tool_call", "tool_response", "think") for slash in ("", "/")]
    base = ByteTokenizer([])
    added = [*(f"<|{name}|>" for name in names.split()), *text]
    file = _renumbered(base.to_json(split_by(pattern)), added, list(base.ids), text)
    settings = {
        "tokenizer_class": "Qwen2Tokenizer",
        "add_bos_token": False,
        "bos_token": None,
        "eos_token": "<|im_end|>",
        "pad_token": "<|endoftext|>",
    }
    return Vocabulary(file | {"normalizer": {"type": "NFC"}}, settings, ("<|im_end|>", "<|endoftext|>"))


GEMMA, GEMMA4, TEKKEN, LLAMA3 = _gemma(), _gemma4(), _tekken(), _llama3()
QWEN, QWEN35 = _qwen(QWEN_PATTERN), _qwen(QWEN35_PATTERN)
