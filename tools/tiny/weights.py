"""Random tensors, seeded by their names."""

import hashlib
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Tensor = NDArray[np.float32]


@dataclass(frozen=True)
class TensorSpec:
    shape: tuple[int, ...]
    deviation: float
    mean: float


class Weights:
    """Layers keep their input's magnitude, so that a mistake in any of them reaches the logits."""

    def __init__(self, seed: str) -> None:
        self.seed = seed
        self.specs: dict[str, TensorSpec] = {}  # no values yet, so that any size can be described

    def add(self, name: str, shape: tuple[int, ...], deviation: float, mean: float = 0) -> None:
        self.specs[name] = TensorSpec(shape, deviation, mean)

    def linear(self, name: str, outputs: int, *inputs: int, bias: bool = False, gain: float = 1) -> None:
        """Several `inputs` make it a convolution."""
        self.add(f"{name}.weight", (outputs, *inputs), gain / math.sqrt(math.prod(inputs)))
        if bias:
            self.add(f"{name}.bias", (outputs,), 0.2)

    def norm(self, name: str, width: int, bias: bool = False) -> None:
        self.add(f"{name}.weight", (width,), 0.25, mean=1)
        if bias:
            self.add(f"{name}.bias", (width,), 0.2)

    def draw(self) -> dict[str, Tensor]:
        return {name: self._draw(name, spec) for name, spec in self.specs.items()}

    def _draw(self, name: str, spec: TensorSpec) -> Tensor:
        # A hash and single roundings give the same bits with every numpy; its generators promise less.
        stream = hashlib.shake_128(f"{self.seed}/{name}".encode()).digest(4 * math.prod(spec.shape))
        uniform = np.frombuffer(stream, "<i4").astype(np.float64) / 2**31
        values = uniform * (spec.deviation * math.sqrt(3)) + spec.mean
        return values.astype(np.float32).reshape(spec.shape)


def repeat_values(_: object, tensors: dict[str, Tensor]) -> None:
    """A `plant` that makes a checkpoint's files compress well."""
    period = 499
    for name, values in tensors.items():
        tensors[name] = np.resize(values.ravel()[:period], values.shape)
