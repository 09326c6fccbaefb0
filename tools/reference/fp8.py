"""FP8 checkpoints, dequantised by transformers' own operation.

Its loader would also need accelerate and compressed-tensors, and does not scale a fused stack of experts.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from safetensors.torch import load_file, save_file
from transformers.integrations.finegrained_fp8 import Fp8Dequantize

SCALE_SUFFIXES = ("_scale_inv", "_scale")


@contextmanager
def dequantised(folder: Path) -> Iterator[Path]:
    """The folder itself, or if it is quantised, a copy of its settings and weights with float32 for FP8."""
    config = json.loads((folder / "config.json").read_bytes())
    if config.pop("quantization_config", None) is None:
        yield folder
        return
    tensors = {
        name: values for file in folder.glob("*.safetensors") for name, values in load_file(file).items()
    }
    for name in [name for name, values in tensors.items() if values.dtype == torch.float8_e4m3fn]:
        [scales] = [tensors.pop(name + suffix) for suffix in SCALE_SUFFIXES if name + suffix in tensors]
        tensors[name] = Fp8Dequantize(None)._dequantize_one(tensors[name], scales, torch.float32)
    with TemporaryDirectory() as scratch:
        copy = Path(scratch)
        save_file(tensors, copy / "model.safetensors", {"format": "pt"})
        (copy / "config.json").write_text(json.dumps(config))
        if (generation := folder / "generation_config.json").exists():
            (copy / generation.name).write_bytes(generation.read_bytes())
        yield copy
