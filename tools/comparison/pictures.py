"""The pictures that cases name: a path in the repository, `pattern:WIDTHxHEIGHT` or `grain:WIDTHxHEIGHT`.

`NAME#N` is frame N of a clip in which that picture moves.
"""

import hashlib
from pathlib import Path

import numpy as np
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]


def picture_file(name: str, scratch: Path) -> Path:
    if "#" in name:
        return _frame_file(name, scratch)
    kind, _, size = name.partition(":")
    if not size:
        return ROOT / name
    width, height = map(int, size.split("x"))
    path = scratch / f"{kind}-{size}.png"
    draw = {"pattern": _pattern, "grain": _grain}[kind]
    draw(width, height).save(path, compress_level=1)
    return path


def _frame_file(name: str, scratch: Path) -> Path:
    still, index = name.split("#")
    with Image.open(picture_file(still, scratch)) as picture:
        moved = np.roll(np.asarray(picture.convert("RGB")), (3 * int(index), 7 * int(index)), axis=(0, 1))
    path = scratch / f"{Path(name).name}.png"
    Image.fromarray(moved).save(path, compress_level=1)
    return path


def _pattern(width: int, height: int) -> Image.Image:
    """Blocks of colour make the tiles differ from each other; fine stripes test the resampling."""
    blocks = 13
    stream = hashlib.shake_128(f"{width}x{height}".encode()).digest(blocks * blocks * 3)
    colours = np.frombuffer(stream, np.uint8).reshape(blocks, blocks, 3)
    y, x = np.ogrid[:height, :width]
    stripes = ((7 * x + 3 * y) % 32).astype(np.uint8)
    return Image.fromarray(colours[y * blocks // height, x * blocks // width] ^ stripes[..., None])


def _grain(width: int, height: int) -> Image.Image:
    """Every value is 0 or 255 at random, so that any smoothing shows."""
    stream = hashlib.shake_128(f"{width}x{height}".encode()).digest(width * height * 3)
    return Image.fromarray(np.frombuffer(stream, np.uint8).reshape(height, width, 3) // 128 * 255)
