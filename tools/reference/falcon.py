"""Falcon-OCR, both releases: its prompts, and the rows, positions and mask that they become."""

import math
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from comparison.questions import Question, Traits, about
from reference.falcon_decoder import Cache, FalconDecoder, Placement
from reference.falcon_sizes import PATCH, release_limits, whole_patches, within_sides
from reference.family import Conversation, ModelInput, Refusal, SteppedFamily, Steps
from reference.tensors import Tensors

CATEGORIES = (
    "text",
    "table",
    "formula",
    "caption",
    "footnote",
    "list-item",
    "page-footer",
    "page-header",
    "section-header",
    "title",
)
TASK_TOKEN = "<|OCR_PLAIN|>"
OPENING_KEYS = ("image_cls_token_id", *(f"image_reg_{number}_token_id" for number in range(1, 5)))
PLAIN = "Extract the text content from this image."


class Falcon(SteppedFamily):
    stop_tokens = ("<|end_of_query|>", "<|end_of_text|>")
    traits = Traits(
        photo=PLAIN,
        page=PLAIN,
        table="table",
        more_shapes={
            "enlarged": Question(about("pattern:100x37", ""), 12),
            "ties-to-even": Question(about("pattern:200x88", " Formula "), 12),
            "one-row": Question(about("pattern:2000x30", "table"), 12),
            "one-column": Question(about("pattern:30x2000", "plain"), 12),
            "far-positions": Question(about("pattern:200x88", PLAIN), 12, end_position=131_000),
        },
    )

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.config = self.read_json("config.json")
        self.limits = release_limits(self.config["max_seq_len"])

    def plan(self, width: int, height: int) -> tuple[int, int]:
        size = whole_patches(within_sides((width, height), self.limits), self.limits)
        return 1, math.prod(size) // PATCH**2

    def resized(self, picture: Image.Image) -> NDArray[np.uint8]:
        first = within_sides(picture.size, self.limits)
        second = whole_patches(first, self.limits)
        return np.array(
            picture.resize(first, Image.Resampling.BICUBIC).resize(second, Image.Resampling.BICUBIC)
        )

    def prepare(self, conversation: Conversation, pictures: list[Image.Image]) -> ModelInput:
        if [message["role"] for message in conversation] != ["user"]:
            raise Refusal
        tiles = [self.resized(picture) for picture in pictures]
        ids = []
        for tile in tiles:
            patches = [self.config["img_id"]] * (math.prod(tile.shape[:2]) // PATCH**2)
            ids += [*(self.config[key] for key in OPENING_KEYS), *patches, self.config["img_end_id"]]
        text = "".join(part.get("text", "") for part in conversation[0]["content"])
        return ModelInput(ids + self.tokenizer.encode(task_prompt(text)).ids, list(tiles), {"tiles": tiles})

    @cached_property
    def decoder(self) -> FalconDecoder:
        return FalconDecoder(self.config, Tensors(self.folder))

    def embed(self, prompt: ModelInput) -> torch.Tensor:
        ids = torch.tensor(prompt.ids)
        rows = self.decoder.weights["tok_embeddings.weight"][ids]
        if tiles := prompt.tensors["tiles"]:
            patches = torch.cat([patch_vectors(tile) for tile in tiles])
            rows[ids == self.config["img_id"]] = self.decoder.linear("img_projector", patches)
        return rows

    def hidden_states(self, prompt: ModelInput) -> torch.Tensor:
        return self.decoder.hidden_states(self.embed(prompt), self.place(prompt), {})

    def steps(self, prompt: ModelInput) -> Steps:
        table = self.decoder.weights["tok_embeddings.weight"]
        rows, placement = self.embed(prompt), self.place(prompt)
        cache: Cache = {}
        while True:
            token = yield self.decoder.last_logits(rows, placement, cache)
            rows = table[[token]]
            placement = Placement(
                placement.times[-1:] + 1, torch.zeros(1, 2), placement.last_visible[-1:] + 1
            )

    def place(self, prompt: ModelInput) -> Placement:
        ids = torch.tensor(prompt.ids)
        # A whole picture takes one step of time, at its first token.
        timeless = torch.tensor([self.config[key] for key in (*OPENING_KEYS[1:], "img_id", "img_end_id")])
        times = (~torch.isin(ids, timeless)).cumsum(0) - 1 + prompt.position_offset
        places, last_visible = torch.zeros(len(ids), 2), torch.arange(len(ids))
        starts = (ids == self.config["image_cls_token_id"]).nonzero().flatten().tolist()
        for start, tile in zip(starts, prompt.tensors["tiles"], strict=True):
            grid = patch_places(tile.shape[0] // PATCH, tile.shape[1] // PATCH)
            end_token = start + len(OPENING_KEYS) + len(grid)
            places[end_token - len(grid) : end_token] = grid
            last_visible[start:end_token] = end_token - 1
        return Placement(times.float(), places, last_visible)


def task_prompt(text: str) -> str:
    category = text.strip().lower()
    if category in ("", "plain"):
        text = PLAIN
    elif category in CATEGORIES:
        text = f"Extract the {category} content from this image."
    return text if text.endswith(TASK_TOKEN) else f"{text}\n{TASK_TOKEN}"


def patch_vectors(tile: NDArray[np.uint8]) -> torch.Tensor:
    """Patches row by row; within one, pixels row by row with the channel fastest."""
    values = (torch.from_numpy(tile) / 255 - 0.5) / 0.5
    return torch.stack(
        [patch.flatten() for band in values.split(PATCH) for patch in band.split(PATCH, dim=1)]
    )


def patch_places(rows: int, columns: int) -> torch.Tensor:
    """An axis of one patch gets the negative limit, as linspace gives."""
    y_limit, x_limit = math.sqrt(rows / columns), math.sqrt(columns / rows)
    ys, xs = torch.linspace(-y_limit, y_limit, rows), torch.linspace(-x_limit, x_limit, columns)
    return torch.cartesian_prod(ys, xs)


REFERENCES = {"falcon_ocr": Falcon}
