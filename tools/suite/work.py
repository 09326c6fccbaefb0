"""Work that is described apart from any interface, and what doing it took."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple


@dataclass(frozen=True)
class Turn:
    role: str
    text: str
    images: tuple[Path, ...] = ()


@dataclass(frozen=True)
class Chat:
    turns: tuple[Turn, ...]
    tokens: int = 1  # to generate, whatever stop tokens come
    streams: int = 1  # copies that run at once
    choices: int = 1
    temperature: float = 0
    logprobs: int | None = None
    schema: dict[str, Any] | None = None
    tools: list[Any] | None = None  # one of them must be called
    raw: bool = False
    uses_cache: bool = False
    speculates: bool = False  # only in the library
    earlier: "Chat | None" = None  # runs first, and is not timed


@dataclass(frozen=True)
class Texts:
    texts: tuple[str, ...]


@dataclass(frozen=True)
class Document:
    file: Path
    prompt: str = ""
    tokens: int = 1


class Sample(NamedTuple):
    """A count is 0 if the interface does not give it."""

    seconds: float
    prompt_tokens: int = 0
    new_tokens: int = 0
