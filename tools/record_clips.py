#!/usr/bin/env python3
"""Records what the references do with videos, for tiny checkpoints, in tests/data/parity/clips.

It needs requirements-reference.txt. Run it after changing such a checkpoint or the suite of clips.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from comparison.pictures import ROOT
from comparison.records import write_record
from reference.recording import record_reference
from tiny import KINDS, VIDEO_KINDS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=f"default: {', '.join(VIDEO_KINDS)}")
    for kind in parser.parse_args().kinds or VIDEO_KINDS:
        with TemporaryDirectory() as folder:
            KINDS[kind](Path(folder))
            record = record_reference(folder, "clips")
        write_record(ROOT / "tests" / "data" / "parity" / "clips" / f"{kind}.json", record)


if __name__ == "__main__":
    main()
