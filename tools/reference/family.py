"""What a family must say about its reference, and the greedy loop that several share."""

import json
from abc import ABC, abstractmethod
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL.Image import Image
from tokenizers import Tokenizer

from comparison.questions import Traits

# Messages as chat templates take them: a role, and content parts of the type text, image or video.
Conversation = list[dict[str, Any]]
Steps = Generator[torch.Tensor, int, None]


class Refusal(Exception):
    """The model has no answer to this prompt or this size of picture."""


@dataclass(frozen=True)
class ModelInput:
    ids: list[int]  # with the image token at every image row
    tiles: list[NDArray[np.uint8] | None]  # each [height, width, 3], in the order of encoding; None if floats
    tensors: dict[str, Any]  # what the model takes besides the ids
    position_offset: int = 0


class Family(ABC):
    traits = Traits()
    stop_tokens: tuple[str, ...] = ()  # for a family whose configuration files do not name them all

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # AutoTokenizer rebuilds the pipeline from a class name and can lose steps of the file's.
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))

    @abstractmethod
    def prepare(self, conversation: Conversation, pictures: list[Image]) -> ModelInput:
        """Runs the reference's chat template and Pillow image processor."""

    @abstractmethod
    def plan(self, width: int, height: int) -> tuple[int, int]:
        """The tiles and image tokens for a picture of this size, from the reference's own size rules."""

    @abstractmethod
    def greedy_logits(self, prompt: ModelInput, max_tokens: int) -> NDArray[np.float32]:
        """One row for each token of the greedy answer, a final stop token included."""

    @abstractmethod
    def hidden_states(self, prompt: ModelInput) -> torch.Tensor:
        """[rows, width], after the decoder's final norm."""

    def clip_reference(self) -> Any:
        """A ClipReference, if the model reads video."""
        raise ValueError(f"{self.folder} reads no video")

    def token_id(self, token: str) -> int:
        id_: int | None = self.tokenizer.token_to_id(token)
        if id_ is None:
            raise ValueError(f"{self.folder / 'tokenizer.json'} has no token {token}")
        return id_

    def read_json(self, name: str) -> Any:
        return json.loads((self.folder / name).read_bytes())


class SteppedFamily(Family):
    """For models that transformers' `generate` does not run, or runs wrongly."""

    @abstractmethod
    def steps(self, prompt: ModelInput) -> Steps:
        """Yields the next token's logits, and is sent the token that was chosen."""

    def greedy_logits(self, prompt: ModelInput, max_tokens: int) -> NDArray[np.float32]:
        stop_ids = {self.token_id(token) for token in self.stop_tokens}
        with torch.no_grad():
            steps = self.steps(prompt)
            rows = [next(steps).numpy()]
            while len(rows) < max_tokens and (token := int(rows[-1].argmax())) not in stop_ids:
                rows.append(steps.send(token).numpy())
        return np.stack(rows)
