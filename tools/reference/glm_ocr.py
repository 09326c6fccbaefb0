"""GLM-OCR."""

from functools import cached_property
from typing import Any

import torch
from transformers import Glm46VImageProcessorPil
from transformers.modeling_layers import MtpLayer
from transformers.models.glm46v.image_processing_pil_glm46v import smart_resize
from transformers.models.glm_ocr.modeling_glm_ocr import GlmOcrRMSNorm, GlmOcrTextDecoderLayer

from reference.family import ModelInput
from reference.qwen_vl import QwenVL
from reference.tensors import Tensors, fill


class GlmOcr(QwenVL):
    IMAGES_CLASS = Glm46VImageProcessorPil
    IMAGE_TOKEN = "<|image|>"
    COUNTED_FRAMES = 2

    def resized(self, height: int, width: int, fewest: int, most: int) -> Any:
        return smart_resize(self.COUNTED_FRAMES, height, width, self.COUNTED_FRAMES, self.unit, fewest, most)

    @cached_property
    def mtp_layer(self) -> Any:
        config, tensors = self.model.config.text_config, Tensors(self.folder)
        prefix = f"model.language_model.layers.{config.num_hidden_layers}."
        layer = MtpLayer(config, GlmOcrTextDecoderLayer, GlmOcrRMSNorm, layer_idx=0).eval()

        def read(name: str) -> torch.Tensor:
            return tensors[prefix + name.removeprefix("mtp_block.").replace("post_norm", "shared_head.norm")]

        fill(layer, read)
        return layer

    def draft_logits(self, prompt: ModelInput, answer: list[int], count: int) -> list[torch.Tensor]:
        """For the tokens after `answer`. Each draft reads the layer's own output for the one before.

        As in llama.cpp, the layer also runs on the first token, with zeros for the hidden state before it,
        and reads an image's embeddings where transformers would read the image token's.
        """
        model, decoder = self.model.model, self.model.model.language_model
        ids = torch.tensor([prompt.ids + answer])
        types = (ids == self.token_id(self.IMAGE_TOKEN)).long()
        types[0, len(prompt.ids) :] = 0
        positions, _ = model.get_rope_index(ids, types, prompt.tensors.get("image_grid_thw"))
        embeddings = decoder.embed_tokens(ids)
        if prompt.tiles:
            image = model.get_image_features(prompt.tensors["pixel_values"], prompt.tensors["image_grid_thw"])
            embeddings[types.bool()] = torch.cat(image.pooler_output)
        hidden = decoder(inputs_embeds=embeddings, position_ids=positions).last_hidden_state
        previous = torch.cat([torch.zeros_like(hidden[:, :1]), hidden[:, :-1]], dim=1)

        logits = []
        for _ in range(count):
            mask = torch.full((previous.shape[1],) * 2, -torch.inf).triu(1)
            rotation = decoder.rotary_emb(embeddings, positions)
            output = self.mtp_layer(embeddings, previous, rotation, mask, None, None)[:, -1:]
            logits.append(self.model.lm_head(output)[0, 0])
            embeddings = torch.cat([embeddings, decoder.embed_tokens(logits[-1].argmax().view(1, 1))], dim=1)
            previous = torch.cat([previous, output], dim=1)
            positions = torch.cat([positions, positions[..., -1:] + 1], dim=-1)
        return logits


REFERENCES = {"glm_ocr": GlmOcr}
