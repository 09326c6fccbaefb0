#!/usr/bin/env python3
"""Writes a random checkpoint with a published model's sizes, for benchmarks. Its answers mean nothing."""

import argparse
import math
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tiny import FULL_SIZE
from tiny.files import Dtype, encode, safetensors_header
from tiny.weights import TensorSpec

# A tensor repeats one run of noise, which is quicker than drawing it all. A prime keeps its rows distinct.
NOISE = np.random.default_rng(1).standard_normal(1_000_003, np.float32)
# A quantised file keeps no larger tensor as it is, apart from a position table, which may as well be zero.
MOST_KEPT_VALUES = 3_000_000


def pieces(spec: TensorSpec, dtype: Dtype) -> Iterator[bytes]:
    count = math.prod(spec.shape)
    values = NOISE[:count] * np.float32(spec.deviation) + np.float32(spec.mean)
    yield from [encode(values, dtype)] * (count // len(values))
    yield encode(values[: count % len(values)], dtype)


def write_checkpoint(model: str, folder: Path, with_holes: bool = False) -> None:
    """Holes stand for the large tensors. They read as zeros, and take no time or space."""
    checkpoint = FULL_SIZE[model]
    dtype = checkpoint.dtype
    specs = checkpoint.weights().specs
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "model.safetensors").open("wb") as file:
        file.write(safetensors_header({name: spec.shape for name, spec in specs.items()}, dtype))
        for spec in specs.values():
            if with_holes and (count := math.prod(spec.shape)) > MOST_KEPT_VALUES:
                file.seek(count * len(encode(NOISE[:1], dtype)), os.SEEK_CUR)
            else:
                file.writelines(pieces(spec, dtype))
        file.truncate()
    checkpoint.write_settings(folder)


def write_gguf(model: str, out: Path, file_type: str, build: Path, vocabulary: Path | None) -> None:
    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out) as scratch:
        folder = Path(scratch, model)
        write_checkpoint(model, folder, with_holes=True)
        command: list[Path | str] = [build / "random_gguf", folder, out, file_type]
        if vocabulary:
            (folder / "generation_config.json").unlink()  # it has the tiny vocabulary's ids
            command.append(vocabulary)
        subprocess.run(command, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=FULL_SIZE)
    parser.add_argument("out", type=Path, help="a folder; the largest model takes 17 GB")
    parser.add_argument(
        "--gguf", metavar="TYPE", help="write a GGUF file, such as q4_k_m, and an F16 projector"
    )
    parser.add_argument(
        "--vocabulary", type=Path, help="with --gguf: a GGUF file that has the real vocabulary"
    )
    parser.add_argument("--build", type=Path, default=Path("build"), help="default: %(default)s")
    arguments = parser.parse_args()
    if arguments.gguf:
        write_gguf(arguments.model, arguments.out, arguments.gguf, arguments.build, arguments.vocabulary)
    elif arguments.vocabulary:
        parser.error("--vocabulary needs --gguf")
    else:
        write_checkpoint(arguments.model, arguments.out)


if __name__ == "__main__":
    main()
