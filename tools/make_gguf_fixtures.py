#!/usr/bin/env python3
"""Write small GGUF files into tests/data/gguf with the gguf package, and what it and ggml make of them."""

import argparse
import ctypes
import hashlib
from pathlib import Path
from typing import Any

import numpy as np
from gguf import GGML_QUANT_SIZES, GGMLQuantizationType, GGUFValueType, GGUFWriter, quants
from gguf.quants import dequantize, quantize
from numpy.typing import NDArray

DATA = Path(__file__).resolve().parent.parent / "tests" / "data" / "gguf"
ENCODED_ALIKE = ["F16", "BF16", "Q8_0", "Q5_0", "Q5_1"]
FITTED = ["Q4_K", "Q5_K", "Q6_K"]
READABLE = ["F32", *ENCODED_ALIKE, *FITTED, "Q4_0", "Q4_1", "IQ4_NL", "IQ4_XS", "Q2_K", "Q3_K"]
WITH_CODEBOOK = ["IQ1_S", "IQ1_M", "IQ2_XXS", "IQ2_XS", "IQ2_S", "IQ3_XXS", "IQ3_S", "MXFP4"]

Array = NDArray[Any]


def finish(writer: GGUFWriter) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def add_keys_of_every_type(writer: GGUFWriter) -> None:
    values = {
        "UINT8": 200, "INT8": -100, "UINT16": 60_000, "INT16": -30_000, "UINT32": 4_000_000_000,
        "INT32": -2_000_000_000, "UINT64": 2**40, "INT64": -(2**40), "FLOAT32": 1.5, "FLOAT64": 0.1,
        "BOOL": True, "STRING": "café",
    }  # fmt: skip
    for name, value in values.items():
        writer.add_key_value(name, value, GGUFValueType[name])
        writer.add_key_value(f"{name}.list", [value] * 2, GGUFValueType.ARRAY, GGUFValueType[name])


def random_blocks(kind: GGMLQuantizationType, chance: np.random.Generator) -> Array:
    """Two rows of 256 values. Every bit is random, but blocks with an infinity or a NaN are left out."""
    block_values, block_bytes = GGML_QUANT_SIZES[kind]
    blocks = chance.integers(0, 256, (1024 // block_values + 4, block_bytes), np.uint8)
    with np.errstate(all="ignore"):
        finite = np.isfinite(dequantize(blocks, kind)).all(axis=1)
    kept: Array = blocks[finite][: 512 // block_values]
    return kept.reshape(2, -1)


def add_codebook_digests(writer: GGUFWriter) -> None:
    """A few blocks use only some entries. These cover all, in the units of src/quant/codebooks.h."""
    units = {"IQ1_S": 1 / 8, "IQ2_XXS": 1, "IQ2_XS": 1, "IQ2_S": 1, "IQ3_XXS": 2, "IQ3_S": 1}
    for name, unit in units.items():
        kind = getattr(quants, name)
        kind.init_grid()
        entries = (kind.grid - min(0, kind.grid.min())) / unit
        writer.add_string(f"{name}.codebook", hashlib.sha256(entries.astype(np.uint8).tobytes()).hexdigest())


def write_decoding(chance: np.random.Generator) -> None:
    writer = GGUFWriter(DATA / "decoding.gguf", "test")
    writer.add_custom_alignment(256)
    add_keys_of_every_type(writer)
    add_codebook_digests(writer)
    codebook_chance = np.random.default_rng(1)
    for name in READABLE + WITH_CODEBOOK:
        kind = GGMLQuantizationType[name]
        blocks = random_blocks(kind, chance if name in READABLE else codebook_chance)
        writer.add_tensor(name, blocks, raw_dtype=kind)
        writer.add_tensor(f"{name}.values", dequantize(blocks, kind))
    finish(writer)


def awkward_values(chance: np.random.Generator) -> Array:
    """Blocks of many magnitudes, with the ties and near-ties of each type's rounding."""
    blocks = (chance.normal(size=(24, 32)) * np.logspace(-9, 4, 24)[:, None]).astype(np.float32)
    halves = np.arange(-15, 16, dtype=np.float32) + 0.5
    blocks[0] = 0
    blocks[1] = 0.3
    blocks[2] = [127, *halves]
    blocks[3] = [-127, *np.nextafter(halves, np.float32(0))]
    blocks[4] = [16, -16, *halves[:30]]
    blocks[5] = 1 + np.arange(32) * 2.0**-11
    blocks[6] = -1 - np.arange(32) * 2.0**-8
    blocks[7] = np.arange(32) * 2.0**-25
    return blocks.reshape(3, 256)


def ggml_error(ggml: ctypes.CDLL, kind: GGMLQuantizationType, values: Array) -> float:
    """The RMS error of what llama-quantize does without an importance matrix."""
    rows, columns = values.shape
    block_values, block_bytes = GGML_QUANT_SIZES[kind]
    blocks = np.empty((rows, columns // block_values * block_bytes), np.uint8)
    extent = [ctypes.c_int64(number) for number in (0, rows, columns)]
    ggml.ggml_quantize_chunk(int(kind), values.ctypes, blocks.ctypes, *extent, None)
    return float(np.sqrt(np.mean((dequantize(blocks, kind) - values) ** 2)))


def write_encoding(chance: np.random.Generator, ggml: ctypes.CDLL) -> None:
    writer = GGUFWriter(DATA / "encoding.gguf", "test")
    awkward = awkward_values(chance)
    writer.add_tensor("awkward", awkward)
    for name in ENCODED_ALIKE:
        kind = GGMLQuantizationType[name]
        writer.add_tensor(f"awkward.{name}", quantize(awkward, kind).view(np.uint8), raw_dtype=kind)
    samples = {"normal": chance.normal(size=(16, 512)), "heavy_tailed": chance.standard_t(3, (16, 512))}
    for sample, values in samples.items():
        weights = (0.02 * values).astype(np.float16)
        writer.add_tensor(sample, weights)
        for name in FITTED:
            error = ggml_error(ggml, GGMLQuantizationType[name], weights.astype(np.float32))
            writer.add_float64(f"{sample}.{name}.rms_error", error)
    finish(writer)


def write_split() -> None:
    writer = GGUFWriter(DATA / "split.gguf", "test", split_max_tensors=2, small_first_shard=True)
    for number, name in enumerate("abc"):
        writer.add_tensor(name, np.full(2, number, np.float32))
    finish(writer)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ggml", type=Path, help="libggml-base.so from a build of llama.cpp")
    ggml = ctypes.CDLL(parser.parse_args().ggml.resolve())
    DATA.mkdir(exist_ok=True)
    chance = np.random.default_rng(0)
    write_decoding(chance)
    write_encoding(chance, ggml)
    write_split()


if __name__ == "__main__":
    main()
