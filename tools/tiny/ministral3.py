"""Ministral 3, which is Mistral Small with YaRN and a query scale, and its decoder alone."""

from dataclasses import dataclass, replace

from tiny.kind import Kind, Role
from tiny.layers import Tower
from tiny.pixtral import LANGUAGE, PixtralCheckpoint
from tiny.text_only import MISTRAL, SWIGLU

# A user's message of two parts is sorted, which puts an image before its text.
TEMPLATE = (
    "{{ bos_token }}{% for turn in messages %}"
    "{% set parts = [{'type': 'text', 'text': turn.content}] if turn.content is string else turn.content %}"
    "{{ {'system': '[SYSTEM_PROMPT]', 'user': '[INST]', 'assistant': ''}[turn.role] + '' }}"
    "{% set is_pair = turn.role == 'user' and parts | length == 2 %}"
    "{% for part in (parts | sort(attribute='type') if is_pair else parts) %}"
    "{{ '[IMG]' if part.type == 'image' else part.text }}{% endfor %}"
    "{{ {'system': '[/SYSTEM_PROMPT]', 'user': '[/INST]', 'assistant': eos_token}[turn.role] }}{% endfor %}"
)
# The original context is so short that most prompts reach the query scale. The base and `beta_fast` leave
# pairs before YaRN's ramp, on it and after it.
ROPE = {
    "type": "yarn",
    "rope_type": "yarn",
    "rope_theta": 1000.0,
    "factor": 16.0,
    "original_max_position_embeddings": 64,
    "beta_fast": 4.0,
    "beta_slow": 1.0,
    "mscale": 1.0,
    "mscale_all_dim": 1.0,
    "llama_4_scaling_beta": 0.1,
}
SETTINGS = SWIGLU | {
    "model_type": "ministral3",
    "max_position_embeddings": 262_144,
    "sliding_window": None,
    "rope_parameters": ROPE,
}


@dataclass(frozen=True, kw_only=True)
class MinistralCheckpoint(PixtralCheckpoint):
    def _text_config(self) -> dict[str, object]:
        return {**self.language.config(), **SETTINGS, "tie_word_embeddings": self.language.output is None}


TINY = MinistralCheckpoint(
    tower=Tower(width=64, mlp_width=96, layers=2, heads=2, tile=364, patch=14),
    merge=2,
    language=replace(LANGUAGE, output=None),  # tied, as in the 3B model
    template=TEMPLATE,
)
TEXT = replace(
    MISTRAL,
    class_prefix="Ministral3",
    language=replace(MISTRAL.language, sizes=replace(MISTRAL.language.sizes, stated_head_size=32)),
    template=TEMPLATE,
    settings=SETTINGS,
)

KINDS = {
    "ministral3": Kind(TINY, Role.RELEASE, llama_cpp_pre="tekken"),
    "ministral3-text": Kind(TEXT, Role.LAYOUT, reads_images=False, llama_cpp_pre="tekken"),
}
