"""Fixtures for the tests of `fovea ocr`, which run in their temporary folders."""

import pytest

from mock_renderer import Renderer
from ocr_support import QUICK, SCRIPT


@pytest.fixture(scope="session")
def page_model(scripted_model):
    return scripted_model(SCRIPT)


@pytest.fixture
def ocr_command(program, page_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return [program, "ocr", "-m", page_model, *QUICK]


@pytest.fixture
def ocr(fovea, ocr_command):
    return lambda *arguments, **options: fovea(*ocr_command[1:], *arguments, **options)


@pytest.fixture
def renderer(tmp_path):
    return Renderer(tmp_path / "renderer")
