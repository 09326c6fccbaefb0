"""`fovea convert`, and the other commands on what it writes."""

import json
from pathlib import Path

import pytest

from cli_support import PHOTO, Terminal, assert_refused
from mock_hub import NAME, MockHub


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
