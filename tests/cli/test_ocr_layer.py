"""`fovea ocr` on born-digital pages, which reportlab writes."""

import json
from pathlib import Path

import pytest
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Table

from cli_support import assert_refused
from document_files import page_picture, write_pdf
from ocr_support import counts

PROSE = (
    "The ferry leaves the north pier at nine every morning, and tickets cost 12.50 in the blue kiosk. "
    "Quick travellers with heavy luggage may book a just and lazy crossing by telephone."
)
SEEN = "The model saw this sentence and nothing else."


@pytest.fixture
def without_model(fovea, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments, **options: fovea("ocr", "-m", "./no-model", *arguments, **options)


@pytest.fixture
def with_model(without_model, scripted_model):
    def read(*script: str) -> dict:
        model = scripted_model(["<doctag>", *script, "</doctag>"])
        return json.loads(without_model("a.pdf", "-m", model, "-t", 1, "--format", "json").stdout)["pages"][0]

    return read


@pytest.fixture
def canvas(tmp_path):
    return Canvas(str(tmp_path / "a.pdf"), pagesize=(595, 842))


def texts(page: dict, source: str = "text_layer") -> list[str]:
    return [block["text"] for block in page["blocks"] if block["source"] == source and block["text"]]


def first_page(result) -> dict:
    return json.loads(result.stdout)["pages"][0]


def test_prose_needs_no_model_with_or_without_a_journal(without_model):
    write_pdf(Path("a.pdf"), [PROSE, ""])
    page = first_page(without_model("a.pdf", "--format", "json"))
    assert (texts(page), page["attempts"], page["blocks"][0]["confidence"]) == ([PROSE], 0, 1)
    assert counts(without_model("a.pdf", "-o", "out")) == (1, 0, 1)
    assert counts(without_model("a.pdf", "-o", "out", "-m", "./another", "--format", "txt")) == (0, 1, 1)
    write_pdf(Path("a.pdf"), [PROSE, "More."])
    assert counts(without_model("a.pdf", "-o", "out", "--pages", 2)) == (1, 0, 0)
    assert PROSE in Path("out/a.md").read_text()


@pytest.mark.parametrize("more", [["--text-layer", "never"], ["-p", "Read this."], ["scan.png", "-o", "out"]])
def test_a_missing_model_fails_the_run_once_a_page_needs_it(without_model, more):
    page_picture(PROSE).save("scan.png")
    arguments = more if "scan.png" in more else [write_pdf(Path("a.pdf"), [PROSE]), *more]
    assert_refused(without_model(*arguments, check=False), "no-model")


@pytest.mark.parametrize("rotate", [90, 180, 270])
def test_a_turned_page_is_set_upright(without_model, rotate):
    write_pdf(Path("a.pdf"), [PROSE], rotate=rotate)
    page = first_page(without_model("a.pdf", "--format", "json"))
    assert (texts(page), page["turn"], page["width"] < page["height"]) == ([PROSE], 360 - rotate, True)
    assert page["blocks"][0]["box"][:2] == pytest.approx([0.12, 0.11], abs=0.01)


def test_a_tall_page_keeps_every_line_and_its_width(without_model):
    lines = [f"Line {number} of the log." for number in range(400)]
    write_pdf(Path("a.pdf"), ["\n".join(lines)], size=(612, 7800))
    page = first_page(without_model("a.pdf", "--format", "json"))
    assert (" ".join(texts(page)).split(), page["width"]) == (" ".join(lines).split(), 1024)


def test_headings_lists_forms_and_a_ruled_table(without_model, canvas):
    canvas.setFont("Helvetica-Bold", 20)
    canvas.drawString(72, 760, "Order form")
    canvas.setFont("Helvetica", 11)
    canvas.drawString(72, 730, "Please send us the following goods before the end of this month:")
    for y, item in ((710, "• Chairs"), (696, "• Tables")):
        canvas.drawString(80, y, item)
    rows = [
        ["Item", "Price", ""],
        ["", "Net", "Gross"],
        ["Chair with\nArmrests", "10.00", "11.90"],
        ["Table", "", "59.50"],
    ]
    style = [("GRID", (0, 0), (-1, -1), 0.5, "black"), ("SPAN", (1, 0), (2, 0)), ("SPAN", (0, 0), (0, 1))]
    table = Table(rows, style=style)
    table.wrapOn(canvas, 400, 200)
    table.drawOn(canvas, 72, 560)
    canvas.drawString(72, 520, "Town:")
    canvas.acroForm.textfield("Leeds", x=110, y=514, height=18, fontSize=11, name="town")
    canvas.save()
    assert without_model("a.pdf").stdout.split("\n\n")[1:] == [
        "# Order form",
        "Please send us the following goods before the end of this month:",
        "- Chairs\n- Tables",
        "| Item | Price | |\n| --- | --- | --- |\n| | Net | Gross |\n"
        "| Chair with Armrests | 10.00 | 11.90 |\n| Table | | 59.50 |",
        "Town: Leeds\n",
    ]


def test_a_corrected_amount_and_false_bold_come_once(without_model, canvas):
    canvas.drawString(72, 700, "100.00")
    canvas.setFillColor("white")
    canvas.rect(70, 695, 60, 16, stroke=0, fill=1)
    canvas.setFillColor("black")
    canvas.drawString(72, 700, "180.00")
    for x in (72, 72.3):
        canvas.drawString(x, 600, "will fall.")
    canvas.save()
    assert texts(first_page(without_model("a.pdf", "--format", "json"))) == ["180.00", "will fall."]


def test_a_pasted_scan_is_read_beside_the_layer_and_a_photo_is_not(with_model, canvas):
    canvas.drawString(72, 760, "Exhibit 12 follows.")
    canvas.drawImage(ImageReader(page_picture(f"{SEEN}\n" * 3).crop((100, 130, 700, 260))), 72, 600, 360, 78)
    canvas.drawImage(Path(__file__).parents[2] / "examples/photo.jpg", 72, 200, 300, 200)
    canvas.drawString(72, 150, "The end.")
    canvas.save()
    page = with_model("<text>", "<loc_5><loc_5><loc_495><loc_495>", " ".join([SEEN] * 3), "</text>")
    assert [block["text"][:9] for block in page["blocks"]] == ["Exhibit 1", "", SEEN[:9], "", "The end."]
    assert (texts(page), page["attempts"]) == (["Exhibit 12 follows.", "The end."], 1)


def test_a_logo_with_a_name_in_outlines_needs_no_model(without_model, canvas):
    canvas.drawString(72, 700, PROSE[:70])
    for letter in range(96):
        row, column = divmod(letter, 32)
        x, y = 400 + 3.2 * column + 4 * (column // 4), 30 + 8 * row
        canvas.ellipse(x, y, x + 2.6, y + 4, stroke=0, fill=1)
    canvas.save()
    assert PROSE[:60] in without_model("a.pdf").stdout


def test_an_invisible_layer_is_not_trusted(with_model, canvas):
    canvas.drawImage(ImageReader(page_picture(SEEN)), 0, 0, 595, 842)
    canvas.drawString(72, 700, PROSE[:60], mode=3)
    canvas.save()
    page = with_model("<text>", "<loc_5><loc_5><loc_495><loc_495>", SEEN, "</text>")
    assert [(block["text"], block["source"]) for block in page["blocks"]] == [(SEEN, "model")]


@pytest.mark.parametrize(
    ("latex", "expected"), [("x = 1 2 + \\alpha", "x = 12 + \\alpha"), ("x = 1 3", "x = 12 + α")]
)
def test_a_formula_is_the_models_only_if_its_numbers_are_the_layers(with_model, canvas, latex, expected):
    canvas.drawString(72, 700, PROSE[:70])
    for x, font, text in ((250, "Times-Italic", "x"), (260, "Symbol", "= 12 + α")):
        canvas.setFont(font, 12)
        canvas.drawString(x, 670, text)
    canvas.save()
    page = with_model("<formula>", "<loc_0><loc_0><loc_500><loc_500>", latex, "</formula>")
    assert [block["text"] for block in page["blocks"]] == [PROSE[:70].strip(), expected]
