"""Clips for the tests of every interface, which the ffmpeg program makes."""

import functools
import io
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

FPS = 4
SIZE = (64, 48)


def clip_frames(seed: int = 0, count: int = 12) -> np.ndarray:
    """Coloured blocks, which differ in every frame."""
    blocks = np.random.default_rng(seed).integers(0, 256, (count, SIZE[1] // 16, SIZE[0] // 16, 3), np.uint8)
    return blocks.repeat(16, axis=1).repeat(16, axis=2)


def as_png(frame: np.ndarray) -> bytes:
    file = io.BytesIO()
    Image.fromarray(frame).save(file, "PNG")
    return file.getvalue()


@functools.cache
def clip(seed: int = 0, count: int = 12, ending: str = "mov") -> bytes:
    """Three seconds by default. A mov file holds clip_frames without loss."""
    codec = {"mov": ["-c:v", "png"], "mp4": ["-c:v", "mpeg4", "-movflags", "faststart"], "gif": []}[ending]
    raw = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "{}x{}".format(*SIZE), "-r", str(FPS), "-i", "-"]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"clip.{ending}"
        command = ["ffmpeg", "-v", "error", *raw, *codec, str(path)]
        subprocess.run(command, input=clip_frames(seed, count).tobytes(), check=True)
        return path.read_bytes()


def write_clip(path: Path, seed: int = 0) -> Path:
    path.write_bytes(clip(seed, ending=path.suffix[1:]))
    return path
