#!/usr/bin/env python3
"""Times fovea's features through its commands, routes and APIs, and ranks them by their gap to a baseline.

A gap is fovea's time over the baseline's, so below 1 fovea is the faster. It runs on Linux.
"""

import argparse
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import asdict, fields
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from comparison.pictures import ROOT
from racing.races import positive, version_of, write_json
from serving.client import BenchError
from suite.inputs import Inputs, Sizes, random_words
from suite.results import HEADING, Result, line_of, race, ranked
from suite.rig import Rig, Setup
from suite.rows import Rows
from suite.work import Texts


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("-m", "--model", required=True, help="as fovea's flag")
    add("--mmproj", help="as fovea's flag")
    add("-t", "--threads", type=positive, default=len(os.sched_getaffinity(0)), help="of every side")
    add("-c", "--context", type=positive, default=32768, help="of every side")
    add("--precision", default="exact", help="as fovea's flag")
    add("--peer", metavar="COMMAND", help="llama-server, with any flags of your own")
    add("--quantizer", metavar="PROGRAM", help="llama-quantize, as the peer of `convert`")
    add("--source", metavar="MODEL", help="a folder or a Hub name for `convert`, if the model is GGUF")
    add("--only", default="", metavar="REGEX", help="the rows to measure")
    add("--runs", type=positive, default=5, help="of each side of a row")
    add("--build", type=Path, default=Path("build"), help="the folder of fovea and fovea_timer")
    add("--json", type=Path, metavar="FILE", help="also write the results here")
    for size in fields(Sizes):
        add("--" + size.name.replace("_", "-"), type=positive, default=size.default, help="of large inputs")
    arguments = parser.parse_args()
    if not arguments.source and not arguments.model.endswith(".gguf"):
        arguments.source = arguments.model
    return arguments


def measure(setup: Setup, sizes: Sizes, only: re.Pattern[str], runs: int) -> Iterator[Result]:
    with Rig(setup) as rig:
        about = rig.library.ask("about")
        words_per_token = 1000 / rig.library.time("tokenize", Texts((random_words(0, 1000),))).prompt_tokens
    with TemporaryDirectory() as folder:
        inputs = Inputs(sizes, Path(folder), words_per_token, about["has_page_prompt"])
        for group in Rows(setup, inputs).groups():
            with Rig(setup, group.embeds) as rig:
                for row in group.rows:
                    if only.search(row.name) and (not row.needs or about[row.needs]):
                        result = race(row, rig, runs)
                        print(line_of(result), file=sys.stderr, flush=True)
                        yield result


def commit() -> str:
    """Empty outside a checkout."""
    command = ["git", "describe", "--always", "--dirty", "--exclude=*"]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout.strip()


def values_for(kind: type[Setup | Sizes], arguments: argparse.Namespace) -> dict[str, Any]:
    return {field.name: getattr(arguments, field.name) for field in fields(kind)}


def main() -> None:
    arguments = parse_arguments()
    setup, sizes = Setup(**values_for(Setup, arguments)), Sizes(**values_for(Sizes, arguments))
    about = {"work": "all", "commit": commit(), "versions": {"fovea": version_of(setup.program)}}
    about |= {"machine": setup.machine, "setup": asdict(setup) | {"build": str(setup.build)}}
    results = ranked(measure(setup, sizes, re.compile(arguments.only), arguments.runs))
    if not results:
        raise BenchError(f"no row for this model matches '{arguments.only}'")
    print(HEADING, *map(line_of, results), sep="\n")
    write_json(arguments.json, about | {"sizes": asdict(sizes), "rows": results})
    if failures := sum("error" in result for result in results):
        raise BenchError(f"{failures} of {len(results)} rows failed")


if __name__ == "__main__":
    try:
        main()
    except (BenchError, OSError, re.error) as error:
        sys.exit(f"bench_all.py: {error}")
