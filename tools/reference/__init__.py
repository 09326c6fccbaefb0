"""The half of parity.py that runs the reference. A family is one module here and one entry in FAMILIES."""

from collections.abc import Callable
from pathlib import Path

from reference.falcon import Falcon
from reference.family import Family
from reference.idefics3 import Idefics3
from reference.phi3v import Phi3V
from reference.phi4mm import Phi4MM

# By the model_type in config.json.
FAMILIES: dict[str, Callable[[Path], Family]] = {
    "falcon_ocr": Falcon,
    "idefics3": Idefics3,
    "phi3_v": Phi3V,
    "phi4mm": Phi4MM,
    "smolvlm": Idefics3,
}
