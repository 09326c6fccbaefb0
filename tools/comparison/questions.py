"""One prompt to compare on, and what a family adds to the suites."""

import random
from copy import deepcopy
from dataclasses import dataclass, field

from comparison.records import Message, Part

# Each is one token in the published vocabularies and in the tiny ones.
FILLER_WORDS = (" the", " this", " is", " image", " in", " and", " of", " a")


@dataclass(frozen=True)
class Question:
    messages: list[Message]
    max_tokens: int
    prompt_tokens: int | None = None  # words are added until the prompt is exactly this long
    end_position: int | None = None  # the prompt is moved so that it ends here
    batch_rows: int | None = None  # fovea reads the prompt in pieces of this size


@dataclass(frozen=True)
class Traits:
    # Requests that draw long answers from the model.
    photo: str = "Describe this image in detail."
    page: str = "Describe this page in detail, section by section."
    table: str | None = None  # about the page again, for a model whose other answers are under 500 tokens

    images: bool = True  # False for a model that reads only text
    more_shapes: dict[str, Question] = field(default_factory=dict)


def image(name: str) -> Part:
    return {"image": name}


def video(picture: str, frames: int, fps: float) -> Part:
    return {"video": {"picture": picture, "frames": frames, "fps": fps}}


def turn(role: str, *parts: Part | str) -> Message:
    return {"role": role, "parts": [{"text": part} if isinstance(part, str) else part for part in parts]}


def about(picture: str, instruction: str) -> list[Message]:
    return [turn("user", image(picture), instruction)]


def filler(tokens: int) -> str:
    return "".join(random.Random(1).choices(FILLER_WORDS, k=tokens))


def lengthened(messages: list[Message], tokens: int) -> list[Message]:
    longer = deepcopy(messages)
    longer[-1]["parts"][-1]["text"] += filler(tokens)
    return longer
