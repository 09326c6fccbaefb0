"""A checkpoint that is described before it is drawn, so that it can have any size."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from tiny.files import Dtype, write_weights
from tiny.weights import Tensor, Weights


@dataclass(frozen=True, kw_only=True)
class BaseCheckpoint(ABC):
    dtype: Dtype = "BF16"
    shards: int = 1
    plant: Callable[[Self, dict[str, Tensor]], None] | None = None

    @abstractmethod
    def weights(self) -> Weights:
        """Every tensor's name, shape and spread."""

    @abstractmethod
    def write_settings(self, folder: Path) -> None:
        """Every file but the weights."""

    def write(self: Self, folder: Path) -> None:
        tensors = self.weights().draw()
        if self.plant:
            self.plant(self, tensors)
        write_weights(folder, tensors, self.dtype, self.shards)
        self.write_settings(folder)
