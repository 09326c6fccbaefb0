"""The gguf package reads what fovea writes."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from gguf import GGUFReader
from gguf.quants import dequantize

SOURCE = Path(__file__).resolve().parents[1] / "data" / "gguf" / "decoding.gguf"


@pytest.fixture(scope="module")
def written(program: Path, tmp_path_factory: pytest.TempPathFactory) -> GGUFReader:
    path = tmp_path_factory.mktemp("gguf") / "written.gguf"
    subprocess.run([program.parent / "fovea_gguf_sampler", SOURCE, "F16", path], check=True)
    return GGUFReader(path)


def test_keys_keep_their_values(written: GGUFReader) -> None:
    source = GGUFReader(SOURCE)
    expected = {key: field.contents() for key, field in source.fields.items()}
    expected["GGUF.tensor_count"] = len(written.tensors)
    expected["FLOAT64.list"] = np.float32(expected["FLOAT64.list"]).tolist()
    assert {key: field.contents() for key, field in written.fields.items()} == expected
    for key in ["BOOL", "UINT32", "INT32", "INT64", "FLOAT32", "FLOAT64", "INT32.list", "FLOAT32.list"]:
        assert written.fields[key].types == source.fields[key].types


@pytest.mark.parametrize("name", ["F32", "F16", "BF16", "Q8_0", "Q5_0", "Q5_1", "Q4_K", "Q5_K", "Q6_K"])
def test_tensors_decode_to_the_same_values(written: GGUFReader, name: str) -> None:
    tensors = {tensor.name: tensor for tensor in written.tensors}
    assert tensors[name].tensor_type.name == name
    values = dequantize(tensors[name].data, tensors[name].tensor_type)
    assert values.shape == (2, 256)
    np.testing.assert_array_equal(values, tensors[f"{name}.values"].data)
