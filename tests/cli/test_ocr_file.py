"""`fovea ocr -o FILE`."""

import json
from pathlib import Path

import pytest

from cli_support import assert_refused
from ocr_support import counts, make_pdf, prose, tree, visible_files


@pytest.fixture(autouse=True)
def pdf(ocr_command):
    return make_pdf("a.pdf", prose(1))


def test_it_writes_that_file_and_resumes(ocr, tmp_path):
    ocr("a.pdf", "-o", "page.md")
    assert visible_files(tmp_path) == {"a.pdf", "page.md", "page.figures/page-1-1.png"}
    ocr("a.pdf", "-o", "out")
    assert Path("page.md").read_text() == Path("out/a.md").read_text().replace("a.figures", "page.figures")
    assert counts(ocr("a.pdf", "-o", "a.json")) == (0, 1, 0)
    assert json.loads(Path("a.json").read_text())["name"] == "a.pdf"


def test_standard_input_goes_to_a_new_folder(ocr, pdf):
    ocr("-", "-o", "new/page.txt", stdin=pdf.read_bytes())
    assert "Hello" in Path("new/page.txt").read_text()


def test_a_folder_stays_a_folder(ocr):
    Path("old.md").mkdir()
    make_pdf("b.pdf", prose(1, "b"))
    for folder, inputs in {"old.md": ["a.pdf"], "new.md/": ["a.pdf"], "two.md": ["a.pdf", "b.pdf"]}.items():
        ocr(*inputs, "-o", folder)
        assert Path(folder, "a.md").is_file()


def test_nobodys_file_is_lost(ocr, tmp_path):
    page = Path("page.md")
    page.write_text("Mine.")
    before = tree(tmp_path)
    assert_refused(ocr("a.pdf", "-o", page, check=False), "page.md", "--force")
    assert_refused(ocr("a.pdf", "-o", "./a.pdf", "--force", check=False), "the input itself")
    assert tree(tmp_path) == before

    ocr("a.pdf", "-o", page, "--force")
    assert Path("page.md.old-1").read_text() == "Mine."
    page.write_text("Corrected.")
    make_pdf("other/a.pdf", prose(2, "other"))
    assert ocr("other/a.pdf", "-o", page, check=False).returncode == 1
    assert page.read_text() == "Corrected."
    ocr("other/a.pdf", "-o", page, "--force")
    assert "page 2" in page.read_text()
    assert Path("page.md.old-2").read_text() == "Corrected."
