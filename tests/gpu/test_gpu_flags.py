"""The flags that choose a device. `make test-gpu` names one in FOVEA_TEST_GPU."""

import os
import re
from pathlib import Path

import pytest

from cli_support import assert_refused

GPU = os.environ.get("FOVEA_TEST_GPU", "")
needs_gpu = pytest.mark.skipif(not GPU, reason="make test-gpu runs it")


@pytest.fixture
def run(fovea, tiny_model):
    return lambda *flags: fovea("run", "-m", tiny_model, "-p", "Hi", "-n", 2, "-c", 512, *flags, check=False)


def test_layers_without_a_gpu_get_a_notice(run):
    assert "--gpu-layers has no effect, as no GPU is in use" in run("--device", "none", "-ngl", "all").stderr
    assert "--gpu-layers" not in run("--device", "cpu", "-ngl", "auto").stderr
    assert run("-ngl", "some").returncode == 2


@needs_gpu
def test_the_gpu_is_listed_and_said_to_be_used(fovea, run):
    assert re.search(rf"^{GPU} .* GB free", fovea("--list-devices").stdout, re.MULTILINE)
    result = run("--device", GPU.lower(), "-ngl", 99)
    assert (result.returncode, f" on {GPU} (" in result.stderr, "layers" in result.stderr) == (0, True, False)


@needs_gpu
def test_layers_are_none_or_all(run):
    assert " on cpu (" in run("--device", GPU, "-ngl", 0).stderr
    assert "all 2 layers are on the GPU, not 1" in run("--device", GPU, "-ngl", 1).stderr


@needs_gpu
def test_the_tower_can_stay_on_the_cpu(run):
    picture = ("--image", Path(__file__).parents[2] / "examples" / "photo.jpg", "--image-max-tokens", 16)
    result = run("--device", GPU, "--no-mmproj-offload", *picture)
    assert (result.returncode, ", images on cpu (" in result.stderr) == (0, True)


@needs_gpu
def test_refusals_name_the_flag_that_helps(run):
    assert_refused(run("--device", f"{GPU},{GPU}"), "one device")
    assert_refused(run("--device", GPU, "-c", 16_000_000), "lower -c")
