"""SmolVLM, SmolVLM2 and granite-docling. Between them, the kinds use every published form of the files."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tiny.files import TORCH_NAMES, Dtype, write_json, write_weights
from tiny.kind import Kind, Role
from tiny.layers import Decoder, Tower, add_llama, add_siglip
from tiny.tokenizer import BYTE_LEVEL, DIGITS_FIRST, ByteTokenizer
from tiny.weights import Weights

CONTEXT = 4096
ROPE_THETA = 100_000
IMAGE_MARKERS = (
    "<global-img>",
    *(f"<row_{row}_col_{column}>" for row in range(1, 7) for column in range(1, 7)),
    "<fake_token_around_image>",
    "<image>",
)
PARTS_TEMPLATE = (
    "{% for part in turn.content %}{{ '<image>' if part.type == 'image' else part.text }}{% endfor %}"
)


@dataclass(frozen=True)
class ChatFormat:
    template: str
    template_file: str
    control_tokens: tuple[str, ...]  # the start token first, the stop token last
    pre_tokenizer: Mapping[str, object]


SMOLVLM_CHAT = ChatFormat(
    template="<|im_start|>{% for turn in messages %}{{ turn.role | capitalize }}:"
    "{% if turn.content[0].type != 'image' %} {% endif %}" + PARTS_TEMPLATE + "<end_of_utterance>\n"
    "{% endfor %}{% if add_generation_prompt %}Assistant:{% endif %}",
    template_file="chat_template.json",
    control_tokens=("<|im_start|>", "<|im_end|>", "<|endoftext|>", "<end_of_utterance>"),
    pre_tokenizer=DIGITS_FIRST,
)
GRANITE_CHAT = ChatFormat(
    template="{% for turn in messages %}<|start_of_role|>{{ turn.role }}<|end_of_role|>"
    + PARTS_TEMPLATE
    + "<|end_of_text|>\n"
    "{% endfor %}{% if add_generation_prompt %}<|start_of_role|>assistant<|end_of_role|>{% endif %}",
    template_file="chat_template.jinja",
    control_tokens=("<|start_of_role|>", "<|end_of_role|>", "<doctag>", "</doctag>", "<|end_of_text|>"),
    pre_tokenizer=BYTE_LEVEL,
)


@dataclass(frozen=True, kw_only=True)
class Idefics3Checkpoint:
    tower: Tower
    decoder: Decoder
    scale_factor: int
    longest_edge: int
    dtype: Dtype
    class_prefix: str = "Idefics3"
    chat: ChatFormat = SMOLVLM_CHAT
    shards: int = 1
    tied: bool = False
    split_images: bool = True
    omit_defaults: bool = False
    vocabulary_size: int = 0  # if it is more than the tokenizer's

    def write(self, folder: Path) -> None:
        write_weights(folder, self.weights().draw(), self.dtype, self.shards)
        self.write_settings(folder)

    def write_settings(self, folder: Path) -> None:
        tokenizer = self.tokenizer()
        write_json(folder / "config.json", self._config(tokenizer))
        self._write_processor(folder)
        self._write_text(folder, tokenizer)

    def tokenizer(self) -> ByteTokenizer:
        return ByteTokenizer([*IMAGE_MARKERS, *self.chat.control_tokens])

    def weights(self) -> Weights:
        vocabulary_size = max(self.vocabulary_size, len(self.tokenizer().ids))
        weights = Weights(seed=self.dtype)
        add_siglip(weights, "model.vision_model", self.tower)
        merged_width = self.tower.width * self.scale_factor**2
        weights.linear("model.connector.modality_projection.proj", self.decoder.width, merged_width)
        add_llama(weights, "model.text_model", self.decoder, vocabulary_size)
        if not self.tied:
            weights.linear("lm_head", vocabulary_size, self.decoder.width, gain=3)
        return weights

    def _config(self, tokenizer: ByteTokenizer) -> dict[str, object]:
        vision: dict[str, Any] = {
            "hidden_size": self.tower.width,
            "intermediate_size": self.tower.mlp_width,
            "num_hidden_layers": self.tower.layers,
            "num_attention_heads": self.tower.heads,
            "image_size": self.tower.tile,
            "patch_size": self.tower.patch,
            "hidden_act": "gelu_pytorch_tanh",
            "layer_norm_eps": 1e-6,
        }
        text: dict[str, Any] = {
            "model_type": "llama",
            "hidden_size": self.decoder.width,
            "intermediate_size": self.decoder.mlp_width,
            "num_hidden_layers": self.decoder.layers,
            "num_attention_heads": self.decoder.heads,
            "num_key_value_heads": self.decoder.kv_heads,
            "head_dim": self.decoder.head_size,
            "hidden_act": "silu",
            "rms_norm_eps": 1e-5,
            "rope_theta": ROPE_THETA,
            "max_position_embeddings": CONTEXT,
            "tie_word_embeddings": self.tied,
            "vocab_size": max(self.vocabulary_size, len(tokenizer.ids)),
        }
        if self.omit_defaults:
            for key in ("num_hidden_layers", "hidden_act", "layer_norm_eps"):
                del vision[key]
            for key in ("num_attention_heads", "num_key_value_heads", "head_dim", "hidden_act"):
                del text[key]
            text["rope_parameters"] = {"rope_type": "default", "rope_theta": text.pop("rope_theta")}
        return {
            "architectures": [f"{self.class_prefix}ForConditionalGeneration"],
            "model_type": self.class_prefix.lower(),
            "image_token_id": tokenizer.ids["<image>"],
            "scale_factor": self.scale_factor,
            "tie_word_embeddings": self.tied,
            "torch_dtype": TORCH_NAMES[self.dtype],
            "text_config": text,
            "vision_config": vision,
        }

    def _write_processor(self, folder: Path) -> None:
        preprocessor = {
            "image_processor_type": f"{self.class_prefix}ImageProcessor",
            **{f"do_{step}": True for step in ("convert_rgb", "resize", "rescale", "normalize", "pad")},
            "do_image_splitting": self.split_images,
            "image_mean": [0.5] * 3,
            "image_std": [0.5] * 3,
            "rescale_factor": 1 / 255,
            "resample": 1,
            "max_image_size": {"longest_edge": self.tower.tile},
            "size": {"longest_edge": self.longest_edge},
        }
        if self.class_prefix == "SmolVLM":
            video_size = {"longest_edge": self.tower.tile}
            preprocessor["video_sampling"] = {"fps": 1, "max_frames": 64, "video_size": video_size}
        write_json(folder / "preprocessor_config.json", preprocessor)
        tile_tokens = (self.tower.tile // self.tower.patch // self.scale_factor) ** 2
        processor = {"processor_class": f"{self.class_prefix}Processor", "image_seq_len": tile_tokens}
        write_json(folder / "processor_config.json", processor)

    def _write_text(self, folder: Path, tokenizer: ByteTokenizer) -> None:
        start, *_, stop = self.chat.control_tokens
        write_json(folder / "tokenizer.json", tokenizer.to_json(self.chat.pre_tokenizer))
        settings = {"tokenizer_class": "GPT2Tokenizer", "bos_token": start, "eos_token": stop}
        write_json(folder / "tokenizer_config.json", settings)
        write_json(folder / "generation_config.json", {"eos_token_id": tokenizer.ids[stop]})
        template_path = folder / self.chat.template_file
        if template_path.suffix == ".json":
            write_json(template_path, {"chat_template": self.chat.template})
        else:
            template_path.write_text(self.chat.template, encoding="utf-8")


SMOLVLM = Idefics3Checkpoint(
    tower=Tower(width=128, mlp_width=256, layers=2, heads=2, tile=64, patch=8),
    decoder=Decoder(width=256, mlp_width=384, layers=2, heads=4, kv_heads=2),
    scale_factor=2,
    longest_edge=256,
    dtype="BF16",
)
# 12 tower layers and 32 decoder heads are the class defaults that its config.json leaves out.
SMOLVLM2 = Idefics3Checkpoint(
    tower=Tower(width=144, mlp_width=269, layers=12, heads=2, tile=90, patch=14),
    decoder=Decoder(width=512, mlp_width=301, layers=2, heads=32, kv_heads=32),
    scale_factor=3,
    longest_edge=360,
    dtype="F32",
    class_prefix="SmolVLM",
    shards=3,
    omit_defaults=True,
)
DOCLING = Idefics3Checkpoint(
    tower=Tower(width=64, mlp_width=192, layers=2, heads=1, tile=128, patch=16),
    decoder=Decoder(width=192, mlp_width=320, layers=3, heads=3, kv_heads=1),
    scale_factor=4,
    longest_edge=384,
    dtype="F16",
    chat=GRANITE_CHAT,
    tied=True,
)

KINDS = {
    "smolvlm": Kind(SMOLVLM, llama_cpp_pre="smollm"),
    "smolvlm-unsplit": Kind(replace(SMOLVLM, split_images=False), Role.LAYOUT),
    "smolvlm2": Kind(SMOLVLM2, Role.RELEASE, in_video_tests=True),
    "docling": Kind(DOCLING, Role.RELEASE),
}

FULL_SIZE = {
    "smolvlm-256m": replace(
        SMOLVLM,
        tower=Tower(width=768, mlp_width=3072, layers=12, heads=12, tile=512, patch=16),
        decoder=Decoder(width=576, mlp_width=1536, layers=30, heads=9, kv_heads=3),
        scale_factor=4,
        longest_edge=2048,
        vocabulary_size=49280,
    ),
}
