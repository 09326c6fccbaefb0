"""Runs a model's reference on a suite and records what it does."""

import hashlib
import json
import sys
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from huggingface_hub import snapshot_download
from numpy.typing import NDArray
from PIL import Image, ImageOps

from comparison.cases import SUITES, Question, sweep_sizes
from comparison.pictures import picture_file
from comparison.records import DECIMALS, Case, Record, Step, run_length_code
from reference import FAMILIES
from reference.family import Conversation, Family

TOP_TOKENS = 32


def record_reference(model: str, suite: str) -> Record:
    family = _load_family(model)
    cases = {}
    for name, question in SUITES[suite](family.instructions).items():
        print(f"Running the reference on {name}", file=sys.stderr)
        cases[name] = _record_case(family, question)
    return {
        "made_with": {name: version(name) for name in ("transformers", "torch", "tokenizers", "pillow")},
        "cases": cases,
        "plans": [[*size, *family.plan(*size)] for size in sweep_sizes()],
    }


def _load_family(model: str) -> Family:
    folder = Path(model)
    if not folder.is_dir():
        name, _, revision = model.partition("@")
        wanted = ["*.json", "*.jinja", "*.safetensors"]
        folder = Path(snapshot_download(name, revision=revision or None, allow_patterns=wanted))
    model_type = json.loads((folder / "config.json").read_bytes()).get("model_type")
    if model_type not in FAMILIES:
        sys.exit(f"{model}: no reference for the model type {model_type}, only for {', '.join(FAMILIES)}")
    return FAMILIES[model_type](folder)


def _record_case(family: Family, question: Question) -> Case:
    conversation: Conversation = [
        {
            "role": message["role"],
            "content": [
                {"type": "image"} if "image" in part else {"type": "text", **part}
                for part in message["parts"]
            ],
        }
        for message in question.messages
    ]
    names = [part["image"] for message in question.messages for part in message["parts"] if "image" in part]
    prompt = family.prepare(conversation, [_upright_on_white(name) for name in names])
    steps = [_record_step(logits) for logits in family.greedy_logits(prompt, question.max_tokens)]
    return {
        "messages": question.messages,
        "prompt_ids": run_length_code(prompt.ids),
        "tiles": [hashlib.sha256(tile.tobytes()).hexdigest() for tile in prompt.tiles],
        "answer": family.tokenizer.decode([step["ids"][0] for step in steps], skip_special_tokens=False),
        "steps": steps,
    }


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
