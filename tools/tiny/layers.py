"""The tensors of the towers and decoders that several families share."""

from dataclasses import dataclass

from tiny.weights import Weights

# Sharper attention than unit gains give, so that positions and masks matter.
QUERY_KEY_GAIN = 1.4
# The size of a residual stream's values where a norm's epsilon is to matter.
SMALL_RESIDUAL = 0.01
LOGIT_DEVIATION = 3


@dataclass(frozen=True, kw_only=True)
class Tower:
    width: int
    mlp_width: int
    layers: int
    heads: int
    tile: int
    patch: int


@dataclass(frozen=True, kw_only=True)
class Decoder:
    width: int
    mlp_width: int
    layers: int
    heads: int
    kv_heads: int
    stated_head_size: int | None = None

    @property
    def head_size(self) -> int:
        return self.stated_head_size or self.width // self.heads


def add_siglip(weights: Weights, prefix: str, tower: Tower) -> None:
    width, patch = tower.width, tower.patch
    weights.linear(f"{prefix}.embeddings.patch_embedding", width, 3, patch, patch, bias=True, gain=2)
    weights.add(f"{prefix}.embeddings.position_embedding.weight", ((tower.tile // patch) ** 2, width), 0.5)
    _add_tower_blocks(weights, prefix, tower)


def add_clip(weights: Weights, prefix: str, tower: Tower) -> None:
    width, patch = tower.width, tower.patch
    weights.add(f"{prefix}.embeddings.class_embedding", (width,), 1)
    weights.linear(f"{prefix}.embeddings.patch_embedding", width, 3, patch, patch)
    positions = 1 + (tower.tile // patch) ** 2
    weights.add(f"{prefix}.embeddings.position_embedding.weight", (positions, width), 0.5)
    weights.norm(f"{prefix}.pre_layrnorm", width, bias=True)
    _add_tower_blocks(weights, prefix, tower)


def _add_tower_blocks(weights: Weights, prefix: str, tower: Tower) -> None:
    width = tower.width
    for index in range(tower.layers):
        layer = f"{prefix}.encoder.layers.{index}"
        weights.norm(f"{layer}.layer_norm1", width, bias=True)
        for name, gain in {"q": QUERY_KEY_GAIN, "k": QUERY_KEY_GAIN, "v": 1, "out": 0.5}.items():
            weights.linear(f"{layer}.self_attn.{name}_proj", width, width, bias=True, gain=gain)
        weights.norm(f"{layer}.layer_norm2", width, bias=True)
        weights.linear(f"{layer}.mlp.fc1", tower.mlp_width, width, bias=True)
        weights.linear(f"{layer}.mlp.fc2", width, tower.mlp_width, bias=True, gain=0.5)
    weights.norm(f"{prefix}.post_layernorm", width, bias=True)


def add_llama(weights: Weights, prefix: str, decoder: Decoder, vocabulary_size: int) -> None:
    width, kv_width = decoder.width, decoder.kv_heads * decoder.head_size
    # Small enough to serve as the output matrix too.
    weights.linear(f"{prefix}.embed_tokens", vocabulary_size, width, gain=3)
    for index in range(decoder.layers):
        layer = f"{prefix}.layers.{index}"
        weights.norm(f"{layer}.input_layernorm", width)
        weights.linear(f"{layer}.self_attn.q_proj", width, width, gain=QUERY_KEY_GAIN)
        weights.linear(f"{layer}.self_attn.k_proj", kv_width, width, gain=QUERY_KEY_GAIN)
        weights.linear(f"{layer}.self_attn.v_proj", kv_width, width)
        weights.linear(f"{layer}.self_attn.o_proj", width, width)
        weights.norm(f"{layer}.post_attention_layernorm", width)
        weights.linear(f"{layer}.mlp.gate_proj", decoder.mlp_width, width)
        weights.linear(f"{layer}.mlp.up_proj", decoder.mlp_width, width)
        weights.linear(f"{layer}.mlp.down_proj", width, decoder.mlp_width, gain=2)
    weights.norm(f"{prefix}.norm", width)
