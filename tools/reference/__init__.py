"""The half of parity.py that runs the reference. A family is one module here and one entry in FAMILIES."""

from collections.abc import Callable
from pathlib import Path

from reference.family import Family
from reference.idefics3 import Idefics3

# By the model_type in config.json.
FAMILIES: dict[str, Callable[[Path], Family]] = {
    "idefics3": Idefics3,
    "smolvlm": Idefics3,
}
