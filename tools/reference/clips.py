"""Runs a model's own processor on prompts with videos. A family says only how it is asked for a sampling."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from numpy.typing import NDArray
from PIL.Image import Image
from transformers import AutoProcessor, PreTrainedTokenizerFast, logging
from transformers.video_utils import VideoMetadata

from reference.family import Conversation, Family, ModelInput, Refusal


@dataclass(frozen=True)
class SampledClip:
    frames: NDArray[np.uint8]  # [count, height, width, 3]
    metadata: Any


class Resized(Exception):
    """Ends a video processor's work once it has resized the frames, which are its argument."""


class ClipReference(ABC):
    def __init__(self, family: Family, images: Any) -> None:
        """`images` is the family's Pillow image processor. Videos have none but torchvision's."""
        logging.set_verbosity_error()  # it would warn of every thin frame
        self.family = family
        self.processor = AutoProcessor.from_pretrained(family.folder)
        self.processor.image_processor = images
        self.processor.tokenizer = PreTrainedTokenizerFast.from_pretrained(family.folder)

    @abstractmethod
    def indices(self, videos: Any, metadata: Any, fps: float | None, max_frames: int | None) -> Any:
        """The frames that `videos` takes. It is a copy of the video processor, and may be changed."""

    def sample(self, frames: int, fps: float, take_fps: float | None, max_frames: int | None) -> Any:
        metadata = VideoMetadata(total_num_frames=frames, fps=fps, duration=frames / fps)
        indices = self.indices(deepcopy(self.processor.video_processor), metadata, take_fps, max_frames)
        metadata.frames_indices = [int(index) for index in indices]
        return metadata

    def frame_size(self, frames: int, width: int, height: int) -> tuple[int, int]:
        """After resizing, for this many sampled frames. No pixel is computed."""

        def resize_to_blank(video: torch.Tensor, size: Sequence[int], **_options: object) -> torch.Tensor:
            return video.new_empty(*video.shape[:-2], *size)

        with patch("torchvision.transforms.v2.functional.resize", resize_to_blank):
            resized = self._resized(torch.empty(frames, 3, height, width, dtype=torch.uint8, device="meta"))
        return resized.shape[-1], resized.shape[-2]

    def prepare(self, conversation: Conversation, media: list[Image | SampledClip]) -> ModelInput:
        clips = [item for item in media if isinstance(item, SampledClip)]
        inputs = self.processor(
            text=self.processor.apply_chat_template(conversation, add_generation_prompt=True),
            images=[item for item in media if isinstance(item, Image)] or None,
            videos=[clip.frames for clip in clips],
            video_metadata=[deepcopy(clip.metadata) for clip in clips],
            do_sample_frames=False,
            add_special_tokens=False,
            padding=False,
            return_tensors="pt",
        )
        tiles = [tile for item in media for tile in self._tiles(item)]
        return ModelInput(inputs["input_ids"][0].tolist(), tiles, self.tensors(inputs, media))

    def tensors(self, inputs: Any, media: list[Image | SampledClip]) -> dict[str, Any]:
        return {name: value for name, value in inputs.items() if name not in ("input_ids", "attention_mask")}

    def _tiles(self, item: Image | SampledClip) -> list[NDArray[np.uint8] | None]:
        if isinstance(item, Image):
            return self.family.prepare([{"role": "user", "content": [{"type": "image"}]}], [item]).tiles
        resized = self._resized(torch.from_numpy(item.frames).permute(0, 3, 1, 2).contiguous())
        return list(resized.flatten(end_dim=-4).permute(0, 2, 3, 1).numpy())

    def _resized(self, frames: torch.Tensor) -> torch.Tensor:
        def stop(video: torch.Tensor, *_settings: object) -> None:
            raise Resized(video)

        videos = self.processor.video_processor
        try:
            with patch.object(videos, "rescale_and_normalize", stop):
                videos(
                    [frames], do_sample_frames=False, do_convert_rgb=False, input_data_format="channels_first"
                )
        except Resized as end:
            return end.args[0]
        except ValueError as error:
            raise Refusal from error
        raise RuntimeError("the video processor has not normalised its frames")
