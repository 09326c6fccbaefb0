"""Conversations that the browser keeps."""

import json
from pathlib import Path

from playwright.sync_api import expect

from browser_tab import PHOTO

# Browsers hold chats in this form. It never changes: a new version gets a new file.
SAVED_V1 = json.loads(Path(__file__).with_name("saved_chat_v1.json").read_text())


def open_saved(visit, server, conversation):
    """Writes the database as version 1 did, before the page has run."""
    script = """indexedDB.open("fovea", 1).onupgradeneeded = event => {
        const store = event.target.result.createObjectStore("conversations", {keyPath: "id"});
        store.createIndex("listing", ["updated", "title"]);
        store.put(SAVED);
    };"""
    tab = visit(server.url, script=script.replace("SAVED", json.dumps(conversation)))
    tab.page.get_by_role("link", name=conversation["title"]).click()
    return tab


def test_chats_outlive_a_reload_until_they_are_deleted(visit, greeter):
    tab = visit(greeter.url)
    chats = tab.page.get_by_role("navigation", name="Saved chats").get_by_role("link")
    tab.choose("Attach images or PDFs", PHOTO)
    first = tab.ask("First")["messages"]
    tab.page.reload()
    expect(tab.text).to_have_text("Hello there")
    assert tab.ask("More")["messages"][:1] == first

    tab.button("New chat").click()
    expect(tab.answer).to_have_count(0)
    assert len(tab.ask("Second")["messages"]) == 1
    expect(chats).to_have_text(["Second", "First"])
    chats.last.click()
    expect(tab.page.locator(".question p")).to_have_text(["First", "More"])

    tab.page.on("dialog", lambda question: question.accept())
    tab.button("Delete First").click()
    expect(chats).to_have_text(["Second"])
    expect(tab.answer).to_have_count(0)
    tab.page.reload()
    expect(chats).to_have_text(["Second"])


def test_a_chat_of_version_1_opens_and_goes_on(visit, greeter):
    tab = open_saved(visit, greeter, SAVED_V1)
    expect(tab.page.locator(".attachment")).to_have_text("red.png64 tokens")
    expect(tab.page.locator(".prose em")).to_have_text("red")
    expect(tab.page.locator(".facts").first).to_have_text("5 tokens · 41.5 tokens/s · prompt 1.5 s")
    expect(tab.answer).to_contain_text("The queue is full.")
    question, answer, _ = tab.ask("Sure?")["messages"]
    assert question["content"][0]["image_url"]["url"] == SAVED_V1["turns"][0]["attachments"][0]["data"]
    assert answer == {"role": "assistant", "content": "It is *red*."}


def test_a_chat_of_a_later_version_is_left_alone(visit, greeter):
    tab = open_saved(visit, greeter, {**SAVED_V1, "version": 2})
    expect(tab.notices).to_contain_text("A newer version of fovea saved it")
    expect(tab.answer).to_have_count(0)


def test_a_denied_store_is_told(visit, greeter):
    deny = """for (const name of ["indexedDB", "localStorage"]) {
        Object.defineProperty(window, name, {get() { throw new DOMException("Denied.", "SecurityError"); }});
    }"""
    tab = visit(greeter.url, script=deny)
    tab.change_settings({"Temperature": "0"})
    assert tab.ask("Hi")["temperature"] == 0
    expect(tab.text).to_have_text("Hello there")
    expect(tab.notices.locator("p")).to_contain_text(["cannot keep the chat", "cannot keep the settings"])


def test_a_full_store_is_told(visit, greeter):
    tab = visit(f"{greeter.url}/#documents")  # which leaves the store unopened
    quota = {"origin": greeter.url, "quotaSize": 20_000}
    tab.context.new_cdp_session(tab.page).send("Storage.overrideQuotaForOrigin", quota)
    tab.page.get_by_role("link", name="Chat").click()
    tab.choose("Attach images or PDFs", PHOTO)
    tab.ask("Hi")
    expect(tab.text).to_have_text("Hello there")
    expect(tab.notices).to_contain_text("Its storage is full")
