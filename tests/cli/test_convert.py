"""`fovea convert`, and the other commands on what it writes."""

import json
import os
import pty
import resource
import shutil
import signal
import subprocess
import termios
from pathlib import Path

import pytest

from cli_support import PHOTO, Terminal, assert_refused
from mock_hub import NAME, MockHub
from ocr_support import wait_until


@pytest.fixture(scope="module")
def pair(fovea, tiny_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("converted") / "new"
    return [
        Path(line) for line in fovea("convert", tiny_model, "-o", folder, "-t", "Q8_0").stdout.splitlines()
    ]


def test_the_paths_are_printed(pair):
    assert [path.name for path in pair] == ["smolvlm-Q8_0.gguf", "mmproj-smolvlm-Q8_0.gguf"]
    assert set(pair[0].parent.iterdir()) == set(pair)


def test_a_terminal_gets_a_bar(program, tiny_model, tmp_path):
    with Terminal(program, "convert", tiny_model, "-o", tmp_path, streams=("stderr",)) as terminal:
        assert "writing smolvlm-F16.gguf [" in terminal.read()


def test_a_warning_goes_to_standard_error(fovea, tiny_model, tmp_path):
    result = fovea("convert", tiny_model.parent / "falcon", "-o", tmp_path, "--type", "q4_k_m")
    assert "warning: " in result.stderr
    assert all(Path(line).is_file() for line in result.stdout.splitlines())


def test_an_output_folder_that_is_a_file(fovea, tiny_model):
    assert_refused(fovea("convert", tiny_model, "-o", PHOTO, check=False), PHOTO)


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize("room", ["nothing", "the header", "all but a byte"])
def test_a_full_disk_leaves_the_earlier_files_and_a_retry_works(
    fovea, program, tiny_model, pair, tmp_path, room
):
    whole = files_in(pair[0].parent)
    earlier = dict.fromkeys(whole, b"earlier")
    for name, data in earlier.items():
        (tmp_path / name).write_bytes(data)
    limit = {"nothing": 0, "the header": 50_000, "all but a byte": max(map(len, whole.values())) - 1}[room]
    arguments = ["convert", tiny_model, "-o", tmp_path, "-t", "Q8_0", "--force"]
    result = subprocess.run(
        [program, *arguments],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert_refused(result, "cannot write", tmp_path, "File too large")
    assert files_in(tmp_path) == earlier
    fovea(*arguments)
    assert files_in(tmp_path) == whole


def test_a_name_that_is_taken_costs_no_earlier_projector(fovea, tiny_model, pair, tmp_path):
    (tmp_path / pair[0].name).mkdir()
    (tmp_path / pair[1].name).write_bytes(b"earlier")
    result = fovea("convert", tiny_model, "-o", tmp_path, "-t", "Q8_0", "--force", check=False)
    assert_refused(result, pair[0].name)
    assert files_in(tmp_path) == {pair[1].name: b"earlier"}


@pytest.mark.parametrize("taken", [0, 1])
def test_only_force_replaces_a_file_or_a_link(fovea, tiny_model, pair, tmp_path, taken):
    arguments = ["convert", tiny_model, "-o", tmp_path, "-t", "Q8_0"]
    path = tmp_path / pair[taken].name
    path.symlink_to("unmounted")
    assert_refused(fovea(*arguments, check=False), path, "--force")
    assert (list(tmp_path.iterdir()), path.is_symlink()) == ([path], True)
    path.unlink()
    path.write_bytes(b"mine")
    assert_refused(fovea(*arguments, check=False), path, "--force")
    assert files_in(tmp_path) == {path.name: b"mine"}
    fovea(*arguments, "--force")
    assert files_in(tmp_path) == files_in(pair[0].parent)


def test_types_share_a_projector_but_two_models_of_one_name_do_not(fovea, tiny_model, pair, tmp_path):
    out = shutil.copytree(pair[0].parent, tmp_path / "out")
    namesake = shutil.copytree(tiny_model.parent / "phi3v", tmp_path / "other" / tiny_model.name)
    for file_type in ("q8_0", "q4_k_m"):
        result = fovea("convert", namesake, "-o", out, "-t", file_type, check=False)
        assert (result.returncode, "--force" in result.stderr) == (1, True)
        assert files_in(out) == files_in(pair[0].parent)
    fovea("convert", tiny_model, "-o", out, "-t", "q4_k_m")
    assert set(files_in(out)) == {pair[0].name, pair[1].name, "smolvlm-Q4_K_M.gguf"}


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_unfinished_file(program, tiny_model, tmp_path, ending):
    controller, terminal = pty.openpty()
    termios.tcflow(terminal, termios.TCOOFF)  # the first bar holds the conversion up
    with subprocess.Popen(
        [program, "convert", tiny_model, "-o", tmp_path],
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(ending, signal.SIG_DFL),
    ) as process:
        wait_until(lambda: list(tmp_path.iterdir()), process)
        process.send_signal(ending)
        termios.tcflow(terminal, termios.TCOON)
    os.close(controller)
    os.close(terminal)
    assert (process.returncode, list(tmp_path.glob("*unfinished*"))) == (128 + ending, [])


def test_conversions_into_one_folder_may_run_at_once(program, tiny_model, pair, tmp_path):
    command = [program, "convert", tiny_model, "-o", tmp_path, "-t", "Q8_0", "--force"]
    processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(4)]
    assert [process.wait() for process in processes] == [0] * 4
    assert files_in(tmp_path) == files_in(pair[0].parent)


def test_inspect_sees_what_it_sees_in_the_folder(fovea, tiny_model, pair):
    from_pair = fovea("inspect", PHOTO, "-m", pair[0], "--mmproj", pair[1])
    assert from_pair.stdout == fovea("inspect", PHOTO, "-m", tiny_model).stdout


def test_every_way_to_name_the_pair_gives_one_answer(fovea, pair, tmp_path):
    with MockHub({path.name: path.read_bytes() for path in pair}) as hub:

        def run(*source, check=True):
            question = ["--image", PHOTO, "--image-max-tokens", 64, "-n", 4, "--json", "--logprobs", 1]
            return fovea("run", *source, *question, env=hub.environment(tmp_path), check=check)

        sources = [
            ["-m", pair[0], "-mm", pair[1]],
            ["-m", pair[0].parent],
            ["-hf", NAME],
            ["-m", pair[0], "--mmproj-url", f"{hub.url}/{NAME}/resolve/main/{pair[1].name}"],
        ]
        first, *others = (json.loads(run(*source).stdout)["choices"] for source in sources)
        assert others == [first] * 3
        assert_refused(run("-hf", NAME, "--no-mmproj", check=False), "--mmproj")
