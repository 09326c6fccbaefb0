"""PaddleOCR-VL, with the flat configuration and the tensor names that transformers converts from."""

from dataclasses import dataclass, replace
from pathlib import Path

from tiny import templates
from tiny.checkpoint import BaseCheckpoint
from tiny.files import CENTRED_COLOURS, write_json
from tiny.kind import Kind
from tiny.language_model import LanguageModel
from tiny.layers import Decoder, Tower, add_siglip
from tiny.qwen import MERGE, ROPE_THETA
from tiny.tokenizer import FALLBACK_DECODERS, MARK_SPACES, FallbackTokenizer
from tiny.vocabularies import Vocabulary
from tiny.weights import Weights

MARKERS = {"vision_start": "<|IMAGE_START|>", "vision_end": "<|IMAGE_END|>", "image": "<|IMAGE_PLACEHOLDER|>"}
TOWER = "visual.vision_model"


def _vocabulary() -> Vocabulary:
    """It adds no start token and no space, and the tags of tables and places are control tokens."""
    start = "<|begin_of_sentence|>"
    tags = ["<fcel>", "<ecel>", "<lcel>", "<ucel>", "<xcel>", "<nl>", "<|LOC_0|>"]
    file = FallbackTokenizer([start, *MARKERS.values(), *tags], ()).to_json()
    file |= {
        "added_tokens": [token | {"special": True} for token in file["added_tokens"]],
        "normalizer": MARK_SPACES,
        "post_processor": None,
        "decoder": {"type": "Sequence", "decoders": FALLBACK_DECODERS},
    }
    image = {"image_token": MARKERS["image"]}
    settings = {
        "tokenizer_class": "LlamaTokenizer",
        "add_bos_token": False,
        "add_prefix_space": False,
        **{"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>", "cls_token": start},
        **image,
        "extra_special_tokens": image,
    }
    return Vocabulary(file, settings, ("</s>",))


VOCABULARY = _vocabulary()


@dataclass(frozen=True, kw_only=True)
class PaddleOcrCheckpoint(BaseCheckpoint):
    tower: Tower  # its tile is the side of the position table in pixels
    language: LanguageModel
    rope_sections: tuple[int, int, int]
    token_limits: tuple[int, int]  # the fewest and the most for a picture

    def weights(self) -> Weights:
        weights, width, residual = Weights(seed="paddleocr_vl"), self.tower.width, self.language.residual
        add_siglip(weights, TOWER, self.tower)
        # Small, so that the epsilon of the next norm matters.
        weights.add(f"{TOWER}.post_layernorm.weight", (width,), 0.25 * residual, mean=residual)
        weights.add(f"{TOWER}.post_layernorm.bias", (width,), 0.2 * residual)
        # Nothing reads these two.
        weights.add(f"{TOWER}.embeddings.packing_position_embedding.weight", (64, width), 1)
        weights.add(f"{TOWER}.head.probe", (1, 1, width), 1)
        merged = MERGE**2 * width
        weights.norm("mlp_AR.pre_norm", width, bias=True)
        weights.linear("mlp_AR.linear_1", merged, merged, bias=True)
        weights.linear("mlp_AR.linear_2", self.language.sizes.width, merged, gain=1.5 * residual)
        weights.add("mlp_AR.linear_2.bias", (self.language.sizes.width,), 0.2 * residual)
        self.language.add_to(weights)
        return weights

    def write_settings(self, folder: Path) -> None:
        write_json(folder / "config.json", self._config())
        fewest, most = (tokens * (MERGE * self.tower.patch) ** 2 for tokens in self.token_limits)
        preprocessor = {
            "image_processor_type": "PaddleOCRVLImageProcessor",
            "processor_class": "PaddleOCRVLProcessor",
            "min_pixels": fewest,
            "max_pixels": most,
            "patch_size": self.tower.patch,
            "temporal_patch_size": 1,
            "merge_size": MERGE,
            "resample": 3,
            **CENTRED_COLOURS,
        }
        write_json(folder / "preprocessor_config.json", preprocessor)
        (folder / "chat_template.jinja").write_text(templates.PADDLEOCR_VL, encoding="utf-8")
        VOCABULARY.write(folder)

    def _config(self) -> dict[str, object]:
        return {
            "architectures": ["PaddleOCRVLForConditionalGeneration"],
            "model_type": "paddleocr_vl",
            **self.language.config(),
            **{f"{name}_token_id": VOCABULARY.ids[token] for name, token in MARKERS.items()},
            "hidden_act": "silu",
            "max_position_embeddings": 131_072,
            "rms_norm_eps": 1e-5,
            "rope_scaling": {"rope_type": "default", "mrope_section": self.rope_sections},
            "rope_theta": ROPE_THETA,
            "tie_word_embeddings": False,
            "torch_dtype": "bfloat16",
            "use_bias": False,
            "vision_config": {
                "architectures": ["PaddleOCRVisionModel"],
                "model_type": "paddleocr_vl",
                "hidden_size": self.tower.width,
                "intermediate_size": self.tower.mlp_width,
                "num_hidden_layers": self.tower.layers,
                "num_attention_heads": self.tower.heads,
                "image_size": self.tower.tile,
                "patch_size": self.tower.patch,
                "spatial_merge_size": MERGE,
            },
        }


TINY = PaddleOcrCheckpoint(
    # The table has 9 positions on a side, so some pictures shrink it and others stretch it.
    tower=Tower(width=144, mlp_width=200, layers=2, heads=2, tile=132, patch=14),
    language=LanguageModel(
        sizes=Decoder(width=96, mlp_width=256, layers=2, heads=8, kv_heads=1, stated_head_size=32),
        vocabulary_size=416,
    ),
    rope_sections=(4, 5, 7),
    token_limits=(12, 140),
)

KINDS = {"paddleocr-vl": Kind(TINY, llama_cpp_pre="default")}

FULL_SIZE = {
    "paddleocr-vl": replace(
        TINY,
        tower=Tower(width=1152, mlp_width=4304, layers=27, heads=16, tile=384, patch=14),
        language=replace(
            TINY.language,
            sizes=Decoder(width=1024, mlp_width=3072, layers=18, heads=16, kv_heads=2, stated_head_size=128),
            vocabulary_size=103424,
        ),
        rope_sections=(16, 24, 24),
        token_limits=(144, 1280),
    ),
}
