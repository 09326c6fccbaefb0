"""Fixtures that open the real server's page in Chromium."""

import functools
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack

import pytest
from playwright.sync_api import Browser, expect, sync_playwright
from server.conftest import shared_server, site, start_server

from browser_tab import LAN_NAME, PATIENCE_MS, Tab
from server_process import Server

__all__ = ["shared_server", "site", "start_server"]


@pytest.fixture(scope="session")
def browser() -> Iterator[Browser]:
    program = shutil.which("chromium") or pytest.fail("chromium is missing: run make test")
    names = f"MAP {LAN_NAME} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=["--no-proxy-server", f"--host-resolver-rules={names}"]
        )


@pytest.fixture
def visit(browser: Browser) -> Iterator[Callable[..., Tab]]:
    """visit(url, ...): a Tab with a profile of its own, which is checked when the test ends."""
    with ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(Tab(browser, *args, **options))


@pytest.fixture(scope="session")
def saying(shared_server, scripted_model) -> Callable[..., Server]:
    """saying(*pieces, kind="smolvlm", repeat_from=None, flags=()): a shared server with a scripted model."""

    @functools.cache
    def start(*pieces: str, kind: str = "smolvlm", flags: tuple[object, ...] = (), **script) -> Server:
        return shared_server("--temp", 0, "-t", 1, *flags, model=scripted_model(pieces, kind, **script))

    return start


@pytest.fixture(scope="session")
def greeter(saying) -> Server:
    """Answers everything with Hello **there**."""
    return saying("Hello", " **there**")
