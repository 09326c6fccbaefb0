#!/usr/bin/env python3
"""Writes a random checkpoint with a published model's sizes, for benchmarks. Its answers mean nothing."""

import argparse
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tiny import FULL_SIZE
from tiny.files import Dtype, encode, safetensors_header
from tiny.weights import TensorSpec

# A tensor repeats one run of noise, which is quicker than drawing it all. A prime keeps its rows distinct.
NOISE = np.random.default_rng(1).standard_normal(1_000_003, np.float32)


def pieces(spec: TensorSpec, dtype: Dtype) -> Iterator[bytes]:
    count = math.prod(spec.shape)
    values = NOISE[:count] * np.float32(spec.deviation) + np.float32(spec.mean)
    yield from [encode(values, dtype)] * (count // len(values))
    yield encode(values[: count % len(values)], dtype)


def write_checkpoint(model: str, folder: Path) -> None:
    checkpoint = FULL_SIZE[model]
    dtype = checkpoint.dtype
    specs = checkpoint.weights().specs
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "model.safetensors").open("wb") as file:
        file.write(safetensors_header({name: spec.shape for name, spec in specs.items()}, dtype))
        for spec in specs.values():
            file.writelines(pieces(spec, dtype))
    checkpoint.write_settings(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=FULL_SIZE)
    parser.add_argument("out", type=Path, help="a folder; the largest model takes 10 GB")
    arguments = parser.parse_args()
    write_checkpoint(arguments.model, arguments.out)


if __name__ == "__main__":
    main()
