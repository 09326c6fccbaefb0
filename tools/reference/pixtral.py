"""Pixtral-12B, Mistral Small 3.1 and 3.2, and Ministral 3."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from PIL.Image import Image
from tokenizers import Tokenizer
from transformers import PixtralImageProcessorPil, PixtralProcessor
from transformers.models.pixtral import image_processing_pil_pixtral as sizing

from reference.chat_model import ChatModel
from reference.family import Conversation, ModelInput
from tiny import templates
from tiny.tokenizer import split_by
from tiny.vocabularies import TEKKEN_PATTERN

# For a folder without a template. The published Mistral Small would add a system message with today's date.
FAMILY_TEMPLATES = {"llava": templates.PIXTRAL, "mistral3": templates.mistral_v7(default_system=None)}
_resized_or_zero = sizing.get_resize_output_image_size


class Pixtral(ChatModel):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        # Some published files carry Llama 3's pattern, which the models were not trained with.
        tekken = self.read_json("tokenizer.json") | {"pre_tokenizer": split_by(TEKKEN_PATTERN)}
        self.tokenizer = Tokenizer.from_str(json.dumps(tekken))
        self.images = PixtralImageProcessorPil.from_pretrained(folder)
        patch_size, merge = (
            self.config["vision_config"]["patch_size"],
            self.config.get("spatial_merge_size", 1),
        )
        self.processor = PixtralProcessor(self.images, self.text_settings, patch_size, merge)
        self.unit: int = patch_size * merge

    @property
    def template(self) -> str:
        return super().template or FAMILY_TEMPLATES[self.config["model_type"]]

    @cached_property
    def model(self) -> Any:
        model = super().model
        if self.config["model_type"] == "mistral3":
            # It squeezes away a first axis that is not there, which breaks a picture of one token.
            model.model.multi_modal_projector.register_forward_hook(lambda _module, _inputs, rows: rows[None])
        return model

    def resized(self, picture: object, **options: object) -> tuple[int, int]:
        """Height and width. Where transformers floors a sliver to nothing and fails, it gets one token."""
        height, width = _resized_or_zero(picture, **options)
        return max(height, self.unit), max(width, self.unit)

    def prepare(self, conversation: Conversation, pictures: list[Image]) -> ModelInput:
        text = self.render(conversation)
        if not pictures:
            return ModelInput(self.encode(text), [], {})
        with patch.object(sizing, "get_resize_output_image_size", self.resized):
            inputs = self.images(pictures, patch_size=self.unit, return_tensors="pt")
            raw = self.images(pictures, patch_size=self.unit, do_rescale=False, do_normalize=False)
        tiles = [
            padded[:, :height, :width].transpose(1, 2, 0).astype(np.uint8)
            for padded, (height, width) in zip(raw["pixel_values"], raw["image_sizes"], strict=True)
        ]
        expansions = [self.processor.replace_image_token(raw, index) for index in range(len(pictures))]
        return ModelInput(self.encode(text, self.processor.image_token, expansions), tiles, dict(inputs))

    def plan(self, width: int, height: int) -> tuple[int, int]:
        height, width = self.resized(
            np.broadcast_to(0, (3, height, width)),
            size=self.images.size.longest_edge,
            patch_size=self.unit,
            input_data_format="channels_first",
        )
        return 1, height * width // self.unit**2


REFERENCES = {"llava": Pixtral, "mistral3": Pixtral}
