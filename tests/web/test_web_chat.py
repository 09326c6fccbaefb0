"""Asking, attaching and stopping."""

import re

from PIL import Image
from playwright.sync_api import expect

from api_support import wait_until
from browser_tab import LAN_NAME, PHOTO
from document_files import write_pdf
from mock_site import PICTURE
from server_process import data_url


def test_an_uploaded_image_is_priced_encoded_and_answered(visit, greeter):
    tab = visit(greeter.url)
    url = data_url(PHOTO.read_bytes(), "image/jpeg")
    cost = tab.page.get_by_role("list", name="Attachments").locator(".cost")

    def expect_cost(**budget):
        found = greeter.http.post("/v1/inspect", json={"url": url, **budget}).json()
        expect(cost).to_have_text(f"{found['image_tokens']:,} tokens")
        return found

    tab.choose("Attach images or PDFs", PHOTO)
    full = expect_cost()
    budget = full["image_tokens"] - 1
    tab.change_settings({"System prompt": "Be brief.", "Temperature": "0", "Image budget": str(budget)})
    tiles = expect_cost(image_max_tokens=budget)["tiles"]

    tab.record_progress()
    body = tab.ask("What is this?")
    parts = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": "What is this?"}]
    assert body["messages"] == [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": parts},
    ]
    assert (body["temperature"], body["image_max_tokens"]) == (0, budget)
    assert any(re.match(rf"Looking: \d+ of {tiles} tile", label) for label in tab.page.evaluate("labels"))
    expect(tab.text.locator("strong")).to_have_text("there")
    expect(tab.answer.locator(".facts")).to_contain_text("tokens/s")
    expect(cost).to_have_count(0)


def test_files_are_pasted_dropped_and_removed(visit, greeter, tmp_path):
    Image.new("RGB", (60, 40), "teal").save(tmp_path / "scan.tiff")
    tab = visit(greeter.url)
    tab.paste_png(PICTURE)
    expect(tab.page.locator(".attachment img")).to_have_js_property("naturalWidth", 24)
    tab.drop(tmp_path / "scan.tiff")
    expect(tab.page.locator(".attachment img").nth(1)).to_have_js_property("naturalWidth", 60)
    tab.drop(write_pdf(tmp_path / "two.pdf", ["One", "Two"]))
    expect(tab.page.locator(".cost").nth(2)).to_contain_text("2 pages")
    tab.button("Remove scan.tiff").click()

    pasted, pdf = tab.ask("")["messages"][0]["content"]
    assert pasted["image_url"]["url"].startswith("data:image/png;base64,")
    assert (pdf["type"], pdf["file"]["filename"]) == ("file", "two.pdf")
    expect(tab.text).to_have_text("Hello there")


def test_a_file_that_is_no_image_is_named(visit, greeter, tmp_path):
    (tmp_path / "notes.png").write_text("only words")
    tab = visit(greeter.url, statuses=[400])
    tab.choose("Attach images or PDFs", tmp_path / "notes.png")
    expect(tab.notices).to_contain_text("notes.png cannot be attached")
    expect(tab.page.locator(".attachment")).to_have_count(0)


def test_an_answer_is_shown_as_it_comes_and_can_be_stopped(visit, saying):
    server = saying("On", " and on", repeat_from=1, flags=("-c", 100_000, "--metrics"))
    tab = visit(server.url)
    tab.send("Go on")
    expect(tab.text).to_contain_text("On and on and on")
    tab.button("Stop").click()
    expect(tab.answer.locator(".facts")).to_have_text("Stopped")
    expect(tab.text).to_contain_text("On and on and on")
    wait_until(lambda: "fovea:requests_cancelled_total 1" in server.http.get("/metrics").text)


def test_retry_replaces_the_last_answer(visit, greeter):
    tab = visit(greeter.url)
    tab.ask("One")
    second = tab.ask("Two")
    assert [message["content"] for message in second["messages"]] == ["One", "Hello **there**", "Two"]
    with tab.page.expect_request("**/v1/chat/completions") as again:
        tab.button("Retry").click()
    assert again.value.post_data_json == second
    expect(tab.page.locator(".answer .prose")).to_have_text(["Hello there"] * 2)


def test_an_error_is_shown_and_the_chat_goes_on(visit, saying):
    tab = visit(saying("Fine", flags=("-c", 256)).url, statuses=[400])
    tab.ask("long " * 300)
    expect(tab.answer.locator(".error")).to_contain_text("context")
    assert tab.ask("Short")["messages"] == [{"role": "user", "content": "Short"}]
    expect(tab.text).to_have_text("Fine")


def test_a_stream_that_breaks_off_is_an_error(visit, greeter):
    tab = visit(greeter.url)
    half = 'data: {"choices": [{"delta": {"content": "Half"}}]}\n\n'
    tab.page.route("**/v1/chat/completions", lambda route: route.fulfill(body=half))
    tab.ask("Hi")
    expect(tab.text).to_have_text("Half")
    expect(tab.answer.locator(".error")).to_have_text("The connection to the server was lost.")


def test_copy_works_with_and_without_a_secure_context(visit, greeter):
    for host, is_secure in (("127.0.0.1", True), (LAN_NAME, False)):
        tab = visit(greeter.url.replace("127.0.0.1", host))
        assert tab.page.evaluate("isSecureContext") is is_secure
        tab.message.fill("something else")
        tab.message.press("Control+A")
        tab.message.press("Control+X")
        tab.ask("Hi")
        tab.button("Copy the answer").click()
        expect(tab.page.get_by_role("status")).to_have_text("Copied")
        tab.message.press("Control+V")
        expect(tab.message).to_have_value("Hello **there**")


def test_a_text_only_model_takes_no_files(visit, shared_server):
    tab = visit(shared_server("-n", 2, "--ignore-eos", model="llama-text").url)
    assert tab.ask("Hi")["messages"] == [{"role": "user", "content": "Hi"}]
    expect(tab.answer.locator(".facts")).to_contain_text("Cut off at the token limit · 2 tokens")
    expect(tab.button("Attach images or PDFs")).to_be_hidden()
    tab.drop(PHOTO)
    expect(tab.notices).to_contain_text("reads only text")
    tab.page.get_by_role("link", name="Documents").click()
    expect(tab.page.get_by_role("heading", name="This model cannot see pages")).to_be_visible()
