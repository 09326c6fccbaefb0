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
    assert "--n-cpu-moe has no effect" in run("--device", "cpu", "-ncmoe", 3).stderr


@pytest.mark.parametrize(
    "flags", ["-ngl some", "-ncmoe -1", "-sm all", "-ts 1,,2", "-ts 1,-1", "-ts nan", "-mg x"]
)
def test_a_malformed_split_is_a_usage_error(run, flags):
    assert run(*flags.split()).returncode == 2


@needs_gpu
def test_the_gpu_is_listed_and_said_to_be_used(fovea, run):
    assert re.search(rf"^{GPU} .* GB free", fovea("--list-devices").stdout, re.MULTILINE)
    result = run("--device", GPU.lower(), "-ngl", 99)
    assert (result.returncode, f" on {GPU} (" in result.stderr, "layers" in result.stderr) == (0, True, False)


@needs_gpu
def test_layers_go_where_the_flags_say(run):
    def devices(*flags):
        result = run("--device", f"{GPU},{GPU}", "--no-mmproj-offload", *flags)
        assert result.returncode == 0, result.stderr
        return re.findall(r"(\w+) \(.*?\) for (\d) layer", result.stderr), result.stderr

    assert " on cpu (" in devices("-ngl", 0)[1]
    assert devices("-ngl", 2, "-sm", "none", "-mg", 1)[0] == [(GPU, "2"), ("cpu", "1")]
    layers, log = devices("-ts", "1/2", "-sm", "row")
    assert (layers, "by layers, not by rows" in log) == ([(GPU, "1"), (GPU, "2")], True)


@needs_gpu
def test_the_tower_can_stay_on_the_cpu(run):
    picture = ("--image", Path(__file__).parents[2] / "examples" / "photo.jpg", "--image-max-tokens", 16)
    result = run("--device", GPU, "--no-mmproj-offload", *picture)
    assert (result.returncode, ", images on cpu (" in result.stderr) == (0, True)


@needs_gpu
def test_refusals_name_the_flag_that_helps(run):
    assert_refused(run("--device", f"{GPU},cpu"), "no GPU 'cpu'")
    assert_refused(run("--device", GPU, "-sm", "none", "-mg", 1), "lower --main-gpu")
    assert_refused(run("--device", GPU, "-c", 16_000_000), "lower -c")
