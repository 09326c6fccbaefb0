"""`fovea ocr --format pdf`: where the PDF goes, and which files it leaves alone."""

import hashlib
import json
import os
from pathlib import Path

import pytest

from cli_support import Terminal, assert_refused
from document_files import page_picture, write_pdf
from ocr_support import SLIP, counts, make_pdf, prose, saved_pages, tree, visible_files
from pdf_probes import output_of, page_texts, rendered

PDF = ("--format", "pdf")
OUT = Path("out")


def make_scan(name, pages=1):
    first, *rest = (page_picture(text).crop((100, 130, 900, 300)) for text in prose(pages))
    first.save(name, save_all=bool(rest), append_images=rest, resolution=120)
    return Path(name)


def test_a_scan_becomes_searchable_on_standard_output(ocr, ocr_command):
    source = make_scan("a.pdf", 2)
    Path("b.pdf").write_bytes(output_of("sh", "-c", '"$@" 2>/dev/null', "sh", *ocr_command, source, *PDF))
    assert ["hello" in text.lower() for text in page_texts(Path("b.pdf"))] == [True, True]
    assert rendered(Path("b.pdf"), 2).tobytes() == rendered(source, 2).tobytes()

    assert_refused(ocr("a.pdf", "b.pdf", *PDF, check=False), "2 documents", "output folder")
    with Terminal(*ocr_command, source, *PDF, streams=("stdout", "stderr")) as terminal:
        assert "cannot go to a terminal" in terminal.read()


def test_the_source_is_never_replaced_and_outputs_are_not_read_again(ocr):
    before = make_scan("a.pdf").read_bytes()
    make_scan("b.png")
    ocr(".", "-o", ".")
    for _ in range(2):
        assert sum(counts(ocr(".", "-o", ".", *PDF, "--force"))) == 2
    assert Path("a.pdf").read_bytes() == before
    assert {name for name in visible_files(Path()) if ".pdf" in name} == {"a.pdf", "a.pdf.pdf", "b.pdf"}


def test_a_numbered_name_does_not_replace_an_input(ocr):
    Path("in").mkdir()
    make_scan("in/a.png")
    ocr("in", "-o", ".", *PDF)
    make_scan("a.tif", 2).rename("a.png")
    before = make_scan("a~2.pdf").read_bytes()
    result = ocr("a.png", "a~2.pdf", "-o", ".", *PDF, "--force", check=False)
    assert "would replace the input a~2.pdf" in result.stderr
    assert Path("a~2.pdf").read_bytes() == before


def test_in_an_output_folder_without_its_journal_only_the_users_pdfs_are_read(ocr):
    make_scan("a.png")
    ocr(".", "-o", OUT, *PDF)
    make_scan("out/mine.pdf")
    (OUT / ".fovea").rename(".gone")
    assert sum(counts(ocr(".", "-o", OUT, *PDF))) == 2
    assert visible_files(OUT) == {"a.pdf", "mine.pdf", "out/mine.pdf"}


@pytest.mark.parametrize("password", [None, "sesame"])
def test_a_second_run_changes_nothing(ocr, password):
    make_pdf("a.pdf", prose(2), password).chmod(0o644)
    flags = ("a.pdf", "-o", OUT, *PDF, "--password", "sesame")
    ocr(*flags)
    before = tree(OUT), (OUT / "a.pdf").stat().st_ino
    assert counts(ocr(*flags)) == (0, 2, 0)
    assert (tree(OUT), (OUT / "a.pdf").stat().st_ino) == before
    assert (b"Encrypted:       yes" in output_of("pdfinfo", "-upw", "sesame", OUT / "a.pdf")) == bool(
        password
    )
    if password:
        assert (OUT / "a.pdf").stat().st_mode & 0o777 == 0o600


def test_an_edited_pdf_stays_until_it_is_forced_and_then_a_copy_is_kept(ocr):
    make_scan("a.tif", 2)
    ocr("a.tif", "-o", OUT, *PDF, "--pages", 1)
    edited = (OUT / "a.pdf").read_bytes() + b"% annotated\n"
    (OUT / "a.pdf").write_bytes(edited)
    ocr("a.tif", "-o", OUT, *PDF, "--pages", 1)
    result = ocr("a.tif", "-o", OUT, *PDF, check=False)
    assert (result.returncode, "was edited" in result.stderr) == (1, True)
    assert (OUT / "a.pdf").read_bytes() == edited
    ocr("a.tif", "-o", OUT, *PDF, "--force")
    assert (OUT / "a.pdf.old-1").read_bytes() == edited
    assert len(page_texts(OUT / "a.pdf")) == 2


def test_chosen_pages_join_those_of_earlier_runs(ocr):
    source = make_scan("a.pdf", 3)
    for chosen in (3, 1):
        ocr(source, "-o", OUT, *PDF, "--pages", chosen)
    assert visible_files(OUT) == {"a.pdf"}
    assert len(page_texts(OUT / "a.pdf")) == 2
    assert rendered(OUT / "a.pdf", 2).tobytes() == rendered(source, 3).tobytes()


def test_the_other_pages_of_a_damaged_document_are_incomplete(ocr):
    write_pdf(Path("a.pdf"), [*prose(1), ""], size=SLIP, loses_picture_on=2)
    assert "a.pdf.incomplete" in ocr("a.pdf", "-o", OUT, *PDF, check=False).stderr
    assert visible_files(OUT) == {"a.pdf.incomplete"}
    assert len(page_texts(OUT / "a.pdf.incomplete")) == 1


def test_a_journal_entry_without_words_gives_a_searchable_page(ocr):
    make_scan("a.tif", 2)
    ocr("a.tif", "-o", OUT, "--pages", 1)
    [entry] = saved_pages(OUT)
    _, origin, line, figures = entry.read_bytes().split(b"\n", 3)
    page = {key: value for key, value in json.loads(line).items() if key != "words"}
    for block in page["blocks"]:
        del block["source"]
    page["blocks"][0] = {
        "kind": "text",
        "text": "Read long ago",
        "box": [0.1, 0.1, 0.9, 0.3],
        "confidence": 1,
    }
    body = b"\n".join([origin, json.dumps(page).encode(), figures])
    entry.write_bytes(f"fovea-journal 1 {hashlib.sha256(body).hexdigest()}\n".encode() + body)
    ocr("a.tif", "-o", OUT, *PDF, "--pages", 2, env={"TMPDIR": os.devnull})
    assert "Read long ago" in page_texts(OUT / "a.pdf")[0]
