"""The half of parity.py that runs the reference. A family is one module here and one entry in FAMILIES."""

from collections.abc import Callable
from pathlib import Path

from reference.falcon import Falcon
from reference.family import Family
from reference.gemma3 import Gemma3
from reference.idefics3 import Idefics3
from reference.phi3v import Phi3V
from reference.phi4mm import Phi4MM
from reference.pixtral import Pixtral
from reference.qwen_vl import QwenVL
from reference.text_only import TextOnly

# By the model_type in config.json.
FAMILIES: dict[str, Callable[[Path], Family]] = {
    "falcon_ocr": Falcon,
    "gemma3": Gemma3,
    "idefics3": Idefics3,
    "llava": Pixtral,
    "mistral3": Pixtral,
    "phi3_v": Phi3V,
    "phi4mm": Phi4MM,
    "qwen2_5_vl": QwenVL,
    "qwen3_vl": QwenVL,
    "smolvlm": Idefics3,
    **dict.fromkeys(("gemma3_text", "llama", "mistral", "phi3", "qwen2", "qwen3"), TextOnly),
}
