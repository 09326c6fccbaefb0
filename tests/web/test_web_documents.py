"""Reading documents."""

import json

import pytest
from playwright.sync_api import expect

from browser_tab import PHONE, PHOTO
from document_files import write_pdf

WORDS = "Some words that fill a line of the page.\n" * 8
TEXT = "Hello <script>window.ran = true</script> [1] for $5 or $6"


@pytest.fixture(scope="module")
def reader(saying):
    box = "<loc_10><loc_10><loc_490><loc_490>"
    return saying("<doctag>", "<text>", box, TEXT, "</text>", "</doctag>", kind="docling", doubtful=(TEXT,))


def downloaded(tab, label):
    with tab.page.expect_download() as download:
        tab.button(f"Download {label}").click()
    return download.value.suggested_filename, download.value.path().read_text()


def expect_status(tab, text):
    expect(tab.page.locator("#reading-status")).to_contain_text(text)


def test_a_pdf_is_read_and_downloaded(visit, reader, tmp_path):
    tab = visit(reader.url)
    expect(tab.page.get_by_label("Prompt for each page")).to_be_hidden()
    tab.record_progress()
    tab.choose("Choose a file", write_pdf(tmp_path / "report.v2.pdf", [WORDS, ""]))
    expect_status(tab, "Read 2 pages")
    assert any(label.startswith("Looking") for label in tab.page.evaluate("labels"))

    written, blank = tab.page.locator(".page").all()
    expect(written.locator(".prose")).to_have_text(TEXT)
    expect(written.locator(".warning").first).to_be_visible()
    expect(written.get_by_role("img", name="Page 1")).not_to_have_js_property("naturalWidth", 0)
    scan, text = (written.locator(part).bounding_box() for part in (".scan", ".result"))
    assert (scan["y"], scan["x"] + scan["width"]) == (text["y"], text["x"])
    expect(blank).to_contain_text("This page is blank.")
    tab.button("Go to page 1").click()
    expect(written).to_be_focused()
    assert tab.page.evaluate("window.ran") is None

    files = dict(downloaded(tab, label) for label in ("Markdown", "Text", "HTML", "JSON"))
    assert list(files) == [f"report.v2.{extension}" for extension in ("md", "txt", "html", "json")]
    assert "Hello \\<script>" in files["report.v2.md"]
    assert files["report.v2.txt"].strip() == TEXT
    assert "Hello &lt;script&gt;" in files["report.v2.html"]
    assert [page["blank"] for page in json.loads(files["report.v2.json"])["pages"]] == [False, True]

    tab.page.get_by_role("textbox", name="Pages").fill("2")
    tab.button("Read again").click()
    expect(tab.page.locator(".page h3")).to_have_text(["Page 2"])


def test_a_locked_file_asks_for_its_password(visit, reader, tmp_path):
    tab = visit(reader.url, statuses=[400])
    tab.choose("Choose a file", write_pdf(tmp_path / "locked.pdf", [WORDS], password="sesame"))
    tab.give_secret("wrong")
    expect(tab.page.get_by_role("dialog")).to_contain_text("does not open it")
    tab.give_secret("sesame")
    expect(tab.page.locator(".prose")).to_have_text(TEXT)


def test_a_damaged_file_is_told(visit, reader, tmp_path):
    (tmp_path / "torn.pdf").write_bytes(b"%PDF-1.7\nand no more")
    tab = visit(reader.url, statuses=[400])
    tab.choose("Choose a file", tmp_path / "torn.pdf")
    expect(tab.page.locator("#reading-problems")).to_contain_text("damaged")
    expect_status(tab, "Failed")


def test_stopping_keeps_the_pages_so_far(visit, reader, tmp_path):
    tab = visit(reader.url)
    tab.choose("Choose a file", write_pdf(tmp_path / "long.pdf", [WORDS] * 500))
    expect(tab.page.locator(".prose").first).to_have_text(TEXT)
    tab.button("Stop").click()
    expect_status(tab, "Stopped after")
    expect(tab.page.locator(".page progress")).to_have_count(0)
    assert downloaded(tab, "Markdown")[1].count("Hello") == tab.page.locator(".prose").count()


def test_a_reading_outlasts_a_reload(visit, reader, tmp_path):
    tab = visit(reader.url)
    tab.choose("Choose a file", write_pdf(tmp_path / "a.pdf", [WORDS, WORDS]))
    expect_status(tab, "Read 2 pages")
    before = downloaded(tab, "HTML")
    for _ in range(2):
        tab.page.reload()
        expect(tab.page.locator(".prose")).to_have_text([TEXT, TEXT])
        assert downloaded(tab, "HTML") == before


def test_a_general_model_reads_a_dropped_photo_with_a_prompt_on_a_phone(visit, greeter):
    tab = visit(f"{greeter.url}/#documents", **PHONE)
    tab.page.get_by_label("Prompt for each page").fill("Read it.")
    assert not tab.scrolls_sideways()
    with tab.page.expect_request("**/v1/ocr") as sent:
        tab.drop(PHOTO)
    assert sent.value.post_data_json["prompt"] == "Read it."
    expect_status(tab, "Read 1 page")
    expect(tab.page.locator(".prose")).to_contain_text("Hello")
    scan, text = (tab.page.locator(part).bounding_box() for part in (".scan", ".result"))
    assert scan["x"] == text["x"]
    assert scan["y"] < text["y"]
    assert not tab.scrolls_sideways()
