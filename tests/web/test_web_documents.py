"""Reading documents."""

import json

import pytest
from playwright.sync_api import expect

from browser_tab import PHONE, PHOTO
from document_files import page_picture, write_pdf, write_tiff
from pdf_probes import page_texts

WORDS = "Some words that fill a line of the page.\n" * 8
TEXT = "Hello <script>window.ran = true</script> [1] for $5 or $6"
OTHER = "The second page has other words."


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
    tab.choose("Choose files", write_pdf(tmp_path / "report.v2.pdf", [TEXT, ""], is_garbled=True))
    expect_status(tab, "Read 2 pages")

    written, blank = tab.page.locator(".page").all()
    expect(written.locator(".prose")).to_have_text(TEXT)
    expect(written.locator(".legend")).to_have_text("Model")
    expect(written.get_by_role("img", name="Page 1")).not_to_have_js_property("naturalWidth", 0)
    scan, text = (written.locator(part).bounding_box() for part in (".scan", ".result"))
    assert (scan["y"], scan["x"] + scan["width"]) == (text["y"], text["x"])
    expect(blank).to_contain_text("This page is blank.")
    tab.button("Go to page 2").click()
    expect(blank).to_be_focused()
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
    tab.choose("Choose files", write_pdf(tmp_path / "locked.pdf", [TEXT], password="sesame", is_garbled=True))
    tab.give_secret("wrong")
    expect(tab.page.get_by_role("dialog")).to_contain_text("does not open it")
    tab.give_secret("sesame")
    expect(tab.page.locator(".prose")).to_have_text(TEXT)


def test_a_damaged_file_is_told(visit, reader, tmp_path):
    (tmp_path / "torn.pdf").write_bytes(b"%PDF-1.7\nand no more")
    tab = visit(reader.url, statuses=[400])
    tab.choose("Choose files", tmp_path / "torn.pdf")
    expect(tab.page.locator("#reading-problems")).to_contain_text("damaged")
    expect_status(tab, "Failed")


def test_stopping_keeps_the_pages_so_far(visit, reader, tmp_path):
    tab = visit(reader.url)
    tab.page.get_by_label("Use PDF text").uncheck()
    tab.record_progress()
    tab.choose("Choose files", write_pdf(tmp_path / "long.pdf", [WORDS] * 500, is_garbled=True))
    expect(tab.page.locator(".prose").first).to_be_visible()
    assert any(label.startswith("Looking") for label in tab.page.evaluate("labels"))
    tab.button("Stop").click()
    expect_status(tab, "Stopped after")
    expect(tab.page.locator(".page progress")).to_have_count(0)
    pages = tab.page.locator(".prose").count()
    assert downloaded(tab, "Markdown")[1].count("<!-- page ") == pages
    assert len(json.loads(downloaded(tab, "JSON")[1])["pages"]) == pages


def test_a_reading_outlasts_a_reload(visit, reader, tmp_path):
    tab = visit(reader.url)
    tab.choose("Choose files", write_pdf(tmp_path / "a.pdf", [TEXT, OTHER], is_garbled=True))
    expect_status(tab, "Read 2 pages")
    before = downloaded(tab, "HTML")
    for _ in range(2):
        tab.page.reload()
        expect(tab.page.locator(".prose")).to_have_text([TEXT, OTHER])
        assert downloaded(tab, "HTML") == before


def test_blocks_and_concerns_are_drawn_where_they_are(visit, reader, tmp_path):
    def with_known_page(route):
        blocks = [
            {
                "kind": kind,
                "text": source,
                "box": [0.1, top, 0.6, top + 0.1],
                "confidence": 1,
                "source": source,
            }
            for kind, source, top in [("title", "model", 0.1), ("list_item", "tesseract", 0.5)]
        ]
        concerns = [
            {"kind": "loop", "message": "all of it"},
            {"kind": "doubtful_block", "message": "this <b> -->", "box": [0.2, 0.5, 0.4, 0.75]},
        ]
        page = {"number": 1, "width": 9, "height": 9, "turn": 0, "skew": 0, "blank": False, "attempts": 1}
        known = [page | {"blocks": blocks, "concerns": concerns}]
        reply = route.fetch(post_data=route.request.post_data_json | {"known_pages": known}).text()
        preview = next(event for event in route.fetch().text().split("\n\n") if '"preview"' in event)
        route.fulfill(body=reply.replace("\n\n", f"\n\n{preview}\n\n", 1))

    def place(locator):
        paper, box = tab.page.locator(".paper img").bounding_box(), locator.bounding_box()
        left, top = (box["x"] - paper["x"]) / paper["width"], (box["y"] - paper["y"]) / paper["height"]
        sides = [left, top, left + box["width"] / paper["width"], top + box["height"] / paper["height"]]
        return pytest.approx(sides, abs=0.01)

    tab = visit(reader.url)
    tab.page.route("**/v1/ocr", with_known_page)
    tab.choose("Choose files", write_tiff(tmp_path / "a.tif", [WORDS]))
    expect(tab.page.locator(".prose")).to_have_text("model tesseract")
    expect(tab.page.locator(".legend li")).to_have_text(["Model", "Tesseract"])
    expect(tab.page.locator(".paper img")).not_to_have_js_property("naturalWidth", 0)
    assert place(tab.page.locator(".block.from-tesseract")) == [0.1, 0.5, 0.6, 0.6]
    mark = tab.page.locator(".concern-mark")
    assert (mark.text_content(), place(mark)) == ("2", [0.2, 0.5, 0.4, 0.75])

    expect(tab.page.get_by_text("All of it.")).to_be_hidden()
    tab.button("Copy page 1").focus()
    for key in ("Tab", "Enter", "Tab"):
        tab.page.keyboard.press(key)
    expect(tab.button("This <b> -->.")).to_be_focused()
    expect(mark).to_have_class("concern-mark current")
    tab.page.get_by_label("Boxes").uncheck()
    expect(tab.page.locator(".block").first).to_have_css("opacity", "0")


def test_a_turned_page_is_read_again_and_reaches_the_downloads(visit, reader, tmp_path):
    tab = visit(reader.url)
    tab.page.get_by_label("Languages").fill("eng, eng")
    tab.choose("Choose files", write_tiff(tmp_path / "a.tif", [WORDS, WORDS]))
    expect_status(tab, "Read 2 pages")
    with tab.page.expect_request("**/v1/ocr") as sent:
        tab.button("Turn page 2 left and read it again").press("Enter")
    assert {"pages": "2", "turn": 270, "languages": "eng+eng"}.items() <= sent.value.post_data_json.items()
    expect_status(tab, "Read 2 pages")
    expect(tab.button("Turn page 2 left and read it again")).to_be_focused()
    assert [page["turn"] for page in json.loads(downloaded(tab, "JSON")[1])["pages"]] == [0, 270]
    with tab.page.expect_download() as download:
        tab.button("Download PDF").click()
    assert download.value.suggested_filename == "a.searchable.pdf"
    assert [bool(text) for text in page_texts(download.value.path())] == [True, True]

    texts = tab.page.locator(".prose").all_text_contents()
    tab.page.route("**/v1/ocr", lambda _: None)
    tab.button("Turn page 1 right and read it again").click()
    expect(tab.page.locator(".prose")).to_have_count(1)
    tab.button("Stop").click()
    expect(tab.page.locator(".prose")).to_have_text(texts)


def test_several_files_are_read_in_turn(visit, reader, tmp_path):
    (tmp_path / "torn.pdf").write_bytes(b"%PDF-1.7\nand no more")
    page_picture(WORDS).save(long := tmp_path / f"{'w' * 99}.png")
    tab = visit(reader.url, statuses=[400], **PHONE)
    tab.choose("Choose files", long, tmp_path / "torn.pdf")
    tab.choose("Add files", write_pdf(tmp_path / "b.pdf", [WORDS, ""], is_garbled=True))
    expect_status(tab, "Read 2 pages")
    expect(tab.page.locator("#document-files li")).to_have_text([long.name, "torn.pdf", "b.pdf"])
    assert not tab.scrolls_sideways()
    tab.button("torn.pdf").click()
    expect(tab.page.locator("#reading-problems")).to_contain_text("damaged")
    tab.button("Close torn.pdf").click()
    expect(tab.button("b.pdf")).to_be_focused()
    tab.page.reload()
    expect_status(tab, "Read 1 page")
    expect(tab.button("Download PDF")).to_be_hidden()
    tab.button("b.pdf").click()
    expect(tab.page.locator(".page")).to_have_count(2)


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
