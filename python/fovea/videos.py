"""Turns clips into the parts of a message."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

from fovea.calls import Call
from fovea.pictures import Picture, each_picture


@dataclass(frozen=True)
class Frames:
    """A clip as pictures of one size, `fps` of them for each second. An array may hold them all."""

    pictures: Picture | Iterable[Picture]
    fps: float


VideoFile: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview
Video: TypeAlias = VideoFile | Frames

_FILE_TYPES = (str, os.PathLike, bytes, bytearray, memoryview)


def each_video(videos: Video | Iterable[Video]) -> list[object]:
    """A lone clip stands for a list of one."""
    if isinstance(videos, (*_FILE_TYPES, Frames)) or not isinstance(videos, Iterable):
        return [videos]
    return list(videos)


def video_part(video: object, name: str, call: Call) -> dict[str, Any]:
    if isinstance(video, Frames):
        frames = [call.attach(one, f"{name}[{i}]") for i, one in enumerate(each_picture(video.pictures))]
        return {"type": "video", "video": frames, "fps": video.fps}
    if not isinstance(video, _FILE_TYPES):
        kinds = "a path, bytes or fovea.Frames(pictures, fps)"
        raise TypeError(f"{name} must be {kinds}, not {type(video).__name__}")
    return {"type": "video", "video": call.attach(video, name)}
