"""Files with IQ1 to IQ3 and MXFP4 tensors, against their copies as the gguf package dequantises them."""

import struct
from collections.abc import Callable
from itertools import cycle
from pathlib import Path

import numpy as np
import pytest
from gguf import GGML_QUANT_SIZES, GGMLQuantizationType, GGUFReader, dequantize, quantize

from cli_support import assert_refused
from gguf_support import Pair, Tensors, edited, first_case, read_types

WIDENED = ["IQ1_S", "IQ1_M", "IQ3_XXS", "IQ3_S", "MXFP4"]
IQ2 = ["IQ2_XXS", "IQ2_XS", "IQ2_S"]


def blocks_like(values: np.ndarray, kind: GGMLQuantizationType, chance: np.random.Generator) -> np.ndarray:
    """The package can write only MXFP4. The others get random codes, scaled to the size of `values`."""
    if kind.name == "MXFP4":
        return quantize(values, kind)
    block_values, block_bytes = GGML_QUANT_SIZES[kind]
    blocks = chance.integers(0, 256, (values.size // block_values, block_bytes), np.uint8)

    def set_scale(scale: float) -> None:
        bits = int(np.float16(scale).view(np.uint16))
        if kind.name == "IQ1_M":
            blocks[:, 49::2] = blocks[:, 49::2] & 15 | [(bits >> 4 * i & 15) << 4 for i in range(4)]
        else:
            blocks[:, :2] = [bits & 255, bits >> 8]

    set_scale(1)
    set_scale(values.std() / dequantize(blocks, kind).std())
    return blocks.reshape(len(values), -1)


def with_types(
    source: Path, folder: Path, names: list[str], then: Callable[[Tensors], object] = lambda _: None
) -> Path:
    """The matrices whose rows are whole blocks take these types in turn."""
    kinds = cycle(GGMLQuantizationType[name] for name in names)
    chance = np.random.default_rng(0)
    types = {}

    def replace(tensors: Tensors) -> None:
        for name, values in sorted(tensors.items()):
            if values.ndim == 2 and values.shape[1] % 256 == 0:
                types[name] = next(kinds)
                tensors[name] = blocks_like(values, types[name], chance)
        then(tensors)

    return edited(source, folder, tensors=replace, types=types)


def logits(pair: Pair) -> np.ndarray:
    (case,) = pair.answer(first_case("smolvlm"))["cases"].values()
    rows = np.array([step["logprobs"] for step in case["steps"]])
    return rows - rows.mean(axis=1, keepdims=True)


# A token passes nine matmuls in a row, whose errors add in squares: 1% from int8 inputs.
@pytest.mark.parametrize("names", [WIDENED, IQ2])
def test_a_mixed_file_runs_as_its_dequantised_copy(converted, tmp_path, names):
    text, projector = converted("smolvlm")
    mixed = with_types(text, tmp_path, names)
    types = read_types(mixed)
    assert set(types.values()) == {"F32", *names}
    assert types["token_embd.weight"] in names
    assert len({types[f"blk.0.attn_{part}.weight"] for part in "qkv"}) > 1

    (tmp_path / "plain").mkdir()
    expected = logits(Pair(edited(mixed, tmp_path / "plain"), projector))
    assert np.linalg.norm(logits(Pair(mixed, projector)) - expected) < 0.03 * np.linalg.norm(expected)


def test_a_damaged_block_is_refused(fovea, converted, tmp_path):
    text = with_types(
        converted("smolvlm").text, tmp_path, ["IQ3_S"], lambda tensors: tensors["output.weight"][-1].fill(255)
    )
    assert_refused(fovea("run", "-m", text, "-p", "Hi", "--device", "cpu", check=False), "damaged", "IQ3_S")


def test_a_truncated_tensor_is_refused(fovea, converted, tmp_path):
    text = with_types(converted("smolvlm").text, tmp_path, ["IQ2_XS"])
    text.write_bytes(text.read_bytes()[:-100])
    assert_refused(fovea("run", "-m", text, "-p", "Hi", check=False), text.name, "cut off")


def test_the_memory_that_is_needed_counts_widened_weights(fovea, converted, tmp_path):
    """2^42 weights take 859 GB as IQ1_S, and twice that at 3.125 bits. A twentieth more is for working."""
    last = "blk.0.ffn_up.weight"
    text = with_types(
        converted("smolvlm").text,
        tmp_path,
        ["IQ1_S"],
        lambda tensors: tensors.update({last: tensors.pop(last)}),
    )
    tensor = GGUFReader(text).tensors[-1]
    with text.open("r+b") as file:
        file.seek(tensor.field.offset + sum(part.nbytes for part in tensor.field.parts[:3]))
        file.write(struct.pack("<QQ", 1 << 21, 1 << 21))
        file.truncate(tensor.data_offset + (1 << 42) // 256 * 50)  # sparse
    try:
        assert_refused(
            fovea("run", "-m", text, "-p", "Hi", "--device", "cpu", check=False), "needs at least 1803.9 GB"
        )
    finally:
        text.unlink()
