"""How the page is served, and how it gets to the model."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from server_process import PATIENCE

WEB = Path(__file__).resolve().parents[2] / "web"


@pytest.fixture(scope="module")
def guarded(saying):
    return saying("Welcome", flags=("--api-key", "sesame", "--api-prefix", "/ai/vision"))


def test_every_file_is_served_as_it_is_without_a_key(guarded):
    types = {".css": "text/css", ".html": "text/html", ".js": "text/javascript", ".svg": "image/svg+xml"}
    for file in [WEB / "index.html", *WEB.glob("assets/**/*.*")]:
        reply = guarded.http.get(file.relative_to(WEB).as_posix())
        assert reply.content == file.read_bytes(), file
        assert reply.headers["Content-Type"].split(";")[0] == types[file.suffix]
        assert reply.headers["X-Content-Type-Options"] == "nosniff"
    font = guarded.http.get("assets/vendor/fonts/KaTeX_Main-Regular.woff2")
    assert (font.headers["Content-Type"], font.content[:4]) == ("font/woff2", b"wOF2")
    for path in ("assets/missing.js", "assets/%2e%2e/props", "tsconfig.json"):
        assert guarded.http.get(path).status_code == 401


def test_the_policy_is_strict(greeter):
    rules = greeter.http.get("/").headers["Content-Security-Policy"].split("; ")
    assert dict(rule.split(" ", 1) for rule in rules) == {
        **dict.fromkeys(["default-src", "frame-ancestors", "base-uri", "form-action"], "'none'"),
        **dict.fromkeys(["script-src", "style-src", "font-src", "connect-src"], "'self'"),
        "img-src": "'self' data: blob:",
    }


def test_a_file_that_the_browser_has_is_not_sent_again(greeter):
    known = {"If-None-Match": greeter.http.get("/").headers["ETag"]}
    assert greeter.http.get("/", headers=known).status_code == 304
    assert greeter.http.get("/assets/icon.svg", headers=known).status_code == 200


def test_the_page_can_be_turned_off(start_server):
    server = start_server("--no-webui")
    assert "<" not in server.http.get("/").text
    assert server.http.get("/assets/icon.svg").status_code == 404


def test_a_key_is_asked_for_and_kept_under_a_prefix(visit, guarded):
    assert guarded.url.endswith("/ai/vision")
    tab = visit(guarded.url, statuses=[401])
    tab.button("Cancel").click()
    tab.button("Try again").click()
    tab.give_secret("wrong")
    expect(tab.page.get_by_role("dialog")).to_contain_text("refused that key")
    tab.give_secret("sesame")
    expect(tab.message).to_be_visible()
    tab.page.reload()
    tab.ask("Hi")
    expect(tab.text).to_have_text("Welcome")

    tab.change_settings({"API key": "stale"})
    tab.send("Again")
    tab.give_secret("sesame")
    expect(tab.text).to_have_text("Welcome")


def test_the_page_is_there_while_the_model_loads(site, start_server, greeter, visit, tmp_path):
    env = {"MODEL_ENDPOINT": f"{site.url}/held", "HF_HUB_CACHE": tmp_path, "HF_HUB_OFFLINE": 0}
    server = start_server("-hf", "owner/name", model=None, env=env, wait=False)
    assert site.holding.wait(PATIENCE)
    tab = visit(server.url, statuses=[503])
    expect(tab.page.get_by_role("heading", name="Loading the model")).to_be_visible()
    tab.page.route("**/props", lambda route: route.fulfill(json=greeter.http.get("/props").json()))
    expect(tab.message).to_be_visible()
