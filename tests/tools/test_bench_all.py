"""The rows and the arithmetic of bench_all.py. No test depends on how fast anything is."""

import json
import shlex
import subprocess
import sys

import pytest

import bench_all
from serving.client import BenchError
from suite.results import race, ranked
from suite.rows import Baseline, Row
from suite.work import Sample

SMALL = ["--chat-tokens", 300, "--new-tokens", 4, "--megapixels", 1, "--images", 2, "--pages", 1]


@pytest.fixture
def bench(program, tmp_path):
    def run(model, *flags):
        file = tmp_path / "all.json"
        words = ["--build", program.parent, "-m", program.parent / "tiny-models" / model, "--json", file]
        words += ["-t", 1, "--runs", 1, *SMALL, *flags]
        command = [sys.executable, bench_all.__file__, *map(str, words)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        report = json.loads(file.read_bytes())
        assert [line[:46].strip() for line in done.stdout.splitlines()[1:]] == [
            row["name"] for row in report["rows"]
        ]
        assert "commit" in report
        return {row["name"]: row for row in report["rows"]}

    return run


def test_sides_take_turns_on_the_same_work():
    calls = []

    def side(name, seconds, tokens):
        times = iter(seconds)
        return lambda _, work: calls.append((name, work)) or Sample(next(times), tokens, 8)

    row = Row(
        "row", lambda seed: seed, side("own", [1, 9, 2], 100), Baseline("peer", side("peer", [4, 4, 5], 90))
    )
    result = race(row, None, 3)
    assert [name for name, _ in calls] == ["own", "peer", "peer", "own", "own", "peer"]
    seeds = [seed for _, seed in calls]
    assert [seeds.index(seed) for seed in seeds] == [0, 0, 2, 2, 4, 4]
    assert (result["gap"], result["warning"]) == (0.5, "100 prompt tokens against 90")


def test_a_failed_row_is_kept_and_comes_last():
    def refuse(*_):
        raise BenchError("refused")

    failed = race(Row("failed", lambda seed: seed, refuse, None), None, 1)
    assert failed == {"name": "failed", "error": "refused"}
    results = ranked([failed, {"name": "ahead", "gap": 0.5}, {"name": "behind", "gap": 2}])
    assert [result["name"] for result in results] == ["behind", "ahead", "failed"]


def test_without_a_peer_a_text_model_meets_the_library_and_the_limit(bench):
    rows = bench("qwen3-text", "--only", r"^(run|/v1/messages|C|C\+\+): (photo|answer|stream|schema)$")
    assert {name: row["baseline"] for name, row in rows.items()} == {
        "run: schema": "the C++ call",
        "/v1/messages: stream": "the C++ call",
        "C++: answer": "the limit",
        "C: answer": "the C++ call",
        "C: schema": "the C++ call",
    }
    assert "warning" not in rows["/v1/messages: stream"]


@pytest.mark.slow
@pytest.mark.parametrize("has_peer", [False, True])
def test_every_row_runs(bench, program, has_peer):
    peer = ["--peer", shlex.join([str(program), "serve", "--device", "cpu"])] if has_peer else []
    rows = bench("qwen3vl", *peer)
    interfaces = {name.partition(":")[0] for name in rows}
    assert interfaces >= {
        "run",
        "chat",
        "ocr",
        "convert",
        "C",
        "C++",
        "Python",
        "/v1/ocr",
        "/v1/embeddings",
        "/tokenize",
    }
    assert (rows["/v1/responses: photo"]["baseline"] == "llama-server") == has_peer
    assert [name for name, row in rows.items() if "prompt tokens" in row.get("warning", "")] == []
