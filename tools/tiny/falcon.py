"""Falcon-OCR. Its two releases differ in max_seq_len, and so in the limits on a picture's size."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from tiny.files import Dtype, write_json, write_weights
from tiny.kind import Kind, Role
from tiny.layers import SMALL_RESIDUAL
from tiny.outliers import CHANNEL, OUTLIER, scale_input, scale_output
from tiny.tokenizer import ByteTokenizer, split_by
from tiny.weights import Tensor, Weights, repeat_values

PATCH = 16
HEAD_SIZE = 64
CONFIG_TOKENS = {
    "eos_id": "<|end_of_text|>",
    "img_id": "<|image|>",
    "img_end_id": "<|end_of_image|>",
    "image_cls_token_id": "<|image_cls|>",
    **{f"image_reg_{number}_token_id": f"<|image_reg_{number}|>" for number in range(1, 5)},
}
TASK_TOKENS = ("<|OCR_GROUNDING|>", "<|OCR_DOC_PARSER|>", "<|OCR_PLAIN|>", "<|end_of_query|>")
# As published, the bytes that UTF-8 never uses have no token.
TOKENIZER = ByteTokenizer(
    ["<|pad|>", *CONFIG_TOKENS.values(), *TASK_TOKENS], missing_bytes={0xC0, 0xC1, *range(0xF5, 0x100)}
)
WORD_PATTERN = r" ?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"


@dataclass(frozen=True, kw_only=True)
class FalconCheckpoint:
    width: int
    mlp_width: int
    layers: int
    heads: int
    kv_heads: int
    context: int
    dtype: Dtype = "F32"
    vocabulary_size: int = len(TOKENIZER.ids)
    plant: Callable[["FalconCheckpoint", dict[str, Tensor]], None] | None = None

    def write(self, folder: Path) -> None:
        tensors = self.weights().draw()
        if self.plant:
            self.plant(self, tensors)
        write_weights(folder, tensors, self.dtype)
        self.write_settings(folder)

    def weights(self) -> Weights:
        """Every tensor's name, shape and spread."""
        weights, width = Weights(seed="falcon"), self.width
        weights.add("tok_embeddings.weight", (self.vocabulary_size, width), SMALL_RESIDUAL)
        weights.linear("img_projector", width, 3 * PATCH**2, gain=2 * SMALL_RESIDUAL)
        weights.add("freqs_cis_golden", (self.heads, HEAD_SIZE // 4, 2), 2)
        for index in range(self.layers):
            attention, mlp = f"layers.{index}.attention", f"layers.{index}.feed_forward"
            weights.linear(f"{attention}.wqkv", (self.heads + 2 * self.kv_heads) * HEAD_SIZE, width)
            # Normalised queries and keys spread attention widely, which leaves a small average.
            weights.linear(f"{attention}.wo", width, self.heads * HEAD_SIZE, gain=4 * SMALL_RESIDUAL)
            weights.add(f"{attention}.sinks", (self.heads,), 1, mean=3)
            weights.linear(f"{mlp}.w13", 2 * self.mlp_width, width)
            weights.linear(f"{mlp}.w2", width, self.mlp_width, gain=0.5 * SMALL_RESIDUAL)
        weights.norm("norm", width)
        weights.linear("output", self.vocabulary_size, width, gain=3)
        return weights

    def write_settings(self, folder: Path) -> None:
        """Every file but the weights."""
        config = {
            "architectures": ["FalconOCRForCausalLM"],
            "model_type": "falcon_ocr",
            "torch_dtype": "float32",
            "dim": self.width,
            "n_layers": self.layers,
            "n_heads": self.heads,
            "head_dim": HEAD_SIZE,
            "n_kv_heads": self.kv_heads,
            "vocab_size": self.vocabulary_size,
            "ffn_dim": self.mlp_width,
            "norm_eps": 1e-5,
            "max_seq_len": self.context,
            "rope_theta": 10000,
            "channel_size": 3,
            "spatial_patch_size": PATCH,
            "temporal_patch_size": 1,
            **{key: TOKENIZER.ids[token] for key, token in CONFIG_TOKENS.items()},
        }
        write_json(folder / "config.json", config)
        write_json(folder / "tokenizer.json", TOKENIZER.to_json(split_by(WORD_PATTERN)))
        text = {"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": "<|end_of_text|>"}
        write_json(folder / "tokenizer_config.json", text)


def _mlp_outliers(checkpoint: FalconCheckpoint, tensors: dict[str, Tensor]) -> None:
    """One hidden channel of every MLP is huge, and its gate's square often passes float16's 65504."""
    gate_factor = 400
    for index in range(checkpoint.layers):
        mlp = f"layers.{index}.feed_forward"
        scale_output(tensors, f"{mlp}.w13", 2 * CHANNEL, gate_factor)
        scale_output(tensors, f"{mlp}.w13", 2 * CHANNEL + 1, OUTLIER / gate_factor**2)
        scale_input(tensors, f"{mlp}.w2", CHANNEL, 1 / OUTLIER)


def _residual_outliers(checkpoint: FalconCheckpoint, tensors: dict[str, Tensor]) -> None:
    """One residual channel of every text row is huge. The others still decide its queries and logits."""
    tensors["tok_embeddings.weight"][:, CHANNEL] = 2 * OUTLIER * SMALL_RESIDUAL
    for index in range(checkpoint.layers):
        scale_input(tensors, f"layers.{index}.attention.wqkv", CHANNEL, 1 / OUTLIER)
        scale_input(tensors, f"layers.{index}.feed_forward.w13", CHANNEL, 1 / OUTLIER)
    tensors["norm.weight"] *= OUTLIER / math.sqrt(checkpoint.width)
    scale_input(tensors, "output", CHANNEL, 1 / OUTLIER)


TINY = FalconCheckpoint(width=96, mlp_width=192, layers=3, heads=4, kv_heads=2, context=16384)

FROZEN = replace(TINY, mlp_width=32, layers=2, plant=repeat_values)

KINDS = {
    "falcon": Kind(TINY, takes_system_prompt=False, has_remote_code=True, frozen=FROZEN),
    "falcon-v1": Kind(replace(TINY, context=8192), Role.SIZING),
    "falcon-mlp-outliers": Kind(replace(TINY, plant=_mlp_outliers), Role.NUMERICS),
    "falcon-residual-outliers": Kind(replace(TINY, plant=_residual_outliers), Role.NUMERICS),
}

FULL_SIZE = {
    "falcon-ocr": replace(
        TINY, width=768, mlp_width=2304, layers=22, heads=16, kv_heads=8, vocabulary_size=65536
    ),
}
