"""The file formats of a Hugging Face folder."""

import json
import math
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from tiny.weights import Tensor

Dtype = Literal["F32", "F16", "BF16"]
Fp8Codes = NDArray[np.uint8]  # stored as they are, as F8_E4M3
TORCH_NAMES: dict[Dtype, str] = {"F32": "float32", "F16": "float16", "BF16": "bfloat16"}
CLIP_COLOURS = {
    "image_mean": [0.48145466, 0.4578275, 0.40821073],
    "image_std": [0.26862954, 0.26130258, 0.27577711],
}
CENTRED_COLOURS = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}


def without(settings: Mapping[str, object], *keys: str) -> dict[str, object]:
    return {key: value for key, value in settings.items() if key not in keys}


def write_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def write_weights(
    folder: Path, tensors: Mapping[str, Tensor | Fp8Codes], dtype: Dtype, shards: int = 1
) -> None:
    if shards == 1:
        _write_safetensors(folder / "model.safetensors", tensors, dtype)
        return
    files = [f"model-{shard + 1:05}-of-{shards:05}.safetensors" for shard in range(shards)]
    file_of = {name: files[index * shards // len(tensors)] for index, name in enumerate(tensors)}
    total_size = 0
    for file in files:
        share = {name: tensor for name, tensor in tensors.items() if file_of[name] == file}
        total_size += _write_safetensors(folder / file, share, dtype)
    index = {"metadata": {"total_size": total_size}, "weight_map": file_of}
    write_json(folder / "model.safetensors.index.json", index)


def encode(tensor: Tensor | Fp8Codes, dtype: Dtype) -> bytes:
    if tensor.dtype == np.uint8:
        return tensor.tobytes()
    if dtype == "BF16":
        return (tensor.view(np.uint32) >> 16).astype("<u2").tobytes()
    return tensor.astype("<f2" if dtype == "F16" else "<f4").tobytes()


def safetensors_header(shapes: dict[str, tuple[int, ...]], dtype: Dtype, fp8: Collection[str] = ()) -> bytes:
    """For data in the order of `shapes`."""
    header: dict[str, object] = {"__metadata__": {"format": "pt"}}
    end = 0
    for name, shape in shapes.items():
        start, end = end, end + math.prod(shape) * (1 if name in fp8 else 4 if dtype == "F32" else 2)
        header[name] = {
            "dtype": "F8_E4M3" if name in fp8 else dtype,
            "shape": shape,
            "data_offsets": [start, end],
        }
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    return len(text).to_bytes(8, "little") + text


def _write_safetensors(path: Path, tensors: Mapping[str, Tensor | Fp8Codes], dtype: Dtype) -> int:
    """Returns the size of the tensors' data."""
    names = sorted(tensors)
    data = b"".join(encode(tensors[name], dtype) for name in names)
    fp8 = {name for name in names if tensors[name].dtype == np.uint8}
    path.write_bytes(safetensors_header({name: tensors[name].shape for name in names}, dtype, fp8) + data)
    return len(data)
