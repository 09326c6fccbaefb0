"""Runs GGUF pairs, and edits them with the gguf package."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from gguf import GGMLQuantizationType, GGUFReader, GGUFValueType, GGUFWriter, dequantize

from comparison.driver import run_fovea
from comparison.records import Record
from comparison.verdict import judge
from parity_support import DRIVER, ROOT, tiny_record
from tiny import KINDS

DATA = ROOT / "tests" / "data" / "gguf"
Tensors = dict[str, np.ndarray]


class Pair(NamedTuple):
    text: Path
    projector: Path | None = None

    @property
    def flags(self) -> list[object]:
        return ["-m", self.text, *(["--mmproj", self.projector] if self.projector else [])]

    def answer(self, questions: Record) -> Record:
        return run_fovea(DRIVER, str(self.text), questions, str(self.projector or ""))


def first_case(kind: str) -> Record:
    """With an image, if the model reads them."""
    cases = tiny_record(kind)["cases"]
    name = next(name for name, case in cases.items() if case["tiles"] or not KINDS[kind].reads_images)
    return {"cases": {name: cases[name]}, "plans": []}


def assert_matches_reference(pair: Pair, expected: Record) -> None:
    assert judge(expected, pair.answer(expected)).problems == []


def read_keys(path: Path) -> dict[str, object]:
    return {name: field.contents() for name, field in GGUFReader(path).fields.items()}


def read_types(path: Path) -> dict[str, str]:
    return {tensor.name: tensor.tensor_type.name for tensor in GGUFReader(path).tensors}


def edited(
    source: Path,
    folder: Path,
    keys: Mapping[str, object] | None = None,
    tensors: Callable[[Tensors], object] = lambda _: None,
    foreign: bool = False,
    types: Mapping[str, GGMLQuantizationType] | None = None,
) -> Path:
    """A copy in F32. None removes a key, `tensors` edits them in place, and `foreign` drops fovea's keys.

    `types` names the tensors that the edit has replaced with quantised blocks.
    """
    reader = GGUFReader(source)
    changes = {"general.architecture": reader.fields["general.architecture"].contents(), **(keys or {})}
    writer = GGUFWriter(folder / source.name, changes.pop("general.architecture"))
    for name, field in reader.fields.items():
        dropped = name.startswith(("GGUF.", "general.architecture")) or (
            foreign and name.startswith("fovea.")
        )
        if not dropped and name not in changes:
            writer.add_key_value(name, field.contents(), *field.types)
    for name, value in changes.items():
        if value is not None:
            writer.add_key_value(name, value, GGUFValueType.get_type(value))
    values = {tensor.name: dequantize(tensor.data, tensor.tensor_type) for tensor in reader.tensors}
    tensors(values)
    for name, tensor in values.items():
        writer.add_tensor(name, tensor, raw_dtype=(types or {}).get(name))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return folder / source.name
