"""Sides that take turns, and the files that keep their times."""

import argparse
import json
import shlex
import subprocess
from collections.abc import Callable, Mapping
from pathlib import Path
from statistics import median
from typing import Any, TypedDict

from comparison.pictures import ROOT
from serving.client import BenchError

PHOTO = ROOT / "examples" / "photo.jpg"


class Spread(TypedDict):
    median: float
    min: float
    max: float
    runs: list[float]


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def take_turns(sides: Mapping[str, Callable[[], float]], runs: int) -> dict[str, Spread]:
    """Every other run goes backwards, so that no side always follows the same one."""
    samples: dict[str, list[float]] = {name: [] for name in sides}
    for run in range(runs):
        for name in list(sides)[:: -1 if run % 2 else 1]:
            samples[name].append(sides[name]())
    return {
        name: {"median": median(values), "min": min(values), "max": max(values), "runs": values}
        for name, values in samples.items()
    }


def print_seconds(sides: Mapping[str, Spread]) -> None:
    first_name, first = next(iter(sides.items()))
    for name, side in sides.items():
        line = f"{name:20} {side['median']:8.3f} s  ({side['min']:.3f} to {side['max']:.3f})"
        lead = f"  {first_name}'s lead: {side['median'] / first['median']:.2f}"
        print(line + (lead if name != first_name else ""))


def write_json(path: Path | None, results: Mapping[str, object]) -> None:
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(results, indent=2) + "\n", encoding="utf-8")


def output_of(command: str, *arguments: object, text: str = "") -> str:
    """`text` is its standard input."""
    words = [*shlex.split(command), *map(str, arguments)]
    done = subprocess.run(words, input=text, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode != 0:
        raise BenchError(done.stderr.strip() or f"{command} ended with status {done.returncode}")
    return done.stdout


def version_of(fovea: str) -> str:
    return output_of(fovea, "--version").split()[-1]


def tokens_of_a_tile(program: str, model: str) -> int:
    cost = json.loads(output_of(program, "inspect", PHOTO, "-m", model, "--json"))
    return int(cost["image_tokens"] // cost["tiles"])


def bench_to_first_token(program: str, model: str, *flags: object) -> Any:
    """The report of `fovea bench` on the CPU, with as little generation as it allows."""
    common = ["-m", model, "--image", PHOTO, "--device", "cpu", "-n", 2, "--json"]
    return json.loads(output_of(program, "bench", *common, *flags))
