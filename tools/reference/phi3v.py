"""Phi-3.5-Vision and Phi-3-Vision: transformers' CLIP and Phi-3, joined here."""

import math
import re
from functools import cached_property
from typing import Any

import torch
from PIL import Image
from torch.nn import functional
from transformers import CLIPVisionConfig, CLIPVisionModel, Phi3Config, Phi3ForCausalLM

from reference.family import Conversation, ModelInput, Refusal
from reference.phi import Phi, crops, cut_tiles, on_white
from reference.tensors import empty_model, fill

TILE, PATCH, TOWER_HEAD_SIZE = 336, 14, 64
CELLS = TILE // PATCH // 2  # along a tile's side
IMAGE = "model.vision_embed_tokens"
TOWER = f"{IMAGE}.img_processor.vision_model"


class Phi3V(Phi):
    stop_tokens = ("<|end|>", "<|endoftext|>", "</s>")

    @cached_property
    def preprocessor(self) -> Any:
        return self.read_json("preprocessor_config.json")

    def plan(self, width: int, height: int) -> tuple[int, int]:
        long, short = self.resized(width, height)
        columns, rows = long // TILE, math.ceil(short / TILE)
        if width < height:
            columns, rows = rows, columns
        return 1 + rows * columns, CELLS * rows * (CELLS * columns + 1) + 1 + CELLS * (CELLS + 1)

    def resized(self, width: int, height: int) -> tuple[int, int]:
        """The long side, then the short one."""
        limit, ratio = self.preprocessor["num_crops"], max(width, height) / min(width, height)
        along = max(tiles for tiles in range(1, limit + 1) if tiles * math.ceil(tiles / ratio) <= limit)
        short = int(along * TILE / ratio)
        if short == 0:
            raise Refusal
        return along * TILE, short

    def canvas(self, picture: Image.Image) -> Image.Image:
        # Turning a portrait on its side changes which axis Pillow resamples first.
        if picture.width < picture.height:
            return self.canvas(picture.transpose(Image.Transpose.TRANSPOSE)).transpose(
                Image.Transpose.TRANSPOSE
            )
        long, short = self.resized(*picture.size)
        padded = TILE * math.ceil(short / TILE)
        resized = picture.resize((long, short), Image.Resampling.BILINEAR)
        return on_white(resized, (long, padded), (0, (padded - short) // 2))

    def prepare(self, conversation: Conversation, pictures: list[Image.Image]) -> ModelInput:
        # Each stretch of text between images is encoded alone, and so gets its own start token.
        first, *others = re.split(r"<\|image_\d+\|>", self.render(conversation, "<|image_{}|>\n"))
        ids = self.tokenizer.encode(first).ids
        for picture, text in zip(pictures, others, strict=True):
            ids += [self.token_id("<|image|>")] * self.plan(*picture.size)[1]
            ids += self.tokenizer.encode(text).ids
        canvases = [self.canvas(picture) for picture in pictures]
        tiles = [tile for canvas in canvases for tile in (None, *cut_tiles(canvas, TILE))]
        return ModelInput(ids, tiles, {"canvases": canvases})

    @cached_property
    def tower(self) -> Any:
        sizes = self.tensors.tower_sizes(TOWER, TOWER_HEAD_SIZE)
        config = CLIPVisionConfig(
            **sizes, image_size=TILE, patch_size=PATCH, hidden_act="quick_gelu", layer_norm_eps=1e-5
        )
        tower = empty_model(CLIPVisionModel, config)
        fill(tower, lambda name: self.tensors[f"{TOWER}.{name}"])
        return tower

    @cached_property
    def decoder(self) -> Any:
        decoder = empty_model(Phi3ForCausalLM, Phi3Config(**self.decoder_settings()))
        fill(decoder, lambda name: self.tensors[name])
        return decoder

    def decoder_for(self, prompt: ModelInput) -> Any:
        return self.decoder

    def embed(self, decoder: Any, prompt: ModelInput) -> torch.Tensor:
        ids = torch.tensor([prompt.ids])
        rows = decoder.model.embed_tokens(ids)
        if canvases := prompt.tensors["canvases"]:
            features = torch.cat([self.features(canvas) for canvas in canvases])
            rows[ids == self.token_id("<|image|>")] = self.project(features)
        return rows

    def features(self, canvas: Image.Image) -> torch.Tensor:
        pixels = crops(canvas, TILE, self.preprocessor["image_mean"], self.preprocessor["image_std"])
        global_view, *tiles = (self.cells(crop) for crop in pixels)
        columns = canvas.width // TILE
        bands = [torch.cat(tiles[start : start + columns], dim=1) for start in range(0, len(tiles), columns)]
        divider = self.tensors[f"{IMAGE}.glb_GN"].view(1, -1)
        return torch.cat([self.with_row_ends(torch.cat(bands)), divider, self.with_row_ends(global_view)])

    def cells(self, crop: torch.Tensor) -> torch.Tensor:
        """[CELLS, CELLS, 4 widths]: each holds a square of four patches, in reading order."""
        hidden = self.tower(crop[None], output_hidden_states=True).hidden_states[-2]
        patches = hidden[0, 1:].view(2 * CELLS, 2 * CELLS, -1)
        return torch.cat([patches[y::2, x::2] for y in (0, 1) for x in (0, 1)], dim=2)

    def with_row_ends(self, cells: torch.Tensor) -> torch.Tensor:
        row_end = self.tensors[f"{IMAGE}.sub_GN"].view(1, 1, -1)
        return torch.cat([cells, row_end.expand(len(cells), 1, -1)], dim=1).flatten(0, 1)

    def project(self, features: torch.Tensor) -> torch.Tensor:
        def linear(index: int, values: torch.Tensor) -> torch.Tensor:
            layer = f"{IMAGE}.img_projection.{index}"
            return functional.linear(values, self.tensors[f"{layer}.weight"], self.tensors[f"{layer}.bias"])

        return linear(2, functional.gelu(linear(0, features)))


REFERENCES = {"phi3_v": Phi3V}
