"""Falcon-OCR's decoder in plain PyTorch. transformers has no class for it."""

from dataclasses import dataclass
from typing import Any

import torch

from reference.tensors import Tensors

WEIGHTLESS_EPSILON = 2**-23

# For each layer, the keys and the values: [rows, query heads, head size].
Cache = dict[int, tuple[torch.Tensor, torch.Tensor]]


@dataclass(frozen=True)
class Placement:
    times: torch.Tensor  # [rows]
    places: torch.Tensor  # [rows, 2]: y and x, both 0 outside a picture
    last_visible: torch.Tensor  # [rows]: each row sees the sequence up to this index


def rms_norm(values: torch.Tensor, epsilon: float = WEIGHTLESS_EPSILON) -> torch.Tensor:
    return values * torch.rsqrt(values.square().mean(-1, keepdim=True) + epsilon)


def rotate(heads: torch.Tensor, angles: torch.Tensor) -> torch.Tensor:
    even, odd, cos, sin = heads[..., 0::2], heads[..., 1::2], angles.cos(), angles.sin()
    return torch.stack([even * cos - odd * sin, even * sin + odd * cos], dim=-1).flatten(-2)


class FalconDecoder:
    def __init__(self, config: dict[str, Any], tensors: Tensors) -> None:
        self.config = config
        self.weights = {name: tensors[name] for name in tensors.file_of}

    def linear(self, name: str, values: torch.Tensor) -> torch.Tensor:
        return values @ self.weights[f"{name}.weight"].T

    def hidden_states(self, rows: torch.Tensor, placement: Placement, cache: Cache) -> torch.Tensor:
        angles = self.angles(placement)
        for layer in range(self.config["n_layers"]):
            rows = rows + self.attention(layer, rms_norm(rows), angles, placement.last_visible, cache)
            rows = rows + self.feed_forward(layer, rms_norm(rows))
        return self.weights["norm.weight"] * rms_norm(rows, self.config["norm_eps"])

    def last_logits(self, rows: torch.Tensor, placement: Placement, cache: Cache) -> torch.Tensor:
        return self.linear("output", self.hidden_states(rows, placement, cache)[-1])

    def angles(self, placement: Placement) -> torch.Tensor:
        """[rows, query heads, pairs]: half of the pairs turn with time, and half with the place."""
        pairs = self.config["head_dim"] // 4
        frequencies = 1 / self.config["rope_theta"] ** (torch.arange(pairs) / pairs)
        spatial = torch.einsum("ra,hpa->rhp", placement.places, self.weights["freqs_cis_golden"])
        temporal = placement.times[:, None, None] * frequencies
        return torch.cat([temporal.expand_as(spatial), spatial], dim=-1)

    def per_query_head(self, kv_heads: torch.Tensor) -> torch.Tensor:
        return kv_heads.repeat_interleave(self.config["n_heads"] // self.config["n_kv_heads"], dim=1)

    def attention(
        self, layer: int, rows: torch.Tensor, angles: torch.Tensor, last_visible: torch.Tensor, cache: Cache
    ) -> torch.Tensor:
        name, head_size = f"layers.{layer}.attention", self.config["head_dim"]
        fused = self.linear(f"{name}.wqkv", rows).view(len(rows), -1, head_size)
        counts = [self.config["n_heads"], self.config["n_kv_heads"], self.config["n_kv_heads"]]
        queries, keys, values = fused.split(counts, dim=1)
        queries = rotate(rms_norm(queries), angles)
        # A shared key is turned differently for each of its query heads.
        keys = rotate(self.per_query_head(rms_norm(keys)), angles)
        values = self.per_query_head(values)
        if layer in cache:
            keys, values = torch.cat([cache[layer][0], keys]), torch.cat([cache[layer][1], values])
        cache[layer] = keys, values

        hidden = torch.arange(len(keys)) > last_visible[:, None]
        outputs = []
        for head, sink in enumerate(self.weights[f"{name}.sinks"]):
            scores = (queries[:, head] @ keys[:, head].T / head_size**0.5).masked_fill(hidden, -torch.inf)
            shares = torch.cat([scores, sink.expand(len(rows), 1)], dim=1).softmax(dim=1)
            outputs.append(shares[:, :-1] @ values[:, head])
        return self.linear(f"{name}.wo", torch.cat(outputs, dim=1))

    def feed_forward(self, layer: int, rows: torch.Tensor) -> torch.Tensor:
        fused = self.linear(f"layers.{layer}.feed_forward.w13", rows)
        return self.linear(f"layers.{layer}.feed_forward.w2", fused[:, 0::2].relu().square() * fused[:, 1::2])
