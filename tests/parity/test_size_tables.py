"""Common and awkward picture sizes, against figures from the makers' own processors."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from comparison.driver import measure_black_pictures
from parity_support import DRIVER, tiny_folder
from tiny import FULL_SIZE, pixtral, qwen25vl
from tiny.checkpoint import BaseCheckpoint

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
# Picture: crops with pan-and-scan.
GEMMA3 = {
    "224x224": 0,
    "400x300": 0,
    "599x500": 0,
    "600x500": 2,
    "640x480": 2,
    "1920x1080": 2,
    "1240x1754": 2,
    "3000x500": 4,
}
# Picture: resized picture and image tokens in Pixtral-12B, then in Mistral Small 3.1. Breaks do not count.
PIXTRAL = {
    "32x32": (("32x32", 2 * 2), ("56x56", 2 * 2)),
    "640x480": (("640x480", 30 * 40), ("644x504", 18 * 23)),
    "800x600": (("800x608", 38 * 50), ("812x616", 22 * 29)),
    "1920x1080": (("1024x576", 36 * 64), ("1540x868", 31 * 55)),
    "1240x1754": (("736x1024", 64 * 46), ("1092x1540", 55 * 39)),
    "3000x500": (("1024x176", 11 * 64), ("1540x280", 10 * 55)),
    "4032x3024": (("1024x768", 48 * 64), ("1540x1176", 42 * 55)),
}
# The same in Qwen2.5-VL, then in Qwen3-VL, with their own limit of 16,384 tokens.
QWEN = {
    "32x32": (("56x56", 4), ("256x256", 64)),
    "350x350": (("336x336", 144), ("352x352", 121)),  # a tie, which goes to the even side
    "640x480": (("644x476", 391), ("640x480", 300)),
    "1280x720": (("1288x728", 1196), ("1280x704", 880)),  # a tie in Qwen3-VL
    "1920x1080": (("1932x1092", 2691), ("1920x1088", 2040)),
    "1240x1754": (("1232x1764", 2772), ("1248x1760", 2145)),
    "4032x3024": (("4032x3024", 15552), ("4032x3008", 11844)),
}
# The rows that change when max_pixels is that of 2,048 tokens.
QWEN_DEFAULT_BUDGET = QWEN | {
    "1920x1080": (("1680x924", 1980), ("1920x1088", 2040)),
    "1240x1754": (("1064x1484", 2014), ("1216x1696", 2014)),
    "4032x3024": (("1456x1092", 2028), ("1664x1248", 2028)),
}
# The same in LightOnOCR, in GLM-OCR with its own limit of 6,144 tokens, and in PaddleOCR-VL.
OCR = {
    "32x32": (("56x56", 4), ("84x84", 9), ("336x336", 144)),
    "23x3": (("28x28", 1), ("224x28", 8), ("952x140", 170)),
    "800x19": (("812x28", 29), ("1176x28", 42), ("2184x56", 156)),
    "800x40": (("812x56", 58), ("812x28", 29), ("1512x84", 162)),
    "370x370": (("392x392", 196), ("364x364", 169), ("364x364", 169)),  # LightOnOcrProcessor gives 378
    "640x480": (("644x504", 414), ("644x476", 391), ("644x476", 391)),
    "1240x1754": (("1092x1540", 2145), ("1232x1764", 2772), ("840x1176", 1260)),
    "2480x3508": (("1092x1540", 2145), ("1820x2604", 6045), ("840x1176", 1260)),
}

# Only their settings for pictures have the published values.
PIXTRAL_12B = replace(pixtral.PIXTRAL, tower=replace(pixtral.PIXTRAL.tower, tile=1024))
MISTRAL_SMALL = replace(pixtral.MISTRAL3, tower=replace(pixtral.MISTRAL3.tower, tile=1540))
QWEN25_VL = replace(qwen25vl.TINY, token_limits=(4, 16384))


def pair(text: str) -> tuple[int, int]:
    first, second = text.split("x")
    return int(first), int(second)


def measure(kind: str, table: dict[str, Any]) -> dict[str, Any]:
    return measure_in(Path(tiny_folder(kind)), table)


def measure_in(folder: Path, table: dict[str, Any], max_tokens: int | None = None) -> dict[str, Any]:
    results = measure_black_pictures(DRIVER, str(folder), [pair(size) for size in table], max_tokens)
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


@pytest.mark.parametrize("pan_and_scan", [None, True])
def test_gemma3_views(pan_and_scan: bool | None, tmp_path: Path) -> None:
    FULL_SIZE["gemma-3-4b"].write_settings(tmp_path)
    settings = tmp_path / "preprocessor_config.json"
    settings.write_text(json.dumps(json.loads(settings.read_bytes()) | {"do_pan_and_scan": pan_and_scan}))
    views = {size: 1 + crops if pan_and_scan else 1 for size, crops in GEMMA3.items()}
    assert measure_in(tmp_path, GEMMA3) == {
        size: {"tokens": 256 * count, "black": [[0, 0, 896, 896]] * count} for size, count in views.items()
    }


@pytest.mark.parametrize(
    ("checkpoint", "table", "column", "max_tokens"),
    [
        pytest.param(PIXTRAL_12B, PIXTRAL, 0, None, id="pixtral"),
        pytest.param(MISTRAL_SMALL, PIXTRAL, 1, None, id="mistral3"),
        pytest.param(QWEN25_VL, QWEN, 0, 16384, id="qwen25vl-own-limit"),
        pytest.param(QWEN25_VL, QWEN_DEFAULT_BUDGET, 0, None, id="qwen25vl"),
        pytest.param(FULL_SIZE["qwen3-vl-2b"], QWEN, 1, 16384, id="qwen3vl-own-limit"),
        pytest.param(FULL_SIZE["qwen3-vl-2b"], QWEN_DEFAULT_BUDGET, 1, None, id="qwen3vl"),
        pytest.param(FULL_SIZE["lightonocr-1b"], OCR, 0, None, id="lightonocr"),
        pytest.param(FULL_SIZE["glm-ocr"], OCR, 1, 6144, id="glm-ocr-own-limit"),
        pytest.param(FULL_SIZE["paddleocr-vl"], OCR, 2, None, id="paddleocr-vl"),
    ],
)
def test_pictures_of_one_tile(
    checkpoint: BaseCheckpoint, table: dict[str, Any], column: int, max_tokens: int | None, tmp_path: Path
) -> None:
    checkpoint.write_settings(tmp_path)
    assert measure_in(tmp_path, table, max_tokens) == {
        size: {"tokens": row[column][1], "black": [[0, 0, *pair(row[column][0])]]}
        for size, row in table.items()
    }
