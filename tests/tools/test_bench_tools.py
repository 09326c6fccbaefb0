"""The arithmetic of the benchmark tools. No test depends on how fast anything is."""

import json
import subprocess
import sys

import pytest

import bench_scaling
from racing.races import take_turns
from reading.scores import problems, score


def test_every_other_run_goes_backwards():
    clock = iter(range(6))
    seconds = take_turns({"a": clock.__next__, "b": clock.__next__}, 3)
    assert seconds["a"] == {"median": 3, "min": 0, "max": 4, "runs": [0, 3, 4]}
    assert seconds["b"]["runs"] == [1, 2, 5]


def test_a_page_counts_by_its_words():
    truths = {"short": "one two", "long": "a b c d e f g h"}
    assert score(truths, truths | {"short": "one too"}) == {
        "pages": {"short": 0.5, "long": 0},
        "overall": 0.1,
    }


@pytest.mark.parametrize(
    ("rate", "expected"),
    [
        (0.001, []),
        (0.024, []),
        (0.026, ["fast is 0.60 points above exact"]),
        (0.031, ["fast: page is over 3%", "fast is 1.10 points above exact"]),
    ],
)
def test_a_later_command_may_be_half_a_point_worse(rate, expected):
    scores = {name: {"pages": {"page": r}, "overall": r} for name, r in [("exact", 0.02), ("fast", rate)]}
    assert problems(scores, {"page": 0.03}) == expected


def test_scaling_predicts_from_the_smallest_size():
    reports = [
        {"tiles": tiles, "stages": {"tower": {"operations": operations, "seconds": {"median": seconds}}}}
        for tiles, operations, seconds in [(1, 100, 2), (5, 500, 15), (9, 1000, 10)]
    ]
    points = bench_scaling.compared(reports, "tower", "tiles")
    assert [point["over_prediction"] for point in points] == pytest.approx([1, 1.5, 0.5])


@pytest.mark.slow
def test_scaling_reaches_its_sizes(program, tiny_model, tmp_path):
    file = tmp_path / "scaling.json"
    flags = ["--program", program, "--tokens", "100", "-t", "1", "--json", file]
    subprocess.run([sys.executable, bench_scaling.__file__, tiny_model, *flags], check=True, timeout=300)
    results = json.loads(file.read_bytes())
    assert [point["size"] for point in results["tiles"]] == [1, 5, 13, 52]
    one, *_, many = results["tiles"]
    assert many["operations"] == 52 * one["operations"]
    assert [point["size"] for point in results["prompts"]] == pytest.approx([100, 1000], abs=3)
