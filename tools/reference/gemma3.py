"""Gemma 3 with its tower."""

from pathlib import Path

import numpy as np
import torch
from PIL.Image import Image
from transformers import Gemma3ImageProcessorPil, Gemma3Processor

from reference.chat_model import ChatModel
from reference.family import Conversation, ModelInput


class Gemma3(ChatModel):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.images = Gemma3ImageProcessorPil.from_pretrained(folder)
        self.view_tokens: int = self.processor_settings["image_seq_length"]
        self.processor = Gemma3Processor(self.images, self.text_settings, image_seq_length=self.view_tokens)
        # Gemma3Processor would put its defaults before the file's values. Here they only replace nulls.
        for name, default in Gemma3Processor.images_kwargs.items():
            if getattr(self.images, name) is None:
                setattr(self.images, name, default)

    def prepare(self, conversation: Conversation, pictures: list[Image]) -> ModelInput:
        text = self.render(conversation)
        if not pictures:
            return ModelInput(self.encode(text), [], {})
        inputs = self.images(pictures, return_tensors="pt")
        expansions = [self.processor.replace_image_token(inputs, index) for index in range(len(pictures))]
        ids = self.encode(text, self.processor.boi_token, expansions)
        views = self.images(pictures, do_rescale=False, do_normalize=False)["pixel_values"]
        # Without these the model is causal inside images too, and says nothing.
        types = (torch.tensor([ids]) == self.token_id("<image_soft_token>")).long()
        return ModelInput(
            ids,
            [view.transpose(1, 2, 0).astype(np.uint8) for view in views],
            {"pixel_values": inputs["pixel_values"], "token_type_ids": types},
        )

    def plan(self, width: int, height: int) -> tuple[int, int]:
        views = 1
        if self.images.do_pan_and_scan:
            crops = self.images.pan_and_scan(
                np.broadcast_to(0, (3, height, width)),
                self.images.pan_and_scan_min_crop_size,
                self.images.pan_and_scan_max_num_crops,
                self.images.pan_and_scan_min_ratio_to_activate,
            )
            views += len(crops)
        return views, views * self.view_tokens


REFERENCES = {"gemma3": Gemma3}
