"""Fixtures that start the real server."""

import functools
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest

from mock_renderer import Renderer
from mock_site import Site
from server_process import Server


def starter(program: Path, tiny_model: Path, stack: ExitStack) -> Callable[..., Server]:
    def start(*flags: object, model: str | Path | None = "smolvlm", **options: Any) -> Server:
        """`model` is a tiny model's kind, a Hub name, an absolute path, or None for no -m."""
        if isinstance(model, str) and "/" not in model:
            model = tiny_model.parent / model
        return stack.enter_context(Server(program, *(("-m", model) if model else ()), *flags, **options))

    return start


@pytest.fixture
def start_server(program: Path, tiny_model: Path) -> Iterator[Callable[..., Server]]:
    """start_server(*flags, model="smolvlm", env=None, wait=True): a new server, for this test alone."""
    with ExitStack() as stack:
        yield starter(program, tiny_model, stack)


@pytest.fixture(scope="session")
def shared_server(program: Path, tiny_model: Path) -> Iterator[Callable[..., Server]]:
    """shared_server(*flags, model="smolvlm"): one server for all tests that ask with the same arguments."""
    with ExitStack() as stack:
        yield functools.cache(starter(program, tiny_model, stack))


@pytest.fixture(scope="session")
def server(shared_server: Callable[..., Server]) -> Server:
    """The tiny SmolVLM with no flags."""
    return shared_server()


@pytest.fixture
def renderer(tmp_path: Path) -> Renderer:
    """For a server that is started with its `env`."""
    return Renderer(tmp_path)


@pytest.fixture
def site() -> Iterator[Site]:
    with Site() as running:
        yield running
