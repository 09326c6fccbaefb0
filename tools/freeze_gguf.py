#!/usr/bin/env python3
"""Adds a very small pair in each of fovea's own GGUF layouts to tests/data/gguf/frozen, with the reference's
values for it. Run it for a new layout version, and keep the older files. It needs requirements-reference.txt.
"""

import argparse
import lzma
import subprocess
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from comparison.pictures import ROOT
from comparison.records import write_record
from reference.recording import record_reference
from tiny import falcon, phi3v, phi4mm
from tiny.checkpoint import BaseCheckpoint
from tiny.layers import Decoder
from tiny.weights import Tensor

PERIOD = 499


def repeat_values(_: object, tensors: dict[str, Tensor]) -> None:
    """So that the files compress well."""
    for name, values in tensors.items():
        tensors[name] = np.resize(values.ravel()[:PERIOD], values.shape)


MODELS: dict[str, BaseCheckpoint | falcon.Checkpoint] = {
    "phi3v": replace(
        phi3v.TINY,
        tower=replace(phi3v.TINY.tower, width=64, mlp_width=32, layers=2, heads=1),
        decoder=Decoder(width=96, mlp_width=32, layers=1, heads=2, kv_heads=2),
    ),
    "phi4mm": replace(
        phi4mm.TINY,
        tower=replace(phi4mm.TINY.tower, width=72, mlp_width=32, layers=2, heads=1),
        decoder=Decoder(width=128, mlp_width=32, layers=1, heads=2, kv_heads=1),
    ),
    "falcon": replace(falcon.TINY, mlp_width=32, layers=2),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("version", type=int, help="the layout version that the program writes")
    parser.add_argument("--program", type=Path, default=ROOT / "build" / "fovea")
    arguments = parser.parse_args()
    for name, model in MODELS.items():
        output = ROOT / "tests" / "data" / "gguf" / "frozen" / f"{name}-v{arguments.version}"
        output.mkdir(parents=True)
        with TemporaryDirectory() as scratch:
            folder = Path(scratch, name)
            folder.mkdir()
            replace(model, plant=repeat_values).write(folder)
            write_record(output / "reference.json", record_reference(str(folder), "small"))
            subprocess.run([arguments.program, "convert", folder, "-t", "f16", "-o", scratch], check=True)
            for file in Path(scratch).glob("*.gguf"):
                (output / f"{file.name}.xz").write_bytes(lzma.compress(file.read_bytes()))


if __name__ == "__main__":
    main()
