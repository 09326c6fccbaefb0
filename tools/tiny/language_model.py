"""Llama's decoder with the variations of Gemma 3, Mistral, Phi-3 and Qwen."""

import math
from dataclasses import dataclass

from tiny.experts import Experts
from tiny.layers import LOGIT_DEVIATION, QUERY_KEY_GAIN, SMALL_RESIDUAL, Decoder
from tiny.weights import Weights


@dataclass(frozen=True, kw_only=True)
class LanguageModel:
    sizes: Decoder
    vocabulary_size: int  # the ids beyond the tokenizer's have logits but no token
    prefix: str = "model"
    output: str | None = "lm_head"  # None if the embeddings serve
    qkv_bias: bool = False
    qk_norm: bool = False
    fused: bool = False
    residual: float = SMALL_RESIDUAL  # the size of the stream's values
    norm_offset: int = 0  # what the model adds to a norm's stored weights
    experts: Experts | None = None

    @property
    def layers(self) -> list[str]:
        return [f"{self.prefix}.layers.{index}" for index in range(self.sizes.layers)]

    @property
    def mlp_norm(self) -> str:
        return "post_attention_layernorm"

    @property
    def embedding_deviation(self) -> float:
        return self.residual

    @property
    def qk_norm_gain(self) -> float:
        return QUERY_KEY_GAIN

    def config(self) -> dict[str, object]:
        return {
            "hidden_size": self.sizes.width,
            "intermediate_size": self.sizes.mlp_width,
            "num_hidden_layers": self.sizes.layers,
            "num_attention_heads": self.sizes.heads,
            "num_key_value_heads": self.sizes.kv_heads,
            **({"head_dim": self.sizes.head_size} if self.sizes.stated_head_size else {}),
            "vocab_size": self.vocabulary_size,
        }

    def add_to(self, weights: Weights) -> None:
        width, embedding = self.sizes.width, self.embedding_deviation
        weights.add(f"{self.prefix}.embed_tokens.weight", (self.vocabulary_size, width), embedding)
        for layer in self.layers:
            self._add_layer(weights, layer)
        if self.output:
            self.add_norm(weights, f"{self.prefix}.norm", width)
            weights.linear(self.output, self.vocabulary_size, width, gain=LOGIT_DEVIATION)
        else:
            # With all signs alike, each token would predict itself.
            deviation = LOGIT_DEVIATION / embedding / math.sqrt(width)
            weights.add(f"{self.prefix}.norm.weight", (width,), deviation, mean=-self.norm_offset)

    def add_norm(self, weights: Weights, name: str, width: int, gain: float = 1) -> None:
        weights.add(f"{name}.weight", (width,), 0.25 * gain, mean=gain - self.norm_offset)

    def _add_layer(self, weights: Weights, layer: str) -> None:
        self.add_norm(weights, f"{layer}.input_layernorm", self.sizes.width)
        self._add_attention(weights, f"{layer}.self_attn")
        self.add_norm(weights, f"{layer}.{self.mlp_norm}", self.sizes.width)
        self._add_feed_forward(weights, f"{layer}.mlp")

    def _add_attention(self, weights: Weights, prefix: str) -> None:
        width, head_size = self.sizes.width, self.sizes.head_size
        q_width, kv_width = self.sizes.heads * head_size, self.sizes.kv_heads * head_size
        separate = {"q": q_width, "k": kv_width, "v": kv_width}
        for name, outputs in ({"qkv": sum(separate.values())} if self.fused else separate).items():
            weights.linear(f"{prefix}.{name}_proj", outputs, width, bias=self.qkv_bias, gain=QUERY_KEY_GAIN)
        weights.linear(f"{prefix}.o_proj", width, q_width, gain=self.residual)
        if self.qk_norm:
            for name in "qk":
                self.add_norm(weights, f"{prefix}.{name}_norm", head_size, self.qk_norm_gain)

    def _add_feed_forward(self, weights: Weights, prefix: str) -> None:
        if self.experts:
            self.experts.add_to(
                weights, f"{prefix}.gate", f"{prefix}.experts", self.sizes.width, self.residual
            )
        else:
            self._add_mlp(weights, prefix, self.sizes.mlp_width)

    def _add_mlp(self, weights: Weights, prefix: str, mlp_width: int) -> None:
        width = self.sizes.width
        if self.fused:
            weights.linear(f"{prefix}.gate_up_proj", 2 * mlp_width, width)
        else:
            weights.linear(f"{prefix}.gate_proj", mlp_width, width)
            weights.linear(f"{prefix}.up_proj", mlp_width, width)
        weights.linear(f"{prefix}.down_proj", width, mlp_width, gain=self.residual)


@dataclass(frozen=True, kw_only=True)
class GemmaModel(LanguageModel):
    query_scalar: int  # attention scores are divided by its root
    qk_norm: bool = True
    residual: float = 1
    norm_offset: int = 1

    @property
    def mlp_norm(self) -> str:
        return "pre_feedforward_layernorm"

    @property
    def embedding_deviation(self) -> float:
        return self.residual / math.sqrt(self.sizes.width)

    @property
    def qk_norm_gain(self) -> float:
        return QUERY_KEY_GAIN * math.sqrt(math.sqrt(self.query_scalar / self.sizes.head_size))

    def config(self) -> dict[str, object]:
        return super().config() | {"model_type": "gemma3_text", "query_pre_attn_scalar": self.query_scalar}

    def add_to(self, weights: Weights) -> None:
        super().add_to(weights)
        for layer in self.layers:
            for branch in ("attention", "feedforward"):
                self.add_norm(weights, f"{layer}.post_{branch}_layernorm", self.sizes.width, gain=0.6)
