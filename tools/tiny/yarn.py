"""Other families' checkpoints with YaRN. Between them they have each of its keys, in both spellings."""

from tiny import qwen3vl, qwen25vl, qwen35, text_only
from tiny.checkpoint import BaseCheckpoint
from tiny.kind import Kind, Role
from tiny.variant import Variant

# As Qwen's model cards have it, with a shorter original context.
USUAL = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 256}
# The ramp starts and ends between two pairs.
TUNED = USUAL | {"beta_fast": 8.0, "beta_slow": 2.0, "truncate": False, "attention_factor": 1.3}
# The factor follows from the two contexts.
DERIVED = USUAL | {
    "factor": None,
    "original_max_position_embeddings": 512,
    "mscale": 4.0,
    "mscale_all_dim": 0.5,
}


def with_yarn(base: BaseCheckpoint, section: str, type_key: str = "rope_type") -> Variant:
    """The section keeps its other keys, such as those of M-RoPE."""
    keys = {type_key if key == "rope_type" else key: value for key, value in USUAL.items()}
    return Variant(base=base, settings={f"{section}.{key}": value for key, value in keys.items()})


KINDS = {
    "qwen3-text-yarn": Kind(
        Variant(base=text_only.QWEN3, settings={"rope_scaling": USUAL}), Role.LAYOUT, reads_images=False
    ),
    "llama-text-yarn": Kind(
        Variant(base=text_only.LLAMA, settings={"rope_scaling": TUNED}),
        Role.LAYOUT,
        reads_images=False,
        llama_cpp_pre="llama-bpe",
    ),
    "gemma3-text-yarn": Kind(
        Variant(base=text_only.GEMMA3, settings={"rope_scaling": DERIVED}), Role.LAYOUT, reads_images=False
    ),
    "qwen25vl-yarn": Kind(with_yarn(qwen25vl.TINY, "rope_scaling", "type"), Role.NUMERICS),
    "qwen3vl-yarn": Kind(with_yarn(qwen3vl.TINY, "text_config.rope_scaling"), Role.NUMERICS),
    "qwen35-yarn": Kind(with_yarn(qwen35.TINY, "text_config.rope_parameters"), Role.NUMERICS),
}
