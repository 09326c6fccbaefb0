#!/usr/bin/env python3
"""Shows how time grows with the tiles and with the prompt's length, beside what their arithmetic predicts.

The prediction is a size's operations at the rate of the smallest size, so 1.00 is flat.
"""

import argparse
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, TypedDict

from racing.races import Spread, bench_to_first_token, positive, tokens_of_a_tile, write_json
from serving.client import BenchError

# Pictures, and the most tiles for each. One picture of SmolVLM cannot have 50.
PICTURE_SIZES = [(1, 1), (1, 5), (1, 13), (4, 13)]
LENGTH_FACTOR = 10
SPARE_CONTEXT = 512
SMALLEST_RUNS = 5  # every prediction rests on the smallest size, which is also the cheapest


class Point(TypedDict):
    size: int  # tiles or tokens
    operations: float
    seconds: Spread
    over_prediction: float


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("model", help="a folder or a Hub name, of a family that cuts tiles")
    parser.add_argument("-t", "--threads", type=int, default=0, help="as fovea's flag")
    parser.add_argument("--precision", default="exact", help="as fovea's flag")
    parser.add_argument("--tokens", type=positive, default=876, help="of the usual prompt")
    parser.add_argument("--runs", type=positive, default=1, help="of each size but the smallest")
    parser.add_argument("--program", default="build/fovea", help="fovea")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results here")
    return parser.parse_args()


def compared(reports: Iterable[Any], stage: str, size: str) -> Iterator[Point]:
    """`size` is a key of the reports."""
    first_rate = 0.0
    for report in reports:
        figures = report["stages"][stage]
        rate = figures["operations"] / figures["seconds"]["median"]
        first_rate = first_rate or rate
        yield {
            "size": report[size],
            "operations": figures["operations"],
            "seconds": figures["seconds"],
            "over_prediction": first_rate / rate,
        }


def print_points(unit: str, points: list[Point]) -> None:
    print(f"{unit:>8}{'seconds':>10}{'ms each':>10}{'Gop':>10}{'time over prediction':>22}")
    for point in points:
        seconds = point["seconds"]["median"]
        print(
            f"{point['size']:8}{seconds:10.3f}{1000 * seconds / point['size']:10.2f}"
            f"{point['operations'] / 1e9:10.1f}{point['over_prediction']:22.2f}",
            flush=True,
        )


def digits(count: int) -> str:
    """Most vocabularies give each digit a token."""
    return "".join(str(index % 10) for index in range(count))


def main() -> None:
    arguments = parse_arguments()
    tile_tokens = tokens_of_a_tile(arguments.program, arguments.model)
    longest = max(LENGTH_FACTOR * arguments.tokens, *(n * tiles * tile_tokens for n, tiles in PICTURE_SIZES))
    settings = ["-t", arguments.threads, "--precision", arguments.precision, "-c", longest + SPARE_CONTEXT]
    bench = partial(bench_to_first_token, arguments.program, arguments.model, *settings, "-p", digits(1))

    def measure(sizes: list[list[object]]) -> list[Any]:
        runs = [max(SMALLEST_RUNS, arguments.runs)] + [arguments.runs] * (len(sizes) - 1)
        return [bench(*flags, "--runs", count)["fovea"] for flags, count in zip(sizes, runs, strict=True)]

    reports = measure([["--pictures", n, "--image-max-tokens", k * tile_tokens] for n, k in PICTURE_SIZES])
    tiles = list(compared(reports, "tower", "tiles"))
    print_points("tiles", tiles)

    # bench shows such a model a picture, so each prompt starts with one tile.
    around_digits = reports[0]["prompt_tokens"] - 1
    lengths = [max(1, n * arguments.tokens - around_digits) for n in (1, LENGTH_FACTOR)]
    reports = measure([["--image-max-tokens", tile_tokens, "-p", digits(length)] for length in lengths])
    prompts = list(compared(reports, "prompt", "prompt_tokens"))
    print_points("tokens", prompts)

    about = {key: reports[0][key] for key in ("version", "model", "device", "precision")}
    write_json(arguments.json, {"work": "scaling", **about, "tiles": tiles, "prompts": prompts})


if __name__ == "__main__":
    try:
        main()
    except (BenchError, OSError) as error:
        sys.exit(f"bench_scaling.py: {error}")
