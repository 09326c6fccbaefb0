"""Phi-4-multimodal: transformers' class, filled from the published layout and given Pillow's pixels."""

import re
from functools import cached_property
from typing import Any

import torch
from PIL import Image
from transformers import Phi4MultimodalConfig, Phi4MultimodalForCausalLM

from reference.family import Conversation, ModelInput
from reference.phi import Phi, crops, cut_tiles, on_white
from reference.phi4mm_layout import PATCHES, TILE, Layout, lay_out
from reference.tensors import empty_model, fill

TOWER_HEAD_SIZE = 72
TOWER = "model.embed_tokens_extend.image_embed.img_processor"
IMAGE_TOKEN = "<|endoftext10|>"
PUBLISHED_NAMES = {
    "global_img_feature_extensor": "glb_GN",
    "sub_img_feature_extensor": "sub_GN",
    "img_projection_up": "img_projection.0",
    "img_projection_down": "img_projection.2",
}
HALF = (0.5, 0.5, 0.5)


class Phi4MM(Phi):
    stop_tokens = ("<|end|>", "<|endoftext|>")
    merged: bool | None = None  # whether the model's weights now hold the vision adapter; None before filling

    def layout(self, width: int, height: int) -> Layout:
        return lay_out(width, height, self.read_json("preprocessor_config.json")["dynamic_hd"])

    def plan(self, width: int, height: int) -> tuple[int, int]:
        layout = self.layout(width, height)
        return 1 + layout.columns * layout.rows, layout.tokens

    def canvas(self, picture: Image.Image) -> Image.Image:
        layout = self.layout(*picture.size)
        resized = picture.resize((layout.width, layout.height), Image.Resampling.BILINEAR)
        return on_white(resized, (TILE * layout.columns, TILE * layout.rows), (0, 0))

    def prepare(self, conversation: Conversation, pictures: list[Image.Image]) -> ModelInput:
        text = re.sub(r"<\|image_\d+\|>", IMAGE_TOKEN, self.render(conversation, "<|image_{}|>"))
        layouts = [self.layout(*picture.size) for picture in pictures]
        counts, image_id = (layout.tokens for layout in layouts), self.token_id(IMAGE_TOKEN)
        ids = []
        for id_ in self.tokenizer.encode(text).ids:
            ids += [id_] * (next(counts) if id_ == image_id else 1)
        canvases = [self.canvas(picture) for picture in pictures]
        tiles = [tile for canvas in canvases for tile in (None, *cut_tiles(canvas, TILE))]
        return ModelInput(ids, tiles, {"images": list(zip(layouts, canvases, strict=True))})

    @cached_property
    def model(self) -> Any:
        vision = self.tensors.tower_sizes(TOWER, TOWER_HEAD_SIZE)
        vision["image_token_id"] = self.token_id(IMAGE_TOKEN)
        config = Phi4MultimodalConfig(**self.decoder_settings(), vision_config=vision)
        model = empty_model(Phi4MultimodalForCausalLM, config)
        del model.model.embed_tokens_extend.audio_embed
        model.lm_head.weight = model.model.embed_tokens.weight
        return model

    def decoder_for(self, prompt: ModelInput) -> Any:
        wanted = bool(prompt.tensors["images"])
        if self.merged != wanted:
            self.merged = wanted
            fill(self.model, self.parameter)
        return self.model

    def parameter(self, name: str) -> torch.Tensor:
        layer = name.removesuffix(".weight")
        if f"{layer}.base_layer.weight" in self.tensors.file_of:
            base = self.tensors[f"{layer}.base_layer.weight"]
            return base + self.adapter(layer, "vision") if self.merged else base
        return self.tensors[".".join(PUBLISHED_NAMES.get(word, word) for word in name.split("."))]

    def adapter(self, layer: str, name: str) -> torch.Tensor:
        settings = self.config[f"{name}_lora"]
        down, up = (self.tensors[f"{layer}.lora_{half}.{name}.weight"] for half in "AB")
        return settings["lora_alpha"] / settings["r"] * (up @ down)

    def embed(self, decoder: Any, prompt: ModelInput) -> torch.Tensor:
        ids = torch.tensor([prompt.ids])
        rows = decoder.model.embed_tokens(ids)
        if images := prompt.tensors["images"]:
            image_rows = torch.cat([self.image_rows(layout, canvas) for layout, canvas in images])
            rows[ids == self.token_id(IMAGE_TOKEN)] = image_rows
        return rows

    def image_rows(self, layout: Layout, canvas: Image.Image) -> torch.Tensor:
        """One image at a time, so that no blank crops are needed to even out a batch."""
        return self.model.model.embed_tokens_extend.image_embed(
            torch.full((1, layout.tokens), self.token_id(IMAGE_TOKEN)),
            torch.zeros(1, layout.tokens, self.config["hidden_size"]),
            image_pixel_values=crops(canvas, TILE, HALF, HALF)[None],
            image_sizes=torch.tensor([[canvas.height, canvas.width]]),
            image_attention_mask=patch_masks(layout)[None],
        )[0]


def patch_masks(layout: Layout) -> torch.Tensor:
    """[crops, PATCHES, PATCHES]. The global view shows the padding, but is never masked."""
    valid_columns, valid_rows = layout.valid_patches
    valid = torch.zeros(PATCHES * layout.rows, PATCHES * layout.columns)
    valid[:valid_rows, :valid_columns] = 1
    tiles = [tile for band in valid.split(PATCHES) for tile in band.split(PATCHES, dim=1)]
    return torch.stack([torch.ones(PATCHES, PATCHES), *tiles])


REFERENCES = {"phi4mm": Phi4MM}
