"""Scales single channels of a linear layer, adapters included, to plant the outliers of trained models."""

from tiny.weights import Tensor

OUTLIER = 1000  # times the other channels
CHANNEL = 37


def scale_output(tensors: dict[str, Tensor], layer: str, channel: int, factor: float) -> None:
    for name, tensor in tensors.items():
        if name.startswith(f"{layer}.") and ".lora_A." not in name:
            tensor[channel] *= factor


def scale_input(tensors: dict[str, Tensor], layer: str, channel: int | slice, factor: float) -> None:
    for name, tensor in tensors.items():
        if name.startswith(f"{layer}.") and name.endswith(".weight") and ".lora_B." not in name:
            tensor[:, channel] *= factor
