#!/usr/bin/env python3
"""Writes a small random checkpoint in a family's published layout. The bytes are the same everywhere."""

import argparse
from pathlib import Path

from tiny import KINDS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=[*KINDS, "all"], help="`all` writes each kind to OUT/KIND")
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()

    everything = arguments.kind == "all"
    for kind in KINDS if everything else [arguments.kind]:
        folder = arguments.out / kind if everything else arguments.out
        folder.mkdir(parents=True, exist_ok=True)
        KINDS[kind](folder)


if __name__ == "__main__":
    main()
