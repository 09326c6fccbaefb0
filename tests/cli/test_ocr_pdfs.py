"""`fovea ocr`: how PDFs are opened and drawn, and what it says of the parts that it had to leave out."""

import json
import unicodedata
from pathlib import Path

import pytest
from reportlab.lib.pdfencrypt import StandardEncryption

from document_files import page_picture, write_pdf
from ocr_support import SLIP, WORDS, counts, make_pdf, prose

TXT = ("--format", "txt")


def concerns(output: str) -> list[list[str]]:
    return [[concern["kind"] for concern in page["concerns"]] for page in json.loads(output)["pages"]]


def test_a_document_is_opened_once_for_all_its_pages(ocr, renderer):
    starts = []
    for pages in (1, 6):
        make_pdf("a.pdf", prose(pages))
        assert counts(ocr("a.pdf", env=renderer.env)) == (pages, 0, 0)
        starts.append(renderer.starts() - sum(starts))
    assert starts[0] == starts[1]


@pytest.mark.parametrize(
    ("stored", "typed"),
    [
        ("grün-tür".encode("latin-1"), "grün-tür"),
        ("grün-tür".encode("latin-1"), unicodedata.normalize("NFD", "grün-tür")),
        (b"\xa0 z\x9boty", "€ złoty"),  # PDFDocEncoding
        ("пароль".encode(), "пароль"),
        (b"", "that of another file"),
    ],
)
def test_a_password_is_taken_as_it_was_typed(ocr, stored, typed):
    write_pdf(Path("a.pdf"), prose(1), size=SLIP, password=StandardEncryption(stored, "owner", strength=128))
    assert WORDS in ocr("a.pdf", *TXT, "--password", typed).stdout


def test_a_page_that_is_drawn_in_part_is_named_also_when_resumed(ocr):
    write_pdf(Path("a.pdf"), prose(2), size=SLIP, loses_picture_on=2)
    for origin in ((2, 0, 0), (0, 2, 0)):
        result = ocr("a.pdf", "-o", "out", "--format", "json")
        assert counts(result) == origin
        assert "page 2: the PDF is damaged (XObject 'Lost' is unknown)" in result.stderr
        first, second = concerns(Path("out/a.json").read_text())
        assert ("partly_drawn" in first, "partly_drawn" in second) == (False, True)


def test_figures_that_get_no_file_are_a_concern(ocr, scripted_model):
    page_picture(prose(1)[0]).save("a.png")
    boxes = [f"<loc_0><loc_0><loc_500><loc_{bottom}>" for bottom in (500, 499, 498)]
    model = scripted_model(["<doctag>", *(f"<picture>{box}</picture>" for box in boxes)])
    result = ocr("a.png", "-m", model, "--format", "json", "--no-straighten")
    assert "dropped_figure" in concerns(result.stdout)[0]
    assert "1 of them got no file" in result.stderr
