"""`fovea ocr` on pictures, where Tesseract's reading is reconciled with a scripted model's."""

import json
from collections.abc import Callable

import pytest
from PIL import Image, ImageDraw, ImageFont

from cli_support import assert_refused
from ocr_support import QUICK, TRANSCRIBE

LINES = [
    "The ferry leaves the harbour at seven every morning.",
    "Tickets are sold on board, and children travel free.",
    "In winter the last boat returns before four.",
    "Bicycles must be left on the lower deck.",
    "Dogs are welcome if they are kept on a lead.",
]
BOX = "<loc_0><loc_0><loc_500><loc_500>"


def picture(lines: list[str], pitch: int = 40) -> Image.Image:
    page = Image.new("RGB", (800, 120 + pitch * len(lines)), "white")
    for number, line in enumerate(lines):
        ImageDraw.Draw(page).text((60, 60 + pitch * number), line, "black", ImageFont.load_default(26))
    return page


@pytest.fixture
def read(fovea, scripted_model, tmp_path) -> Callable[..., dict]:
    def run(page: Image.Image, script: list[str], *flags: object, **settings: object) -> dict:
        page.save(tmp_path / "page.png")
        model = scripted_model(["<doctag>", *script], **settings)
        flags = (*QUICK, *TRANSCRIBE, "--format", "json", *flags)
        result = fovea("ocr", tmp_path / "page.png", "-m", model, *flags)
        return json.loads(result.stdout)["pages"][0]

    return run


def text_of(page: dict) -> str:
    return " ".join(block["text"] for block in page["blocks"] if block["text"])


def test_words_that_the_model_drops_are_put_back_unless_the_prompt_is_your_own(read):
    shortened = " ".join(LINES).replace("at seven ", "")
    page = read(picture(LINES), ["<text>", BOX, shortened])
    assert (text_of(page), page["concerns"]) == (" ".join(LINES), [])
    assert [block["source"] for block in page["blocks"]] == ["model_and_tesseract"]
    assert text_of(read(picture(LINES), ["<text>", BOX, shortened], "-p", "Convert.")) == shortened


def test_prose_that_the_model_takes_for_a_picture_comes_from_tesseract(read):
    page = read(picture(LINES), ["<picture>", BOX])
    assert text_of(page) == " ".join(LINES)
    assert {block["source"] for block in page["blocks"][1:]} == {"tesseract"}


def test_a_table_without_cells_is_read_again_and_never_written(read):
    page = read(picture(LINES), ["<otsl>", "<loc_30><loc_80><loc_470><loc_220>", "</otsl>"])
    assert (text_of(page), page["attempts"]) == (" ".join(LINES), 2)
    assert {block["kind"] for block in page["blocks"]} == {"text"}


def test_a_model_that_loops_does_not_lose_the_page(read):
    assert text_of(read(picture(LINES), ["<text>", BOX, "again "], repeat_from=3)) == " ".join(LINES)


def test_the_words_of_a_turned_page_lie_where_the_file_shows_them(read):
    upright = picture(LINES)
    page = read(upright.rotate(90, expand=True), ["<text>", BOX, " ".join(LINES)])
    assert page["turn"] == 90
    assert [word["text"] for word in page["words"]] == " ".join(LINES).split()
    left, _, _, bottom = ImageDraw.Draw(upright).textbbox((60, 60), "The", ImageFont.load_default(26))
    expected = [bottom / upright.height, 1 - left / upright.width]
    assert page["words"][0]["corners"][0] == pytest.approx(expected, abs=0.01)


def test_a_turn_can_be_given(read):
    assert read(picture(LINES), ["<picture>", BOX], "--turn", 180)["turn"] == 180


def test_a_tall_page_is_read_in_pieces_and_whole(read):
    page = read(picture(LINES * 4, pitch=330), ["<picture>", "<loc_0><loc_0><loc_5><loc_5>"])
    assert page["attempts"] > 1
    assert text_of(page) == " ".join(LINES * 4)


def test_a_missing_language_is_named_with_its_package(fovea, tiny_model, tmp_path):
    picture(LINES).save(tmp_path / "page.png")
    flags = ["-m", tiny_model.parent / "docling", "--languages", "eng+xyz_old", "-o", tmp_path / "out"]
    assert_refused(fovea("ocr", tmp_path / "page.png", *flags, check=False), "tesseract-ocr-xyz-old")
    assert not list(tmp_path.glob("out/*.md*"))
