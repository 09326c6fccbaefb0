"""SmolVLM, SmolVLM2, SmolDocling and granite-docling."""

from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from PIL.Image import Image
from transformers import (
    Idefics3ImageProcessorPil,
    Idefics3Processor,
    SmolVLMImageProcessorPil,
)
from transformers.image_processing_backends import PilBackend
from transformers.models.smolvlm.processing_smolvlm import get_image_prompt_string
from transformers.utils.chat_template_utils import render_jinja_template

from comparison.questions import Traits
from reference.clips import ClipReference, SampledClip
from reference.family import Conversation, ModelInput
from reference.pretrained import Pretrained

IMAGE_PROCESSORS = {"idefics3": Idefics3ImageProcessorPil, "smolvlm": SmolVLMImageProcessorPil}
MARKERS = ("<fake_token_around_image>", "<image>", "<global-img>")


class SmolVLMClips(ClipReference):
    def indices(self, videos: Any, metadata: Any, fps: float | None, max_frames: int | None) -> Any:
        return videos.sample_frames(metadata, num_frames=max_frames, fps=fps)

    def tensors(self, inputs: Any, media: list[Image | SampledClip]) -> dict[str, Any]:
        """The processor has one name for the pixels of images and of videos, and keeps only the latter."""
        parts = [
            self.processor.image_processor([[item]], return_tensors="pt")
            if isinstance(item, Image)
            else self.processor.video_processor([item.frames], return_tensors="pt")
            for item in media
        ]
        return {"pixel_values": torch.cat([part["pixel_values"] for part in parts], dim=1)}


class Idefics3(Pretrained):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        model_type = self.read_json("config.json")["model_type"]
        self.processor = IMAGE_PROCESSORS[model_type].from_pretrained(folder)
        settings, _ = Idefics3Processor.get_processor_dict(folder)
        self.template = settings["chat_template"]
        self.tile_tokens: int = settings["image_seq_len"]
        if self.tokenizer.token_to_id("<doctag>") is not None:
            self.traits = Traits(page="Convert this page to docling.", table="Convert table to OTSL.")

    def prepare(self, conversation: Conversation, pictures: list[Image]) -> ModelInput:
        (rendered,), _ = render_jinja_template(
            [conversation], chat_template=self.template, add_generation_prompt=True
        )
        if not pictures:
            return ModelInput(self.tokenizer.encode(rendered).ids, [], {})

        tensors = dict(self.processor([pictures], return_tensors="pt", return_row_col_info=True))
        text, *after_images = rendered.split("<image>")
        grids = zip(tensors.pop("rows")[0], tensors.pop("cols")[0], after_images, strict=True)
        for rows, columns, after in grids:
            text += get_image_prompt_string(rows, columns, self.tile_tokens, *MARKERS) + after
        planes = self.processor([pictures], do_rescale=False, do_normalize=False)["pixel_values"][0]
        tiles = [tile.transpose(1, 2, 0).astype(np.uint8) for tile in planes]
        return ModelInput(self.tokenizer.encode(text).ids, tiles, tensors)

    def clip_reference(self) -> ClipReference:
        return SmolVLMClips(self, self.processor)

    def plan(self, width: int, height: int) -> tuple[int, int]:
        if not self.processor.do_image_splitting:
            return 1, self.tile_tokens

        # get_number_of_image_patches rounds differently, so run the real steps on pictures without pixels.
        def resize_to_blank(_processor: object, _image: object, size: Any, **_options: object) -> Any:
            return np.broadcast_to(0, (3, size.height, size.width))

        tile_size = self.processor.max_image_size
        with patch.object(PilBackend, "resize", resize_to_blank):
            picture = self.processor.resize(np.broadcast_to(0, (3, height, width)), self.processor.size)
            picture = self.processor.resize_for_vision_encoder(picture, tile_size["longest_edge"])
            tiles, _, _ = self.processor.split_images(picture, tile_size)
        return len(tiles), len(tiles) * self.tile_tokens


REFERENCES = {"idefics3": Idefics3, "smolvlm": Idefics3}
