#!/usr/bin/env python3
"""Writes a small random checkpoint in a family's published layout. The bytes are the same everywhere."""

import argparse
from pathlib import Path

from tiny import FAMILIES, KINDS, VIDEO_RELEASES, VISION_FAMILIES, VISION_VARIANTS

# For tests/support/tiny_kinds.h.
LISTS = {"families": FAMILIES, "vision_families": VISION_FAMILIES, "vision_variants": VISION_VARIANTS}
LISTS["video_releases"] = VIDEO_RELEASES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=[*KINDS, "all"], help="`all` writes each kind to OUT/KIND")
    parser.add_argument("out", type=Path)
    parser.add_argument("--lists", type=Path, help="a file for the lists of kinds that the C++ tests read")
    arguments = parser.parse_args()

    everything = arguments.kind == "all"
    for kind in KINDS if everything else [arguments.kind]:
        folder = arguments.out / kind if everything else arguments.out
        folder.mkdir(parents=True, exist_ok=True)
        KINDS[kind](folder)
    if arguments.lists:
        arguments.lists.write_text("".join(f"{name} {kind}\n" for name in LISTS for kind in LISTS[name]))


if __name__ == "__main__":
    main()
