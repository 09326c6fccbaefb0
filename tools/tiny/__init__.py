"""Small random checkpoints. A family is one module here and one entry in KINDS."""

from collections.abc import Callable
from pathlib import Path

from tiny import falcon, gemma3, idefics3, phi3v, phi4mm, pixtral, qwen3vl, qwen25vl, text_only

KINDS: dict[str, Callable[[Path], None]] = {
    **idefics3.KINDS,
    **phi3v.KINDS,
    **phi4mm.KINDS,
    **falcon.KINDS,
    **gemma3.KINDS,
    **pixtral.KINDS,
    **qwen25vl.KINDS,
    **qwen3vl.KINDS,
    **text_only.KINDS,
}
