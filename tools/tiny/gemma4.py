"""Gemma 4: like E2B, like 26B-A4B, and like 31B as transformers saves it."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

from tiny import templates
from tiny.checkpoint import BaseCheckpoint
from tiny.experts import EXPERTS
from tiny.files import without, write_json
from tiny.gemma4_decoder import BRANCH_GAIN, Gemma4Model, head_norm_gain
from tiny.kind import Kind, Role
from tiny.layers import Decoder, Tower
from tiny.vocabularies import GEMMA4
from tiny.weights import Tensor, Weights

POOLING = 3
SAMPLING = {"do_sample": True, "temperature": 1.0, "top_k": 64, "top_p": 0.95}
MARKERS = {"boi": "<|image>", "eoi": "<image|>", "image": "<|image|>", "video": "<|video|>"}
MARKERS |= {"boa": "<|audio>", "eoa": "<audio|>", "audio": "<|audio|>"}


@dataclass(frozen=True, kw_only=True)
class Gemma4Checkpoint(BaseCheckpoint):
    tower: Tower  # its tile is the length of the position tables in pixels
    language: Gemma4Model
    budget: int  # tokens for a picture
    resaved: bool = False

    @property
    def clamps(self) -> bool:
        """The small models clamp in the tower, and the large ones standardise its output."""
        return self.language.per_layer_width > 0

    def weights(self) -> Weights:
        weights, prefix, width = Weights(seed="gemma4"), "model.vision_tower", self.tower.width
        weights.linear(f"{prefix}.patch_embedder.input_proj", width, 3 * self.tower.patch**2, gain=2)
        tables = (2, self.tower.tile // self.tower.patch, width)
        weights.add(f"{prefix}.patch_embedder.position_embedding_table", tables, 0.5)
        for index in range(self.tower.layers):
            self._add_block(weights, f"{prefix}.encoder.layers.{index}")
        if not self.clamps:
            weights.add(f"{prefix}.std_bias", (width,), 0.3 * math.sqrt(width))
            weights.add(f"{prefix}.std_scale", (width,), 0.025, mean=0.1)
        weights.linear("model.embed_vision.embedding_projection", self.language.sizes.width, width)
        self.language.add_to(weights)
        return weights

    def _add_block(self, weights: Weights, block: str) -> None:
        width, mlp_width = self.tower.width, self.tower.mlp_width
        matrices = {f"self_attn.{name}": (width, width) for name in "qkvo"}
        matrices |= {
            "mlp.gate": (mlp_width, width),
            "mlp.up": (mlp_width, width),
            "mlp.down": (width, mlp_width),
        }
        for name, shape in matrices.items():
            weights.linear(f"{block}.{name}_proj.linear", *shape)
            for side in ("input", "output") if self.clamps else ():
                # Each matrix has bounds of its own, which a tenth of the values or so exceed.
                weights.add(f"{block}.{name}_proj.{side}_min", (), 0.3, mean=-1.5)
                weights.add(f"{block}.{name}_proj.{side}_max", (), 0.3, mean=1.5)
        head_size = width // self.tower.heads
        for name in "qk":
            self.language.add_norm(
                weights, f"{block}.self_attn.{name}_norm", head_size, head_norm_gain(head_size)
            )
        for name in ("input", "pre_feedforward", "post_attention", "post_feedforward"):
            gain = BRANCH_GAIN if name.startswith("post") else 1
            self.language.add_norm(weights, f"{block}.{name}_layernorm", width, gain)

    def write_settings(self, folder: Path) -> None:
        write_json(folder / "config.json", self._config())
        images = {
            "image_processor_type": "Gemma4ImageProcessor",
            **{f"do_{step}": True for step in ("convert_rgb", "resize", "rescale")},
            "do_normalize": False,
            "image_mean": [0.0] * 3,
            "image_std": [1.0] * 3,
            "image_seq_length": self.budget,
            "max_soft_tokens": self.budget,
            "patch_size": self.tower.patch,
            "pooling_kernel_size": POOLING,
            "resample": 3,
            "rescale_factor": 1 / 255,
        }
        video = {"num_frames": 3, "max_soft_tokens": self.budget} if self.resaved else {}
        processor = {
            "processor_class": "Gemma4Processor",
            "image_seq_length": self.budget,
            "image_processor": images,
            "feature_extractor": {"feature_extractor_type": "Gemma4AudioFeatureExtractor"},
            "video_processor": {"video_processor_type": "Gemma4VideoProcessor", **video},
        }
        write_json(folder / "processor_config.json", processor)
        template = templates.gemma4(closes_reasoning=not self.language.per_layer_width)
        (folder / "chat_template.jinja").write_text(template, encoding="utf-8")
        GEMMA4.write(folder, None, **SAMPLING)

    def _text_config(self) -> dict[str, object]:
        language = self.language
        if not self.resaved:
            return language.config()
        own = {"head_dim": language.global_head_size, "num_key_value_heads": language.global_kv_heads}
        exceptions = {str(index): own for index in range(language.sizes.layers) if language.is_global(index)}
        shared = without(language.config(), "global_head_dim", "num_global_key_value_heads")
        return shared | {"per_layer_config": exceptions}

    def _config(self) -> dict[str, object]:
        ids, tower = GEMMA4.ids, self.tower
        return {
            "architectures": ["Gemma4ForConditionalGeneration"],
            "model_type": "gemma4",
            "audio_config": None,
            **{f"{name}_token_id": ids[token] for name, token in MARKERS.items()},
            "dtype": "bfloat16",
            "eos_token_id": [ids["<eos>"], ids["<turn|>"]],
            "tie_word_embeddings": True,
            "vision_soft_tokens_per_image": self.budget,
            "text_config": self._text_config(),
            "vision_config": {
                "model_type": "gemma4_vision",
                "attention_bias": False,
                "default_output_length": self.budget,
                "head_dim": tower.width // tower.heads,
                "hidden_activation": "gelu_pytorch_tanh",
                "hidden_size": tower.width,
                "intermediate_size": tower.mlp_width,
                "num_attention_heads": tower.heads,
                "num_key_value_heads": tower.heads,
                "num_hidden_layers": tower.layers,
                "patch_size": tower.patch,
                "pooling_kernel_size": POOLING,
                "position_embedding_size": tower.tile // tower.patch,
                "rms_norm_eps": 1e-6,
                "rope_parameters": {"rope_theta": 100.0, "rope_type": "default"},
                "standardize": not self.clamps,
                "use_clipped_linears": self.clamps,
            },
        }


def mute_placeholders(checkpoint: Gemma4Checkpoint, tensors: dict[str, Tensor]) -> None:
    """A trained model never says them. If this one did, transformers would read them back as padding."""
    placeholders = [GEMMA4.ids[MARKERS[name]] for name in ("image", "video", "audio")]
    tensors[f"{checkpoint.language.prefix}.embed_tokens.weight"][placeholders] = 0


TINY = Gemma4Checkpoint(
    tower=Tower(width=64, mlp_width=96, layers=2, heads=2, tile=3360 * 16, patch=16),
    language=Gemma4Model(
        sizes=Decoder(width=128, mlp_width=128, layers=9, heads=4, kv_heads=1, stated_head_size=32),
        vocabulary_size=448,
        period=3,
        window=100,
        global_head_size=64,
        shared_layers=3,
        per_layer_width=32,
    ),
    budget=70,
    plant=mute_placeholders,
)
# Its window is shorter than an image, and its tower's heads have the published size.
LARGE = replace(
    TINY,
    tower=replace(TINY.tower, width=72, heads=1),
    language=Gemma4Model(
        sizes=Decoder(width=128, mlp_width=160, layers=4, heads=4, kv_heads=2, stated_head_size=32),
        vocabulary_size=448,
        period=2,
        window=40,
        global_head_size=64,
        global_kv_heads=1,
    ),
)
SPARSE = replace(LARGE, language=replace(LARGE.language, experts=EXPERTS))

KINDS = {
    "gemma4": Kind(TINY, llama_cpp_pre="gemma4", in_video_tests=True),
    "gemma4-moe": Kind(SPARSE, Role.RELEASE, llama_cpp_pre="gemma4"),
    "gemma4-resaved": Kind(replace(LARGE, resaved=True, budget=140), Role.LAYOUT, in_video_tests=True),
}

FULL_SIZE = {
    "gemma-4-e2b": Gemma4Checkpoint(
        tower=Tower(width=768, mlp_width=3072, layers=16, heads=12, tile=10240 * 16, patch=16),
        language=Gemma4Model(
            sizes=Decoder(width=1536, mlp_width=6144, layers=35, heads=8, kv_heads=1, stated_head_size=256),
            vocabulary_size=262144,
            period=5,
            window=512,
            global_head_size=512,
            shared_layers=20,
            per_layer_width=256,
        ),
        budget=280,
    ),
}
