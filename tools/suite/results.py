"""Races a row, and ranks the results."""

import subprocess
import time
import zlib
from collections.abc import Iterable
from functools import cache
from statistics import median
from typing import NotRequired, TypedDict

from racing.races import Spread, take_turns
from serving.client import BenchError
from suite.rig import Rig
from suite.rows import Do, Row
from suite.work import Sample

# A run of a quick row is the median of several calls.
MOST_CALLS = 5
ENOUGH_SECONDS = 0.1


class Result(TypedDict):
    name: str
    error: NotRequired[str]
    seconds: NotRequired[Spread]
    baseline: NotRequired[str]
    baseline_seconds: NotRequired[Spread]
    gap: NotRequired[float]  # fovea's time over the baseline's
    warning: NotRequired[str]


def unequal_work(own: Sample, other: Sample) -> str:
    """Names the counts of tokens that are more than 4 and more than 2% apart."""
    counts = [("prompt", own.prompt_tokens, other.prompt_tokens), ("new", own.new_tokens, other.new_tokens)]
    return ", ".join(
        f"{one} {kind} tokens against {two}"
        for kind, one, two in counts
        if one and two and abs(one - two) > max(4, one / 50)
    )


def race(row: Row, rig: Rig, runs: int) -> Result:
    work = cache(lambda run, call: row.make(zlib.crc32(f"{row.name} {run} {call}".encode())))
    first_samples: dict[str, Sample] = {}
    runs_done = {"own": 0, "baseline": 0}

    def run(side: str, do: Do) -> float:
        runs_done[side] += 1
        samples: list[Sample] = []
        while len(samples) < MOST_CALLS and sum(sample.seconds for sample in samples) < ENOUGH_SECONDS:
            start = time.monotonic()
            samples.append(do(rig, work(runs_done[side], len(samples))))
            if len(samples) > 1 and time.monotonic() - start > ENOUGH_SECONDS:
                break  # what the call leaves untimed is slow
        first_samples.setdefault(side, samples[0])
        return median(sample.seconds for sample in samples)

    sides = {"own": lambda: run("own", row.do)}
    if baseline := row.baseline:
        sides["baseline"] = lambda: run("baseline", baseline.do)
    try:
        seconds = take_turns(sides, runs)
    except (BenchError, OSError, subprocess.CalledProcessError) as error:
        return {"name": row.name, "error": str(error)}
    result: Result = {"name": row.name, "seconds": seconds["own"]}
    if baseline:
        result["baseline"], result["baseline_seconds"] = baseline.name, seconds["baseline"]
        result["gap"] = seconds["own"]["median"] / seconds["baseline"]["median"]
        if warning := unequal_work(first_samples["own"], first_samples["baseline"]):
            result["warning"] = warning
    return result


def ranked(results: Iterable[Result]) -> list[Result]:
    """The worst gap comes first, and rows without one last."""
    return sorted(results, key=lambda result: -result.get("gap", 0))


HEADING = f"{'':46}{'fovea, ms':>10}{'other, ms':>11}{'gap':>8}  against"


def line_of(result: Result) -> str:
    if "error" in result:
        return f"{result['name']:46}failed: {' '.join(result['error'].split())[-200:]}"
    line = f"{result['name']:46}{1000 * result['seconds']['median']:10.1f}"
    if "gap" in result:
        other = 1000 * result["baseline_seconds"]["median"]
        line += f"{other:11.1f}{result['gap']:8.2f}  {result['baseline']}"
    return line + (f" (unequal work: {result['warning']})" if "warning" in result else "")
