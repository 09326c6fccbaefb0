"""The comparison itself: it measures small divergences, and fails on each kind of difference."""

import math
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest

from comparison.records import DECIMALS, Record, read_record, run_length_code
from comparison.verdict import judge, kl_divergence


@pytest.fixture(scope="module")
def expected() -> Record:
    return read_record(Path(__file__).resolve().parents[1] / "data" / "parity" / "tiny" / "smolvlm.json")


def test_kl_runs_from_the_reference() -> None:
    by_definition = 0.5 * math.log(0.5 / 0.9) + 0.5 * math.log(0.5 / 0.1)
    assert kl_divergence(np.log([0.5, 0.5]), np.log([0.9, 0.1])) == pytest.approx(by_definition)


def test_stored_digits_resolve_a_kl_of_1e_7() -> None:
    reference = np.log(np.arange(1, 34) / 561)
    other = reference + 4.5e-4 * (-1) ** np.arange(33)
    assert kl_divergence(reference, other) == pytest.approx(1e-7, rel=0.05)
    assert kl_divergence(reference.round(DECIMALS), other) == pytest.approx(1e-7, rel=0.05)


def test_runs_are_coded() -> None:
    assert run_length_code([5, 9, 9, 9, 5]) == [5, [9, 3], 5]


@pytest.mark.parametrize(("key", "words"), [("prompt_ids", "prompt ids"), ("tiles", "tiles")])
@pytest.mark.parametrize("change", [list.pop, list.reverse])
def test_other_ids_or_tiles_fail(expected: Record, key: str, words: str, change) -> None:
    actual = deepcopy(expected)
    change(actual["cases"]["portrait"][key])
    (problem,) = judge(expected, actual).problems
    assert problem.startswith(f"portrait: {words}")


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize(("error", "fails"), [(0.001, False), (0.05, True), (math.nan, True)])
def test_logits_fail_only_above_the_limit(expected: Record, error: float, fails: bool) -> None:
    actual = deepcopy(expected)
    for step in actual["cases"]["1x1"]["steps"]:
        step["logprobs"][0] += error
    assert [problem[:16] for problem in judge(expected, actual).problems] == ["1x1: the mean KL"] * fails


def test_one_wrong_plan_fails(expected: Record) -> None:
    actual = deepcopy(expected)
    actual["plans"][700][2] += 1
    (problem,) = judge(expected, actual).problems
    assert "1 of 1000 differ; at 700" in problem
