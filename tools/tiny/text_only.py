"""Language models without a tower."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from tiny import phi3v, qwen, templates, vocabularies
from tiny.checkpoint import BaseCheckpoint
from tiny.files import write_json
from tiny.kind import Kind
from tiny.language_model import GemmaModel, LanguageModel
from tiny.layers import Decoder
from tiny.qwen25vl import UNUSED_WINDOW
from tiny.vocabularies import Vocabulary
from tiny.weights import Weights


@dataclass(frozen=True, kw_only=True)
class TextCheckpoint(BaseCheckpoint):
    class_prefix: str
    language: LanguageModel
    vocabulary: Vocabulary
    template: str
    settings: Mapping[str, object]

    def weights(self) -> Weights:
        weights = Weights(seed=self.class_prefix.lower())
        self.language.add_to(weights)
        return weights

    def write_settings(self, folder: Path) -> None:
        config = {
            "architectures": [f"{self.class_prefix}ForCausalLM"],
            "model_type": self.class_prefix.lower(),
            "max_position_embeddings": 4096,
            "eos_token_id": self.vocabulary.ids[self.vocabulary.stop_tokens[0]],
            "torch_dtype": "bfloat16",
        }
        write_json(folder / "config.json", {**config, **self.language.config(), **self.settings})
        self.vocabulary.write(folder, self.template)


SIZES = Decoder(width=128, mlp_width=192, layers=2, heads=4, kv_heads=2)
SWIGLU = {"hidden_act": "silu", "rms_norm_eps": 1e-5}

GEMMA3 = TextCheckpoint(
    class_prefix="Gemma3",
    language=GemmaModel(
        sizes=replace(SIZES, layers=4, heads=2, kv_heads=1, stated_head_size=256),
        query_scalar=168,
        # As published, the tokenizer's image token has no embedding.
        vocabulary_size=vocabularies.GEMMA.ids["<image_soft_token>"],
        output=None,
    ),
    vocabulary=vocabularies.GEMMA,
    template=templates.GEMMA,
    settings={
        "attn_logit_softcapping": None,
        "final_logit_softcapping": None,
        "hidden_activation": "gelu_pytorch_tanh",
        "rope_local_base_freq": 5000,
        "rope_theta": 500_000,
        "rope_scaling": None,
        "sliding_window": 300,
        "sliding_window_pattern": 3,
    },
)
MISTRAL = TextCheckpoint(
    class_prefix="Mistral",
    language=LanguageModel(sizes=SIZES, vocabulary_size=len(vocabularies.TEKKEN.ids)),
    vocabulary=vocabularies.TEKKEN,
    template=templates.PIXTRAL,
    settings=SWIGLU | {"rope_theta": 10_000.0, "sliding_window": 128, "tie_word_embeddings": False},
)
QWEN2_MODEL = LanguageModel(sizes=SIZES, vocabulary_size=352, qkv_bias=True)
QWEN2 = TextCheckpoint(
    class_prefix="Qwen2",
    language=QWEN2_MODEL,
    vocabulary=vocabularies.QWEN,
    template=templates.QWEN2,
    settings=qwen.text_config(QWEN2_MODEL) | UNUSED_WINDOW | {"rope_theta": 1e6},
)
QWEN3_MODEL = LanguageModel(
    sizes=replace(SIZES, stated_head_size=128), vocabulary_size=352, output=None, qk_norm=True
)
QWEN3 = TextCheckpoint(
    class_prefix="Qwen3",
    language=QWEN3_MODEL,
    vocabulary=vocabularies.QWEN,
    template=templates.QWEN3,
    settings=qwen.text_config(QWEN3_MODEL)
    | UNUSED_WINDOW
    | {"attention_bias": False, "rope_theta": 1_000_000, "rope_scaling": None, "sliding_window": None},
)
LLAMA = TextCheckpoint(
    class_prefix="Llama",
    language=LanguageModel(
        sizes=replace(SIZES, stated_head_size=64), vocabulary_size=len(vocabularies.LLAMA3.ids), output=None
    ),
    vocabulary=vocabularies.LLAMA3,
    template=templates.LLAMA3,
    settings={
        **SWIGLU,
        "attention_bias": False,
        "mlp_bias": False,
        "tie_word_embeddings": True,
        "rope_theta": 500_000.0,
        # A short original context puts all three bands of frequencies within a test's reach.
        "rope_scaling": {
            "rope_type": "llama3",
            "factor": 32.0,
            "low_freq_factor": 1.0,
            "high_freq_factor": 4.0,
            "original_max_position_embeddings": 256,
        },
    },
)
PHI3 = TextCheckpoint(
    class_prefix="Phi3",
    language=LanguageModel(sizes=replace(SIZES, width=192, heads=2), vocabulary_size=400, fused=True),
    vocabulary=Vocabulary(
        phi3v.TOKENIZER.to_json() | {"post_processor": None},
        {
            "tokenizer_class": "LlamaTokenizer",
            "legacy": False,
            "add_bos_token": False,
            "bos_token": "<s>",
            "eos_token": "<|endoftext|>",
        },
        stop_tokens=("<|endoftext|>", "<|assistant|>", "<|end|>"),
    ),
    template=phi3v.TEMPLATE,
    settings={
        **SWIGLU,
        "original_max_position_embeddings": 4096,
        "pad_token_id": phi3v.TOKENIZER.ids["<|endoftext|>"],
        "rope_theta": 10_000.0,
        "rope_scaling": None,
        "sliding_window": 255,
        "tie_word_embeddings": False,
    },
)

KINDS = {
    "gemma3-text": Kind(GEMMA3, reads_images=False),
    "mistral-text": Kind(MISTRAL, reads_images=False),
    "qwen2-text": Kind(QWEN2, reads_images=False),
    "qwen3-text": Kind(QWEN3, reads_images=False),
    "llama-text": Kind(LLAMA, reads_images=False, llama_cpp_pre="llama-bpe"),
    "phi3-text": Kind(PHI3, reads_images=False, llama_cpp_pre="default"),
}
