"""Bad input ends in one line on standard error and exit status 1."""

import json
import shutil
import struct
import zlib

import pytest

from cli_support import NO_PROXY, PAGE, PHOTO, assert_refused, serve


def png_claiming(width, height):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(100))) + chunk(b"IEND", b"")


def first_half(path):
    return path.read_bytes()[: path.stat().st_size // 2]


BAD_IMAGES = {
    "missing.jpg": (None, "No such file"),
    "nothing.jpg": (b"", "empty"),
    "notes.jpg": (b"These are words, not pixels.\n" * 10, "not an image"),
    "half.jpg": (first_half(PHOTO), "cut off"),
    "half.png": (first_half(PAGE), "cut off"),
    "huge.png": (png_claiming(25000, 10001), "250 megapixels"),
}


@pytest.fixture
def model(tiny_model, tmp_path):
    return shutil.copytree(tiny_model, tmp_path / "model")


def edit_config(model, edit):
    config = json.loads((model / "config.json").read_text())
    edit(config)
    (model / "config.json").write_text(json.dumps(config))


@pytest.mark.parametrize("name", BAD_IMAGES)
@pytest.mark.parametrize("command", ["run", "run-second", "chat", "inspect", "bench"])
def test_a_bad_image(fovea, tiny_model, tmp_path, command, name):
    data, cause = BAD_IMAGES[name]
    if data is not None:
        (tmp_path / name).write_bytes(data)
    arguments = {
        "inspect": ["inspect"],
        "run-second": ["run", "-m", tiny_model, "--image", PHOTO, "--image"],
    }.get(command, [command, "-m", tiny_model, "--image"])
    assert_refused(fovea(*arguments, tmp_path / name, check=False), name, cause)


def test_images_are_checked_before_the_model(fovea, tmp_path):
    result = fovea("run", "-m", tmp_path / "no-model", "--image", tmp_path / "no-image.png", check=False)
    assert_refused(result, "no-image.png")


def test_empty_standard_input(fovea, tiny_model):
    assert_refused(fovea("run", "-m", tiny_model, "--image", "-", check=False), "standard input", "empty")
    assert_refused(fovea("run", "-m", tiny_model, "-f", "-", check=False), "standard input", "empty")


@pytest.mark.parametrize(("status", "cause"), [(404, "404"), (200, "not an image")])
def test_a_url_without_an_image(fovea, tiny_model, status, cause):
    with serve(lambda *_: (status, b"<html>Nothing here</html>")) as url:
        result = fovea("run", "-m", tiny_model, "--image", f"{url}/cat.jpg", env=NO_PROXY, check=False)
    assert_refused(result, f"{url}/cat.jpg", cause)


def test_a_name_cannot_break_the_error_line(fovea, tmp_path):
    result = fovea("inspect", tmp_path / "two\nlines\x1b[31m.png", check=False)
    assert_refused(result, "lines")
    assert "\x1b" not in result.stderr


def test_an_unreadable_prompt_file(fovea, tiny_model, tmp_path):
    assert_refused(fovea("run", "-m", tiny_model, "-f", tmp_path / "q.txt", check=False), "q.txt", "No such")
    assert_refused(fovea("run", "-m", tiny_model, "-f", tmp_path, check=False), tmp_path, "directory")


def test_an_endless_prompt_file(fovea, tiny_model):
    assert_refused(fovea("run", "-m", tiny_model, "-f", "/dev/zero", check=False), "larger than")


@pytest.mark.parametrize("prompt", [("-p", "word " * 100), ("--image", PHOTO)])
def test_a_prompt_longer_than_the_context(fovea, tiny_model, prompt):
    assert_refused(fovea("run", "-m", tiny_model, "-c", 64, *prompt, check=False), "64", "-c")


def test_a_missing_model(fovea, tmp_path):
    assert_refused(fovea("run", "-m", tmp_path / "absent", "-p", "Hi", check=False), "absent")


def test_a_cut_off_checkpoint(fovea, model):
    (model / "model.safetensors").write_bytes(first_half(model / "model.safetensors"))
    assert_refused(fovea("run", "-m", model, "-p", "Hi", check=False), "model.safetensors", "cut off")


def test_a_checkpoint_that_contradicts_its_configuration(fovea, model):
    edit_config(model, lambda config: config["text_config"].update(intermediate_size=512))
    assert_refused(fovea("run", "-m", model, "-p", "Hi", check=False), "mlp", "512")


def test_an_unsupported_architecture_lists_the_supported_ones(fovea, model):
    edit_config(model, lambda config: config.update(model_type="abacus", architectures=["AbacusModel"]))
    result = fovea("run", "-m", model, "-p", "Hi", check=False)
    assert_refused(result)
    assert "abacus" in result.stderr.lower()
    assert "idefics3" in result.stderr.lower()


def test_an_unknown_device(fovea, tiny_model):
    assert_refused(fovea("run", "-m", tiny_model, "-p", "Hi", "--device", "abacus", check=False), "abacus")


@pytest.mark.parametrize("command", [("pull",), ("run", "-p", "Hi", "-m"), ("inspect", PHOTO, "-m")])
def test_offline_asks_no_server_for_a_model_that_is_not_cached(fovea, tmp_path, command):
    requests = []
    with serve(lambda path, _: (requests.append(path), (404, b""))[1]) as url:
        env = {**NO_PROXY, "HF_ENDPOINT": url, "HF_HUB_CACHE": tmp_path, "HF_HUB_OFFLINE": None}
        result = fovea(*command, "someone/model", "--offline", env=env, check=False)
    assert_refused(result, "someone/model")
    assert requests == []
