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
from tiny.kind import Role

# A variant needs only the cases that tell it from its family's main kind.
SUITES = {Role.SIZING: "large", Role.NUMERICS: "small"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="+", choices=KINDS, metavar="KIND", help=", ".join(KINDS))
    for kind in parser.parse_args().kinds:
        with TemporaryDirectory() as folder:
            KINDS[kind](Path(folder))
            record = record_reference(folder, SUITES.get(KINDS[kind].role, "shapes"))
        write_record(ROOT / "tests" / "data" / "parity" / "tiny" / f"{kind}.json", record)


if __name__ == "__main__":
    main()
