"""Qwen2.5-VL, Qwen3-VL and Qwen3.5."""

from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from PIL.Image import Image
from transformers import Qwen2VLImageProcessorPil
from transformers.models.qwen2_vl.image_processing_pil_qwen2_vl import smart_resize

from reference.chat_model import ChatModel
from reference.family import Conversation, ModelInput, Refusal
from reference.qwen_clips import QwenClips

DEFAULT_BUDGET = 2048  # fovea's, in tokens for an image


class QwenVL(ChatModel):
    IMAGES_CLASS: ClassVar[Any] = Qwen2VLImageProcessorPil
    IMAGE_TOKEN = "<|image_pad|>"
    COUNTED_FRAMES = 1  # the limits on a picture's pixels count it this many times

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.images = self.IMAGES_CLASS.from_pretrained(folder)
        self.unit: int = self.images.patch_size * self.images.merge_size
        budget = self.COUNTED_FRAMES * DEFAULT_BUDGET * self.unit**2
        self.images.size.longest_edge = min(self.images.size.longest_edge, budget)

    def resized(self, height: int, width: int, fewest: int, most: int) -> Any:
        """Height and width."""
        return smart_resize(height, width, self.unit, fewest, most)

    def prepare(self, conversation: Conversation, pictures: list[Image]) -> ModelInput:
        expansions = [self.IMAGE_TOKEN * self.plan(*picture.size)[1] for picture in pictures]
        ids = self.encode(self.render(conversation), self.IMAGE_TOKEN, expansions)
        if not pictures:
            return ModelInput(ids, [], {})
        # Without these the model gives an image's rows the positions of text.
        types = (torch.tensor([ids]) == self.token_id(self.IMAGE_TOKEN)).long()
        tensors = {**self.images(pictures, return_tensors="pt"), "mm_token_type_ids": types}
        return ModelInput(ids, [self.tile(picture) for picture in pictures], tensors)

    def tile(self, picture: Image) -> NDArray[np.uint8]:
        planes = np.asarray(picture).transpose(2, 0, 1)
        factors = {"factor": self.unit, "temporal_factor": self.COUNTED_FRAMES}
        resized = self.images.resize(planes, self.images.size, self.images.resample, **factors)
        return np.asarray(resized, np.uint8).transpose(1, 2, 0)

    def plan(self, width: int, height: int) -> tuple[int, int]:
        limits = self.images.size.shortest_edge, self.images.size.longest_edge
        try:
            height, width = self.resized(height, width, *limits)
        except ValueError as error:
            raise Refusal from error
        return 1, height * width // self.unit**2

    def clip_reference(self) -> QwenClips:
        return QwenClips(self, self.images)


REFERENCES = dict.fromkeys(["qwen2_5_vl", "qwen3_vl", "qwen3_vl_moe", "qwen3_5", "qwen3_5_moe"], QwenVL)
