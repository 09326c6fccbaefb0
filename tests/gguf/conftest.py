"""Converted tiny checkpoints, each written once."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import pytest

from gguf_support import Pair
from parity_support import tiny_folder


@pytest.fixture(scope="session")
def converted(fovea, tmp_path_factory) -> Callable[..., Pair]:
    @cache
    def convert(kind: str, file_type: str = "bf16") -> Pair:
        result = fovea("convert", tiny_folder(kind), "-t", file_type, "-o", tmp_path_factory.mktemp(kind))
        return Pair(*map(Path, result.stdout.splitlines()))

    return convert
