"""A transformers model whose folder says how to write a conversation and where an answer ends."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from transformers import PreTrainedTokenizerFast, ProcessorMixin
from transformers.utils.chat_template_utils import render_jinja_template

from comparison.cases import PLACEMENTS
from comparison.questions import Traits
from reference.family import Conversation
from reference.pretrained import Pretrained

# fovea is made to say each added token to see whether it stops, and Gemma has thousands.
MOST_TOKENS_TO_TRY = 100


class ChatModel(Pretrained):
    traits = Traits(more_shapes=PLACEMENTS)

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.config = self.read_json("config.json")
        self.processor_settings, _ = ProcessorMixin.get_processor_dict(folder)
        added = self.tokenizer.get_added_tokens_decoder()
        if len(added) <= MOST_TOKENS_TO_TRY and (folder / "generation_config.json").exists():
            ids = self.read_json("generation_config.json")["eos_token_id"]
            self.stop_tokens = tuple(added[id_].content for id_ in (ids if isinstance(ids, list) else [ids]))

    @cached_property
    def text_settings(self) -> Any:
        """transformers' tokenizer. Only its named tokens and its template are used."""
        return PreTrainedTokenizerFast.from_pretrained(self.folder)

    @property
    def template(self) -> str | None:
        found: str | None = self.processor_settings.get("chat_template") or self.text_settings.chat_template
        return found

    def render(self, conversation: Conversation) -> str:
        (text,), _ = render_jinja_template(
            [conversation],
            chat_template=self.template,
            add_generation_prompt=True,
            **self.text_settings.special_tokens_map,
        )
        return str(text)

    def encode(self, text: str, placeholder: str = "", images: Sequence[str] = ()) -> list[int]:
        """Each of `images` takes the place of one placeholder. A start token is the template's to write."""
        first, *others = text.split(placeholder) if images else [text]
        expanded = first + "".join(image + after for image, after in zip(images, others, strict=True))
        return list(self.tokenizer.encode(expanded, add_special_tokens=False).ids)
