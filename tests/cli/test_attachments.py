"""Bare arguments, PDFs and pasted paths in `run` and `chat`."""

import base64
import re
import shutil

import httpx
import pytest

from cli_support import NO_PROXY, PHOTO, assert_refused, serve
from ocr_support import make_pdf, prose
from server_process import Server

SMALL = ("--image-max-tokens", 64)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(PHOTO, "Ann's é 1.jpg")
    shutil.copy(PHOTO, "cup.jpg")
    (tmp_path / "notes.png").write_text("No picture.")
    make_pdf("a.pdf", prose(3))
    return tmp_path


@pytest.fixture
def chat(fovea, tiny_model, folder):
    def run(*lines):
        """The answers, the prompts' sizes and the notes."""
        flags = ("-m", tiny_model, "-n", 8, "--ignore-eos", *SMALL)
        result = fovea("chat", *flags, stdin="\n".join(lines).encode(), env={"HOME": folder})
        return result.stdout, re.findall(r"^prompt: (\d+)", result.stderr, re.M), result.stderr

    return run


def outcome(reply):
    return reply["choices"][0]["message"]["content"], reply["usage"]["prompt_tokens"]


@pytest.mark.parametrize("question", ["What is cup.jpg?", "[1, 2]", "{}", "chat", "- a list"])
def test_bare_arguments_are_the_question_and_the_files(ask, question):
    assert outcome(ask("cup.jpg", question, *SMALL)) == outcome(
        ask("--image", "cup.jpg", "-p", question, *SMALL)
    )


def test_a_pdf_gives_the_servers_prompt(program, tiny_model, ask, chat, folder):
    data = (folder / "a.pdf").read_bytes()
    file = {"file_data": "data:application/pdf;base64," + base64.b64encode(data).decode()}
    content = [{"type": "file", "file": file}, {"type": "text", "text": "Why?"}]
    body = {"messages": [{"role": "user", "content": content}], "max_tokens": 8, "ignore_eos": True}
    with Server(program, "-m", tiny_model, *SMALL) as server:
        reply = httpx.post(
            f"{server.url}/v1/chat/completions", json=body | {"temperature": 0}, trust_env=False
        )
    wanted = outcome(reply.json())
    assert outcome(ask("Why?", "a.pdf", *SMALL)) == wanted
    assert outcome(ask("Why?", "--image", "-", *SMALL, stdin=data)) == wanted
    with serve(lambda *_: (200, data)) as url:
        assert outcome(ask("Why?", f"{url}/a", *SMALL, env=NO_PROXY)) == wanted
    _, sizes, notes = chat("a.pdf Why?")
    assert sizes == [str(wanted[1])]
    assert "attached a.pdf (3 pages)" in notes


def test_pages_picks_some(ask):
    make_pdf("last.pdf", prose(3)[2:])
    assert outcome(ask("Why?", "a.pdf", "--pages", 3, *SMALL)) == outcome(ask("Why?", "last.pdf", *SMALL))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["a.pdf", "--pages", 9], ["a.pdf", "3"]),
        (["a.pdf", "-c", 128, *SMALL], ["a.pdf", "128", "--pages"]),
        (["-f", "a.pdf"], ["--image"]),
        (["Why?", "notes.png"], ["notes.png"]),
    ],
)
def test_a_file_that_cannot_be_shown(fovea, tiny_model, arguments, words):
    assert_refused(fovea("run", "-m", tiny_model, *arguments, check=False), *words)


@pytest.mark.parametrize(
    "line",
    [
        "{home}/Ann's é 1.jpg Why?",
        "Why? '{home}/Ann'\\''s é 1.jpg' ",
        'Why? "{home}/Ann\'s é 1.jpg"',
        "{home}/Ann\\'s\\ é\\ 1.jpg Why?",
        "Why? file://{home}/Ann's%20%C3%A9%201.jpg",
        "~/cup.jpg\nWhy?",
    ],
)
def test_a_pasted_path_is_attached(chat, folder, line):
    assert chat(line.format(home=folder))[:2] == chat("/image cup.jpg", "Why?")[:2]


def test_a_path_within_a_sentence_leaves_its_name(chat, ask, folder):
    wanted = ask("--image", "cup.jpg", "-p", "What is in cup.jpg?", *SMALL)
    assert chat(f"What is in {folder}/cup.jpg?")[1] == [str(outcome(wanted)[1])]


def test_text_that_looks_like_a_path_stays_text(chat, ask, folder):
    line = f"Is {folder}/gone.jpg in {folder} with notes.png, /dev/stdin or file://elsewhere{folder}/cup.jpg"
    _, sizes, notes = chat(line)
    assert sizes == [str(outcome(ask("-p", line))[1])]
    assert "attached" not in notes
    assert "gone.jpg, so the path stays text" in notes
