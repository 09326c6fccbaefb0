"""What the tests of `fovea ocr` share: a scripted page, and ways to watch a run."""

import os
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from document_files import write_pdf

WORDS = "Hello <b> *world*"
TEXT = ["<text>", "<loc_10><loc_10><loc_490><loc_490>", WORDS, "</text>"]
PICTURE = ["<picture>", "<loc_50><loc_50><loc_300><loc_150>", "</picture>"]
SCRIPT = ["<doctag>", *TEXT, *PICTURE, "</doctag>"]

# With a prompt of its own, a script's words are not replaced by those on the page.
QUICK = ("-p", "Convert.", "--text-layer", "never", "--image-max-tokens", 64, "-t", 1)
TRANSCRIBE = ("-p", "")
SLIP = (595, 140)  # a page of few pixels


def prose(count: int, label: str = "") -> list[str]:
    """The texts of pages that all differ. Every word is one of the script's, so none is missed."""
    return [f"{label} {number} hello world\n" + "hello world " * 20 for number in range(1, count + 1)]


def make_pdf(name: str, pages: list[str], password: str | None = None) -> Path:
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    return write_pdf(Path(name), pages, size=SLIP, password=password)


def tree(folder: Path) -> dict[str, bytes | None]:
    """Everything in a folder, hidden or not."""
    return {str(p.relative_to(folder)): p.read_bytes() if p.is_file() else None for p in folder.rglob("*")}


def visible_files(folder: Path) -> set[str]:
    return {name for name, data in tree(folder).items() if data is not None and ".fovea/" not in name}


def saved_pages(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("**/.fovea/documents/*/page-*") if not path.suffix)


def counts(result: subprocess.CompletedProcess[str]) -> tuple[int, ...]:
    """The pages that were read, resumed and blank."""
    match = re.search(r"\((\d+) read, (\d+) resumed, (\d+) blank\)", result.stderr)
    assert match, result.stderr
    return tuple(map(int, match.groups()))


@contextmanager
def running(*command: object, env: dict[str, str]) -> Iterator[subprocess.Popen[str]]:
    words = [str(word) for word in command]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(words, env={**os.environ, **env}, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition: Callable[[], object], process: subprocess.Popen[str]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        assert process.poll() is None, process.communicate()[1]
        assert time.monotonic() < deadline
        time.sleep(0.01)
