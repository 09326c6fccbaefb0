"""Falcon-OCR's two resizes: into limits on the sides, then to whole patches."""

import math
from dataclasses import dataclass

from reference.family import Refusal

PATCH = 16
LEAST_SIDE, LEAST_PIXELS, MOST_RATIO = 64, 3136, 200

Size = tuple[int, int]


@dataclass(frozen=True)
class Limits:
    side: int
    pixels: int


def release_limits(max_seq_len: int) -> Limits:
    """Nothing else in the files tells v1 from v1.5."""
    return Limits(1024, 1_003_520) if max_seq_len <= 8192 else Limits(1536, 10_035_200)


def within_sides(size: Size, limits: Limits) -> Size:
    if min(size) >= LEAST_SIDE and max(size) <= limits.side:
        return size
    aspect = size[0] / size[1]
    short = LEAST_SIDE if min(size) < LEAST_SIDE else limits.side
    width, height = (short, int(short / aspect)) if size[0] < size[1] else (int(short * aspect), short)
    if width > limits.side:
        width, height = limits.side, int(limits.side / aspect)
    if height > limits.side:
        width, height = int(limits.side * aspect), limits.side
    return width, height


def whole_patches(size: Size, limits: Limits) -> Size:
    if min(size) < PATCH or max(size) / min(size) > MOST_RATIO:
        raise Refusal
    columns, rows = (round(side / PATCH) for side in size)
    if columns * rows * PATCH**2 > limits.pixels:
        excess = math.sqrt(math.prod(size) / limits.pixels)
        columns, rows = (math.floor(side / excess / PATCH) for side in size)
    elif columns * rows * PATCH**2 < LEAST_PIXELS:
        shortfall = math.sqrt(LEAST_PIXELS / math.prod(size))
        columns, rows = (math.ceil(side * shortfall / PATCH) for side in size)
    return columns * PATCH, rows * PATCH
