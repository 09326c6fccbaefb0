"""Qwen3-VL, dense and with experts."""

from dataclasses import dataclass, replace
from pathlib import Path

from tiny import plants, templates
from tiny.experts import EXPERTS, Experts
from tiny.files import CENTRED_COLOURS, write_json
from tiny.kind import Kind, Role
from tiny.language_model import LanguageModel
from tiny.layers import Decoder, Tower
from tiny.outliers import OUTLIER
from tiny.qwen import MERGE, ROPE_THETA, QwenCheckpoint, text_config
from tiny.vocabularies import QWEN
from tiny.weights import Tensor, Weights

SAMPLING = {"do_sample": True, "repetition_penalty": 1.0, "temperature": 0.7, "top_k": 20, "top_p": 0.8}
VIDEO = {
    "video_processor_type": "Qwen3VLVideoProcessor",
    "size": {"longest_edge": 25_165_824, "shortest_edge": 4096},
}
CAPPED_VIDEO = VIDEO | {"fps": 1.5, "max_frames": 45, "cap_pixels_per_frame": True, "max_video_tokens": 20}


@dataclass(frozen=True, kw_only=True)
class Qwen3VLCheckpoint(QwenCheckpoint):
    deepstack_blocks: tuple[int, ...]

    @property
    def positions(self) -> int:
        return (self.tower.tile // self.tower.patch) ** 2

    def weights(self) -> Weights:
        weights, prefix, width = Weights(seed="qwen3vl"), self.tower_prefix, self.tower.width
        self._add_patches_and_attention(weights, layer_norms=True)
        weights.add(f"{prefix}.pos_embed.weight", (self.positions, width), 0.5)
        for block in self.blocks:
            weights.linear(f"{block}.mlp.linear_fc1", self.tower.mlp_width, width, bias=True)
            weights.linear(f"{block}.mlp.linear_fc2", width, self.tower.mlp_width, bias=True, gain=0.5)
        norm_widths = {f"{prefix}.merger": width}
        for index in range(len(self.deepstack_blocks)):
            norm_widths[f"{prefix}.deepstack_merger_list.{index}"] = MERGE**2 * width
        for merger, norm_width in norm_widths.items():
            weights.norm(f"{merger}.norm", norm_width, bias=True)
            self._add_merger_mlp(weights, f"{merger}.linear_fc1", f"{merger}.linear_fc2")
        self.language.add_to(weights)
        return weights

    def write_settings(self, folder: Path) -> None:
        write_json(folder / "config.json", self._config())
        fewest, most = self.pixel_limits
        preprocessor = {
            "image_processor_type": "Qwen2VLImageProcessorFast",
            "processor_class": "Qwen3VLProcessor",
            "size": {"longest_edge": most, "shortest_edge": fewest},
            **self._patch_settings(),
            **CENTRED_COLOURS,
        }
        write_json(folder / "preprocessor_config.json", preprocessor)
        self._write_video_settings(folder, CENTRED_COLOURS)
        self._write_text_files(folder)

    def _write_text_files(self, folder: Path) -> None:
        write_json(folder / "chat_template.json", {"chat_template": templates.QWEN3})
        QWEN.write(folder, templates.QWEN3, **SAMPLING)

    @property
    def names(self) -> tuple[str, str]:
        """Its model type, and how the name of its class begins."""
        return ("qwen3_vl_moe", "Qwen3VLMoe") if self.language.experts else ("qwen3_vl", "Qwen3VL")

    def _text_config(self) -> dict[str, object]:
        scaling = {"mrope_interleaved": True, "mrope_section": self.rope_sections, "rope_type": "default"}
        config = text_config(self.language) | {"rope_scaling": scaling, "rope_theta": ROPE_THETA}
        if self.language.experts:
            config |= {"decoder_sparse_step": 1, "mlp_only_layers": [], "norm_topk_prob": True}
            del config["tie_word_embeddings"]
        return config

    def _config(self) -> dict[str, object]:
        model_type, class_name = self.names
        text = {"model_type": f"{model_type}_text", "attention_bias": False, "dtype": "bfloat16"}
        vision = {
            "model_type": model_type,
            "hidden_act": "gelu_pytorch_tanh",
            "in_channels": 3,
            "num_position_embeddings": self.positions,
            "deepstack_visual_indexes": self.deepstack_blocks,
        }
        return {
            "architectures": [f"{class_name}ForConditionalGeneration"],
            "model_type": model_type,
            **self._marker_ids(),
            "tie_word_embeddings": self.language.output is None,
            "text_config": self._text_config() | text,
            "vision_config": self._vision_config() | vision,
        }


def outliers(checkpoint: Qwen3VLCheckpoint, tensors: dict[str, Tensor]) -> None:
    for block in checkpoint.blocks:
        plants.mlp_outlier(tensors, f"{block}.mlp.linear_fc1", f"{block}.mlp.linear_fc2")
    writer, norm = f"{checkpoint.blocks[-1]}.mlp.linear_fc2", f"{checkpoint.tower_prefix}.merger.norm"
    plants.biased_residual_outliers(tensors, writer, norm, OUTLIER)
    plants.decoder_outliers(tensors, checkpoint.language)


# The decoder has a layer after the last one that deepstack adds to, or no text would read that part.
TINY = Qwen3VLCheckpoint(
    tower=Tower(width=144, mlp_width=269, layers=5, heads=2, tile=192, patch=16),
    tower_prefix="model.visual",
    deepstack_blocks=(0, 2, 3),
    language=LanguageModel(
        sizes=Decoder(width=160, mlp_width=256, layers=4, heads=4, kv_heads=2, stated_head_size=64),
        vocabulary_size=352,
        prefix="model.language_model",
        output=None,
        qk_norm=True,
    ),
    rope_sections=(12, 10, 10),
    token_limits=(16, 160),
    video=VIDEO,
)
SMALL_TOWER = Tower(width=64, mlp_width=96, layers=2, heads=2, tile=192, patch=16)


def with_experts(experts: Experts) -> Qwen3VLCheckpoint:
    language = replace(TINY.language, sizes=replace(TINY.language.sizes, layers=2), output="lm_head")
    return replace(
        TINY, tower=SMALL_TOWER, deepstack_blocks=(0,), language=replace(language, experts=experts)
    )


KINDS = {
    "qwen3vl": Kind(TINY, llama_cpp_pre="qwen2", in_video_tests=True),
    "qwen3vl-moe": Kind(
        with_experts(replace(EXPERTS, layout="transposed")), Role.RELEASE, llama_cpp_pre="qwen2"
    ),
    "qwen3vl-moe-resaved": Kind(
        replace(with_experts(EXPERTS), video=CAPPED_VIDEO), Role.LAYOUT, in_video_tests=True
    ),
    "qwen3vl-outliers": Kind(replace(TINY, plant=outliers), Role.NUMERICS),
}

FULL_SIZE = {
    "qwen3-vl-2b": replace(
        TINY,
        tower=Tower(width=1024, mlp_width=4096, layers=24, heads=16, tile=768, patch=16),
        deepstack_blocks=(5, 11, 17),
        language=replace(
            TINY.language,
            sizes=Decoder(width=2048, mlp_width=6144, layers=28, heads=16, kv_heads=8, stated_head_size=128),
            vocabulary_size=151936,
        ),
        rope_sections=(24, 20, 20),
        token_limits=(64, 16384),
    ),
    # Not a published size. It has so little arithmetic that bench_all.py shows the cost of everything else.
    "qwen3-vl-40m": replace(
        TINY,
        tower=Tower(width=128, mlp_width=512, layers=2, heads=2, tile=768, patch=16),
        deepstack_blocks=(0,),
        language=replace(
            TINY.language,
            sizes=Decoder(width=256, mlp_width=768, layers=2, heads=4, kv_heads=2, stated_head_size=64),
            vocabulary_size=152064,  # with room for the markers that llama.cpp's vocabulary file lacks
        ),
        token_limits=(64, 16384),
    ),
}
