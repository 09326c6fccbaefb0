"""Where Phi-4-multimodal puts a picture on its grid of tiles."""

import math
from dataclasses import dataclass

from reference.family import Refusal

TILE, PATCH = 448, 14
PATCHES = TILE // PATCH  # along a tile's side
LEAST_SIDE = 10


@dataclass(frozen=True)
class Layout:
    columns: int
    rows: int
    width: int  # of the resized picture
    height: int

    @property
    def valid_patches(self) -> tuple[int, int]:
        """The columns and rows that are not wholly padding."""
        return math.ceil(self.width / PATCH), math.ceil(self.height / PATCH)

    @property
    def tokens(self) -> int:
        columns, rows = (math.ceil(patches / 2) for patches in self.valid_patches)
        global_side = PATCHES // 2
        return rows * (columns + 1) + 1 + global_side * (global_side + 1)


def lay_out(width: int, height: int, most_tiles: int) -> Layout:
    columns, rows = math.ceil(width / TILE), math.ceil(height / TILE)
    if columns * rows > most_tiles:
        columns, rows = closest_grid(width, height, most_tiles)
    across, down = TILE * columns / width, TILE * rows / height
    size = (TILE * columns, int(height * across)) if across < down else (int(width * down), TILE * rows)
    if min(size) < LEAST_SIDE:
        raise Refusal
    return Layout(columns, rows, *size)


def closest_grid(width: int, height: int, most_tiles: int) -> tuple[int, int]:
    """Of equally close grids, the largest that the picture could half fill, or else the smallest."""
    grids = [(c, r) for c in range(1, most_tiles + 1) for r in range(1, most_tiles // c + 1)]
    error = {(columns, rows): abs(width / height - columns / rows) for columns, rows in grids}
    least = min(error.values())
    closest = sorted((grid for grid in grids if error[grid] == least), key=math.prod)
    half_filled = [grid for grid in closest if width * height > TILE**2 * math.prod(grid) / 2]
    return half_filled[-1] if half_filled else closest[0]
