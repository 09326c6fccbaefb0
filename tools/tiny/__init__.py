"""Small random checkpoints. A family is one module here and one entry in KINDS."""

from collections.abc import Callable
from pathlib import Path

from tiny import falcon, idefics3, phi3v, phi4mm

KINDS: dict[str, Callable[[Path], None]] = {
    **idefics3.KINDS,
    **phi3v.KINDS,
    **phi4mm.KINDS,
    **falcon.KINDS,
}
