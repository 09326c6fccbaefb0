#!/usr/bin/env python3
"""Compares fovea with a float32 reference: prompt ids, tiles, image plans and next-token probabilities.

`expect` and `check` need requirements-reference.txt; `compare` needs only numpy and Pillow.
"""

import argparse
import sys
from dataclasses import asdict
from pathlib import Path
from statistics import fmean

from comparison.cases import SUITES
from comparison.driver import DEFAULT_DRIVER, EXACT, Arithmetic, DriverError, run_fovea
from comparison.records import Record, read_record, write_record
from comparison.verdict import judge, q8_0_mean_kl
from racing.races import write_json

CACHE_BITS = {"f16": 16, "bf16": 16, "f32": 16, "q8_0": 8}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    expect = commands.add_parser("expect", help="write the reference's values to a file")
    compare = commands.add_parser("compare", help="compare fovea with such a file")
    check = commands.add_parser("check", help="run the reference, then compare")
    for command in (expect, compare, check):
        command.add_argument("model", help="a folder or a Hub name")
    for command in (expect, check):
        command.add_argument(
            "--suite",
            choices=SUITES,
            default="examples",
            help="; ".join(f"{name}: {suite.summary}" for name, suite in SUITES.items())
            + " (default: %(default)s)",
        )
    for command in (compare, check):
        command.add_argument("--driver", type=Path, default=DEFAULT_DRIVER, help="default: %(default)s")
        command.add_argument("--json", type=Path, metavar="FILE", help="also write the mean KL here")
        flags = command.add_argument_group("fovea's flags; with 8 bits, the limit is Q8_0's mean KL")
        flags.add_argument("--precision", choices=["exact", "fast"], default="exact")
        flags.add_argument("-ctk", "--cache-type-k", choices=CACHE_BITS, default="f16")
        flags.add_argument("-ctv", "--cache-type-v", choices=CACHE_BITS, default="f16")
    expect.add_argument("-o", "--output", type=Path, required=True)
    compare.add_argument("file", type=Path)
    compare.add_argument("--mmproj", default="", help="the projector, if MODEL is a GGUF file")
    compare.add_argument("--quantize", default="", help="as fovea's flag")
    check.set_defaults(mmproj="", quantize="")
    return parser.parse_args()


def run_reference(model: str, suite: str) -> Record:
    from reference.recording import record_reference  # imports PyTorch

    return record_reference(model, suite)


def main() -> int:
    arguments = parse_arguments()
    if arguments.command == "expect":
        write_record(arguments.output, run_reference(arguments.model, arguments.suite))
        return 0

    if not arguments.driver.is_file():
        raise DriverError(f"{arguments.driver} is missing: run `make test-programs`")
    if arguments.command == "compare":
        expected = read_record(arguments.file)
    else:
        expected = run_reference(arguments.model, arguments.suite)
    arithmetic = Arithmetic(
        arguments.precision, CACHE_BITS[arguments.cache_type_k], CACHE_BITS[arguments.cache_type_v]
    )
    actual = run_fovea(
        arguments.driver, arguments.model, expected, arguments.mmproj, arguments.quantize, arithmetic
    )
    verdict = judge(expected, actual, None if arithmetic == EXACT else q8_0_mean_kl(arguments.model))
    print(verdict)
    figures = {"tokens": len(verdict.overall), "mean_kl": fmean(verdict.overall), "limit": verdict.limit}
    write_json(arguments.json, {"work": "parity", "model": arguments.model, **asdict(arithmetic), **figures})
    return 1 if verdict.problems else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (DriverError, OSError) as error:
        sys.exit(f"parity.py: {error}")
