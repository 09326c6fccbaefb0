"""Servers of models that write a script."""

from collections.abc import Callable
from pathlib import Path

import pytest

from api_support import Api
from server_process import Server


@pytest.fixture(scope="session")
def scripted(shared_server: Callable[..., Server], scripted_model: Callable[..., Path]) -> Callable[..., Api]:
    """The arguments are those of write_scripted, but pieces are ordinary tokens by default."""
    return lambda pieces, **options: Api(
        shared_server(model=scripted_model(pieces, **{"ordinary": True, **options}))
    )
