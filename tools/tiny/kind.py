"""What a family tells the tests and tools about each of its tiny checkpoints."""

from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Protocol

from tiny.files import Dtype
from tiny.weights import Weights


class Checkpoint(Protocol):
    @property
    def dtype(self) -> Dtype: ...

    def weights(self) -> Weights: ...

    def write_settings(self, folder: Path) -> None: ...

    def write(self, folder: Path) -> None: ...


class Role(Enum):
    """Which tests run on a checkpoint. Every one is compared with its reference."""

    FAMILY = auto()  # the family's main checkpoint: every shared test
    RELEASE = auto()  # another published model of the family: the engine's tests, GGUF and saved folders
    LAYOUT = auto()  # the same model, saved with other keys or tensor names: GGUF
    SIZING = auto()  # other limits on an image's size: one large image
    NUMERICS = auto()  # planted outliers: one small image


@dataclass(frozen=True)
class Kind:
    checkpoint: Checkpoint
    role: Role = Role.FAMILY
    _: KW_ONLY
    reads_images: bool = True
    takes_system_prompt: bool = True
    has_remote_code: bool = False  # its classes come with the model, not with transformers
    in_engine_tests: bool = False  # although its role would leave it out
    in_video_tests: bool = False  # it reads video, and is compared with its reference on clips
    # Of a prompt that comes again. A recurrent or MTP layer resumes at the snapshot before the answer.
    recomputed_tokens: int = 1
    # If llama.cpp converts it: its tokenizer.ggml.pre, which is "default" for SentencePiece.
    llama_cpp_pre: str | None = None
    # If it has a GGUF layout of fovea's own: the very small checkpoint that tools/freeze_gguf.py converts.
    frozen: Checkpoint | None = None

    def __call__(self, folder: Path) -> None:
        """Writes the checkpoint."""
        self.checkpoint.write(folder)
