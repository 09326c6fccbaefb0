"""Outlier channels for a LanguageModel and its tower. The other channels still decide the logits."""

import math

from tiny.language_model import GemmaModel, LanguageModel
from tiny.outliers import CHANNEL, OUTLIER, scale_input, scale_output
from tiny.weights import Tensor

BEYOND_FLOAT16 = 200_000
SQUARED_UNITS = slice(64, 160)


def mlp_outlier(tensors: dict[str, Tensor], writer: str, reader: str) -> None:
    scale_output(tensors, writer, CHANNEL, OUTLIER)
    scale_input(tensors, reader, CHANNEL, 1 / OUTLIER)


def gated_residual_outlier(tensors: dict[str, Tensor], mlp: str, size: float) -> None:
    """Needs no bias: a unit whose two inputs are equal is never negative, and averages a half."""
    squared = tensors[f"{mlp}.gate_proj.weight"][SQUARED_UNITS]
    tensors[f"{mlp}.up_proj.weight"][SQUARED_UNITS] = squared
    scale_output(tensors, f"{mlp}.down_proj", CHANNEL, 0)
    tensors[f"{mlp}.down_proj.weight"][CHANNEL, SQUARED_UNITS] = 2 * size / len(squared)


def biased_residual_outliers(tensors: dict[str, Tensor], writer: str, norm: str, size: float) -> None:
    """Two of opposite signs, which leave a LayerNorm's mean alone. `norm` comes next and tames them."""
    pair = slice(CHANNEL, CHANNEL + 2)
    tensors[f"{writer}.bias"][pair] = size, -size
    gains = tensors[f"{norm}.weight"]
    gains *= size / math.sqrt(len(gains)) / 2
    gains[pair] /= size


def make_up_for_outlier(tensors: dict[str, Tensor], norm: str, ratio: float, offset: int = 0) -> None:
    """The norm divides by a channel `ratio` times the others. Its output has that one at OUTLIER times."""
    gains = (tensors[f"{norm}.weight"] + offset) * (ratio / math.sqrt(len(tensors[f"{norm}.weight"])))
    gains[CHANNEL] *= OUTLIER / ratio
    tensors[f"{norm}.weight"][:] = gains - offset


def decoder_outliers(tensors: dict[str, Tensor], model: LanguageModel) -> None:
    """One hidden channel of every MLP is huge, and one residual channel from the first MLP on."""
    first, *later = model.layers
    for layer in model.layers:
        mlp_outlier(tensors, f"{layer}.mlp.up_proj", f"{layer}.mlp.down_proj")

    if isinstance(model, GemmaModel):
        size = BEYOND_FLOAT16 * model.residual
        gated_residual_outlier(tensors, f"{first}.mlp", model.residual)
        tensors[f"{first}.post_feedforward_layernorm.weight"][CHANNEL] = size
    else:
        size = 2 * OUTLIER * model.residual
        gated_residual_outlier(tensors, f"{first}.mlp", size)

    readers = {f"{model.prefix}.norm": [model.output or f"{model.prefix}.embed_tokens"]}
    for layer in later:
        readers[f"{layer}.input_layernorm"] = [f"{layer}.self_attn.{name}_proj" for name in "qkv"]
        readers[f"{layer}.{model.mlp_norm}"] = [f"{layer}.mlp.gate_proj", f"{layer}.mlp.up_proj"]
    for norm, matrices in readers.items():
        # The other channels have grown to about twice their first size.
        make_up_for_outlier(tensors, norm, size / (2 * model.residual), model.norm_offset)
        for matrix in matrices:
            scale_input(tensors, matrix, CHANNEL, 1 / OUTLIER)
