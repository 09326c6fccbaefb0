"""Servers for the tests of the routes, each shared by all tests that ask for it."""

from collections.abc import Callable

import pytest

from api_support import FAMILIES, Api
from server_process import Server


@pytest.fixture(scope="session")
def family_api(shared_server: Callable[..., Server]) -> Callable[..., Api]:
    """family_api(model, *flags), with every route switched on."""
    return lambda model, *flags: Api(shared_server("--metrics", "--embeddings", *flags, model=model))


@pytest.fixture(scope="session")
def api(family_api: Callable[..., Api]) -> Api:
    return family_api("smolvlm")


@pytest.fixture(scope="session", params=FAMILIES)
def each_api(family_api: Callable[..., Api], request: pytest.FixtureRequest) -> Api:
    return family_api(request.param)
