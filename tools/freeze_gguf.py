#!/usr/bin/env python3
"""Adds a very small pair in one of fovea's own GGUF layouts to tests/data/gguf/frozen, with the reference's
values for it. Run it for a new layout version, and keep the older files. It needs requirements-reference.txt.
"""

import argparse
import lzma
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from comparison.pictures import ROOT
from comparison.records import write_record
from reference.recording import record_reference
from tiny import KINDS

FROZEN = {name: kind.frozen for name, kind in KINDS.items() if kind.frozen}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("version", type=int, help="the layout version that the program writes")
    parser.add_argument("kinds", nargs="+", choices=FROZEN, metavar="KIND", help=", ".join(FROZEN))
    parser.add_argument("--program", type=Path, default=ROOT / "build" / "fovea")
    arguments = parser.parse_args()
    for name in arguments.kinds:
        output = ROOT / "tests" / "data" / "gguf" / "frozen" / f"{name}-v{arguments.version}"
        output.mkdir(parents=True)
        with TemporaryDirectory() as scratch:
            folder = Path(scratch, name)
            folder.mkdir()
            FROZEN[name].write(folder)
            write_record(output / "reference.json", record_reference(str(folder), "small"))
            subprocess.run([arguments.program, "convert", folder, "-t", "f16", "-o", scratch], check=True)
            for file in Path(scratch).glob("*.gguf"):
                (output / f"{file.name}.xz").write_bytes(lzma.compress(file.read_bytes()))


if __name__ == "__main__":
    main()
