"""Phi-4-multimodal, with both adapters and a sample of the tensors that images and text never use."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from tiny import phi_plants
from tiny.files import write_json
from tiny.kind import Kind, Role
from tiny.layers import Decoder, Tower, add_siglip
from tiny.phi import LORA_SCALE, PhiCheckpoint
from tiny.tokenizer import ByteTokenizer, split_by
from tiny.weights import Weights, repeat_values

TEMPLATE = (
    "{% for turn in messages %}<|{{ turn.role }}|>{{ turn.content }}"
    "{% if turn.role == 'system' and turn.tools %}<|tool|>{{ turn.tools }}<|/tool|>{% endif %}"
    "<|end|>{% endfor %}{{ '<|assistant|>' if add_generation_prompt else eos_token }}"
)
CHAT_TOKENS = ("<|assistant|>", "<|end|>", "<|user|>", "<|system|>", "<|tool|>", "<|/tool|>")
TOKENIZER = ByteTokenizer(
    ["<|endoftext|>", "<|endoftext10|>", "<|endoftext11|>", "<|endofprompt|>", *CHAT_TOKENS],
    rstrip=CHAT_TOKENS,
)
WORD_PATTERN = r"[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
ADAPTED_LAYERS = r"layers.*\.(qkv|o|gate_up|down)_proj"
ROTARY_SHARE = 0.75


@dataclass(frozen=True, kw_only=True)
class Phi4MMCheckpoint(PhiCheckpoint):
    IMAGE_PREFIX = "model.embed_tokens_extend.image_embed"
    TOWER_PREFIX = f"{IMAGE_PREFIX}.img_processor"

    adapter_ranks: Mapping[str, int]  # of "vision" and "speech"

    def weights(self) -> Weights:
        weights = Weights(seed="phi4mm")
        add_siglip(weights, self.TOWER_PREFIX, self.tower)
        self._add_projector(weights, self.tower.width)
        self._add_unused(weights)
        self._add_decoder(weights, self.adapter_ranks, tied=True)
        return weights

    def write_settings(self, folder: Path) -> None:
        # No file names <|end|>, the token that ends an answer.
        token_ids = {f"{role}_token_id": TOKENIZER.ids["<|endoftext|>"] for role in ("bos", "eos", "pad")}
        write_json(folder / "config.json", self._config() | token_ids)
        write_json(folder / "generation_config.json", token_ids)
        preprocessor = {
            "image_processor_type": "Phi4MMImageProcessor",
            "processor_class": "Phi4MMProcessor",
            "dynamic_hd": self.crops,
        }
        write_json(folder / "preprocessor_config.json", preprocessor)
        write_json(folder / "tokenizer.json", TOKENIZER.to_json(split_by(WORD_PATTERN)))
        text = {
            "tokenizer_class": "GPT2Tokenizer",
            "bos_token": "<|endoftext|>",
            "eos_token": "<|endoftext|>",
            "chat_template": TEMPLATE,
        }
        write_json(folder / "tokenizer_config.json", text)

    def _add_unused(self, weights: Weights) -> None:
        head, width = f"{self.TOWER_PREFIX}.head", self.tower.width
        weights.add(f"{head}.probe", (1, 1, width), 1)
        weights.add(f"{head}.attention.in_proj_weight", (3 * width, width), 0.1)
        weights.add(f"{head}.attention.in_proj_bias", (3 * width,), 0.1)
        weights.linear(f"{head}.attention.out_proj", width, width, bias=True)
        weights.norm(f"{head}.layernorm", width, bias=True)
        weights.linear(f"{head}.mlp.fc1", self.tower.mlp_width, width, bias=True)
        weights.linear(f"{head}.mlp.fc2", width, self.tower.mlp_width, bias=True)

        audio = "model.embed_tokens_extend.audio_embed"
        weights.linear(f"{audio}.encoder.embed.conv.0", width, 1, 3, 3, bias=True)
        weights.norm(f"{audio}.encoder.encoders.0.layer_norm", width, bias=True)
        for adapter in self.adapter_ranks:
            weights.linear(f"{audio}.audio_projection.{adapter}.0", self.decoder.width, width, bias=True)

    def _config(self) -> dict[str, object]:
        rotary_size = int(self.decoder.head_size * ROTARY_SHARE)
        adapters = {
            f"{adapter}_lora": {
                "r": rank,
                "lora_alpha": LORA_SCALE * rank,
                "dp": 0.0,
                "layer": ADAPTED_LAYERS,
            }
            for adapter, rank in self.adapter_ranks.items()
        }
        return {
            "architectures": ["Phi4MMForCausalLM"],
            "model_type": "phi4mm",
            **self._decoder_config("longrope", rotary_size, last_short_factor=1),
            "partial_rotary_factor": ROTARY_SHARE,
            "tie_word_embeddings": True,
            **dict.fromkeys(("attention_bias", "mlp_bias", "lm_head_bias"), False),
            **adapters,
            "embd_layer": {
                "embedding_cls": "image_audio",
                "audio_embd_layer": {"embedding_cls": "audio", "projection_cls": "mlp"},
                "image_embd_layer": {
                    "embedding_cls": "tune_image",
                    "crop_size": self.tower.tile,
                    "hd_transform_order": "sub_glb",
                    "image_token_compression_cls": "avg_pool_2d",
                    "projection_cls": "mlp",
                    "use_hd_transform": True,
                    "with_learnable_separator": True,
                },
            },
        }


# The tower's MLP width is no multiple of 32, like the published one.
TINY = Phi4MMCheckpoint(
    tower=Tower(width=144, mlp_width=176, layers=3, heads=2, tile=448, patch=14),
    decoder=Decoder(width=384, mlp_width=192, layers=2, heads=6, kv_heads=2),
    vocabulary_size=304,
    rope_switch=1024,
    crops=36,
    shards=3,
    adapter_ranks={"vision": 16, "speech": 20},
)

FROZEN = replace(
    TINY,
    tower=replace(TINY.tower, width=72, mlp_width=32, layers=2, heads=1),
    decoder=Decoder(width=128, mlp_width=32, layers=1, heads=2, kv_heads=1),
    plant=repeat_values,
)

KINDS = {
    "phi4mm": Kind(TINY, has_remote_code=True, frozen=FROZEN),
    "phi4mm-16-crops": Kind(replace(TINY, crops=16), Role.SIZING),
    "phi4mm-4-crops": Kind(replace(TINY, crops=4), Role.SIZING),
    "phi4mm-gelu-tails": Kind(replace(TINY, plant=phi_plants.gelu_tails), Role.NUMERICS),
    "phi4mm-mlp-outliers": Kind(
        replace(TINY, plant=phi_plants.mlp_outliers), Role.NUMERICS, in_engine_tests=True
    ),
    "phi4mm-residual-outliers": Kind(replace(TINY, plant=phi_plants.residual_outliers), Role.NUMERICS),
}

FULL_SIZE = {
    "phi-4-multimodal": replace(
        TINY,
        tower=Tower(width=1152, mlp_width=4304, layers=27, heads=16, tile=448, patch=14),
        decoder=Decoder(width=3072, mlp_width=8192, layers=32, heads=24, kv_heads=8),
        vocabulary_size=200064,
        rope_switch=4096,
        adapter_ranks={"vision": 256, "speech": 320},
    ),
}
