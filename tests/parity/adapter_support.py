"""The adapters that tools/record_adapters.py had PEFT save, and edited copies of them."""

import json
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from parity_support import ROOT
from tiny.files import encode, safetensors_header, write_json
from tiny.weights import Tensor

ADAPTERS = ROOT / "tests" / "data" / "adapters"
# For the tiny SmolVLM. The first also changes the vision encoder.
BOTH = ADAPTERS / "smolvlm" / "both"
DECODER = ADAPTERS / "smolvlm" / "decoder"
SETTINGS = "adapter_config.json"
WEIGHTS = "adapter_model.safetensors"
Tensors = dict[str, Tensor]


def read_tensors(file: Path) -> Tensors:
    contents = file.read_bytes()
    end = 8 + int.from_bytes(contents[:8], "little")
    tensors = {}
    for name, entry in json.loads(contents[8:end]).items():
        if name == "__metadata__":
            continue
        first, last = entry["data_offsets"]
        stored = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}[entry["dtype"]]
        values = np.frombuffer(contents[end + first : end + last], stored)
        if entry["dtype"] == "BF16":
            values = (values.astype(np.uint32) << 16).view(np.float32)
        tensors[name] = values.astype(np.float32).reshape(entry["shape"])
    return tensors


def write_adapter(folder: Path, settings: Mapping[str, object], tensors: Tensors) -> Path:
    folder.mkdir(exist_ok=True)
    write_json(folder / SETTINGS, settings)
    header = safetensors_header({name: values.shape for name, values in tensors.items()}, "F32")
    (folder / WEIGHTS).write_bytes(header + b"".join(encode(values, "F32") for values in tensors.values()))
    return folder


def edited_adapter(
    source: Path, folder: Path, tensors: Callable[[Tensors], Tensors] = dict, **settings: object
) -> Path:
    """A copy in F32, with what `tensors` makes of its tensors."""
    shutil.copytree(source, folder, dirs_exist_ok=True)
    own = json.loads((source / SETTINGS).read_bytes())
    return write_adapter(folder, own | settings, tensors(read_tensors(source / WEIGHTS)))
