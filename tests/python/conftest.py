"""The tests import the package from the build folder of the program."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGES = (
    Path(os.environ.get("FOVEA_PROGRAM", Path(__file__).parents[2] / "build/fovea")).resolve().parent
    / "python"
)
sys.path.insert(0, str(PACKAGES))


@pytest.fixture(scope="session")
def model(tiny_model):
    import fovea

    with fovea.Model(tiny_model, threads=1) as loaded:
        yield loaded


@pytest.fixture(scope="session")
def python(tiny_model):
    """Runs a script in a new interpreter, with `fovea` imported and `MODEL` set."""

    def command(script):
        start = (
            f"import sys; sys.path.insert(0, {str(PACKAGES)!r}); import fovea; MODEL = {str(tiny_model)!r}"
        )
        return [sys.executable, "-c", f"{start}\n{script}"]

    def run(script, env=None):
        merged = {name: value for name, value in {**os.environ, **(env or {})}.items() if value is not None}
        done = subprocess.run(command(script), env=merged, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return done

    run.command = command
    return run
