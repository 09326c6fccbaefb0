"""Gemma 4 with its tower."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL.Image import Image
from transformers import Gemma4ImageProcessorPil
from transformers.models.gemma4.image_processing_pil_gemma4 import get_aspect_ratio_preserving_size

from reference.chat_model import ChatModel
from reference.clips import ClipReference
from reference.family import Conversation, ModelInput, Refusal

IMAGE = "<|image|>"


class Gemma4Clips(ClipReference):
    def indices(self, videos: Any, metadata: Any, fps: float | None, max_frames: int | None) -> Any:
        """It refuses to take more frames than a clip has, where fovea takes them all."""
        count = min(max_frames or videos.num_frames, metadata.total_num_frames)
        if fps and fps < metadata.fps:
            videos.num_frames = None
            count = min(count, len(videos.sample_frames(metadata, fps=fps)))
        elif fps:
            count = min(count, max(1, int(metadata.duration * fps)))
        return videos.sample_frames(metadata, num_frames=count)


class Gemma4(ChatModel):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.images = Gemma4ImageProcessorPil.from_pretrained(folder)
        patch, pool = self.images.patch_size, self.images.pooling_kernel_size
        self.unit: int = patch * pool
        self.limits: tuple[Any, ...] = patch, self.images.max_soft_tokens * pool**2, pool

    def prepare(self, conversation: Conversation, pictures: list[Image]) -> ModelInput:
        expansions = [f"<|image>{IMAGE * self.plan(*picture.size)[1]}<image|>" for picture in pictures]
        ids = self.encode(self.render(conversation), IMAGE, expansions)
        if not pictures:
            return ModelInput(ids, [], {})
        inputs = self.images(pictures, return_tensors="pt")
        tensors = {name: inputs[name] for name in ("pixel_values", "image_position_ids")}
        # Without these the large models are causal inside images too.
        tensors["mm_token_type_ids"] = (torch.tensor([ids]) == self.token_id(IMAGE)).long()
        return ModelInput(ids, [self.tile(picture) for picture in pictures], tensors)

    def clip_reference(self) -> ClipReference:
        return Gemma4Clips(self, self.images)

    def tile(self, picture: Image) -> NDArray[np.uint8]:
        planes = np.asarray(picture).transpose(2, 0, 1)
        resized = self.images.aspect_ratio_preserving_resize(planes, *self.limits, self.images.resample)
        return np.asarray(resized, np.uint8).transpose(1, 2, 0)

    def plan(self, width: int, height: int) -> tuple[int, int]:
        try:
            height, width = get_aspect_ratio_preserving_size(height, width, *self.limits)
        except ValueError as error:
            raise Refusal from error
        return 1, height * width // self.unit**2


REFERENCES = {"gemma4": Gemma4}
