"""What a family must say about its reference, and the parts that those in transformers share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL.Image import Image
from tokenizers import Tokenizer
from transformers import AutoModelForImageTextToText

from comparison.cases import Instructions

# Messages as chat templates take them: a role, and content parts of the type text or image.
Conversation = list[dict[str, Any]]


@dataclass(frozen=True)
class ModelInput:
    ids: list[int]  # with the image token at every image row
    tiles: list[NDArray[np.uint8]]  # each [height, width, 3], in the order of encoding
    tensors: dict[str, Any]  # what the model takes besides the ids


class Family(ABC):
    instructions = Instructions()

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

    @cached_property
    def model(self) -> Any:
        return AutoModelForImageTextToText.from_pretrained(
            self.folder, dtype=torch.float32, attn_implementation="eager"
        )

    def greedy_logits(self, prompt: ModelInput, max_tokens: int) -> NDArray[np.float32]:
        """One row for each token of the greedy answer, a final stop token included."""
        ids = torch.tensor([prompt.ids])
        output = self.model.generate(
            input_ids=ids,
            attention_mask=torch.ones_like(ids),
            **prompt.tensors,
            max_new_tokens=max_tokens,
            do_sample=False,
            repetition_penalty=1.0,
            use_cache=True,
            output_logits=True,
            return_dict_in_generate=True,
        )
        logits: NDArray[np.float32] = torch.cat(output.logits).numpy()
        if logits.argmax(axis=1).tolist() != output.sequences[0, len(prompt.ids) :].tolist():
            raise RuntimeError("the model's generation settings steer it away from its likeliest tokens")
        return logits
