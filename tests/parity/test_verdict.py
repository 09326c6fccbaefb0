"""The comparison itself: it measures small divergences, and fails on each kind of difference."""

import math
from copy import deepcopy

import numpy as np
import pytest

from comparison.records import DECIMALS, Record, run_length_code
from comparison.verdict import judge, kl_divergence, q8_0_mean_kl
from parity_support import tiny_record


@pytest.fixture(scope="module")
def expected() -> Record:
    return tiny_record("smolvlm")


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


@pytest.mark.parametrize(("model", "fails"), [("a/SmolVLM-256M-Instruct", True), ("granite-docling", False)])
def test_eight_bits_are_held_to_the_mean_of_q8_0_over_all_tokens(model: str, fails: bool) -> None:
    def record(*first_probabilities: float) -> Record:
        cases = {
            str(index): {"prompt_ids": [], "tiles": [], "steps": [{"logprobs": np.log([p, 1 - p])}]}
            for index, p in enumerate(first_probabilities)
        }
        return {"cases": cases, "plans": []}

    # The cases' KLs are 7.3e-3 and 0.
    problems = judge(record(0.5, 0.5), record(0.56, 0.5), q8_0_mean_kl(model)).problems
    assert problems == ["all: the mean KL of 3.6e-03 is above 0.003"] * fails


def test_one_wrong_plan_fails(expected: Record) -> None:
    actual = deepcopy(expected)
    actual["plans"][700][2] += 1
    (problem,) = judge(expected, actual).problems
    assert "1 of 1000 differ; at 700" in problem


@pytest.mark.parametrize(("tile", "fails"), [(0, False), (1, True)])
def test_only_a_tile_of_floats_may_differ(tile: int, fails: bool) -> None:
    actual = tiny_record("phi3v")
    actual["cases"]["portrait"]["tiles"][tile] = "another digest"
    assert len(judge(tiny_record("phi3v"), actual).problems) == fails


def test_answering_a_refused_prompt_fails() -> None:
    actual = tiny_record("phi4mm")
    del actual["refused"]["4000x3"]
    (problem,) = judge(tiny_record("phi4mm"), actual).problems
    assert problem.startswith("4000x3: the reference refuses")


def test_planning_a_refused_size_fails() -> None:
    actual = tiny_record("falcon")
    next(plan for plan in actual["plans"] if len(plan) == 2).extend([1, 64])
    (problem,) = judge(tiny_record("falcon"), actual).problems
    assert problem.startswith("plans")


@pytest.mark.parametrize("stops", [0, 1])
def test_a_missing_or_extra_stop_token_fails(stops: int) -> None:
    actual = tiny_record("phi3v")
    next(entry for entry in actual["stops"] if entry[1] == stops)[1] = 1 - stops
    (problem,) = judge(tiny_record("phi3v"), actual).problems
    assert problem.startswith("stops")
