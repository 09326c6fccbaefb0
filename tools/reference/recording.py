"""Runs a model's reference on a suite and records what it does."""

import hashlib
import json
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from pkgutil import iter_modules
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from huggingface_hub import snapshot_download
from numpy.typing import NDArray
from PIL import Image, ImageOps

from comparison.cases import SUITES, sweep_clips, sweep_sizes
from comparison.hidden_states import PROMPTS, Summary, summarise
from comparison.pictures import picture_file
from comparison.questions import Question, lengthened
from comparison.records import (
    DECIMALS,
    Case,
    Clip,
    Message,
    Record,
    Step,
    clips_of,
    frame_names,
    picture_names,
    run_length_code,
)
from reference.clips import ClipReference, SampledClip
from reference.family import Conversation, Family, ModelInput, Refusal

TOP_TOKENS = 32


def record_reference(model: str, suite: str) -> Record:
    family = _load_family(model)
    cases, refused = {}, {}
    for name, question in SUITES[suite].questions(family.traits).items():
        print(f"Running the reference on {name}", file=sys.stderr)
        try:
            cases[name] = _record_case(family, question)
        except Refusal:
            refused[name] = question.messages
    sizes = sweep_sizes() if SUITES[suite].sweep and family.traits.images else []
    record: Record = {
        "made_with": {name: version(name) for name in ("transformers", "torch", "tokenizers", "pillow")},
        "cases": cases,
        "refused": refused,
        "stops": _record_stops(family),
        "plans": [_record_plan(family, *size) for size in sizes],
    }
    if SUITES[suite].clip_sweep:
        record["clip_plans"] = _record_clip_plans(_clips(family))
    return record


def record_changed_model(
    model: str, questions: dict[str, Question], change: Callable[[Any], object]
) -> Record:
    """For a family that transformers loads, after `change` has altered its model in place."""
    family: Any = _load_family(model)
    change(family.model)
    asked = {
        name: question
        for name, question in questions.items()
        if family.traits.images or not picture_names(question.messages)
    }
    return {"cases": {name: _record_case(family, question) for name, question in asked.items()}, "plans": []}


def record_hidden_states(model: str) -> dict[str, Summary]:
    family = _load_family(model)
    with torch.no_grad():
        return {
            name: summarise(family.hidden_states(_prepare(family, messages)).numpy())
            for name, messages in PROMPTS.items()
            if family.traits.images or not picture_names(messages)
        }


def _load_family(model: str) -> Family:
    folder = Path(model)
    if not folder.is_dir():
        name, _, revision = model.partition("@")
        wanted = ["*.json", "*.jinja", "*.safetensors"]
        folder = Path(snapshot_download(name, revision=revision or None, allow_patterns=wanted))
    config = json.loads((folder / "config.json").read_bytes())
    model_type = config.get("model_type")
    references: dict[str, Callable[[Path], Family]] = {}
    for module in iter_modules([str(Path(__file__).parent)]):
        references |= getattr(import_module(f"reference.{module.name}"), "REFERENCES", {})
    if model_type not in references:
        sys.exit(f"{model}: no reference for the model type {model_type}, only for {', '.join(references)}")
    with_decoder = f"{model_type}/{config.get('text_config', {}).get('model_type')}"
    return references.get(with_decoder, references[model_type])(folder)


def _record_plan(family: Family, width: int, height: int) -> list[int]:
    try:
        return [width, height, *family.plan(width, height)]
    except Refusal:
        return [width, height]


@cache
def _clips(family: Family) -> ClipReference:
    clips: ClipReference = family.clip_reference()
    return clips


def _record_clip_plans(clips: ClipReference) -> list[list[float]]:
    """Leaves out the clips that the reference refuses, since fovea reads most of them."""
    plans = []
    for numbers in sweep_clips():
        frames, fps, width, height, take_fps, max_frames = numbers
        with suppress(Refusal):
            indices = clips.sample(int(frames), fps, take_fps or None, int(max_frames) or None).frames_indices
            checksum = sum(place * index for place, index in enumerate(indices, 1))
            size = clips.frame_size(len(indices), int(width), int(height))
            plans.append([*numbers, len(indices), checksum, *size])
    return plans


def _record_stops(family: Family) -> list[list[int]]:
    if not family.stop_tokens:
        return []
    added = sorted(family.tokenizer.get_added_tokens_decoder().items())
    return [[id_, int(token.content in family.stop_tokens)] for id_, token in added]


def _record_case(family: Family, question: Question) -> Case:
    messages = question.messages
    prompt = _prepare(family, messages)
    if question.prompt_tokens:
        messages = lengthened(messages, question.prompt_tokens - len(prompt.ids))
        prompt = _prepare(family, messages)
        if len(prompt.ids) != question.prompt_tokens:
            raise RuntimeError(f"filled a prompt to {len(prompt.ids)} tokens, not {question.prompt_tokens}")
    if question.end_position:
        prompt = replace(prompt, position_offset=question.end_position - len(prompt.ids))
    steps = [_record_step(logits) for logits in family.greedy_logits(prompt, question.max_tokens)]
    case: Case = {
        "messages": messages,
        "prompt_ids": run_length_code(prompt.ids),
        "tiles": [
            None if tile is None else hashlib.sha256(tile.tobytes()).hexdigest() for tile in prompt.tiles
        ],
        "answer": family.tokenizer.decode([step["ids"][0] for step in steps], skip_special_tokens=False),
        "steps": steps,
    }
    if clips := clips_of(messages):
        case["frames"] = [_sample(family, clip).metadata.frames_indices for clip in clips]
    if prompt.position_offset:
        case["position_offset"] = prompt.position_offset
    if question.batch_rows:
        case["batch_rows"] = question.batch_rows
    return case


def _prepare(family: Family, messages: list[Message]) -> ModelInput:
    conversation: Conversation = [
        {
            "role": message["role"],
            "content": [
                {"type": "text", **part} if "text" in part else {"type": next(iter(part))}
                for part in message["parts"]
            ],
        }
        for message in messages
    ]
    if not clips_of(messages):
        return family.prepare(conversation, [_upright_on_white(name) for name in picture_names(messages)])
    media: list[Image.Image | SampledClip] = [
        _sample(family, part["video"]) if "video" in part else _upright_on_white(part["image"])
        for message in messages
        for part in message["parts"]
        if "text" not in part
    ]
    return _clips(family).prepare(conversation, media)


def _sample(family: Family, clip: Clip) -> SampledClip:
    metadata = _clips(family).sample(
        clip["frames"], clip["fps"], clip.get("take_fps"), clip.get("max_frames")
    )
    names = frame_names(clip)
    frames = [np.asarray(_upright_on_white(names[index])) for index in metadata.frames_indices]
    return SampledClip(np.stack(frames), metadata)


def _upright_on_white(name: str) -> Image.Image:
    with TemporaryDirectory() as scratch, Image.open(picture_file(name, Path(scratch))) as file:
        picture = ImageOps.exif_transpose(file).convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("RGB")


def _record_step(logits: NDArray[np.float32]) -> Step:
    order = np.argsort(-logits, kind="stable")
    ranked = logits[order].astype(np.float64)
    buckets = np.append(ranked[:TOP_TOKENS], np.logaddexp.reduce(ranked[TOP_TOKENS:]))
    logprobs = buckets - np.logaddexp.reduce(buckets)
    return {"ids": order[:TOP_TOKENS].tolist(), "logprobs": logprobs.round(DECIMALS).tolist()}
