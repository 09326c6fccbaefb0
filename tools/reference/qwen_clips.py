"""Video in Qwen2.5-VL, Qwen3-VL and Qwen3.5."""

from typing import Any

import torch

from reference.clips import ClipReference
from reference.family import Refusal

MAKERS_FPS = 2  # Qwen2.5-VL's processor has none of its own


def is_spoilt_by_float32(indices: Any, frames: int) -> bool:
    """Qwen2.5-VL's come from torch.arange, whose rounding depends on the processor's vector width."""
    if not isinstance(indices, torch.Tensor) or frames < 1 << 15:
        return False
    exact = torch.arange(len(indices)) * frames // len(indices)
    return bool((indices - exact).abs().max() == 1)


class QwenClips(ClipReference):
    def indices(self, videos: Any, metadata: Any, fps: float | None, max_frames: int | None) -> Any:
        if metadata.total_num_frames < videos.temporal_patch_size:
            raise Refusal
        videos.max_frames = max_frames or videos.max_frames
        indices = videos.sample_frames(metadata, fps=fps or videos.fps or MAKERS_FPS)
        if indices[-1] == metadata.total_num_frames:
            raise Refusal  # rounding sometimes takes Qwen2.5-VL's one step past the clip's end
        if is_spoilt_by_float32(indices, metadata.total_num_frames):
            raise Refusal
        return indices

    def frame_size(self, frames: int, width: int, height: int) -> tuple[int, int]:
        size = super().frame_size(frames, width, height)
        videos = self.processor.video_processor
        largest_image = max(self.family.plan(8192, 8192)[1], self.family.plan(width, height)[1])
        if size[0] * size[1] > largest_image * (videos.patch_size * videos.merge_size) ** 2:
            raise Refusal  # fovea makes no frame larger than an image can be
        return size
