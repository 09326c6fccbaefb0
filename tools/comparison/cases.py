"""The prompts and image sizes to compare on."""

import random
from collections.abc import Callable
from dataclasses import dataclass

from comparison.questions import Question, Traits, about, filler, image, turn, video

PHOTO = "examples/photo.jpg"
PAGE = "examples/page.png"
FIRST_TURN = [
    turn("system", "Be thorough."),
    turn("user", "What is a prism?"),
    turn("assistant", "A wedge of glass."),
]

# Each answer crosses into a fourth KV block, by when a sliding window has left the first two.
LONG_TEXT = {"long-text": Question([turn("user", "Repeat this:")], 12, prompt_tokens=762)}
# For families in which an image's place or bounds affect masks and positions.
PLACEMENTS = LONG_TEXT | {
    "side-by-side": Question(
        [turn("user", image("pattern:200x310"), image("pattern:333x140"), "Which is wider?")], 12
    ),
    "image-on-page-end": Question(
        [turn("system", "Read."), turn("user", filler(215), image("pattern:300x280"), "Repeat this:")],
        12,
        prompt_tokens=506,
    ),
    "small-batches": Question(
        [turn("user", "Compare", image("pattern:290x200"), "with", image("pattern:150x260"))],
        12,
        batch_rows=16,
    ),
}


@dataclass(frozen=True)
class Suite:
    summary: str
    questions: Callable[[Traits], dict[str, Question]]
    sweep: bool = True
    clip_sweep: bool = False


def _examples(traits: Traits) -> dict[str, Question]:
    short = Question([turn("user", "A café sold  128 cups in 2 days.\n\nWhat is a latte?")], 24)
    if not traits.images:
        return {
            "story": Question([turn("user", "Write a long story about a lighthouse keeper.")], 280),
            "turns": Question([*FIRST_TURN, turn("user", "Explain in detail how rainbows form.")], 220),
            "text-only": short,
        }
    questions = {
        "photo": Question(about(PHOTO, traits.photo), 320),
        "page": Question(about(PAGE, traits.page), 500),
        "text-only": short,
    }
    if traits.table:
        questions["table"] = Question(about(PAGE, traits.table), 64)
    return questions


def _shapes(traits: Traits) -> dict[str, Question]:
    wide, square = image("pattern:500x130"), image("pattern:97x97")
    conversations = {
        "one-image": about(PHOTO, traits.photo),
        "two-images": [turn("user", "What is in", wide, "and not in\n", square, "\nof the two?")],
        "portrait": about("pattern:301x777", traits.photo),
        "1x1": about("pattern:1x1", traits.photo),
        "4000x3": about("pattern:4000x3", traits.photo),
        "text-only": [turn("user", "What is  12 × 34, in the café?")],
        "turns": [
            turn("system", "Answer in a word."),
            turn("user", wide, "What is this?"),
            turn("assistant", "A pattern."),
            turn("user", "Is this image the same?", square),
        ],
    }
    if not traits.images:
        conversations = {name: conversations[name] for name in ("one-image", "text-only")}
        conversations["turns"] = [*FIRST_TURN, turn("user", " Describe the 2026 cafe\u0301.\n")]
    return {name: Question(messages, 12) for name, messages in conversations.items()} | traits.more_shapes


def _small(traits: Traits) -> dict[str, Question]:
    return {"small": Question(about("pattern:440x150", traits.photo), 24)}


def _large(traits: Traits) -> dict[str, Question]:
    return {"large": Question(about("pattern:1400x500", traits.photo), 12)}


def _clips(_: Traits) -> dict[str, Question]:
    own_budget = video("pattern:90x150", 20, 2.5)
    own_budget["video"] |= {"take_fps": 0.8, "max_frames": 5}
    conversations = {
        "clip": [turn("user", video("pattern:200x130", 12, 2.5), "What moves?")],
        # Qwen3-VL takes seven, and the first pair's time lies between two tenths of a second.
        "odd-frames": [turn("user", "Watch", video("pattern:150x100", 14, 4), "and tell me.")],
        "over-an-hour": [turn("user", video("pattern:50x24", 70, 0.017), "What happens?")],
        "clips-and-images": [
            turn("user", image("pattern:97x97"), own_budget, "Are they alike?"),
            turn("assistant", "No."),
            turn("user", video("pattern:130x70", 3, 1), "And these?", image("pattern:200x60")),
        ],
    }
    return {name: Question(messages, 12) for name, messages in conversations.items()}


def _clip_and_photo(traits: Traits) -> dict[str, Question]:
    return {
        "clip": Question([turn("user", video(PHOTO, 12, 3), "Describe this video in detail.")], 64),
        "photo": Question(about(PHOTO, traits.photo), 64),
    }


SUITES = {
    "examples": Suite("long answers about a photo and a page", _examples),
    "shapes": Suite("awkward prompts", _shapes),
    "large": Suite("one picture that size limits affect", _large),
    "small": Suite("one small picture, and no sweep of sizes", _small, sweep=False),
    "clips": Suite("awkward prompts with videos", _clips, sweep=False, clip_sweep=True),
    "clip-and-photo": Suite("a short video and a photo", _clip_and_photo, sweep=False, clip_sweep=True),
}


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


def sweep_clips(count: int = 300) -> list[list[float]]:
    """Frames, rate, width and height, then the rate and the most frames to take, or 0 for the model's."""
    generator = random.Random(1)
    usual_sizes = [(1280, 720), (1920, 1080), (1080, 1920), (640, 480), (3840, 2160), (426, 240)]
    clips = []
    for size in sweep_sizes(count):
        fps = generator.choice([0.5, 1, 10, 24, 25, 30_000 / 1001, 30, 60])
        seconds = 2 ** generator.uniform(-3, 13)
        frames = max(1, round(fps * generator.choice([seconds, round(seconds)])))
        width, height = generator.choice([size, generator.choice(usual_sizes)])
        budget = generator.choice([0, 0, 0, 0.3, 4]), generator.choice([0, 0, 0, 7, 100])
        clips.append([frames, fps, width, height, *budget])
    return clips
