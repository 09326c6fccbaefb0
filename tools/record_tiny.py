#!/usr/bin/env python3
"""Records the references' values for tiny checkpoints in tests/data/parity/tiny.

It needs requirements-reference.txt. Run it after changing a tiny checkpoint or a suite.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from comparison.pictures import ROOT
from comparison.records import write_record
from reference.recording import record_reference
from tiny import KINDS

# A variant needs only the cases that tell it from its family's main kind.
SUITE_BY_ENDING = {"-crops": "large", "-v1": "large", "-outliers": "small", "-gelu-tails": "small"}


def suite_for(kind: str) -> str:
    return next((suite for ending, suite in SUITE_BY_ENDING.items() if kind.endswith(ending)), "shapes")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="+", choices=KINDS, metavar="KIND", help=", ".join(KINDS))
    for kind in parser.parse_args().kinds:
        with TemporaryDirectory() as folder:
            KINDS[kind](Path(folder))
            record = record_reference(folder, suite_for(kind))
        write_record(ROOT / "tests" / "data" / "parity" / "tiny" / f"{kind}.json", record)


if __name__ == "__main__":
    main()
