"""Qwen2.5-VL, as published and as transformers 5 saves it."""

from dataclasses import dataclass, replace
from pathlib import Path

from tiny import plants, templates
from tiny.files import CLIP_COLOURS, write_json
from tiny.kind import Kind, Role
from tiny.language_model import LanguageModel
from tiny.layers import Decoder, Tower
from tiny.qwen import ROPE_THETA, QwenCheckpoint, text_config
from tiny.vocabularies import QWEN
from tiny.weights import Tensor, Weights

SAMPLING = {"do_sample": True, "repetition_penalty": 1.05, "temperature": 0.1, "top_k": 1, "top_p": 0.001}
UNUSED_WINDOW = {"use_sliding_window": False, "sliding_window": 32, "max_window_layers": 1}


@dataclass(frozen=True, kw_only=True)
class Qwen25VLCheckpoint(QwenCheckpoint):
    window_pixels: int
    full_blocks: tuple[int, ...]
    resaved: bool = False

    def weights(self) -> Weights:
        weights, width, mlp_width = Weights(seed="qwen25vl"), self.tower.width, self.tower.mlp_width
        self._add_patches_and_attention(weights, layer_norms=False)
        for block in self.blocks:
            weights.linear(f"{block}.mlp.gate_proj", mlp_width, width, bias=True)
            weights.linear(f"{block}.mlp.up_proj", mlp_width, width, bias=True)
            weights.linear(f"{block}.mlp.down_proj", width, mlp_width, bias=True)
        merger = f"{self.tower_prefix}.merger"
        weights.norm(f"{merger}.ln_q", width)
        self._add_merger_mlp(weights, f"{merger}.mlp.0", f"{merger}.mlp.2")
        self.language.add_to(weights)
        return weights

    def write_settings(self, folder: Path) -> None:
        write_json(folder / "config.json", self._config())
        fewest, most = self.pixel_limits
        preprocessor = {
            "image_processor_type": "Qwen2VLImageProcessor",
            "processor_class": "Qwen2_5_VLProcessor",
            "min_pixels": fewest,
            "max_pixels": most,
            **self._patch_settings(),
            **CLIP_COLOURS,
        }
        if self.resaved:
            # A fine-tune keeps the old limits here, and the two keys above overrule them.
            preprocessor["size"] = {"shortest_edge": 3136, "longest_edge": 12_845_056}
            (folder / "chat_template.jinja").write_text(templates.QWEN25_VL, encoding="utf-8")
        else:
            write_json(folder / "chat_template.json", {"chat_template": templates.QWEN25_VL})
        write_json(folder / "preprocessor_config.json", preprocessor)
        self._write_video_settings(folder, CLIP_COLOURS)
        QWEN.write(folder, None if self.resaved else templates.QWEN2, **SAMPLING)

    def _config(self) -> dict[str, object]:
        config = {
            "architectures": ["Qwen2_5_VLForConditionalGeneration"],
            "model_type": "qwen2_5_vl",
            **self._marker_ids(),
            "vision_config": self._vision_config()
            | {
                "hidden_act": "silu",
                "in_channels" if self.resaved else "in_chans": 3,
                "window_size": self.window_pixels,
                "fullatt_block_indexes": self.full_blocks,
                "tokens_per_second": 25 if self.resaved else 2,
            },
        }
        text = text_config(self.language) | UNUSED_WINDOW
        if not self.resaved:
            scaling = {"type": "mrope", "mrope_section": self.rope_sections}
            return (
                config | text | {"rope_theta": ROPE_THETA, "rope_scaling": scaling, "torch_dtype": "bfloat16"}
            )
        rope = {"rope_type": "default", "rope_theta": ROPE_THETA, "mrope_section": self.rope_sections}
        tied = text.pop("tie_word_embeddings")
        text |= {
            "model_type": "qwen2_5_vl_text",
            "layer_types": ["full_attention"] * self.language.sizes.layers,
            "sliding_window": None,
            "rope_parameters": rope,
        }
        return config | {"text_config": text, "tie_word_embeddings": tied, "dtype": "bfloat16"}


def outliers(checkpoint: Qwen25VLCheckpoint, tensors: dict[str, Tensor]) -> None:
    for block in checkpoint.blocks:
        plants.mlp_outlier(tensors, f"{block}.mlp.up_proj", f"{block}.mlp.down_proj")
    writer, norm = f"{checkpoint.blocks[-1]}.mlp.down_proj", f"{checkpoint.tower_prefix}.merger.ln_q"
    plants.biased_residual_outliers(tensors, writer, norm, plants.BEYOND_FLOAT16)
    plants.decoder_outliers(tensors, checkpoint.language)


TINY = Qwen25VLCheckpoint(
    tower=Tower(width=160, mlp_width=214, layers=4, heads=2, tile=0, patch=14),
    tower_prefix="visual",
    window_pixels=112,
    full_blocks=(1, 3),
    language=LanguageModel(
        sizes=Decoder(width=256, mlp_width=344, layers=2, heads=4, kv_heads=2),
        vocabulary_size=352,
        output=None,
        qkv_bias=True,
    ),
    rope_sections=(8, 12, 12),
    token_limits=(4, 160),
    shards=2,
)
RESAVED = replace(
    TINY,
    tower=replace(TINY.tower, width=96, layers=3, heads=4),
    tower_prefix="model.visual",
    window_pixels=84,
    full_blocks=(1,),
    language=replace(TINY.language, prefix="model.language_model", output="lm_head"),
    rope_sections=(6, 10, 16),
    token_limits=(9, 120),
    shards=1,
    resaved=True,
    video={
        "video_processor_type": "Qwen2VLVideoProcessor",
        "min_pixels": 4000,
        "max_pixels": 70_000,
        "fps": 3,
        "min_frames": 6,
        "max_frames": 41,
        "resample": 2,
        "cap_pixels_per_frame": True,
        "max_video_tokens": 300,
    },
)

KINDS = {
    "qwen25vl": Kind(TINY, llama_cpp_pre="qwen2", in_video_tests=True),
    "qwen25vl-resaved": Kind(RESAVED, Role.LAYOUT, in_video_tests=True),
    "qwen25vl-outliers": Kind(replace(TINY, plant=outliers), Role.NUMERICS),
}

FULL_SIZE = {
    "qwen2.5-vl-3b": replace(
        TINY,
        tower=Tower(width=1280, mlp_width=3420, layers=32, heads=16, tile=0, patch=14),
        full_blocks=(7, 15, 23, 31),
        language=replace(
            TINY.language,
            sizes=Decoder(width=2048, mlp_width=11008, layers=36, heads=16, kv_heads=2),
            vocabulary_size=151936,
        ),
        rope_sections=(16, 24, 24),
        token_limits=(4, 16384),
    ),
}
