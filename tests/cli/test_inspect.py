import json
import shutil

import pytest
from PIL import Image, ImageOps

from cli_support import PHOTO, assert_refused

EXIF_ORIENTATION = 0x0112


def test_without_a_model(fovea):
    assert json.loads(fovea("inspect", PHOTO, "--json").stdout) == {
        "format": "jpeg",
        "width": 640,
        "height": 480,
        "pages": 1,
    }
    assert fovea("inspect", "-", stdin=PHOTO.read_bytes()).stdout.split() == [
        *("format", "jpeg"),
        *("size", "640x480"),
        *("pages", "1"),
    ]


def test_a_model_needs_only_its_configuration(fovea, tiny_model, tmp_path):
    model = shutil.copytree(
        tiny_model, tmp_path / "model", ignore=shutil.ignore_patterns("*.safetensors", "tokenizer*")
    )
    report = json.loads(fovea("inspect", PHOTO, "-m", model, "--json").stdout)
    assert (report["tiles"], report["image_tokens"]) == (13, 13 * 16)
    assert fovea("inspect", PHOTO, "-m", model).stdout.split()[-5:] == [
        "tiles",
        "13",
        "image",
        "tokens",
        "208",
    ]


def test_the_budget_bounds_the_tokens(fovea, tiny_model):
    report = json.loads(fovea("inspect", PHOTO, "-m", tiny_model, "--image-max-tokens", 100, "--json").stdout)
    assert 0 < report["image_tokens"] <= 100


def test_pages_are_counted(fovea, tmp_path):
    page = Image.new("RGB", (32, 32), "white")
    page.save(tmp_path / "scan.tif", save_all=True, append_images=[page])
    assert json.loads(fovea("inspect", tmp_path / "scan.tif", "--json").stdout)["pages"] == 2


def test_save_writes_the_upright_picture(fovea, tmp_path):
    exif = Image.Exif()
    exif[EXIF_ORIENTATION] = 6
    Image.open(PHOTO).save(tmp_path / "sideways.png", exif=exif)
    result = fovea("inspect", tmp_path / "sideways.png", "--save", tmp_path / "upright.png")
    assert "480x640" in result.stdout
    expected = ImageOps.exif_transpose(Image.open(tmp_path / "sideways.png"))
    assert Image.open(tmp_path / "upright.png").tobytes() == expected.tobytes()


def test_tiles_draws_every_tile(fovea, tiny_model, tmp_path):
    colour = (200, 30, 90)
    Image.new("RGB", (640, 480), colour).save(tmp_path / "plain.png")
    fovea("inspect", tmp_path / "plain.png", "-m", tiny_model, "--tiles", tmp_path / "tiles.png")
    assert (13 * 64 * 64, colour) in Image.open(tmp_path / "tiles.png").getcolors()


@pytest.mark.parametrize("flag", ["--save", "--tiles"])
def test_an_output_that_cannot_be_written(fovea, tiny_model, tmp_path, flag):
    result = fovea("inspect", PHOTO, "-m", tiny_model, flag, tmp_path / "absent" / "out.png", check=False)
    assert_refused(result, "cannot write", "out.png")
