"""Fixtures that run the built program as a user would."""

import json
import os
import subprocess
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pytest

from parity_support import is_hub_unavailable
from tiny.scripted import write_scripted

# Several modules both import it and use its fixtures.
pytest.register_assert_rewrite("block_support")

ROOT = Path(__file__).resolve().parents[1]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Any:
    """With FOVEA_TEST_REQUIRE_HUB set, a test on real weights fails where it would skip."""
    report = yield
    if report.skipped and item.get_closest_marker("hub") and os.environ.get("FOVEA_TEST_REQUIRE_HUB"):
        report.outcome = "failed"
        report.longrepr = report.longrepr[-1]
    return report


@pytest.fixture(scope="session")
def program() -> Path:
    path = Path(os.environ.get("FOVEA_PROGRAM", ROOT / "build" / "fovea")).resolve()
    if not path.is_file():
        pytest.fail(f"{path} is missing: run make, or set FOVEA_PROGRAM")
    return path


@pytest.fixture(scope="session")
def tiny_model(program: Path) -> Path:
    """A SmolVLM with random weights, which the build writes beside the program."""
    path = program.parent / "tiny-models" / "smolvlm"
    if not path.is_dir():
        pytest.fail(f"{path} is missing: build with FOVEA_TESTS on")
    return path


@pytest.fixture(scope="session")
def scripted_model(tmp_path_factory: pytest.TempPathFactory) -> Callable[..., Path]:
    """Makes a tiny model that writes given text; the arguments are those of write_scripted."""

    def make(*args: Any, **options: Any) -> Path:
        folder = tmp_path_factory.mktemp("scripted")
        write_scripted(folder, *args, **options)
        return folder

    return make


@pytest.fixture(scope="session")
def fovea(program: Path) -> Callable[..., subprocess.CompletedProcess[str]]:
    """Runs the program. `env` is added to the environment, and a None in it removes a variable."""

    def run(
        *args: object,
        env: Mapping[str, object] | None = None,
        stdin: bytes = b"",
        check: bool = True,
    ) -> subprocess.CompletedProcess[str]:
        merged = {**os.environ, **(env or {})}
        command = [str(program), *map(str, args)]
        done = subprocess.run(
            command,
            env={name: str(value) for name, value in merged.items() if value is not None},
            input=stdin,
            capture_output=True,
            timeout=300,
            check=False,
        )
        result = subprocess.CompletedProcess(
            command, done.returncode, done.stdout.decode(), done.stderr.decode(errors="replace")
        )
        if check:
            assert result.returncode == 0, f"exit status {result.returncode}: {result.stderr}"
        return result

    return run


@pytest.fixture(scope="session")
def real_model(fovea: Callable[..., subprocess.CompletedProcess[str]]) -> str:
    """SmolVLM's Hub name, once it has been downloaded. For tests marked `hub`."""
    name = "HuggingFaceTB/SmolVLM-256M-Instruct"
    pulled = fovea("pull", name, check=False)
    if is_hub_unavailable(pulled.stderr):
        pytest.skip(f"{name} WAS NOT RUN: {pulled.stderr}")
    assert pulled.returncode == 0, pulled.stderr
    return name


@pytest.fixture(scope="session")
def ask(fovea: Callable[..., subprocess.CompletedProcess[str]], tiny_model: Path) -> Callable[..., Any]:
    """The object that `run --json` prints for eight tokens of the tiny model."""

    def run(*args: object, **options: Any) -> Any:
        result = fovea("run", "-m", tiny_model, "--json", "-n", 8, "--ignore-eos", *args, **options)
        return json.loads(result.stdout)

    return run
