"""The keyboard, a phone and a dark screen."""

import shutil

from playwright.sync_api import expect

from browser_tab import PHONE, PHOTO


def test_a_chat_by_keyboard_alone(visit, greeter):
    tab = visit(greeter.url)
    keyboard = tab.page.keyboard
    expect(tab.message).to_be_focused()
    keyboard.type("One")
    keyboard.press("Shift+Enter")
    keyboard.type("Two")
    keyboard.press("Enter")
    expect(tab.page.get_by_role("status")).to_contain_text("Hello")
    assert tab.page.locator(".question p").text_content() == "One\nTwo"

    before = ["Attach images or PDFs", "Retry", "Copy the answer", "Delete One Two", "One Two", "New chat"]
    for name in [*before, "Settings"]:
        keyboard.press("Shift+Tab")
        expect(tab.page.locator(":focus-visible")).to_have_accessible_name(name)
    keyboard.press("Enter")
    expect(tab.page.get_by_label("System prompt")).to_be_focused()
    keyboard.press("Escape")
    expect(tab.button("Settings")).to_be_focused()


def test_escape_stops_an_answer(visit, greeter):
    tab = visit(greeter.url)
    tab.page.route("**/v1/chat/completions", lambda _: None)
    tab.send("Hi")
    tab.page.keyboard.press("Escape")
    expect(tab.answer.locator(".facts")).to_have_text("Stopped")
    expect(tab.message).to_be_focused()


def test_nothing_scrolls_sideways_on_a_phone(visit, saying, tmp_path):
    word = "w" * 150
    table = "|a" * 40 + "|\n" + "|-" * 40 + "|\n\n"
    tab = visit(saying(f"{word}\n\n", f"```\n{word}\n```\n\n", table, f"$${word}$$ ${word}$").url, **PHONE)
    tab.choose("Attach images or PDFs", shutil.copy(PHOTO, tmp_path / f"{word}.jpg"))
    expect(tab.page.locator(".attachment img")).to_be_visible()
    assert not tab.scrolls_sideways()
    tab.ask(word)
    expect(tab.text.locator("th")).to_have_count(40)
    assert not tab.scrolls_sideways()
    tab.button("Chats").click()
    assert not tab.scrolls_sideways()
    tab.page.get_by_role("link", name=word[:20]).click()
    expect(tab.text).to_be_visible()
    tab.button("Settings").click()
    assert not tab.scrolls_sideways()


def test_the_colours_follow_the_system(visit, greeter):
    tab = visit(greeter.url)

    def brightness(scheme):
        tab.page.emulate_media(color_scheme=scheme)
        return tab.page.evaluate(r"Number(getComputedStyle(document.body).backgroundColor.match(/\d+/))")

    assert brightness("dark") < 64 < 192 < brightness("light")
