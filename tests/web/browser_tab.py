"""A browser tab, and what a user does in it."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from playwright.sync_api import Browser, ConsoleMessage, Locator, Request, expect

PATIENCE_MS = 30_000
PHOTO = Path(__file__).resolve().parents[2] / "examples" / "photo.jpg"
PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}
# It leads to loopback, but the browser trusts it no more than an address on a LAN.
LAN_NAME = "fovea.internal"


class Tab:
    """On closing, it fails if the page has logged an error, broken its policy or called another origin.

    The browser logs each reply with an error status, so a test lists those that it means to cause.
    """

    def __init__(
        self, browser: Browser, url: str, statuses: Collection[int] = (), script: str = "", **options: Any
    ):
        self.faults: list[str] = []
        self._statuses = statuses
        self._host = urlsplit(url).netloc
        self.context = browser.new_context(**options)
        self.context.set_default_timeout(PATIENCE_MS)
        self.context.on("request", self._check_request)
        self.page = self.context.new_page()
        self.page.on("console", self._check_message)
        self.page.on("pageerror", lambda error: self.faults.append(f"uncaught: {error}"))
        self.page.add_init_script(
            "addEventListener('securitypolicyviolation', event => console.error(event.violatedDirective));"
            + script
        )
        self.page.goto(url)
        self.message = self.page.get_by_role("textbox", name="Message")
        self.answer = self.page.locator(".answer").last
        self.text = self.answer.locator(".prose")
        self.notices = self.page.locator("#notices")

    def __enter__(self) -> "Tab":
        return self

    def __exit__(self, *_: object) -> None:
        self.context.close()
        assert not self.faults, self.faults

    def button(self, name: str) -> Locator:
        return self.page.get_by_role("button", name=name, exact=True)

    def send(self, question: str) -> Any:
        """Returns the request's body."""
        self.message.fill(question)
        with self.page.expect_request("**/v1/chat/completions") as sent:
            self.button("Send").click()
        return sent.value.post_data_json

    def ask(self, question: str) -> Any:
        """Sends, and waits for the answer's end."""
        body = self.send(question)
        expect(self.answer.locator("footer")).to_be_visible()
        return body

    def choose(self, button: str, *files: Path) -> None:
        with self.page.expect_file_chooser() as chooser:
            self.button(button).click()
        chooser.value.set_files(files)

    def drop(self, file: Path) -> None:
        session = self.context.new_cdp_session(self.page)
        data = {"items": [], "files": [str(file)], "dragOperationsMask": 1}
        for step in ("dragEnter", "dragOver", "drop"):
            session.send("Input.dispatchDragEvent", {"type": step, "x": 300, "y": 300, "data": data})

    def paste_png(self, png: bytes) -> None:
        self.context.grant_permissions(["clipboard-write", "clipboard-read"])
        self.page.evaluate(
            """bytes => navigator.clipboard.write([new ClipboardItem({
                "image/png": new Blob([new Uint8Array(bytes)], {type: "image/png"}),
            })])""",
            list(png),
        )
        self.message.press("Control+V")

    def change_settings(self, values: dict[str, str]) -> None:
        self.button("Settings").click()
        for label, value in values.items():
            self.page.get_by_role("dialog").get_by_label(label).fill(value)
        self.button("Save").click()

    def give_secret(self, secret: str) -> None:
        self.page.locator("#secret-input").fill(secret)
        self.button("Continue").click()

    def record_progress(self) -> None:
        """Keeps each label of a progress bar in `window.labels`, however briefly it was shown."""
        self.page.evaluate("""() => {
            window.labels = [];
            new MutationObserver(changes => labels.push(...changes
                .filter(change => change.target.matches(".progress-line span"))
                .flatMap(change => [...change.addedNodes].map(node => node.data))
            )).observe(document.body, {childList: true, subtree: true});
        }""")

    def scrolls_sideways(self) -> bool:
        return self.page.evaluate("""() => [...document.querySelectorAll("html, .thread, .sheets, dialog")]
            .some(box => box.scrollWidth > box.clientWidth)""")

    def _check_message(self, message: ConsoleMessage) -> None:
        refusal = re.match(r"Failed to load resource: .* status of (\d+)", message.text)
        if message.type == "error" and not (refusal and int(refusal[1]) in self._statuses):
            self.faults.append(f"console: {message.text}")

    def _check_request(self, request: Request) -> None:
        url = urlsplit(request.url.removeprefix("blob:"))
        if url.scheme != "data" and url.netloc != self._host:
            self.faults.append(f"request: {request.url}")
