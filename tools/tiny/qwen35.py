"""Qwen3.5, dense and with experts, each with its layer for multi-token prediction (MTP)."""

from dataclasses import dataclass, replace
from pathlib import Path

from tiny import templates
from tiny.experts import EXPERTS, Experts
from tiny.files import without
from tiny.kind import Kind
from tiny.language_model import LanguageModel
from tiny.layers import QUERY_KEY_GAIN, Decoder, Tower
from tiny.qwen import ROPE_THETA, text_config
from tiny.qwen3vl import SMALL_TOWER, Qwen3VLCheckpoint
from tiny.vocabularies import QWEN35
from tiny.weights import Tensor, Weights

TAPS = 4


@dataclass(frozen=True, kw_only=True)
class HybridModel(LanguageModel):
    """With experts, `sizes.mlp_width` is the shared expert's."""

    period: int  # the last layer of every so many is attention, and the others are delta-nets
    key_heads: int
    value_heads: int
    delta_head_size: int
    has_mtp: bool = True
    prefix: str = "model.language_model"
    qk_norm: bool = True
    norm_offset: int = 1

    def is_recurrent(self, layer: str) -> bool:
        return layer in self.layers and (self.layers.index(layer) + 1) % self.period != 0

    def config(self) -> dict[str, object]:
        config = super().config() | {
            "attn_output_gate": True,
            "full_attention_interval": self.period,
            "layer_types": [
                "linear_attention" if self.is_recurrent(layer) else "full_attention" for layer in self.layers
            ],
            "linear_conv_kernel_dim": TAPS,
            "linear_key_head_dim": self.delta_head_size,
            "linear_value_head_dim": self.delta_head_size,
            "linear_num_key_heads": self.key_heads,
            "linear_num_value_heads": self.value_heads,
            "mamba_ssm_dtype": "float32",
            "mlp_only_layers": [],
            "mtp_num_hidden_layers": 1,
            "mtp_use_dedicated_embeddings": False,
        }
        if self.experts:
            config["shared_expert_intermediate_size"] = config.pop("intermediate_size")
        return config

    def add_to(self, weights: Weights) -> None:
        super().add_to(weights)
        if not self.has_mtp:
            return
        width = self.sizes.width
        for name in ("pre_fc_norm_embedding", "pre_fc_norm_hidden"):
            self.add_norm(weights, f"mtp.{name}", width)
        self._add_final_norm(weights, "mtp.norm")
        weights.linear("mtp.fc", width, 2 * width, gain=self.residual)
        # As published, this layer alone has its experts one by one.
        experts = self.experts and replace(self.experts, layout="separate")
        replace(self, experts=experts)._add_layer(weights, "mtp.layers.0")

    def _add_attention(self, weights: Weights, prefix: str) -> None:
        layer = prefix.removesuffix(".self_attn")
        if self.is_recurrent(layer):
            self._add_delta_net(weights, f"{layer}.linear_attn")
            return
        super()._add_attention(weights, prefix)
        with_gates = 2 * self.sizes.heads * self.sizes.head_size
        weights.linear(f"{prefix}.q_proj", with_gates, self.sizes.width, gain=QUERY_KEY_GAIN)

    def _add_delta_net(self, weights: Weights, prefix: str) -> None:
        width, heads = self.sizes.width, self.value_heads
        values = heads * self.delta_head_size
        channels = 2 * self.key_heads * self.delta_head_size + values
        for name, outputs in {"qkv": channels, "z": values, "b": heads, "a": heads}.items():
            weights.linear(f"{prefix}.in_proj_{name}", outputs, width)
        weights.linear(f"{prefix}.conv1d", channels, 1, TAPS)
        # Some heads forget within a few tokens, and others remember hundreds.
        weights.add(f"{prefix}.A_log", (heads,), 1.5, mean=-3)
        weights.add(f"{prefix}.dt_bias", (heads,), 0.5)
        weights.norm(f"{prefix}.norm", self.delta_head_size)
        weights.linear(f"{prefix}.out_proj", width, values, gain=self.residual)

    def _add_feed_forward(self, weights: Weights, prefix: str) -> None:
        super()._add_feed_forward(weights, prefix)
        if self.experts:
            self._add_mlp(weights, f"{prefix}.shared_expert", self.sizes.mlp_width)
            weights.linear(f"{prefix}.shared_expert_gate", 1, self.sizes.width)


@dataclass(frozen=True, kw_only=True)
class Qwen35Checkpoint(Qwen3VLCheckpoint):
    tower_prefix: str = "model.visual"
    deepstack_blocks: tuple[int, ...] = ()

    @property
    def names(self) -> tuple[str, str]:
        return ("qwen3_5_moe", "Qwen3_5Moe") if self.language.experts else ("qwen3_5", "Qwen3_5")

    def _text_config(self) -> dict[str, object]:
        return without(text_config(self.language), "bos_token_id") | {
            "eos_token_id": QWEN35.ids["<|endoftext|>"],
            "rope_parameters": {
                "mrope_interleaved": True,
                "mrope_section": self.rope_sections,
                "rope_type": "default",
                "rope_theta": ROPE_THETA,
                "partial_rotary_factor": 0.25,
            },
        }

    def _write_text_files(self, folder: Path) -> None:
        (folder / "chat_template.jinja").write_text(templates.QWEN35, encoding="utf-8")
        QWEN35.write(folder, templates.QWEN35)


def quiet_last_head(_: Qwen35Checkpoint, tensors: dict[str, Tensor]) -> None:
    """The norm after a delta-net hides the scale of its queries, except where the norm's epsilon matters."""
    for name, kernel in tensors.items():
        if name.endswith(".conv1d.weight"):
            kernel[-DENSE.delta_head_size :] *= 0.05


# There are more value heads than key heads, or a wrong pairing would not show.
DENSE = HybridModel(
    sizes=Decoder(width=160, mlp_width=256, layers=4, heads=4, kv_heads=2, stated_head_size=64),
    vocabulary_size=352,
    output=None,
    period=4,
    key_heads=2,
    value_heads=6,
    delta_head_size=32,
)
SPARSE = replace(
    DENSE,
    sizes=replace(DENSE.sizes, width=256, mlp_width=64),
    output="lm_head",
    period=2,
    value_heads=4,
    experts=EXPERTS,
)
TINY = Qwen35Checkpoint(
    tower=SMALL_TOWER, language=DENSE, rope_sections=(3, 3, 2), token_limits=(16, 160), plant=quiet_last_head
)

KINDS = {
    "qwen35": Kind(TINY, llama_cpp_pre="qwen35", recomputed_tokens=15, in_video_tests=True),
    "qwen35-moe": Kind(replace(TINY, language=SPARSE), llama_cpp_pre="qwen35", recomputed_tokens=15),
}

# A random MTP layer would never guess right, so these have none, like most fine-tunes.
LANGUAGE_2B = HybridModel(
    sizes=Decoder(width=2048, mlp_width=6144, layers=24, heads=8, kv_heads=2, stated_head_size=256),
    vocabulary_size=248320,
    output=None,
    period=4,
    key_heads=16,
    value_heads=16,
    delta_head_size=128,
    has_mtp=False,
)
QWEN35_2B = Qwen35Checkpoint(
    tower=Tower(width=1024, mlp_width=4096, layers=24, heads=16, tile=768, patch=16),
    language=LANGUAGE_2B,
    rope_sections=(11, 11, 10),
    token_limits=(64, 16384),
)
FULL_SIZE = {
    "qwen3.5-2b": QWEN35_2B,
    # 8 of its 40 layers.
    "qwen3.5-35b-cut": replace(
        QWEN35_2B,
        tower=Tower(width=1152, mlp_width=4304, layers=27, heads=16, tile=768, patch=16),
        language=replace(
            LANGUAGE_2B,
            sizes=replace(LANGUAGE_2B.sizes, mlp_width=512, layers=8, heads=16),
            output="lm_head",
            value_heads=32,
            experts=Experts(count=256, used=8, width=512),
        ),
    ),
}
