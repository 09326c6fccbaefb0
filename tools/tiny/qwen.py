"""What Qwen's vision models share."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from tiny.checkpoint import BaseCheckpoint
from tiny.files import write_json
from tiny.language_model import LanguageModel
from tiny.layers import QUERY_KEY_GAIN, Tower
from tiny.vocabularies import QWEN
from tiny.weights import Weights

MERGE = FRAMES = 2
# With the published base, the slow pairs would barely turn across a small picture and hide their axis.
ROPE_THETA = 300.0


@dataclass(frozen=True, kw_only=True)
class QwenCheckpoint(BaseCheckpoint):
    tower: Tower  # its tile is the side of the position table in pixels, if it has one
    tower_prefix: str
    language: LanguageModel
    rope_sections: tuple[int, int, int]
    token_limits: tuple[int, int]  # the fewest and the most for a picture
    video: Mapping[str, object] | None = None  # without settings of its own, video gets the images'

    @property
    def blocks(self) -> list[str]:
        return [f"{self.tower_prefix}.blocks.{index}" for index in range(self.tower.layers)]

    @property
    def pixel_limits(self) -> list[int]:
        return [tokens * (MERGE * self.tower.patch) ** 2 for tokens in self.token_limits]

    def _add_patches_and_attention(self, weights: Weights, layer_norms: bool) -> None:
        width, patch = self.tower.width, self.tower.patch
        kernel = (3, FRAMES, patch, patch)
        weights.linear(f"{self.tower_prefix}.patch_embed.proj", width, *kernel, bias=layer_norms)
        for block in self.blocks:
            weights.norm(f"{block}.norm1", width, bias=layer_norms)
            weights.linear(f"{block}.attn.qkv", 3 * width, width, bias=True, gain=QUERY_KEY_GAIN)
            weights.linear(f"{block}.attn.proj", width, width, bias=True, gain=0.5)
            weights.norm(f"{block}.norm2", width, bias=layer_norms)

    def _add_merger_mlp(self, weights: Weights, first: str, second: str) -> None:
        merged, width, residual = (
            MERGE**2 * self.tower.width,
            self.language.sizes.width,
            self.language.residual,
        )
        weights.linear(first, merged, merged, bias=True)
        weights.linear(second, width, merged, gain=1.5 * residual)
        weights.add(f"{second}.bias", (width,), 0.2 * residual)

    def _marker_ids(self) -> dict[str, object]:
        names = {"vision_start": "vision_start", "vision_end": "vision_end"}
        names |= {"image": "image_pad", "video": "video_pad"}
        return {f"{key}_token_id": QWEN.ids[f"<|{name}|>"] for key, name in names.items()}

    def _vision_config(self) -> dict[str, object]:
        return {
            "depth": self.tower.layers,
            "hidden_size": self.tower.width,
            "intermediate_size": self.tower.mlp_width,
            "num_heads": self.tower.heads,
            "out_hidden_size": self.language.sizes.width,
            "patch_size": self.tower.patch,
            "spatial_merge_size": MERGE,
            "temporal_patch_size": FRAMES,
        }

    def _patch_settings(self) -> dict[str, object]:
        return {"patch_size": self.tower.patch, "temporal_patch_size": FRAMES, "merge_size": MERGE}

    def _write_video_settings(self, folder: Path, colours: Mapping[str, object]) -> None:
        if self.video:
            settings = {**self.video, **self._patch_settings(), **colours}
            write_json(folder / "video_preprocessor_config.json", settings)


def text_config(language: LanguageModel) -> dict[str, object]:
    config = language.config()
    if experts := language.experts:
        config["num_experts"] = experts.count
        config["num_experts_per_tok"] = experts.used
        config["moe_intermediate_size"] = experts.width
    return config | {
        "bos_token_id": QWEN.ids["<|endoftext|>"],
        "eos_token_id": QWEN.ids["<|im_end|>"],
        "hidden_act": "silu",
        "rms_norm_eps": 1e-6,
        "max_position_embeddings": 32_768,
        "tie_word_embeddings": language.output is None,
    }
