"""GLM-OCR, with its MTP layer."""

from dataclasses import dataclass, replace
from pathlib import Path

from tiny import templates
from tiny.files import CLIP_COLOURS, write_json
from tiny.kind import Kind
from tiny.language_model import LanguageModel
from tiny.layers import LOGIT_DEVIATION, QUERY_KEY_GAIN, Decoder, Tower
from tiny.qwen import FRAMES, MERGE, ROPE_THETA, QwenCheckpoint
from tiny.tokenizer import ByteTokenizer, split_by
from tiny.vocabularies import LLAMA3_PATTERN, Vocabulary
from tiny.weights import Weights

MARKERS = {
    "image_start": "<|begin_of_image|>",
    "image_end": "<|end_of_image|>",
    "video_start": "<|begin_of_video|>",
    "video_end": "<|end_of_video|>",
    "image": "<|image|>",
    "video": "<|video|>",
}


def _vocabulary() -> Vocabulary:
    end = "<|endoftext|>"
    control = [end, "[gMASK]", "<sop>", "<|system|>", "<|user|>", "<|assistant|>", *MARKERS.values()]
    file = ByteTokenizer(control).to_json(split_by(LLAMA3_PATTERN))
    file["model"]["ignore_merges"] = True
    settings = {"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": end, "pad_token": end}
    return Vocabulary(file, settings, (end, "<|user|>"))


VOCABULARY = _vocabulary()


@dataclass(frozen=True, kw_only=True)
class GlmModel(LanguageModel):
    def add_to(self, weights: Weights) -> None:
        super().add_to(weights)
        mtp, width = f"{self.prefix}.layers.{self.sizes.layers}", self.sizes.width
        self._add_layer(weights, mtp)
        for norm in ("enorm", "hnorm", "shared_head.norm"):
            self.add_norm(weights, f"{mtp}.{norm}", width)
        weights.linear(f"{mtp}.eh_proj", width, 2 * width, gain=self.residual)
        # The published ones are copies of the model's own. These differ, which shows that they are not read.
        weights.add(f"{mtp}.embed_tokens.weight", (self.vocabulary_size, width), self.residual)
        weights.linear(f"{mtp}.shared_head.head", self.vocabulary_size, width, gain=LOGIT_DEVIATION)

    def _add_layer(self, weights: Weights, layer: str) -> None:
        super()._add_layer(weights, layer)
        for branch in ("self_attn", "mlp"):
            self.add_norm(weights, f"{layer}.post_{branch}_layernorm", self.sizes.width, 0.6 * self.residual)

    def _add_mlp(self, weights: Weights, prefix: str, mlp_width: int) -> None:
        weights.linear(f"{prefix}.gate_up_proj", 2 * mlp_width, self.sizes.width)
        weights.linear(f"{prefix}.down_proj", self.sizes.width, mlp_width, gain=self.residual)


@dataclass(frozen=True, kw_only=True)
class GlmOcrCheckpoint(QwenCheckpoint):
    def weights(self) -> Weights:
        weights, width, mlp_width = Weights(seed="glm"), self.tower.width, self.tower.mlp_width
        self._add_patches_and_attention(weights, layer_norms=False)
        weights.add(f"{self.tower_prefix}.patch_embed.proj.bias", (width,), 0.2)
        for block in self.blocks:
            for name in "qk":
                shape = (width // self.tower.heads,)
                weights.add(f"{block}.attn.{name}_norm.weight", shape, 0.35, mean=QUERY_KEY_GAIN)
            weights.linear(f"{block}.mlp.gate_proj", mlp_width, width, bias=True)
            weights.linear(f"{block}.mlp.up_proj", mlp_width, width, bias=True)
            weights.linear(f"{block}.mlp.down_proj", width, mlp_width, bias=True)
        weights.norm(f"{self.tower_prefix}.post_layernorm", width)
        self._add_merger(weights)
        self.language.add_to(weights)
        return weights

    def _add_merger(self, weights: Weights) -> None:
        merger, width = f"{self.tower_prefix}.merger", self.language.sizes.width
        weights.linear(f"{self.tower_prefix}.downsample", width, self.tower.width, MERGE, MERGE, bias=True)
        weights.linear(f"{merger}.proj", width, width, gain=self.language.residual)
        weights.norm(f"{merger}.post_projection_norm", width, bias=True)
        weights.linear(f"{merger}.gate_proj", 3 * width, width, gain=1.5)
        weights.linear(f"{merger}.up_proj", 3 * width, width, gain=1.5)
        weights.linear(f"{merger}.down_proj", width, 3 * width, gain=1.5 * self.language.residual)

    def write_settings(self, folder: Path) -> None:
        write_json(folder / "config.json", self._config())
        fewest, most = self.pixel_limits
        preprocessor = {
            "image_processor_type": "Glm46VImageProcessor",
            "processor_class": "Glm46VProcessor",
            "size": {"shortest_edge": FRAMES * fewest, "longest_edge": FRAMES * most},
            **self._patch_settings(),
            **CLIP_COLOURS,
        }
        write_json(folder / "preprocessor_config.json", preprocessor)
        (folder / "chat_template.jinja").write_text(templates.GLM_OCR, encoding="utf-8")
        VOCABULARY.write(folder)

    def _config(self) -> dict[str, object]:
        text = self.language.config() | {
            "model_type": "glm_ocr_text",
            "dtype": "bfloat16",
            "eos_token_id": [VOCABULARY.ids[token] for token in VOCABULARY.stop_tokens],
            "attention_bias": False,
            "hidden_act": "silu",
            "max_position_embeddings": 131_072,
            "num_nextn_predict_layers": 1,
            "rms_norm_eps": 1e-5,
            "rope_parameters": {
                "rope_type": "default",
                "mrope_section": self.rope_sections,
                "partial_rotary_factor": 1.0,
                "rope_theta": ROPE_THETA,
            },
            "tie_word_embeddings": False,
        }
        vision = self._vision_config() | {
            "model_type": "glm_ocr_vision",
            "attention_bias": True,
            "hidden_act": "silu",
            "image_size": 336,
            "rms_norm_eps": 1e-5,
        }
        return {
            "architectures": ["GlmOcrForConditionalGeneration"],
            "model_type": "glm_ocr",
            "text_config": text,
            "vision_config": vision,
            **{f"{name}_token_id": VOCABULARY.ids[token] for name, token in MARKERS.items()},
        }


TINY = GlmOcrCheckpoint(
    tower=Tower(width=128, mlp_width=192, layers=2, heads=2, tile=0, patch=14),
    tower_prefix="model.visual",
    language=GlmModel(
        sizes=Decoder(width=96, mlp_width=256, layers=4, heads=4, kv_heads=2, stated_head_size=32),
        vocabulary_size=352,
        prefix="model.language_model",
    ),
    rope_sections=(4, 7, 5),
    token_limits=(8, 150),
)

KINDS = {"glm-ocr": Kind(TINY, llama_cpp_pre="glm4", recomputed_tokens=2)}

FULL_SIZE = {
    "glm-ocr": replace(
        TINY,
        tower=Tower(width=1024, mlp_width=4096, layers=24, heads=16, tile=0, patch=14),
        language=replace(
            TINY.language,
            sizes=Decoder(width=1536, mlp_width=4608, layers=16, heads=16, kv_heads=8, stated_head_size=128),
            vocabulary_size=59392,
        ),
        rope_sections=(16, 24, 24),
        token_limits=(8, 6144),
    ),
}
