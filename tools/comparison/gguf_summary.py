"""What a GGUF file holds, in a form that is small enough to commit."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
from gguf import GGUFReader, ReaderTensor, dequantize
from numpy.typing import NDArray


def digest(values: NDArray[np.float32]) -> str:
    """Of the values as F16, which is the narrowest that llama.cpp's converter makes any of them."""
    with np.errstate(over="ignore"):  # Gemma 4 divides some RoPE frequencies by 1e30
        return hashlib.sha256(values.astype(np.float16).tobytes()).hexdigest()[:12]


def shape_of(tensor: ReaderTensor) -> list[int]:
    return [int(size) for size in reversed(tensor.shape)]


def summarise(path: Path) -> dict[str, Any]:
    """The model's keys, and each tensor's shape and digest."""
    reader = GGUFReader(path)
    keys = {
        name: field.contents()
        for name, field in reader.fields.items()
        if name == "general.architecture" or not name.startswith(("GGUF.", "general.", "tokenizer."))
    }
    tensors = {
        tensor.name: [shape_of(tensor), digest(dequantize(tensor.data, tensor.tensor_type))]
        for tensor in reader.tensors
    }
    return {"keys": keys, "tensors": tensors}
