"""What the reference or fovea did with a set of prompts, and its form as a file."""

import json
from collections.abc import Mapping
from itertools import groupby
from pathlib import Path
from typing import NotRequired, TypedDict

# Log-probabilities off by 5e-6 add about 1e-11 to a KL, once renormalised.
DECIMALS = 5


class Clip(TypedDict):
    picture: str  # it moves a little from each frame to the next
    frames: int
    fps: float
    take_fps: NotRequired[float]  # this and the next are the clip's own budget
    max_frames: NotRequired[int]


class Part(TypedDict, total=False):
    text: str
    image: str  # a name that pictures.py understands
    video: Clip


class Message(TypedDict):
    role: str
    parts: list[Part]


class Step(TypedDict):
    ids: list[int]  # the reference's likeliest tokens; the first is fed back on both sides
    logprobs: list[float]  # of each of `ids`, then of all other tokens together


class Case(TypedDict):
    messages: list[Message]
    prompt_ids: list[int | list[int]]  # [id, count] is a run
    position_offset: NotRequired[int]  # added to every row's position
    batch_rows: NotRequired[int]  # fovea's setting for this case
    tiles: list[str | None]  # the SHA-256 of each tile's RGB bytes, row by row; None for a tile of floats
    frames: NotRequired[list[list[int]]]  # those that are sampled of each clip; each is one of `tiles`
    answer: NotRequired[str]  # only for the reader
    steps: list[Step]


class Record(TypedDict):
    made_with: NotRequired[dict[str, str]]
    cases: dict[str, Case]
    refused: NotRequired[dict[str, list[Message]]]
    stops: NotRequired[list[list[int]]]  # each added token, then 1 if it ends an answer and 0 if not
    plans: list[list[int]]  # width, height, tiles, image tokens; only the first two if the size is refused
    # The six numbers of a swept clip, then the count, checksum, width and height of its sampled frames.
    clip_plans: NotRequired[list[list[float]]]


def picture_names(messages: list[Message]) -> list[str]:
    return [part["image"] for message in messages for part in message["parts"] if "image" in part]


def frame_names(clip: Clip) -> list[str]:
    return [f"{clip['picture']}#{index}" for index in range(clip["frames"])]


def clips_of(messages: list[Message]) -> list[Clip]:
    return [part["video"] for message in messages for part in message["parts"] if "video" in part]


def run_length_code(ids: list[int]) -> list[int | list[int]]:
    runs = [(id_, len(list(run))) for id_, run in groupby(ids)]
    return [id_ if count == 1 else [id_, count] for id_, count in runs]


def read_record(path: Path) -> Record:
    record: Record = json.loads(path.read_text(encoding="utf-8"))
    return record


def write_record(path: Path, record: Mapping[str, object]) -> None:
    path.write_text(_lay_out(record) + "\n", encoding="utf-8")


def _lay_out(value: object) -> str:
    """JSON with a line for each key, message and step."""
    if isinstance(value, dict):
        return "{\n" + ",\n".join(f"{_compact(key)}:{_lay_out(item)}" for key, item in value.items()) + "\n}"
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "[\n" + ",\n".join(map(_compact, value)) + "\n]"
    return _compact(value)


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False)
