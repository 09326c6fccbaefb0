"""Small random checkpoints. A family is one module here, which is found by itself.

The module defines KINDS, its tiny checkpoints by name, and may define FULL_SIZE, the same at published sizes.
Every test that runs on each family takes its list from below.
"""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from tiny.kind import Checkpoint, Kind, Role


def _collect(table: str) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for module in iter_modules(__path__):
        own = getattr(import_module(f"{__name__}.{module.name}"), table, {})
        if repeated := entries.keys() & own.keys():
            raise ValueError(f"{table} of tiny/{module.name}.py repeats {', '.join(repeated)}")
        entries |= own
    return entries


KINDS: dict[str, Kind] = _collect("KINDS")
FULL_SIZE: dict[str, Checkpoint] = _collect("FULL_SIZE")


def kinds_in(*roles: Role) -> list[str]:
    return [name for name, kind in KINDS.items() if kind.role in roles]


FAMILIES = kinds_in(Role.FAMILY)
VISION_FAMILIES = [name for name in FAMILIES if KINDS[name].reads_images]
VISION_VARIANTS = [
    name
    for name, kind in KINDS.items()
    if kind.reads_images and (kind.role == Role.RELEASE or kind.in_engine_tests)
]
VIDEO_KINDS = [name for name, kind in KINDS.items() if kind.in_video_tests]
VIDEO_RELEASES = [name for name in kinds_in(Role.FAMILY, Role.RELEASE) if name in VIDEO_KINDS]
LLAMA_CPP_KINDS = [name for name, kind in KINDS.items() if kind.llama_cpp_pre]
