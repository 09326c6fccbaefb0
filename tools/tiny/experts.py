"""A mixture of experts, in each of the layouts that checkpoints have."""

import math
from dataclasses import dataclass
from typing import Literal

from tiny.weights import Weights

# The last expert that is chosen then has a small share, so a near tie for that place matters little.
ROUTER_GAIN = 2.5


@dataclass(frozen=True, kw_only=True)
class Experts:
    count: int
    used: int
    width: int  # neither the decoder's nor half of it, or the shapes could hide a missed transpose
    layout: Literal["fused", "transposed", "separate"] = "fused"

    def add_to(self, weights: Weights, router: str, prefix: str, stream_width: int, gain: float) -> None:
        weights.linear(router, self.count, stream_width, gain=ROUTER_GAIN)
        if self.layout == "separate":
            for expert in range(self.count):
                for name in ("gate", "up"):
                    weights.linear(f"{prefix}.{expert}.{name}_proj", self.width, stream_width)
                weights.linear(f"{prefix}.{expert}.down_proj", stream_width, self.width, gain=gain)
            return
        matrices = {"gate_up": (2 * self.width, stream_width, 1.0), "down": (stream_width, self.width, gain)}
        for name, (outputs, inputs, size) in matrices.items():
            shape = (inputs, outputs) if self.layout == "transposed" else (outputs, inputs)
            weights.add(f"{prefix}.{name}_proj", (self.count, *shape), size / math.sqrt(inputs))
