"""Gemma 4's decoder."""

import math
from dataclasses import dataclass, replace

from tiny.language_model import LanguageModel
from tiny.layers import QUERY_KEY_GAIN
from tiny.weights import Weights

BRANCH_GAIN = 0.6


def head_norm_gain(head_size: int) -> float:
    """Gemma 4 does not scale its attention scores, so the norms of queries and keys must."""
    return QUERY_KEY_GAIN / math.sqrt(math.sqrt(head_size))


@dataclass(frozen=True, kw_only=True)
class Gemma4Model(LanguageModel):
    period: int  # the last layer of every so many is global, and the others have a window
    window: int
    global_head_size: int
    global_kv_heads: int | None = None  # if set, the global layers' values are their keys
    shared_layers: int = 0  # the last ones, which read earlier layers' KV caches and have MLPs twice as wide
    per_layer_width: int = 0
    prefix: str = "model.language_model"
    output: str | None = None
    residual: float = 1

    @property
    def embedding_deviation(self) -> float:
        return self.residual / math.sqrt(self.sizes.width)

    def is_global(self, index: int) -> bool:
        return (index + 1) % self.period == 0

    def config(self) -> dict[str, object]:
        experts = self.experts
        return super().config() | {
            "model_type": "gemma4_text",
            "attention_bias": False,
            "attention_k_eq_v": self.global_kv_heads is not None,
            "enable_moe_block": experts is not None,
            "final_logit_softcapping": 30.0,
            "global_head_dim": self.global_head_size,
            "hidden_activation": "gelu_pytorch_tanh",
            "hidden_size_per_layer_input": self.per_layer_width,
            "layer_types": [
                "full_attention" if self.is_global(index) else "sliding_attention"
                for index in range(self.sizes.layers)
            ],
            "max_position_embeddings": 131_072,
            **({"moe_intermediate_size": experts.width} if experts else {"expert_intermediate_size": None}),
            "num_experts": experts and experts.count,
            "top_k_experts": experts and experts.used,
            "num_global_key_value_heads": self.global_kv_heads,
            "num_kv_shared_layers": self.shared_layers,
            "pad_token_id": 0,
            "rms_norm_eps": 1e-6,
            "rope_parameters": {
                "full_attention": {
                    "partial_rotary_factor": 0.25,
                    "rope_theta": 1e6,
                    "rope_type": "proportional",
                },
                "sliding_attention": {"rope_theta": 1e4, "rope_type": "default"},
            },
            "sliding_window": self.window,
            "tie_word_embeddings": True,
            "use_bidirectional_attention": None if self.per_layer_width else "vision",
            "use_double_wide_mlp": self.shared_layers > 0,
            "vocab_size_per_layer_input": self.vocabulary_size,
        }

    def add_to(self, weights: Weights) -> None:
        super().add_to(weights)
        if not self.per_layer_width:
            return
        all_layers = self.sizes.layers * self.per_layer_width
        weights.add(
            f"{self.prefix}.embed_tokens_per_layer.weight",
            (self.vocabulary_size, all_layers),
            1 / math.sqrt(self.per_layer_width),
        )
        weights.linear(f"{self.prefix}.per_layer_model_projection", all_layers, self.sizes.width)
        weights.norm(f"{self.prefix}.per_layer_projection_norm", self.per_layer_width)

    def _add_layer(self, weights: Weights, layer: str) -> None:
        index, width = self.layers.index(layer), self.sizes.width
        is_shared = index >= self.sizes.layers - self.shared_layers
        self._add_heads(weights, f"{layer}.self_attn", self.is_global(index))
        self._add_mlp(weights, f"{layer}.mlp", self.sizes.mlp_width * (2 if is_shared else 1))
        weights.add(f"{layer}.layer_scalar", (1,), 0.1, mean=0.85)
        inputs = ["input_layernorm", "pre_feedforward_layernorm"]
        outputs = ["post_attention_layernorm", "post_feedforward_layernorm"]
        if self.per_layer_width:
            weights.linear(f"{layer}.per_layer_input_gate", self.per_layer_width, width)
            weights.linear(f"{layer}.per_layer_projection", width, self.per_layer_width)
            outputs.append("post_per_layer_input_norm")
        if self.experts:
            self.experts.add_to(weights, f"{layer}.router.proj", f"{layer}.experts", width, 1)
            weights.add(f"{layer}.router.scale", (width,), 0.25 * math.sqrt(width), mean=math.sqrt(width))
            weights.add(f"{layer}.router.per_expert_scale", (self.experts.count,), 0.25, mean=1)
            inputs.append("pre_feedforward_layernorm_2")
            outputs += ["post_feedforward_layernorm_1", "post_feedforward_layernorm_2"]
        for name in [*inputs, *outputs]:
            self.add_norm(weights, f"{layer}.{name}", width, BRANCH_GAIN if name in outputs else 1)

    def _add_heads(self, weights: Weights, prefix: str, is_global: bool) -> None:
        """As published, the layers that share a KV cache have matrices for keys and values all the same."""
        sizes = self.sizes
        if is_global:
            kv_heads = self.global_kv_heads or sizes.kv_heads
            sizes = replace(sizes, stated_head_size=self.global_head_size, kv_heads=kv_heads)
        replace(self, sizes=sizes)._add_attention(weights, prefix)
        for name in "qk":
            self.add_norm(weights, f"{prefix}.{name}_norm", sizes.head_size, head_norm_gain(sizes.head_size))
        if is_global and self.global_kv_heads:
            del weights.specs[f"{prefix}.v_proj.weight"]
