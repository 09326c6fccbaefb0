"""Templates and passwords, as flags and from files, and files that a flag must not replace."""

import shutil
import subprocess
from pathlib import Path

import pytest

from cli_support import PHOTO, assert_refused
from ocr_support import WORDS, counts, make_pdf, prose

REFUSING = "{{ raise_exception('this template was rendered') }}"


@pytest.mark.parametrize("command", ["run", "chat", "ocr", "bench"])
@pytest.mark.parametrize("from_file", [False, True])
def test_every_command_that_renders_a_chat_takes_a_template(fovea, tiny_model, tmp_path, command, from_file):
    (tmp_path / "template").write_text(REFUSING)
    flag = ["--chat-template-file", tmp_path / "template"] if from_file else ["--chat-template", REFUSING]
    arguments = {"run": ["-p", "Hi"], "ocr": [PHOTO, "-p", "Hi"]}.get(command, [])
    result = fovea(command, "-m", tiny_model, "-n", 2, *arguments, *flag, stdin=b"Hi\n", check=False)
    assert (result.returncode, "this template was rendered" in result.stderr) == (1, True), result.stderr


def test_a_template_makes_the_prompt(ask):
    templated = ask("-p", "unused", "--chat-template", "{{ 'Once upon a time' }}", "--logprobs", 1)
    raw = ask("-p", "Once upon a time", "--raw", "--logprobs", 1)
    assert templated["choices"][0]["logprobs"] == raw["choices"][0]["logprobs"]


def test_another_template_reads_again(ocr, page_model):
    make_pdf("a.pdf", prose(1))
    ocr("a.pdf", "-o", "out")
    own = (page_model / "chat_template.jinja").read_text()
    for expected in ((1, 0, 0), (0, 1, 0)):
        result = ocr("a.pdf", "-o", "out", "--chat-template-file", "-", stdin=f"Now: {own}".encode())
        assert counts(result) == expected


def test_a_password_from_a_file_or_a_pipe(ocr):
    make_pdf("a.pdf", prose(1), password=" se cret ")
    Path("password").write_text(" se cret \nA note\n", newline="\r\n")
    assert WORDS in ocr("a.pdf", "--format", "txt", "--password-file", "password").stdout
    assert WORDS in ocr("a.pdf", "--format", "txt", "--password-file", "-", stdin=b" se cret ").stdout
    assert_refused(ocr("a.pdf", "--password-file", "absent", check=False), "absent", "No such file")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["ocr", "-", "--password-file", "-"], "only once"),
        (["ocr", "a", "-o", "b", "--step", "read", "--password-file", "-"], "standard input"),
        (["ocr", "a", "--password", "b", "--password-file", "c"], "excludes"),
        (["run", "-m", "a", "-f", "-", "--chat-template-file", "-"], "only once"),
        (["chat", "-m", "a", "--chat-template-file", "-"], "standard input"),
        (["chat", "-m", "a", "--chat-template", "chatml", "--chat-template-file", "b"], "not both"),
    ],
)
def test_wrong_usage(fovea, arguments, words):
    assert_refused(fovea(*arguments, check=False), words, status=2)


def test_inspect_does_not_replace_its_image(fovea, tmp_path):
    image = shutil.copy(PHOTO, tmp_path)
    (tmp_path / "link.png").symlink_to(image)
    assert_refused(fovea("inspect", image, "--save", tmp_path / "link.png", check=False), "itself", status=2)
    assert Path(image).read_bytes() == PHOTO.read_bytes()


def test_a_name_that_is_not_utf8_cannot_control_the_terminal(program):
    result = subprocess.run([program, "inspect", b"x\x9b2J.png"], capture_output=True, check=False)
    assert "x\ufffd2J.png" in result.stderr.decode()
