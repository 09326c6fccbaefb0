import re
import shutil

import pytest

from cli_support import PHOTO


@pytest.fixture
def chat(fovea, tiny_model):
    def run(*lines, flags=(), **options):
        typed = "\n".join(lines).encode()
        return fovea("chat", "-m", tiny_model, "-n", 8, "--ignore-eos", *flags, stdin=typed, **options)

    return run


def prompt_sizes(result):
    return [int(count) for count in re.findall(r"^prompt: (\d+) tokens", result.stderr, re.MULTILINE)]


def errors(result):
    return re.findall(r"^fovea: error: (.*)", result.stderr, re.MULTILINE)


def test_a_piped_file_may_have_a_byte_order_mark(chat):
    assert prompt_sizes(chat("\ufeffWhy?\r")) == prompt_sizes(chat("Why?"))


def test_the_first_turn_equals_run(chat, fovea, tiny_model):
    flags = ("--image", PHOTO, "--system", "Be brief.")
    alone = fovea("run", "-m", tiny_model, "-n", 8, "--ignore-eos", "-p", "Why?", *flags)
    assert chat("Why?", flags=flags).stdout == alone.stdout


def test_a_later_turn_reuses_the_earlier_ones(chat):
    result = chat(f"/image {PHOTO}", "What is this?", "Why?")
    first, second = prompt_sizes(result)
    assert first < second < 2 * first
    assert int(re.findall(r"\((\d+) cached\)", result.stderr)[-1]) >= first
    assert result.stderr.count("encoding tiles: 13/13") == 1


def test_clear_keeps_only_the_system_message(chat):
    flags = ("--system", "Be brief.")
    result = chat("Why?", f"/image {PHOTO}", "/clear", "Why?", flags=flags)
    assert result.stdout == 2 * chat("Why?", flags=flags).stdout
    assert len(set(prompt_sizes(result))) == 1


def test_exit_leaves_and_help_and_blank_lines_ask_nothing(chat):
    result = chat("", "  ", "/help", "/exit", "Never read.")
    assert result.stdout == ""
    assert all(command in result.stderr for command in ("/image", "/clear", "/help", "/exit"))


def test_a_backslash_continues_a_message(chat, ask):
    assert prompt_sizes(chat("One\\\r", "two")) == [ask("-p", "One\ntwo")["usage"]["prompt_tokens"]]


def test_a_message_may_start_with_a_path(chat):
    result = chat("/etc/hosts is what?")
    assert (len(prompt_sizes(result)), errors(result)) == (1, [])


@pytest.mark.parametrize(
    "typed",
    [
        "{home}/Ann's é 1.jpg",
        '"{home}/Ann\'s é 1.jpg"',
        "'{home}/Ann'\\''s é 1.jpg' ",
        "{home}/Ann\\'s\\ é\\ 1.jpg",
        "~/Ann's é 1.jpg",
        '~/"Ann\'s é 1.jpg"',
    ],
)
def test_paths_as_people_type_them(chat, tmp_path, typed):
    picture = shutil.copy(PHOTO, tmp_path / "Ann's é 1.jpg")
    result = chat("/image " + typed.format(home=tmp_path), env={"HOME": tmp_path})
    assert f"attached {picture} (640x480)" in result.stderr


def test_errors_leave_the_conversation_as_it_was(chat, tmp_path):
    (tmp_path / "half.jpg").write_bytes(PHOTO.read_bytes()[:5000])
    mistakes = {
        "/image": "takes a file",
        f"/image {tmp_path}/absent.jpg": "absent.jpg",
        f"/image {tmp_path}/half.jpg": "cut off",
        "/paint": "/paint",
        "word " * 100: "context",
    }
    result = chat("One", *mistakes, "Two", flags=("-c", 128), check=False)
    causes = [*mistakes.values(), "5 of the messages and commands failed"]
    assert all(cause in error for cause, error in zip(causes, errors(result), strict=True))
    assert result.stdout == chat("One", "Two", flags=("-c", 128)).stdout


def test_an_image_that_does_not_fit_is_dropped_with_its_message(chat):
    result = chat(f"/image {PHOTO}", "One", "Two", flags=("-c", 128), check=False)
    assert result.returncode == 1
    assert "the message and its images were left out" in result.stderr
    assert result.stdout == chat("Two").stdout
