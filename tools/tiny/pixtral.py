"""Pixtral-12B, which is a Llava without a patch merger, and Mistral Small 3.1."""

from dataclasses import dataclass, replace
from pathlib import Path

from tiny import plants, templates
from tiny.checkpoint import BaseCheckpoint
from tiny.files import CLIP_COLOURS, without, write_json
from tiny.kind import Kind, Role
from tiny.language_model import LanguageModel
from tiny.layers import QUERY_KEY_GAIN, SMALL_RESIDUAL, Decoder, Tower
from tiny.outliers import CHANNEL, OUTLIER, scale_input
from tiny.vocabularies import TEKKEN
from tiny.weights import Tensor, Weights


@dataclass(frozen=True, kw_only=True)
class PixtralCheckpoint(BaseCheckpoint):
    tower: Tower  # its tile is the longest side of a picture
    merge: int
    language: LanguageModel
    template: str | None
    resaved: bool = False

    @property
    def root(self) -> str:
        return "model." if self.resaved else ""

    @property
    def blocks(self) -> list[str]:
        return [f"{self.root}vision_tower.transformer.layers.{index}" for index in range(self.tower.layers)]

    @property
    def projector(self) -> str:
        return f"{self.root}multi_modal_projector"

    def weights(self) -> Weights:
        weights = Weights(seed="pixtral")
        self._add_tower(weights)
        self._add_projector(weights)
        self.language.add_to(weights)
        return weights

    def _add_tower(self, weights: Weights) -> None:
        width, mlp_width, patch = self.tower.width, self.tower.mlp_width, self.tower.patch
        weights.linear(f"{self.root}vision_tower.patch_conv", width, 3, patch, patch, gain=SMALL_RESIDUAL)
        weights.norm(f"{self.root}vision_tower.ln_pre", width)
        for block in self.blocks:
            weights.norm(f"{block}.attention_norm", width)
            for name, gain in {"q": QUERY_KEY_GAIN, "k": QUERY_KEY_GAIN, "v": 1, "o": 1}.items():
                weights.linear(f"{block}.attention.{name}_proj", width, width, gain=gain)
            weights.norm(f"{block}.ffn_norm", width)
            weights.linear(f"{block}.feed_forward.gate_proj", mlp_width, width)
            weights.linear(f"{block}.feed_forward.up_proj", mlp_width, width)
            weights.linear(f"{block}.feed_forward.down_proj", width, mlp_width)

    def _add_projector(self, weights: Weights) -> None:
        prefix, inputs, width = self.projector, self.tower.width, self.language.sizes.width
        weights.linear(f"{prefix}.linear_1", width, inputs, bias=self.merge == 1)
        weights.linear(f"{prefix}.linear_2", width, width, gain=1.5 * self.language.residual)
        if self.merge == 1:
            weights.add(f"{prefix}.linear_2.bias", (width,), 0.2 * self.language.residual)
        else:
            weights.norm(f"{prefix}.norm", inputs)
            weights.linear(f"{prefix}.patch_merger.merging_layer", inputs, inputs * self.merge**2)

    def write_settings(self, folder: Path) -> None:
        write_json(folder / "config.json", self._llava_config() if self.merge == 1 else self._config())
        patch = self.tower.patch
        preprocessor = {
            "image_processor_type": "PixtralImageProcessor",
            **{f"do_{step}": True for step in ("convert_rgb", "resize", "rescale", "normalize")},
            **CLIP_COLOURS,
            "patch_size": {"height": patch, "width": patch} if self.merge == 1 else patch,
            "resample": 3,
            "rescale_factor": 1 / 255,
            "size": {"longest_edge": self.tower.tile},
        }
        processor: dict[str, object] = {
            "processor_class": "PixtralProcessor",
            "image_token": "[IMG]",
            "image_break_token": "[IMG_BREAK]",
            "image_end_token": "[IMG_END]",
            "patch_size": patch,
        }
        if self.resaved:
            processor |= {"spatial_merge_size": self.merge, "image_processor": preprocessor}
        else:
            write_json(folder / "preprocessor_config.json", preprocessor)
        write_json(folder / "processor_config.json", processor)
        if self.template and self.resaved:
            (folder / "chat_template.jinja").write_text(self.template, encoding="utf-8")
        elif self.template:
            write_json(folder / "chat_template.json", {"chat_template": self.template})
        TEKKEN.write(folder)

    def _config(self) -> dict[str, object]:
        return {
            "architectures": ["Mistral3ForConditionalGeneration"],
            "model_type": "mistral3",
            "multimodal_projector_bias": False,
            "spatial_merge_size": self.merge,
            **self._common_config(),
            "text_config": self._text_config(),
            "vision_config": self._vision_config(),
        }

    def _llava_config(self) -> dict[str, object]:
        """The head counts are left to the classes' defaults."""
        return {
            "architectures": ["LlavaForConditionalGeneration"],
            "model_type": "llava",
            "image_seq_length": 1,
            "vision_feature_select_strategy": "full",
            **self._common_config(),
            "text_config": without(self._text_config(), "num_attention_heads", "num_key_value_heads")
            | {"max_position_embeddings": 1_024_000},
            "vision_config": without(self._vision_config(), "num_attention_heads"),
        }

    def _common_config(self) -> dict[str, object]:
        return {
            "image_token_index": TEKKEN.ids["[IMG]"],
            "projector_hidden_act": "gelu",
            "vision_feature_layer": -1,
            "dtype" if self.resaved else "torch_dtype": "bfloat16",
            # transformers writes its default, which the stored output matrix overrules.
            **({"tie_word_embeddings": True} if self.resaved else {}),
        }

    def _text_config(self) -> dict[str, object]:
        return self.language.config() | {
            "model_type": "mistral",
            "hidden_act": "silu",
            "rms_norm_eps": 1e-5,
            "sliding_window": None,
            "max_position_embeddings": 131_072,
            **self._rope(1e9),
        }

    def _vision_config(self) -> dict[str, object]:
        return {
            "model_type": "pixtral",
            "hidden_size": self.tower.width,
            "intermediate_size": self.tower.mlp_width,
            "num_hidden_layers": self.tower.layers,
            "num_attention_heads": self.tower.heads,
            "head_dim": self.tower.width // self.tower.heads,
            "hidden_act": "silu",
            "image_size": self.tower.tile,
            "patch_size": self.tower.patch,
            **self._rope(500.0 if self.resaved else 10_000.0),
        }

    def _rope(self, theta: float) -> dict[str, object]:
        base: dict[str, object] = {"rope_theta": theta}
        return {"rope_parameters": base | {"rope_type": "default"}} if self.resaved else base


def outliers(checkpoint: PixtralCheckpoint, tensors: dict[str, Tensor]) -> None:
    mlps = [f"{block}.feed_forward" for block in checkpoint.blocks]
    for mlp in mlps:
        plants.mlp_outlier(tensors, f"{mlp}.up_proj", f"{mlp}.down_proj")
    plants.gated_residual_outlier(tensors, mlps[-1], 1.5 * OUTLIER)
    projector, group = checkpoint.projector, checkpoint.merge**2
    if group == 1:
        scale_input(tensors, f"{projector}.linear_1", CHANNEL, 1 / OUTLIER)
    else:
        plants.make_up_for_outlier(tensors, f"{projector}.norm", OUTLIER)
        columns = slice(group * CHANNEL, group * (CHANNEL + 1))
        scale_input(tensors, f"{projector}.patch_merger.merging_layer", columns, 1 / OUTLIER)
    plants.decoder_outliers(tensors, checkpoint.language)


LANGUAGE = LanguageModel(
    sizes=Decoder(width=160, mlp_width=256, layers=2, heads=4, kv_heads=2, stated_head_size=32),
    vocabulary_size=len(TEKKEN.ids),
    prefix="language_model.model",
    output="language_model.lm_head",
)
PIXTRAL = PixtralCheckpoint(
    tower=Tower(width=192, mlp_width=256, layers=2, heads=16, tile=256, patch=16),
    merge=1,
    language=replace(LANGUAGE, sizes=replace(LANGUAGE.sizes, heads=32, kv_heads=8, stated_head_size=16)),
    template=templates.PIXTRAL,
)
MISTRAL3 = PixtralCheckpoint(
    tower=Tower(width=128, mlp_width=256, layers=2, heads=2, tile=364, patch=14),
    merge=2,
    language=LANGUAGE,
    template=None,
    shards=2,
)
RESAVED = PixtralCheckpoint(
    tower=Tower(width=144, mlp_width=200, layers=2, heads=2, tile=280, patch=14),
    merge=2,
    language=replace(LANGUAGE, prefix="model.language_model", output="lm_head"),
    template=templates.mistral_v7(default_system="You are a tiny model."),
    resaved=True,
)

KINDS = {
    "pixtral": Kind(PIXTRAL, llama_cpp_pre="tekken"),
    "pixtral-outliers": Kind(replace(PIXTRAL, plant=outliers), Role.NUMERICS),
    "mistral3": Kind(MISTRAL3, llama_cpp_pre="tekken"),
    "mistral3-resaved": Kind(RESAVED, Role.LAYOUT),
    "mistral3-outliers": Kind(replace(MISTRAL3, plant=outliers), Role.NUMERICS),
}

FULL_SIZE = {
    "pixtral-12b-cut": replace(  # to 10 of its decoder's 40 layers
        PIXTRAL,
        tower=Tower(width=1024, mlp_width=4096, layers=24, heads=16, tile=1024, patch=16),
        language=replace(
            LANGUAGE,
            sizes=Decoder(width=5120, mlp_width=14336, layers=10, heads=32, kv_heads=8, stated_head_size=128),
            vocabulary_size=131072,
        ),
    ),
}
