"""The model picker."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from adapter_support import DECODER
from browser_tab import PHONE, PHOTO
from ocr_support import SCRIPT
from router_support import start_router, statuses
from test_web_saved_chats import SAVED_V1, open_saved


@pytest.fixture(scope="module")
def models(scripted_model, tiny_model) -> dict[str, Path]:
    talkers = {name: scripted_model([f"I am {name}"], "smolvlm") for name in ("one", "two")}
    return {**talkers, "a-reader": scripted_model(SCRIPT), "a-text": tiny_model.parent / "gemma3-text"}


@pytest.fixture
def router(start_server, tmp_path, models):
    return start_router(start_server, tmp_path, models, "--temp", 0)


def picker(tab):
    return tab.page.get_by_role("combobox", name="Model")


def test_each_chat_keeps_its_model(visit, router):
    tab = visit(router.url)
    expect(picker(tab)).to_have_value("one")
    assert "loaded" not in statuses(router).values()
    tab.ask("First")
    expect(tab.text).to_have_text("I am one")

    tab.button("New chat").click()
    picker(tab).select_option("a-text")
    expect(tab.button("Attach images or PDFs")).to_be_hidden()
    picker(tab).select_option("two")
    tab.choose("Attach images or PDFs", PHOTO)
    tab.ask("Second")
    expect(tab.text).to_have_text("I am two")
    tab.page.goto(router.url)
    expect(picker(tab)).to_have_value("two")
    tab.page.get_by_role("link", name="First").click()
    expect(picker(tab)).to_have_value("one")


def test_a_models_adapters_can_be_picked(visit, start_server):
    tab = visit(start_server("--lora", DECODER, "--lora-init-without-apply", "-n", 2).url)
    expect(picker(tab).get_by_role("option")).to_have_text(["smolvlm", "decoder"])
    picker(tab).select_option("decoder")
    assert tab.ask("Hi")["model"] == "decoder"


def test_documents_have_a_model_of_their_own(visit, router):
    tab = visit(f"{router.url}/#documents", **PHONE)
    prompt = tab.page.get_by_label("Prompt for each page")
    expect(picker(tab).get_by_role("option")).to_have_text(["a-reader", "one", "two"])
    expect(picker(tab)).to_have_value("a-reader")
    expect(prompt).to_be_hidden()
    assert not tab.scrolls_sideways()
    picker(tab).select_option("two")
    expect(prompt).to_be_visible()
    tab.choose("Choose files", PHOTO)
    expect(tab.page.locator(".prose")).to_have_text("I am two")
    tab.page.get_by_role("link", name="Chat").click()
    expect(picker(tab)).to_have_value("one")


def test_a_chat_of_version_1_goes_on_with_the_chosen_model(visit, router):
    tab = open_saved(visit, router, SAVED_V1)
    expect(tab.page.locator(".prose em")).to_have_text("red")
    assert tab.ask("Sure?")["model"] == "one"
    expect(tab.text).to_have_text("I am one")


def test_a_server_with_no_model_says_so(visit, start_server, tmp_path):
    tab = visit(start_router(start_server, tmp_path, {}).url)
    expect(tab.page.get_by_role("heading", name="This server has no model")).to_be_visible()


def test_one_model_needs_no_picker(visit, greeter):
    tab = visit(greeter.url)
    assert "model" not in tab.ask("Hi")
    expect(picker(tab)).to_be_hidden()
