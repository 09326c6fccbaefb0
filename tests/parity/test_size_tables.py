"""Common and awkward picture sizes, against figures from the makers' own processors."""

from typing import Any

import pytest

from comparison.driver import measure_black_pictures
from parity_support import DRIVER, tiny_folder

# Sizes are width x height. Phi grids are rows x columns.
# Picture: resized picture, padding before its short side, grid, image tokens.
PHI3V_4_CROPS = {
    "100x100": ("672x672", 0, "2x2", 757),
    "336x336": ("672x672", 0, "2x2", 757),
    "640x480": ("672x504", 84, "2x2", 757),
    "4032x3024": ("672x504", 84, "2x2", 757),
    "480x640": ("504x672", 84, "2x2", 757),
    "1000x333": ("1008x335", 0, "1x3", 601),
    "1280x720": ("672x378", 147, "2x2", 757),
    "1920x1080": ("672x378", 147, "2x2", 757),
    "1080x1920": ("378x672", 147, "2x2", 757),
    "1240x1754": ("475x672", 98, "2x2", 757),
    "2000x200": ("1344x134", 101, "1x4", 745),
    "50x8000": ("8x1344", 164, "4x1", 781),
    "960x680": ("672x475", 98, "2x2", 757),  # integer arithmetic gives 476
}
PHI3V_16_CROPS = {
    "100x100": ("1344x1344", 0, "4x4", 2509),
    "336x336": ("1344x1344", 0, "4x4", 2509),
    "640x480": ("1344x1008", 0, "3x4", 1921),
    "4032x3024": ("1344x1008", 0, "3x4", 1921),
    "480x640": ("1008x1344", 0, "4x3", 1933),
    "1000x333": ("2016x671", 0, "2x6", 1909),
    "1280x720": ("1680x945", 31, "3x5", 2353),
    "1920x1080": ("1680x945", 31, "3x5", 2353),
    "1080x1920": ("945x1680", 31, "5x3", 2377),
    "1240x1754": ("950x1344", 29, "4x3", 1933),
    "2000x200": ("3360x336", 0, "1x10", 1609),
    "50x8000": ("33x5376", 151, "16x1", 2653),
}
PHI4MM_36_CROPS = {
    "100x100": ("448x448", 0, "1x1", 545),
    "448x448": ("448x448", 0, "1x1", 545),
    "449x448": ("449x448", 0, "1x2", 561),
    "640x480": ("896x672", 0, "2x2", 1065),
    "480x640": ("672x896", 0, "2x2", 1073),
    "1024x768": ("1194x896", 0, "2x3", 1681),
    "1280x720": ("1344x756", 0, "2x3", 1596),
    "1920x1080": ("2240x1260", 0, "3x5", 3918),
    "1240x1754": ("1266x1792", 0, "4x3", 3281),
    "4032x3024": ("1792x1344", 0, "3x4", 3393),
    "3136x3136": ("2688x2688", 0, "6x6", 9585),
    "50x8000": ("50x8064", 0, "18x1", 1137),
    "55x55": ("447x448", 0, "1x1", 545),  # rounding in doubles loses a column
    "2200x2200": ("2239x2240", 0, "5x5", 6753),
}
# Picture: grid and image tokens with at most 16 tiles, then with at most 4.
PHI4MM_FEWER_CROPS = {
    "100x100": (("1x1", 545), ("1x1", 545)),
    "448x448": (("1x1", 545), ("1x1", 545)),
    "449x448": (("1x2", 561), ("1x2", 561)),
    "640x480": (("2x2", 1065), ("2x2", 1065)),
    "480x640": (("2x2", 1073), ("2x2", 1073)),
    "1024x768": (("2x3", 1681), ("2x2", 1065)),
    "1280x720": (("2x3", 1596), ("1x2", 753)),
    "1920x1080": (("3x5", 3918), ("1x2", 753)),
    "1240x1754": (("4x3", 3281), ("2x1", 664)),
    "4032x3024": (("3x4", 3393), ("2x2", 1065)),
    "3136x3136": (("4x4", 4433), ("2x2", 1329)),
    "50x8000": (("16x1", 1041), ("4x1", 401)),
}
# Picture: patches across x down in v1, then in v1.5. None is a refusal.
FALCON = {
    "32x32": ("4x4", "4x4"),
    "200x72": ("12x4", "12x4"),
    "200x88": ("12x6", "12x6"),
    "256x128": ("16x8", "16x8"),
    "300x20": ("60x4", "60x4"),
    "640x480": ("40x30", "40x30"),
    "1000x1000": ("62x62", "62x62"),
    "1024x1024": ("62x62", "64x64"),
    "1920x1080": ("64x36", "96x54"),
    "1275x1650": ("49x64", "74x96"),
    "1653x2339": ("45x64", "68x96"),
    "2480x3508": ("45x64", "68x96"),
    "2048x2048": ("62x62", "96x96"),
    "2000x40": ("64x1", "96x2"),
    "3000x30": (None, None),
    "1408x1045": ("64x48", "88x65"),  # single precision gives 47 rows in v1
}


def pair(text: str) -> tuple[int, int]:
    first, second = text.split("x")
    return int(first), int(second)


def measure(kind: str, table: dict[str, Any]) -> dict[str, Any]:
    results = measure_black_pictures(DRIVER, tiny_folder(kind), [pair(size) for size in table])
    return dict(zip(table, results, strict=True))


def boxes_in_tiles(side: int, resized: str, padding: int, grid: str) -> list[list[int]]:
    """The part of each tile that the resized picture covers."""
    (width, height), (rows, columns) = pair(resized), pair(grid)
    left, top = (padding, 0) if width < height else (0, padding)

    def spans(start: int, length: int, tiles: int) -> list[tuple[int, int]]:
        ends = [
            (max(start - side * tile, 0), min(start + length - side * tile, side)) for tile in range(tiles)
        ]
        return [(first, last - first) for first, last in ends]

    return [[x, y, w, h] for y, h in spans(top, height, rows) for x, w in spans(left, width, columns)]


@pytest.mark.parametrize(
    ("kind", "side", "table"),
    [
        ("phi3v", 336, PHI3V_4_CROPS),
        ("phi3v-16-crops", 336, PHI3V_16_CROPS),
        ("phi4mm", 448, PHI4MM_36_CROPS),
    ],
)
def test_phi_canvases(kind: str, side: int, table: dict[str, Any]) -> None:
    actual = {size: (found["black"][1:], found["tokens"]) for size, found in measure(kind, table).items()}
    assert actual == {size: (boxes_in_tiles(side, *row[:3]), row[3]) for size, row in table.items()}


@pytest.mark.parametrize(("kind", "column"), [("phi4mm-16-crops", 0), ("phi4mm-4-crops", 1)])
def test_phi4mm_with_fewer_crops(kind: str, column: int) -> None:
    for size, found in measure(kind, PHI4MM_FEWER_CROPS).items():
        grid, tokens = PHI4MM_FEWER_CROPS[size][column]
        rows, columns = pair(grid)
        assert (len(found["black"]), found["tokens"]) == (1 + rows * columns, tokens), size


@pytest.mark.parametrize(("kind", "column"), [("falcon-v1", 0), ("falcon", 1)])
def test_falcon_grids(kind: str, column: int) -> None:
    def expected(grid: str) -> dict[str, object]:
        across, down = pair(grid)
        return {"tokens": across * down, "black": [[0, 0, 16 * across, 16 * down]]}

    assert measure(kind, FALCON) == {
        size: row[column] and expected(row[column]) for size, row in FALCON.items()
    }
