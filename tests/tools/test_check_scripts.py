"""The scripts behind `make check-full`."""

import os
import subprocess
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).resolve().parents[2] / "scripts"


def run_script(name, *args, folder, **variables):
    environment = {"PATH": os.environ["PATH"], **variables}
    return subprocess.run(
        [SCRIPTS / name, *args], cwd=folder, env=environment, capture_output=True, text=True, check=False
    )


def test_a_failing_part_stops_no_other_and_fails_the_whole(tmp_path):
    (tmp_path / "Makefile").write_text("bad:\n\techo why >&2; false\ngood:\n\ttrue\n")
    done = run_script("check-parts", "logs", "bad", "good", folder=tmp_path)
    rows = [line.split()[:2] for line in done.stdout.splitlines()[-3:]]
    assert rows == [["bad", "FAILED"], ["good", "passed"], ["all", "FAILED"]]
    assert done.returncode == 1
    assert "why" in (tmp_path / "logs" / "bad.log").read_text().splitlines()
    assert run_script("check-parts", "logs", "good", folder=tmp_path).returncode == 0


@pytest.mark.parametrize("failing", [0, 2, None])
def test_every_shard_runs_and_any_can_fail(tmp_path, failing):
    program = f"echo $GTEST_SHARD_INDEX/$GTEST_TOTAL_SHARDS; test $GTEST_SHARD_INDEX != {failing}"
    done = run_script("in-shards", "sh", "-c", program, folder=tmp_path, JOBS="3")
    assert sorted(done.stdout.split()) == ["0/3", "1/3", "2/3"]
    assert (done.returncode == 0) == (failing is None)
