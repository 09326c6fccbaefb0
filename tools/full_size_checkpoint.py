#!/usr/bin/env python3
"""Writes a random checkpoint with a published model's sizes, for benchmarks. Its answers mean nothing."""

import argparse
import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from tiny import falcon, gemma3, idefics3, phi3v, phi4mm, pixtral, qwen3vl, qwen25vl
from tiny.checkpoint import BaseCheckpoint
from tiny.files import Dtype, encode, safetensors_header
from tiny.layers import Decoder, Tower
from tiny.weights import TensorSpec

MODELS: dict[str, BaseCheckpoint | falcon.Checkpoint | idefics3.Checkpoint] = {
    "smolvlm-256m": replace(
        idefics3.SMOLVLM,
        tower=Tower(width=768, mlp_width=3072, layers=12, heads=12, tile=512, patch=16),
        decoder=Decoder(width=576, mlp_width=1536, layers=30, heads=9, kv_heads=3),
        scale_factor=4,
        longest_edge=2048,
        vocabulary_size=49280,
    ),
    "phi-3.5-vision": replace(
        phi3v.TINY,
        tower=Tower(width=1024, mlp_width=4096, layers=24, heads=16, tile=336, patch=14),
        decoder=Decoder(width=3072, mlp_width=8192, layers=32, heads=32, kv_heads=32),
        vocabulary_size=32064,
        rotary_switch=4096,
    ),
    "phi-4-multimodal": replace(
        phi4mm.TINY,
        tower=Tower(width=1152, mlp_width=4304, layers=27, heads=16, tile=448, patch=14),
        decoder=Decoder(width=3072, mlp_width=8192, layers=32, heads=24, kv_heads=8),
        vocabulary_size=200064,
        rotary_switch=4096,
        adapter_ranks={"vision": 256, "speech": 320},
    ),
    "falcon-ocr": replace(
        falcon.TINY, width=768, mlp_width=2304, layers=22, heads=16, kv_heads=8, vocabulary_size=65536
    ),
    "gemma-3-4b": replace(
        gemma3.TINY,
        tower=Tower(width=1152, mlp_width=4304, layers=27, heads=16, tile=896, patch=14),
        pooling=4,
        language=replace(
            gemma3.TINY.language,
            sizes=Decoder(width=2560, mlp_width=10240, layers=34, heads=8, kv_heads=4, stated_head_size=256),
            vocabulary_size=262208,
        ),
        window=1024,
    ),
    "pixtral-12b-cut": replace(  # to 10 of its decoder's 40 layers
        pixtral.PIXTRAL,
        tower=Tower(width=1024, mlp_width=4096, layers=24, heads=16, tile=1024, patch=16),
        language=replace(
            pixtral.LANGUAGE,
            sizes=Decoder(width=5120, mlp_width=14336, layers=10, heads=32, kv_heads=8, stated_head_size=128),
            vocabulary_size=131072,
        ),
    ),
    "qwen2.5-vl-3b": replace(
        qwen25vl.TINY,
        tower=Tower(width=1280, mlp_width=3420, layers=32, heads=16, tile=0, patch=14),
        full_blocks=(7, 15, 23, 31),
        language=replace(
            qwen25vl.TINY.language,
            sizes=Decoder(width=2048, mlp_width=11008, layers=36, heads=16, kv_heads=2),
            vocabulary_size=151936,
        ),
        rope_sections=(16, 24, 24),
        token_limits=(4, 16384),
    ),
    "qwen3-vl-2b": replace(
        qwen3vl.TINY,
        tower=Tower(width=1024, mlp_width=4096, layers=24, heads=16, tile=768, patch=16),
        deepstack_blocks=(5, 11, 17),
        language=replace(
            qwen3vl.TINY.language,
            sizes=Decoder(width=2048, mlp_width=6144, layers=28, heads=16, kv_heads=8, stated_head_size=128),
            vocabulary_size=151936,
        ),
        rope_sections=(24, 20, 20),
        token_limits=(64, 16384),
    ),
}

# A tensor repeats one run of noise, which is quicker than drawing it all. A prime keeps its rows distinct.
NOISE = np.random.default_rng(1).standard_normal(1_000_003, np.float32)


def pieces(spec: TensorSpec, dtype: Dtype) -> Iterator[bytes]:
    count = math.prod(spec.shape)
    values = NOISE[:count] * np.float32(spec.deviation) + np.float32(spec.mean)
    yield from [encode(values, dtype)] * (count // len(values))
    yield encode(values[: count % len(values)], dtype)


def write_checkpoint(model: str, folder: Path) -> None:
    checkpoint = MODELS[model]
    dtype: Dtype = "F32" if isinstance(checkpoint, falcon.Checkpoint) else "BF16"
    specs = checkpoint.weights().specs
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "model.safetensors").open("wb") as file:
        file.write(safetensors_header({name: spec.shape for name, spec in specs.items()}, dtype))
        for spec in specs.values():
            file.writelines(pieces(spec, dtype))
    checkpoint.write_settings(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("out", type=Path, help="a folder; the largest model takes 10 GB")
    arguments = parser.parse_args()
    write_checkpoint(arguments.model, arguments.out)


if __name__ == "__main__":
    main()
