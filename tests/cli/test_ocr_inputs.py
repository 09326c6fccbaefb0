"""`fovea ocr`: which files it reads, what it calls their output, and those that it cannot read."""

import os
import re
from pathlib import Path

import pytest

from cli_support import assert_refused
from document_files import page_picture
from ocr_support import WORDS, counts, make_pdf, prose, tree, visible_files

TXT = ("--format", "txt")


def make(*names: str) -> None:
    """Small blank pictures, whatever their names say."""
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        page_picture("").resize((40, 40)).save(name, "PNG")


@pytest.mark.parametrize(
    ("files", "arguments", "outputs"),
    [
        (["in/a.pdf", "in/x/y/b.c.png", "in/.a.png", "in/.git/c.png"], ["in/"], ["a.md", "x/y/b.c.md"]),
        (["in/a.pdf", "in/a.png", "in/a.pdf.png"], ["in"], ["a.pdf.md", "a.png.md", "a.pdf.png.md"]),
        (["in/a.pdf", "in/A.png", "in/b.pdf"], ["in"], ["a.pdf.md", "A.png.md", "b.md"]),
        (["in/a.pdf", "in/a.md/b.pdf"], ["in"], ["a.pdf.md", "a.md/b.md"]),
        (["x/a.pdf", "y/a.pdf", "y/b.pdf"], ["x/a.pdf", "y/a.pdf", "y/b.pdf"], ["x/a.md", "y/a.md", "b.md"]),
        (
            ["x/in/a.pdf", "y/in/a.pdf", "z/a.pdf"],
            ["x/in", "y/in", "z"],
            ["x/in/a.md", "y/in/a.md", "z/a.md"],
        ),
        (["in/a.pdf"], ["in/a.pdf", "./in/../in/a.pdf", "in"], ["a.md"]),
        (["in/a.pdf"], ["in", "in/"], ["a.md"]),
        (
            ["--a_b.png", "[c,d]", "run"],
            ["--", "--a_b.png", "[c,d]", "run"],
            ["--a_b.md", "[c,d].md", "run.md"],
        ),
        (["in/\udcff\n.png"], ["in"], ["\udcff\n.md"]),
    ],
)
def test_names(ocr, files, arguments, outputs):
    make(*files)
    assert counts(ocr("-o", "out", *arguments)) == (0, 0, len(outputs))
    assert visible_files(Path("out")) == set(outputs)


def test_names_that_differ_only_in_case_or_are_too_long(ocr):
    make("in/é.png", "in/É.png", f"in/{'é' * 125}1.png", f"in/{'é' * 125}2.png")
    ocr("in", "-o", "out", "--format", "html")
    names = visible_files(Path("out"))
    assert len({name.casefold() for name in names}) == 4
    assert all(re.fullmatch(r"(é+|[éÉ]\.png)~[0-9a-f]{8}\.html", name) for name in names)


def test_a_clash_that_cannot_be_resolved_is_refused(ocr):
    make("x/a.png", "y/a.png", "z/x/a.png")
    assert_refused(ocr("x/a.png", "y/a.png", "z/x", "-o", "out", check=False), "x/a.png", "separate runs")


def test_links_are_followed_once(ocr):
    make("in/real/a.png", "elsewhere/b.png")
    for link, target in (("alias", "real"), ("real/loop", ".."), ("more", "../elsewhere")):
        Path("in", link).symlink_to(target)
    ocr("in", "-o", "out")
    assert visible_files(Path("out")) == {"real/a.md", "more/b.md"}


def test_a_folder_is_read_in_sorted_order(ocr):
    make("in/c.png", "in/a.png", "in/b/z.png")
    assert ocr("in", *TXT).stdout.split() == ["in/a.png", "in/b/z.png", "in/c.png"]


@pytest.mark.parametrize("output", ["in", "in/text"])
def test_output_is_not_read_as_input(ocr, output):
    make_pdf("in/sub/a.pdf", prose(1))
    ocr("in", "-o", output)
    before = tree(Path("in"))
    assert Path(output, "sub/a.figures/page-1-1.png").exists()
    assert counts(ocr("in", "-o", output)) == (0, 1, 0)
    assert tree(Path("in")) == before


def test_an_input_is_never_overwritten(ocr):
    make("in/a.png")
    Path("in/a.txt").write_text("notes")
    assert ocr("in", "-o", "in", *TXT, "--force", check=False).returncode == 1
    assert visible_files(Path("in")) == {"a.png", "a.txt", "a.png.txt"}
    assert Path("in/a.txt").read_text() == "notes"


def test_bad_files_are_named_and_the_rest_is_finished(ocr):
    whole = make_pdf("in/good.pdf", prose(1)).read_bytes()
    make_pdf("in/locked.pdf", prose(1), password="secret")
    Path("in/cut.pdf").write_bytes(whole[:300])
    page_picture(prose(1)[0]).save("in/torn.png")
    os.truncate("in/torn.png", 2000)
    Path("in/empty.pdf").touch()
    Path("in/good.xml").write_text("<notes/>")
    Path("in/\033[2J\n.doc").write_text("notes")
    Path("in/nowhere.pdf").symlink_to("missing")
    os.mkfifo("in/pipe.pdf")
    Path("none").mkdir()

    result = ocr("in", "none", "-o", "out", *TXT, check=False)
    assert result.returncode == 1
    for name, cause in {
        "in/locked.pdf": "password",
        "in/cut.pdf": "damaged",
        "in/torn.png": "",
        "in/empty.pdf": "empty",
        "in/good.xml": "not a PDF",
        "in/␛[2J .doc": "not a PDF",
        "in/nowhere.pdf": "No such file",
        "in/pipe.pdf": "not a regular file",
        "none": "no documents",
    }.items():
        assert re.search(rf"^fovea: error: (cannot read )?{re.escape(name)}.*{cause}", result.stderr, re.M)
    assert "9 of 10 documents failed" in result.stderr.splitlines()[-1]
    assert visible_files(Path("out")) == {"in/good.txt"}
    assert WORDS in Path("out/in/good.txt").read_text()


def test_a_password(ocr):
    make_pdf("a.pdf", prose(1), password="secret")
    assert WORDS in ocr("a.pdf", *TXT, "--password", "secret").stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["a.pdf", "missing.pdf"], ["missing.pdf", "No such file"]),
        (["none", "-o", "out"], ["none", "no documents"]),
        (["a.pdf", "-o", "a.pdf/out"], ["a.pdf/out", "Not a directory"]),
        (["a.pdf", "--pages", "2-"], ["a.pdf", "page"]),
        (["a.pdf", "--render-memory", "1"], ["a.pdf"]),
    ],
)
def test_mistakes_are_found_before_the_model_is_needed(ocr, arguments, words):
    make_pdf("a.pdf", prose(1))
    make("none/.hidden.png")
    assert_refused(ocr(*arguments, "-m", "./no-such-model", check=False), *words)
    assert sorted(os.listdir()) == ["a.pdf", "none"]
