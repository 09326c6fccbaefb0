"""Changes to a Phi checkpoint's values that expose what ordinary random weights hide."""

import math

from tiny.layers import SMALL_RESIDUAL
from tiny.outliers import CHANNEL, OUTLIER, scale_input, scale_output
from tiny.phi import PhiCheckpoint
from tiny.weights import Tensor


def gelu_tails(checkpoint: PhiCheckpoint, tensors: dict[str, Tensor]) -> None:
    """Moves every GELU's input to about -3, where the erf and tanh forms differ by a tenth."""
    projector = f"{checkpoint.IMAGE_PREFIX}.img_projection"
    mlps = [(f"{block}.mlp.fc1", f"{block}.mlp.fc2") for block in _tower_blocks(checkpoint)]
    for first, second in [*mlps, (f"{projector}.0", f"{projector}.2")]:
        tensors[f"{first}.weight"] *= 0.2
        tensors[f"{first}.bias"] -= 3
        tensors[f"{second}.weight"] *= 150


def mlp_outliers(checkpoint: PhiCheckpoint, tensors: dict[str, Tensor]) -> None:
    """One hidden channel of every MLP is huge and has small weights, so that the others still count."""
    for block in _tower_blocks(checkpoint):
        scale_output(tensors, f"{block}.mlp.fc1", CHANNEL, OUTLIER)
        scale_input(tensors, f"{block}.mlp.fc2", CHANNEL, 1 / OUTLIER)
    for index in range(checkpoint.decoder.layers):
        mlp = f"model.layers.{index}.mlp"
        scale_output(tensors, f"{mlp}.gate_up_proj", checkpoint.decoder.mlp_width + CHANNEL, OUTLIER)
        scale_input(tensors, f"{mlp}.down_proj", CHANNEL, 1 / OUTLIER)


def residual_outliers(checkpoint: PhiCheckpoint, tensors: dict[str, Tensor]) -> None:
    """One residual channel is huge in the tower's output, and in the decoder from its first MLP on."""
    projector = f"{checkpoint.IMAGE_PREFIX}.img_projection"
    tensors[f"{_tower_blocks(checkpoint)[-1]}.mlp.fc2.bias"][CHANNEL] = 1.3 * OUTLIER
    scale_input(tensors, f"{projector}.0", slice(CHANNEL, None, checkpoint.tower.width), 1 / OUTLIER)

    # The decoder has no biases, so a hidden unit amplifies a channel that is the same in every row.
    steady, unit, first = 0, 0, "model.layers.0"
    scale_output(tensors, f"{projector}.2", steady, 0)
    scale_output(tensors, f"{first}.self_attn.o_proj", steady, 0)
    tensors["model.embed_tokens.weight"][:, steady] = 3 * SMALL_RESIDUAL
    tensors[f"{projector}.2.bias"][steady] = 3 * SMALL_RESIDUAL
    tensors[f"{first}.post_attention_layernorm.weight"][steady] = 1
    base = "weight" if f"{first}.mlp.down_proj.weight" in tensors else "base_layer.weight"
    for row in (unit, checkpoint.decoder.mlp_width + unit):
        scale_output(tensors, f"{first}.mlp.gate_up_proj", row, 0)
        tensors[f"{first}.mlp.gate_up_proj.{base}"][row, steady] = 1
    tensors[f"{first}.mlp.down_proj.{base}"][CHANNEL, unit] = OUTLIER * SMALL_RESIDUAL / 2

    # Later norms divide by the outlier. Their weights make up for that.
    shrinkage = OUTLIER / math.sqrt(checkpoint.decoder.width)
    for index in range(1, checkpoint.decoder.layers):
        layer = f"model.layers.{index}"
        for norm, reader in (("input", "self_attn.qkv_proj"), ("post_attention", "mlp.gate_up_proj")):
            tensors[f"{layer}.{norm}_layernorm.weight"] *= shrinkage
            scale_input(tensors, f"{layer}.{reader}", CHANNEL, 1 / OUTLIER)
    tensors["model.norm.weight"] *= shrinkage
    output = "lm_head" if "lm_head.weight" in tensors else "model.embed_tokens"
    scale_input(tensors, output, CHANNEL, 1 / OUTLIER)


def _tower_blocks(checkpoint: PhiCheckpoint) -> list[str]:
    """Those that are run."""
    prefix = f"{checkpoint.TOWER_PREFIX}.encoder.layers"
    return [f"{prefix}.{index}" for index in range(checkpoint.tower.layers - 1)]
