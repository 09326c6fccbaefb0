"""Phi-3.5-Vision and Phi-3-Vision."""

from dataclasses import dataclass, replace
from pathlib import Path

from tiny import phi_plants
from tiny.files import CLIP_COLOURS, write_json
from tiny.kind import Kind, Role
from tiny.layers import Decoder, Tower, add_clip
from tiny.phi import PhiCheckpoint
from tiny.tokenizer import FallbackTokenizer
from tiny.weights import Weights, repeat_values

TEMPLATE = (
    "{% for turn in messages %}<|{{ turn.role }}|>\n{{ turn.content }}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt and (messages | last).role != 'assistant' %}<|assistant|>\n{% endif %}"
)
TOKENIZER = FallbackTokenizer(
    ["<|endoftext|>", "<|assistant|>", "<|placeholder1|>", "<|system|>", "<|end|>", "<|user|>", "<|image|>"],
    rstrip={"</s>", "<|assistant|>", "<|placeholder1|>", "<|image|>"},
)
CELLS_IN_A_CROP = 144


@dataclass(frozen=True, kw_only=True)
class Phi3VCheckpoint(PhiCheckpoint):
    IMAGE_PREFIX = "model.vision_embed_tokens"
    TOWER_PREFIX = f"{IMAGE_PREFIX}.img_processor.vision_model"

    def weights(self) -> Weights:
        weights = Weights(seed="phi3v")
        add_clip(weights, self.TOWER_PREFIX, self.tower)
        self._add_projector(weights, 4 * self.tower.width)
        self._add_decoder(weights, adapter_ranks={}, tied=False)
        return weights

    def write_settings(self, folder: Path) -> None:
        ids = TOKENIZER.ids
        # As published, no file names <|end|>, the token that ends an answer.
        token_ids = {
            "bos_token_id": ids["<s>"],
            "eos_token_id": ids["</s>"],
            "pad_token_id": ids["<|endoftext|>"],
        }
        write_json(folder / "config.json", self._config() | token_ids)
        write_json(folder / "generation_config.json", token_ids)
        preprocessor = {
            "image_processor_type": "Phi3VImageProcessor",
            "processor_class": "Phi3VProcessor",
            "do_convert_rgb": True,
            **CLIP_COLOURS,
            "num_crops": self.crops,
            "num_img_tokens": CELLS_IN_A_CROP,
        }
        write_json(folder / "preprocessor_config.json", preprocessor)
        write_json(folder / "tokenizer.json", TOKENIZER.to_json())
        text = {
            "tokenizer_class": "LlamaTokenizer",
            "legacy": False,
            "add_bos_token": True,
            "bos_token": "<s>",
            "eos_token": "<|endoftext|>",
            "chat_template": TEMPLATE,
        }
        write_json(folder / "tokenizer_config.json", text)

    def _config(self) -> dict[str, object]:
        return {
            "architectures": ["Phi3VForCausalLM"],
            "model_type": "phi3_v",
            **self._decoder_config("su", self.decoder.head_size, last_short_factor=9),
            "tie_word_embeddings": False,
            "img_processor": {
                "name": "clip_vision_model",
                "model_name": "openai/clip-vit-large-patch14-336",
                "image_dim_out": self.tower.width,
                "num_img_tokens": CELLS_IN_A_CROP,
            },
            "embd_layer": {
                "embedding_cls": "image",
                "hd_transform_order": "sub_glb",
                "projection_cls": "mlp",
                "use_hd_transform": True,
                "with_learnable_separator": True,
            },
        }


TINY = Phi3VCheckpoint(
    tower=Tower(width=128, mlp_width=192, layers=3, heads=2, tile=336, patch=14),
    decoder=Decoder(width=192, mlp_width=256, layers=2, heads=2, kv_heads=2),
    vocabulary_size=400,
    rope_switch=1024,
    crops=4,
    shards=2,
)

FROZEN = replace(
    TINY,
    tower=replace(TINY.tower, width=64, mlp_width=32, layers=2, heads=1),
    decoder=Decoder(width=96, mlp_width=32, layers=1, heads=2, kv_heads=2),
    plant=repeat_values,
)

KINDS = {
    "phi3v": Kind(TINY, has_remote_code=True, frozen=FROZEN),
    "phi3v-16-crops": Kind(replace(TINY, crops=16), Role.SIZING),
    "phi3v-gelu-tails": Kind(replace(TINY, plant=phi_plants.gelu_tails), Role.NUMERICS),
    "phi3v-mlp-outliers": Kind(replace(TINY, plant=phi_plants.mlp_outliers), Role.NUMERICS),
    "phi3v-residual-outliers": Kind(replace(TINY, plant=phi_plants.residual_outliers), Role.NUMERICS),
}

FULL_SIZE = {
    "phi-3.5-vision": replace(
        TINY,
        tower=Tower(width=1024, mlp_width=4096, layers=24, heads=16, tile=336, patch=14),
        decoder=Decoder(width=3072, mlp_width=8192, layers=32, heads=32, kv_heads=32),
        vocabulary_size=32064,
        rope_switch=4096,
    ),
}
