"""Other families' checkpoints with FP8 (E4M3) matrices, in each way of storing their scales."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tiny import ministral3, qwen3vl, qwen25vl, qwen35
from tiny.experts import EXPERTS
from tiny.files import Fp8Codes, write_weights
from tiny.kind import Kind, Role
from tiny.variant import Variant
from tiny.weights import Tensor

# What the codes from 0 to 126 stand for.
LEVELS = np.array(
    [code / 512 if code < 8 else (8 + code % 8) * 2.0 ** (code // 8 - 10) for code in range(127)]
)
# As published: the projections of the decoder's layers, apart from the delta-nets' small ones.
QUANTISED = re.compile(r"(model|mtp)\.layers\.\d+\..*(_proj|_proj\.weight|in_proj_(qkv|z)\.weight)$")
# The published blocks of 128 x 128 would leave a tiny matrix only one or two scales.
BLOCK = (16, 32)


def quantise(values: Tensor, block: tuple[int, int]) -> tuple[Fp8Codes, Tensor]:
    """The codes, and a scale for each block of the last two axes."""
    *stack, rows, columns = values.shape
    blocks = values.astype(np.float64).reshape(*stack, rows // block[0], block[0], -1, block[1])
    scales = np.abs(blocks).max(axis=(-3, -1), keepdims=True) / LEVELS[-1]
    # Random blocks have nearly the same peak, which would hide a scale that is taken from the wrong one.
    scales *= 1 + np.arange(scales.size).reshape(scales.shape) % 7
    codes = np.searchsorted((LEVELS[:-1] + LEVELS[1:]) / 2, np.abs(blocks) / scales) + 128 * (blocks < 0)
    return codes.astype(np.uint8).reshape(*stack, rows, columns), scales.squeeze((-3, -1)).astype(np.float32)


@dataclass(frozen=True, kw_only=True)
class Fp8Checkpoint(Variant):
    block: tuple[int | None, int | None]  # None is a whole side
    scale_suffix: str = "_scale_inv"
    activation_scale: str | None = None

    def write(self, folder: Path) -> None:
        tensors: dict[str, Tensor | Fp8Codes] = {}
        for name, values in self.weights().draw().items():
            tensors |= self._stored(name, values) if QUANTISED.search(name) else {name: values}
        write_weights(folder, tensors, self.dtype, self.shards)
        self.write_settings(folder)

    def _stored(self, name: str, values: Tensor) -> dict[str, Tensor | Fp8Codes]:
        codes, scales = quantise(
            values, (self.block[0] or values.shape[-2], self.block[1] or values.shape[-1])
        )
        is_scalar = self.block == (None, None)
        stored: dict[str, Tensor | Fp8Codes] = {
            name: codes,
            name + self.scale_suffix: scales.reshape(()) if is_scalar else scales,
        }
        if self.activation_scale:
            stored[name.removesuffix("weight") + self.activation_scale] = np.array(0.03, np.float32)
        return stored


IN_BLOCKS = {
    "quantization_config": {
        "quant_method": "fp8",
        "activation_scheme": "dynamic",
        "fmt": "e4m3",
        "weight_block_size": BLOCK,
    }
}
SCALAR = {
    "quantization_config": {"quant_method": "fp8", "activation_scheme": "static", "weight_block_size": None}
}
BY_CHANNEL = {
    "quantization_config": {
        "quant_method": "compressed-tensors",
        "format": "float-quantized",
        "config_groups": {
            "group_0": {
                "targets": ["Linear"],
                "weights": {"type": "float", "num_bits": 8, "strategy": "channel", "symmetric": True},
                "input_activations": {"type": "float", "num_bits": 8, "strategy": "tensor"},
            }
        },
    }
}
# All are chosen, so that no near tie of the router adds to the error.
FEW_EXPERTS = replace(EXPERTS, count=4, used=4)
SEPARATE_EXPERTS = replace(qwen35.SPARSE, experts=replace(FEW_EXPERTS, layout="separate"))

CHECKPOINTS = {
    "ministral3-fp8": Fp8Checkpoint(
        base=ministral3.TINY, settings=SCALAR, block=(None, None), activation_scale="activation_scale"
    ),
    "qwen35-moe-fp8": Fp8Checkpoint(
        base=replace(qwen35.TINY, language=SEPARATE_EXPERTS), settings=IN_BLOCKS, block=BLOCK, shards=2
    ),
    "qwen3vl-moe-fp8": Fp8Checkpoint(
        base=qwen3vl.with_experts(replace(FEW_EXPERTS, layout="transposed")), settings=IN_BLOCKS, block=BLOCK
    ),
    "qwen25vl-fp8": Fp8Checkpoint(
        base=qwen25vl.TINY,
        settings=BY_CHANNEL,
        block=(1, None),
        scale_suffix="_scale",
        activation_scale="input_scale",
    ),
}
KINDS = {name: Kind(checkpoint, Role.NUMERICS) for name, checkpoint in CHECKPOINTS.items()}
