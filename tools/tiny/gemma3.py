"""Gemma 3, as published and as transformers 5 saves it."""

from dataclasses import dataclass, replace
from pathlib import Path

from tiny import plants, templates
from tiny.checkpoint import BaseCheckpoint
from tiny.files import CENTRED_COLOURS, write_json
from tiny.kind import Kind, Role
from tiny.language_model import GemmaModel
from tiny.layers import Decoder, Tower, add_siglip
from tiny.outliers import OUTLIER
from tiny.vocabularies import GEMMA
from tiny.weights import Tensor, Weights

SAMPLING = {"cache_implementation": "hybrid", "do_sample": True, "top_k": 64, "top_p": 0.95}
# The published configuration leaves out every setting that has its default value.
DEFAULTS = {
    "num_attention_heads": 8,
    "num_key_value_heads": 4,
    "head_dim": 256,
    "query_pre_attn_scalar": 256,
    "vocab_size": 262_208,
}
PAN_AND_SCAN = {
    "do_pan_and_scan": True,
    "pan_and_scan_min_crop_size": 100,
    "pan_and_scan_max_num_crops": 3,
    "pan_and_scan_min_ratio_to_activate": 1.3,
}


@dataclass(frozen=True, kw_only=True)
class Gemma3Checkpoint(BaseCheckpoint):
    tower: Tower
    pooling: int
    language: GemmaModel
    window: int
    resaved: bool = False
    pan_and_scan: bool = False

    @property
    def tower_prefix(self) -> str:
        return "model.vision_tower" if self.resaved else "vision_tower.vision_model"

    @property
    def image_tokens(self) -> int:
        return (self.tower.tile // self.tower.patch // self.pooling) ** 2

    def weights(self) -> Weights:
        weights, width = Weights(seed="gemma"), self.tower.width
        add_siglip(weights, self.tower_prefix, self.tower)
        projector = "model.multi_modal_projector" if self.resaved else "multi_modal_projector"
        self.language.add_norm(weights, f"{projector}.mm_soft_emb_norm", width)
        shape = (width, self.language.sizes.width)
        weights.add(f"{projector}.mm_input_projection_weight", shape, self.language.residual / width**0.5)
        self.language.add_to(weights)
        return weights

    def write_settings(self, folder: Path) -> None:
        write_json(folder / "config.json", self._config())
        preprocessor = {
            "image_processor_type": "Gemma3ImageProcessor",
            "do_convert_rgb": None,
            **{f"do_{step}": True for step in ("resize", "rescale", "normalize")},
            **(PAN_AND_SCAN if self.pan_and_scan else dict.fromkeys(PAN_AND_SCAN)),
            **CENTRED_COLOURS,
            "image_seq_length": self.image_tokens,
            "resample": 2,
            "rescale_factor": 1 / 255,
            "size": {"height": self.tower.tile, "width": self.tower.tile},
        }
        processor = {"processor_class": "Gemma3Processor", "image_seq_length": self.image_tokens}
        if self.resaved:
            write_json(folder / "processor_config.json", processor | {"image_processor": preprocessor})
            (folder / "chat_template.jinja").write_text(templates.GEMMA, encoding="utf-8")
        else:
            write_json(folder / "preprocessor_config.json", preprocessor)
            write_json(folder / "processor_config.json", processor)
            write_json(folder / "chat_template.json", {"chat_template": templates.GEMMA})
        GEMMA.write(folder, None if self.resaved else templates.GEMMA, **SAMPLING)

    def _config(self) -> dict[str, object]:
        ids = GEMMA.ids
        return {
            "architectures": ["Gemma3ForConditionalGeneration"],
            "model_type": "gemma3",
            "boi_token_index": ids["<start_of_image>"],
            "eoi_token_index": ids["<end_of_image>"],
            "image_token_index": ids["<image_soft_token>"],
            "eos_token_id": [ids[token] for token in GEMMA.stop_tokens],
            "mm_tokens_per_image": self.image_tokens,
            **({"dtype": "bfloat16", "tie_word_embeddings": False} if self.resaved else {}),
            **({} if self.resaved else {"torch_dtype": "bfloat16"}),
            "text_config": self._resaved_text_config() if self.resaved else self._published_text_config(),
            "vision_config": {
                "model_type": "siglip_vision_model",
                "hidden_size": self.tower.width,
                "intermediate_size": self.tower.mlp_width,
                "num_hidden_layers": self.tower.layers,
                "num_attention_heads": self.tower.heads,
                "image_size": self.tower.tile,
                "patch_size": self.tower.patch,
                "vision_use_head": False,
            },
        }

    def _published_text_config(self) -> dict[str, object]:
        stated = {key: value for key, value in self.language.config().items() if value != DEFAULTS.get(key)}
        return stated | {
            "sliding_window": self.window,
            "rope_scaling": {"rope_type": "linear", "factor": 8.0},
        }

    def _resaved_text_config(self) -> dict[str, object]:
        # The list of types overrules the pattern, and neither base is the default.
        kinds = ("sliding_attention", "full_attention", "sliding_attention")
        return self.language.config() | {
            "sliding_window": self.window,
            "_sliding_window_pattern": 6,
            "layer_types": [kinds[index % 3] for index in range(self.language.sizes.layers)],
            "rope_parameters": {
                "full_attention": {"rope_type": "linear", "factor": 4.0, "rope_theta": 200_000.0},
                "sliding_attention": {"rope_type": "default", "rope_theta": 3000.0},
            },
            "hidden_activation": "gelu_pytorch_tanh",
            "rms_norm_eps": 1e-6,
            "attention_bias": False,
            "attn_logit_softcapping": None,
            "final_logit_softcapping": None,
            "use_bidirectional_attention": False,
            "max_position_embeddings": 131_072,
            "tie_word_embeddings": False,
        }


def outliers(checkpoint: Gemma3Checkpoint, tensors: dict[str, Tensor]) -> None:
    tower = checkpoint.tower_prefix
    mlps = [f"{tower}.encoder.layers.{index}.mlp" for index in range(checkpoint.tower.layers)]
    for mlp in mlps:
        plants.mlp_outlier(tensors, f"{mlp}.fc1", f"{mlp}.fc2")
    plants.biased_residual_outliers(tensors, f"{mlps[-1]}.fc2", f"{tower}.post_layernorm", OUTLIER)
    plants.decoder_outliers(tensors, checkpoint.language)


TINY = Gemma3Checkpoint(
    tower=Tower(width=144, mlp_width=269, layers=2, heads=2, tile=224, patch=14),
    pooling=2,
    language=GemmaModel(
        sizes=Decoder(width=128, mlp_width=256, layers=7, heads=8, kv_heads=4, stated_head_size=32),
        query_scalar=256,
        vocabulary_size=448,
        prefix="language_model.model",
        output=None,
    ),
    window=100,
    shards=2,
)
# Its window is shorter than an image, and its projector is square, so that no shape shows a missed transpose.
RESAVED = Gemma3Checkpoint(
    tower=Tower(width=128, mlp_width=192, layers=2, heads=4, tile=108, patch=6),
    pooling=3,
    language=GemmaModel(
        sizes=Decoder(width=128, mlp_width=192, layers=4, heads=4, kv_heads=2, stated_head_size=64),
        query_scalar=42,
        vocabulary_size=448,
        prefix="model.language_model",
    ),
    window=20,
    resaved=True,
    pan_and_scan=True,
)

KINDS = {
    "gemma3": Kind(TINY, llama_cpp_pre="default"),
    "gemma3-resaved": Kind(RESAVED, Role.LAYOUT),
    "gemma3-outliers": Kind(replace(TINY, plant=outliers), Role.NUMERICS),
}

FULL_SIZE = {
    "gemma-3-4b": replace(
        TINY,
        tower=Tower(width=1152, mlp_width=4304, layers=27, heads=16, tile=896, patch=14),
        pooling=4,
        language=replace(
            TINY.language,
            sizes=Decoder(width=2560, mlp_width=10240, layers=34, heads=8, kv_heads=4, stated_head_size=256),
            vocabulary_size=262208,
        ),
        window=1024,
    ),
}
