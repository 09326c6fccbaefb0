"""LightOnOCR's 1B models, under transformers' own model type and under Mistral's, as they are published."""

from dataclasses import dataclass, replace
from pathlib import Path

from tiny import templates
from tiny.files import CLIP_COLOURS, write_json
from tiny.kind import Kind, Role
from tiny.language_model import LanguageModel
from tiny.layers import Decoder, Tower
from tiny.pixtral import PixtralCheckpoint
from tiny.qwen import text_config
from tiny.vocabularies import QWEN
from tiny.weights import Weights

MARKERS = {
    "image_token": "<|image_pad|>",
    "image_break_token": "<|vision_pad|>",
    "image_end_token": "<|vision_end|>",
}
VOCABULARY = replace(QWEN, settings={**QWEN.settings, **MARKERS, "extra_special_tokens": MARKERS})


@dataclass(frozen=True, kw_only=True)
class LightOnOcrCheckpoint(PixtralCheckpoint):
    is_published: bool = False

    @property
    def projector(self) -> str:
        return "model.vision_projection"

    def weights(self) -> Weights:
        weights = Weights(seed="lighton_ocr")
        for name, spec in super().weights().specs.items():
            weights.specs[name.replace("vision_tower", "model.vision_encoder")] = spec
        return weights

    def write_settings(self, folder: Path) -> None:
        write_json(folder / "config.json", self._config())
        images = {
            "image_processor_type": "PixtralImageProcessorFast",
            **CLIP_COLOURS,
            "patch_size": self.tower.patch,
            "resample": 3,
            "size": {"longest_edge": self.tower.tile},
        }
        processor = {
            "processor_class": "PixtralProcessor" if self.is_published else "LightOnOcrProcessor",
            **MARKERS,
            "patch_size": self.tower.patch,
            "spatial_merge_size": self.merge,
            "image_processor": images,
        }
        write_json(folder / "processor_config.json", processor)
        if self.template:
            (folder / "chat_template.jinja").write_text(self.template, encoding="utf-8")
        VOCABULARY.write(folder, do_sample=True, temperature=0.2, top_k=0, top_p=0.9)

    def _config(self) -> dict[str, object]:
        name = "LightOnOCR" if self.is_published else "LightOnOcr"
        return super()._config() | {
            "architectures": [f"{name}ForConditionalGeneration"],
            "model_type": "mistral3" if self.is_published else "lighton_ocr",
            "image_token_index": QWEN.ids["<|image_pad|>"],
            "image_token_id": QWEN.ids["<|image_pad|>"],
        }

    def _text_config(self) -> dict[str, object]:
        return text_config(self.language) | {
            "architectures": ["Qwen3ForCausalLM"],
            "model_type": "qwen3",
            "rope_theta": 1_000_000,
            "sliding_window": None,
            "use_qk_norm": True,
        }


TINY = LightOnOcrCheckpoint(
    tower=Tower(width=128, mlp_width=256, layers=2, heads=2, tile=308, patch=14),
    merge=2,
    language=LanguageModel(
        sizes=Decoder(width=96, mlp_width=256, layers=2, heads=4, kv_heads=2, stated_head_size=32),
        vocabulary_size=352,
        prefix="model.language_model",
        output=None,
        qk_norm=True,
    ),
    template=templates.LIGHTON_OCR,
)

KINDS = {
    # Its tower is Mistral Small's and its decoder Qwen3's, and each of those runs every shared test.
    "lightonocr": Kind(TINY, Role.RELEASE),
    "lightonocr-mistral3": Kind(
        replace(TINY, is_published=True, template=None), Role.LAYOUT, llama_cpp_pre="qwen2"
    ),
}

FULL_SIZE = {
    "lightonocr-1b": replace(
        TINY,
        is_published=True,
        tower=Tower(width=1024, mlp_width=4096, layers=24, heads=16, tile=1540, patch=14),
        language=replace(
            TINY.language,
            sizes=Decoder(width=1024, mlp_width=3072, layers=28, heads=16, kv_heads=8, stated_head_size=128),
            vocabulary_size=151936,
        ),
    ),
}
