"""`fovea ocr`: formats, streams, models and what it shows."""

import json
import os
import re
import shutil
from html import escape
from pathlib import Path
from urllib.parse import unquote

import pytest
from markdown_it import MarkdownIt
from PIL import Image, ImageDraw, ImageFont

from cli_support import Terminal, assert_refused
from document_files import page_picture, write_pdf, write_tiff
from ocr_support import (
    QUICK,
    SLIP,
    TRANSCRIBE,
    WORDS,
    counts,
    make_pdf,
    prose,
    running,
    saved_pages,
    visible_files,
    wait_until,
)

SHOWN = escape(WORDS)
WHOLE_PAGE = "<loc_0><loc_0><loc_500><loc_500>"


def numbers(document: str) -> list[int]:
    return [page["number"] for page in json.loads(document)["pages"]]


def lines_picture(size: tuple[int, int], letters: int, ink: int = 0, paper: int = 255) -> Image.Image:
    picture = Image.new("L", size, paper)
    line = Image.new("L", (size[0] - 80, letters * 3 // 2), paper)
    words = "The quick brown fox, he said, jumps over the lazy dog. " * 4
    ImageDraw.Draw(line).text((0, 0), words, ink, ImageFont.load_default(letters))
    for top in range(40, size[1] - 80, line.height):
        picture.paste(line, (40, top))
    return picture


def test_each_format_from_one_reading(ocr):
    make_pdf("a #1).pdf", [*prose(2), ""])
    assert counts(ocr("a #1).pdf", "-o", "out", "--format", "txt")) == (2, 0, 1)
    assert visible_files(Path("out")) == {"a #1).txt"}
    assert Path("out/a #1).txt").read_text().count(WORDS) == 2

    for name in ("md", "html", "json"):
        result = ocr("a #1).pdf", "-o", "out", "--format", name)
        assert (result.stdout, counts(result)) == ("", (0, 2, 1))
    links = [f"a%20%231%29.figures/page-{number}-1.png" for number in (1, 2)]
    for html in (MarkdownIt().render(Path("out/a #1).md").read_text()), Path("out/a #1).html").read_text()):
        assert html.count(SHOWN) == 2
        assert re.findall(r'<img[^>]* src="(.*?)"', html) == links

    pages = json.loads(Path("out/a #1).json").read_text())["pages"]
    assert [page["blank"] for page in pages] == [False, False, True]
    assert pages[2]["blocks"] == []
    assert links[0] in json.dumps(pages[0])
    left, top, right, bottom = pages[0]["blocks"][1]["box"]
    size = ((right - left) * pages[0]["width"], (bottom - top) * pages[0]["height"])
    assert Image.open(Path("out", unquote(links[0]))).size == pytest.approx(size, abs=1.5)


def test_boxes_are_on_the_whole_page_though_the_model_sees_it_without_margins(ocr):
    page = Image.new("RGB", (1000, 1400), "white")
    page.paste(page_picture("hello world " * 20).resize((300, 420)), (350, 490))
    page.save("a.png")
    for flag, (first, share) in (("--no-straighten", (0, 1)), ("--straighten", (0.1, 0.8))):
        (read,) = json.loads(ocr("a.png", "--format", "json", flag, *TRANSCRIBE).stdout)["pages"]
        left, _, right, _ = next(block["box"] for block in read["blocks"] if block["kind"] == "picture")
        assert right - left == pytest.approx(0.5 * share, abs=0.005)
        assert left == pytest.approx(first + 0.1 * share, abs=0.04)


def test_a_blank_page_is_recognised_without_straightening(ocr):
    make_pdf("a.pdf", [""])
    assert counts(ocr("a.pdf", "--no-straighten")) == (0, 0, 1)


def test_very_faint_text_is_not_taken_for_a_blank_page(ocr):
    lines_picture((1448, 2048), 20, ink=215, paper=240).save("faint.png")
    assert counts(ocr("faint.png")) == (1, 0, 0)


def test_the_summary_names_blank_pages(ocr):
    make_pdf("a.pdf", ["", *prose(1), "", "", ""])
    make_pdf("b.pdf", [""])
    assert "5 pages taken as blank:\n  a.pdf, pages 1, 3-5\n  b.pdf, page 1\n" in ocr("a.pdf", "b.pdf").stderr


def test_ink_in_which_nothing_is_found_is_a_concern_unless_it_is_a_picture(ocr, scripted_model):
    disc = Image.new("L", (400, 400), 255)
    ImageDraw.Draw(disc).ellipse((100, 100, 300, 300), 0)
    disc.save("a.png")
    for script, kinds in ((["<doctag>"], ["no_text"]), (["<doctag>", "<picture>", WHOLE_PAGE], [])):
        result = ocr("a.png", "-m", scripted_model(script), "--format", "json", *TRANSCRIBE)
        assert [concern["kind"] for concern in json.loads(result.stdout)["pages"][0]["concerns"]] == kinds


def test_figures_stop_at_two_pages_worth(ocr, scripted_model):
    make_pdf("a.pdf", prose(1))
    pictures = [f"<chart><loc_{left}><loc_0><loc_500><loc_450></chart>" for left in range(6)]
    ocr("a.pdf", "-o", "out", "--no-straighten", "-m", scripted_model(["<doctag>", *pictures]))
    assert sorted(os.listdir("out/a.figures")) == ["page-1-1.png", "page-1-2.png"]
    assert Path("out/a.md").read_text().count("<!-- picture -->") == 4


def test_a_page_of_dot_leaders_may_have_no_empty_cell(ocr, scripted_model):
    write_pdf(Path("a.pdf"), [f"Hello {leader} 3\n" * 12 for leader in (". " * 30, "")])
    # Where its next token is forbidden, the script stops.
    model = scripted_model(["<doctag>", "<otsl>", "<fcel>", "Hello", "<ecel>", "<ched>", "3"])
    pages = json.loads(ocr("a.pdf", "-m", model, "--format", "json", *TRANSCRIBE).stdout)["pages"]
    cells = [[cell["text"] for block in page["blocks"] for cell in block.get("cells", [])] for page in pages]
    assert cells == [["Hello"], ["Hello", "", "3"]]


def test_a_page_that_loops_is_read_again_without_the_looping_token(ocr, scripted_model):
    make_pdf("a.pdf", prose(1))
    dotted = scripted_model(["<doctag>", "<text>", "1 hello world", " ."], repeat_from=3)
    (page,) = json.loads(ocr("a.pdf", "-m", dotted, "--format", "json").stdout)["pages"]
    assert (page["attempts"], page["concerns"], page["blocks"][0]["text"]) == (2, [], "1 hello world")


def test_standard_output_is_in_order_and_touches_no_disk(ocr):
    make_pdf("a.pdf", prose(7))
    assert numbers(ocr("a.pdf", "--format", "json", "--pages", "6-,1-3", "-np", 3).stdout) == [1, 2, 3, 6, 7]
    assert os.listdir() == ["a.pdf"]


def test_pages_are_printed_as_they_arrive(ocr_command, renderer):
    make_pdf("a.pdf", prose(3))
    command = [*ocr_command, "a.pdf", "--format", "txt", "-np", 1]
    with renderer.set_to("hold", 3), running(*command, env=renderer.env) as process:
        assert process.stdout.readline() == WORDS + "\n"


def test_several_documents_on_standard_output(ocr):
    write_tiff(Path("b.tif"), prose(2))
    name = os.fsdecode(b"*a*\xff.png")
    page_picture(prose(1)[0]).save(name)

    lines = ocr("b.tif", name, "--format", "json").stdout.splitlines()
    assert [numbers(line) for line in lines] == [[1, 2], [1]]
    html = ocr("b.tif", name, "--format", "html").stdout
    assert html.count("<html") == html.count("</html>") == 1
    for text in (html, MarkdownIt().render(ocr("b.tif", name).stdout)):
        found = re.findall(rf"(?<=<h1>).*?(?=</h1>)|{re.escape(SHOWN)}", text)
        assert found == ["b.tif", SHOWN, SHOWN, "*a*\ufffd.png", SHOWN]


def test_standard_input(ocr):
    pdf = make_pdf("a.pdf", prose(1)).read_bytes()
    assert WORDS in ocr("-", "--format", "txt", stdin=pdf).stdout
    ocr("-", "-o", "out", "--format", "txt", stdin=pdf)
    assert WORDS in Path("out/stdin.txt").read_text()
    assert_refused(ocr("-", check=False), "standard input", "empty")


def test_pages_in_flight_span_documents(ocr_command, renderer):
    for name in "abc":
        make_pdf(f"{name}.pdf", prose(1))
    command = [*ocr_command, "a.pdf", "b.pdf", "c.pdf", "-o", "out"]
    with renderer.set_to("hold", 1), running(*command, env=renderer.env) as process:
        wait_until(lambda: renderer.pages() == [1, 1, 1], process)
        assert saved_pages(Path("out")) == []


def test_the_summary_names_pages_to_check_even_when_resumed(ocr):
    write_pdf(Path("a.pdf"), prose(2), size=SLIP, loses_picture_on=2)
    for expected in ((2, 0, 0), (0, 2, 0)):
        result = ocr("a.pdf", "-o", "out")
        assert counts(result) == expected
        assert re.search(r"^1 page to check:\n  a.pdf, page 2: .*damaged", result.stderr, re.MULTILINE)
        assert "\033" not in result.stderr


def test_the_token_limit_and_the_loop_guard(ocr, scripted_model):
    make_pdf("a.pdf", prose(1))
    looping = scripted_model(["<doctag>", "<text>", "again "], repeat_from=2)
    result = ocr("a.pdf", "-m", looping, "-n", 402, "--no-loop-guard")
    assert result.stdout.count("again") == 400
    assert "limit of 402 tokens" in result.stderr
    assert ocr("a.pdf", "-m", looping, "-n", 402).stdout.count("again") < 10


def test_a_turned_page_is_set_upright_unless_that_is_off(ocr):
    write_pdf(
        Path("a.pdf"), ["The quick brown fox jumps over the lazy dog, and then rests. " * 30], rotate=90
    )
    for flag, turn in (("--straighten", 270), ("--no-straighten", 0)):
        assert json.loads(ocr("a.pdf", "--format", "json", flag).stdout)["pages"][0]["turn"] == turn


def test_the_bar_on_a_terminal(ocr_command, renderer):
    make_pdf("a.pdf", prose(3))
    with renderer.set_to("hold", 3):
        command = [*ocr_command, "a.pdf", "-o", "out", "-np", 1]
        terminal = Terminal(*command, streams=("stderr",), env={**renderer.env, "NO_COLOR": "1"})
        assert terminal.read("2/3 pages").endswith("reading [#############.......] 2/3 pages")
        assert re.fullmatch(r", \d+ (s|min) left", terminal.read("left"))
    with terminal:
        assert "\r\033[K1 document, 3 pages" in terminal.read()
        assert terminal.process.returncode == 0


def test_a_general_model_needs_a_prompt(ocr, scripted_model):
    make_pdf("a.pdf", prose(1))
    general = scripted_model(["# Title", "\n\nSome ", "words"], kind="smolvlm")
    assert_refused(ocr("a.pdf", "-m", general, *TRANSCRIBE, check=False), "prompt")
    markdown = ocr("a.pdf", "-m", general, "-p", "Transcribe this.").stdout
    assert "<h1>Title</h1>\n<p>Some words</p>" in MarkdownIt().render(markdown)


def test_a_named_convention_reads_and_is_part_of_the_journal(ocr, scripted_model):
    make_pdf("a.pdf", prose(1))
    model = scripted_model(["![caption](0,0,1000,", "1000) ", "1 hello world"], kind="smolvlm")
    flags = ["a.pdf", "-o", "out", "--format", "json", "-m", model, *TRANSCRIBE, "--ocr-convention"]
    assert counts(ocr(*flags, "lightonocr-3")) == (1, 0, 0)
    assert json.loads(Path("out/a.json").read_text())["pages"][0]["blocks"][0]["kind"] == "caption"
    assert counts(ocr(*flags, "lightonocr-3")) == (0, 1, 0)
    assert counts(ocr(*flags, "ovisocr2")) == (1, 0, 0)
    assert_refused(ocr(*flags, "ovis", check=False), "ovisocr2")


def test_a_gguf_file_is_known_by_its_stored_name(fovea, ocr, tiny_model):
    make_pdf("a.pdf", prose(1))
    shutil.copytree(tiny_model.parent / "qwen35", "OvisOCR2")
    text, projector = fovea("convert", "OvisOCR2", "-o", "gguf").stdout.splitlines()
    flags = ["-m", Path(text).rename("a.gguf"), "--mmproj", projector, *TRANSCRIBE, "-n", 2]
    assert counts(ocr("a.pdf", *flags)) == (1, 0, 0)


def test_falcon_ocr_has_a_prompt_of_its_own(fovea, tiny_model, tmp_path):
    pdf = write_pdf(tmp_path / "a.pdf", prose(2))
    flags = [*QUICK, *TRANSCRIBE, "-n", 8, "--format", "json"]
    result = fovea("ocr", pdf, "-m", tiny_model.parent / "falcon", *flags)
    assert numbers(result.stdout) == [1, 2]
    assert counts(result) == (2, 0, 0)
