"""What the Phi references share: the chat template, the crops, and generation across LongRoPE's switch."""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch.nn import functional
from transformers import DynamicCache
from transformers.utils.chat_template_utils import render_jinja_template

from comparison.questions import Question, Traits, about
from reference.family import Conversation, ModelInput, SteppedFamily, Steps
from reference.tensors import Tensors

DECODER_KEYS = (
    "vocab_size",
    "hidden_size",
    "intermediate_size",
    "num_hidden_layers",
    "num_attention_heads",
    "num_key_value_heads",
    "hidden_act",
    "rms_norm_eps",
    "max_position_embeddings",
    "original_max_position_embeddings",
    "pad_token_id",
)


class Phi(SteppedFamily):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.config = self.read_json("config.json")
        self.tensors = Tensors(folder)
        self.rope_switch: int = self.config["original_max_position_embeddings"]
        messages = about("pattern:440x150", "Read this list:")
        more_shapes = {
            "grain": Question(about("grain:896x150", "What is this?"), 12),
            # Enlarged, so that Pillow resamples the width first unless the picture is turned.
            "small-portrait": Question(about("pattern:130x300", "What is this?"), 12),
            "across-switch": Question(messages, 12, prompt_tokens=self.rope_switch - 5),
            "above-switch": Question(messages, 12, prompt_tokens=self.rope_switch + 1),
            "far-positions": Question(messages, 12, end_position=131_000),
        }
        self.traits = Traits(more_shapes=more_shapes)

    @abstractmethod
    def decoder_for(self, prompt: ModelInput) -> Any:
        """The causal language model that answers this prompt."""

    @abstractmethod
    def embed(self, decoder: Any, prompt: ModelInput) -> torch.Tensor:
        """[1, rows, width], with the images' rows in place."""

    def hidden_states(self, prompt: ModelInput) -> torch.Tensor:
        decoder = self.decoder_for(prompt)
        return decoder.model(inputs_embeds=self.embed(decoder, prompt)).last_hidden_state[0]

    def steps(self, prompt: ModelInput) -> Steps:
        decoder = self.decoder_for(prompt)
        rows, cache = self.embed(decoder, prompt), DynamicCache()
        while True:
            positions = torch.arange(rows.shape[1])[None] + prompt.position_offset
            if self.restarts_at(prompt.position_offset + rows.shape[1]):
                cache = DynamicCache()
            cached = cache.get_seq_length()
            output = decoder(
                inputs_embeds=rows[:, cached:],
                position_ids=positions[:, cached:],
                past_key_values=cache,
                logits_to_keep=1,
            )
            token = yield output.logits[0, -1]
            rows = torch.cat([rows, decoder.model.embed_tokens(torch.tensor([[token]]))], dim=1)

    def restarts_at(self, length: int) -> bool:
        """The long factors apply to every row, so nothing computed with the short ones can stay."""
        return length == self.rope_switch + 1

    def decoder_settings(self) -> dict[str, Any]:
        rope = {
            "rope_type": "longrope",
            "rope_theta": self.config["rope_theta"],
            "partial_rotary_factor": self.config.get("partial_rotary_factor", 1.0),
            "original_max_position_embeddings": self.rope_switch,
            "factor": self.config["max_position_embeddings"] / self.rope_switch,
            **{key: self.config["rope_scaling"][key] for key in ("short_factor", "long_factor")},
        }
        settings = {key: self.config[key] for key in DECODER_KEYS}
        return settings | {"rope_parameters": rope, "bos_token_id": None, "eos_token_id": 0}

    def render(self, conversation: Conversation, image_tag: str) -> str:
        """The templates take strings only. `image_tag` has {} for the image's number."""
        numbers = count(1)

        def spell(part: dict[str, str]) -> str:
            return image_tag.format(next(numbers)) if part["type"] == "image" else part["text"]

        flat = [{**message, "content": "".join(map(spell, message["content"]))} for message in conversation]
        template = self.read_json("tokenizer_config.json")["chat_template"]
        (rendered,), _ = render_jinja_template([flat], chat_template=template, add_generation_prompt=True)
        return str(rendered)


def on_white(picture: Image.Image, size: tuple[int, int], corner: tuple[int, int]) -> Image.Image:
    canvas = Image.new("RGB", size, "white")
    canvas.paste(picture, corner)
    return canvas


def cut_tiles(canvas: Image.Image, side: int) -> list[NDArray[np.uint8]]:
    corners = [(x, y) for y in range(0, canvas.height, side) for x in range(0, canvas.width, side)]
    return [np.array(canvas.crop((x, y, x + side, y + side))) for x, y in corners]


def crops(canvas: Image.Image, side: int, mean: Sequence[float], std: Sequence[float]) -> torch.Tensor:
    """[crops, 3, side, side]: the global view, then the tiles row by row."""

    def normalised(pixels: NDArray[np.uint8]) -> torch.Tensor:
        values = (torch.from_numpy(pixels) / 255 - torch.tensor(mean)) / torch.tensor(std)
        return values.permute(0, 3, 1, 2).contiguous()

    whole = normalised(np.array(canvas)[None])
    global_view = functional.interpolate(whole, (side, side), mode="bicubic", antialias=False)
    return torch.cat([global_view, normalised(np.stack(cut_tiles(canvas, side)))])
