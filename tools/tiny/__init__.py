"""Small random checkpoints. A family is one module here and one entry in KINDS."""

from collections.abc import Callable
from pathlib import Path

from tiny import idefics3

KINDS: dict[str, Callable[[Path], None]] = {
    **idefics3.KINDS,
}
