"""What the two Phi families share: the decoder, its LongRoPE settings, and the projector."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from tiny.checkpoint import BaseCheckpoint
from tiny.layers import LOGIT_DEVIATION, SMALL_RESIDUAL, Decoder, Tower
from tiny.weights import Weights

CONTEXT = 131_072
LORA_SCALE = 2


@dataclass(frozen=True, kw_only=True)
class PhiCheckpoint(BaseCheckpoint):
    IMAGE_PREFIX: ClassVar[str]  # of the separators and the projector
    TOWER_PREFIX: ClassVar[str]

    tower: Tower  # with its last block, which is stored and never run
    decoder: Decoder
    vocabulary_size: int  # the ids beyond the tokenizer's have logits but no token
    rope_switch: int
    crops: int

    def _add_projector(self, weights: Weights, feature_width: int) -> None:
        prefix, width = self.IMAGE_PREFIX, self.decoder.width
        weights.add(f"{prefix}.glb_GN", (1, 1, feature_width), 1.5)
        weights.add(f"{prefix}.sub_GN", (1, 1, 1, feature_width), 1.5)
        weights.linear(f"{prefix}.img_projection.0", width, feature_width, bias=True)
        weights.linear(f"{prefix}.img_projection.2", width, width, gain=SMALL_RESIDUAL)
        weights.add(f"{prefix}.img_projection.2.bias", (width,), 0.2 * SMALL_RESIDUAL)

    def _add_decoder(self, weights: Weights, adapter_ranks: Mapping[str, int], tied: bool) -> None:
        width, mlp_width = self.decoder.width, self.decoder.mlp_width
        qkv_width = width + 2 * self.decoder.kv_heads * self.decoder.head_size

        def projection(name: str, outputs: int, inputs: int, gain: float) -> None:
            weights.linear(f"{name}.base_layer" if adapter_ranks else name, outputs, inputs, gain=gain)
            for adapter, rank in adapter_ranks.items():
                weights.linear(f"{name}.lora_A.{adapter}", rank, inputs)
                weights.linear(f"{name}.lora_B.{adapter}", outputs, rank, gain=0.3 * gain / LORA_SCALE)

        weights.add("model.embed_tokens.weight", (self.vocabulary_size, width), SMALL_RESIDUAL)
        for index in range(self.decoder.layers):
            layer = f"model.layers.{index}"
            weights.norm(f"{layer}.input_layernorm", width)
            projection(f"{layer}.self_attn.qkv_proj", qkv_width, width, 1.1)
            projection(f"{layer}.self_attn.o_proj", width, width, 1.5 * SMALL_RESIDUAL)
            weights.norm(f"{layer}.post_attention_layernorm", width)
            projection(f"{layer}.mlp.gate_up_proj", 2 * mlp_width, width, 1)
            projection(f"{layer}.mlp.down_proj", width, mlp_width, SMALL_RESIDUAL)
        if tied:
            # With all signs alike, each token would predict itself.
            weights.add("model.norm.weight", (width,), LOGIT_DEVIATION / SMALL_RESIDUAL / math.sqrt(width))
        else:
            weights.norm("model.norm", width)
            weights.linear("lm_head", self.vocabulary_size, width, gain=LOGIT_DEVIATION)

    def _decoder_config(self, rope_type: str, rotary_size: int, last_short_factor: int) -> dict[str, object]:
        pairs = rotary_size // 2

        def factors(last: int) -> list[float]:
            return [round(1 + (last - 1) * (pair + 1) ** 2 / pairs**2, 3) for pair in range(pairs)]

        return {
            "hidden_size": self.decoder.width,
            "intermediate_size": self.decoder.mlp_width,
            "num_hidden_layers": self.decoder.layers,
            "num_attention_heads": self.decoder.heads,
            "num_key_value_heads": self.decoder.kv_heads,
            "vocab_size": self.vocabulary_size,
            "hidden_act": "silu",
            "rms_norm_eps": 1e-5,
            "max_position_embeddings": CONTEXT,
            "original_max_position_embeddings": self.rope_switch,
            "rope_theta": 10000.0,
            "rope_scaling": {
                "type": rope_type,
                "short_factor": factors(last_short_factor),
                "long_factor": factors(64),
            },
            "sliding_window": 2 * CONTEXT,
            "torch_dtype": "bfloat16",
        }
