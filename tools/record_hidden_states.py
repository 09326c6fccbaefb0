#!/usr/bin/env python3
"""Records the references' last hidden states in tests/data/parity/hidden-states.

It needs requirements-reference.txt.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from comparison.hidden_states import record_path
from comparison.records import write_record
from reference.recording import record_hidden_states
from tiny import KINDS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", metavar="MODEL", help=f"a Hub name, or {', '.join(KINDS)}")
    for model in parser.parse_args().models:
        with TemporaryDirectory() as folder:
            if model in KINDS:
                KINDS[model](Path(folder))
            write_record(record_path(model), record_hidden_states(folder if model in KINDS else model))


if __name__ == "__main__":
    main()
