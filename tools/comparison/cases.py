"""The prompts and image sizes to compare on."""

import random
from collections.abc import Callable
from dataclasses import dataclass

from comparison.records import Message, Part

PHOTO = "examples/photo.jpg"
PAGE = "examples/page.png"


@dataclass(frozen=True)
class Instructions:
    """Requests that draw long answers from a model."""

    photo: str = "Describe this image in detail."
    page: str = "Describe this page in detail, section by section."
    table: str | None = None  # about the page again, for a model whose other answers are under 500 tokens


@dataclass(frozen=True)
class Question:
    messages: list[Message]
    max_tokens: int


def _image(name: str) -> Part:
    return {"image": name}


def _turn(role: str, *parts: Part | str) -> Message:
    return {"role": role, "parts": [{"text": part} if isinstance(part, str) else part for part in parts]}


def _about(picture: str, instruction: str) -> list[Message]:
    return [_turn("user", _image(picture), instruction)]


def _examples(instructions: Instructions) -> dict[str, Question]:
    questions = {
        "photo": Question(_about(PHOTO, instructions.photo), 320),
        "page": Question(_about(PAGE, instructions.page), 500),
        "text-only": Question([_turn("user", "A café sold  128 cups in 2 days.\n\nWhat is a latte?")], 24),
    }
    if instructions.table:
        questions["table"] = Question(_about(PAGE, instructions.table), 64)
    return questions


def _shapes(instructions: Instructions) -> dict[str, Question]:
    wide, square = _image("pattern:500x130"), _image("pattern:97x97")
    conversations = {
        "one-image": _about(PHOTO, instructions.photo),
        "two-images": [_turn("user", "What is in", wide, "and not in\n", square, "\nof the two?")],
        "portrait": _about("pattern:301x777", instructions.photo),
        "1x1": _about("pattern:1x1", instructions.photo),
        "4000x3": _about("pattern:4000x3", instructions.photo),
        "text-only": [_turn("user", "What is  12 × 34, in the café?")],
        "turns": [
            _turn("system", "Answer in a word."),
            _turn("user", wide, "What is this?"),
            _turn("assistant", "A pattern."),
            _turn("user", "Is this image the same?", square),
        ],
    }
    return {name: Question(messages, 12) for name, messages in conversations.items()}


SUITES: dict[str, Callable[[Instructions], dict[str, Question]]] = {"examples": _examples, "shapes": _shapes}


def sweep_sizes(count: int = 1000) -> list[tuple[int, int]]:
    """Half have sides from 1 to 8192. Half lie at or beside a simple ratio, where rounding picks the grid."""
    generator = random.Random(1)
    sizes: dict[tuple[int, int], None] = {}
    while len(sizes) < count:
        if len(sizes) % 2:
            width, height = (round(2 ** generator.uniform(0, 13)) for _ in range(2))
        else:
            unit = generator.randint(3, 1300)
            width, height = (unit * generator.randint(1, 6) + generator.randint(-2, 2) for _ in range(2))
        sizes[width, height] = None
    return list(sizes)
