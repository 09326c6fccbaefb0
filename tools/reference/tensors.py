"""Reads a checkpoint one tensor at a time, so that no second copy of the weights is in memory."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from transformers.initialization import no_init_weights


class Tensors:
    def __init__(self, folder: Path) -> None:
        self.file_of: dict[str, Path] = {}
        for path in sorted(folder.glob("model*.safetensors")):
            with safe_open(path, "pt") as file:
                self.file_of |= dict.fromkeys(file.keys(), path)

    def __getitem__(self, name: str) -> torch.Tensor:
        with safe_open(self.file_of[name], "pt") as file:
            return file.get_tensor(name).to(torch.float32, copy=True)

    def tower_sizes(self, prefix: str, head_size: int) -> dict[str, int]:
        """No configuration file of the Phi models states them."""
        mlp_width, width = self[f"{prefix}.encoder.layers.0.mlp.fc1.weight"].shape
        layers = sum(
            name.startswith(f"{prefix}.encoder.") and name.endswith(".fc1.weight") for name in self.file_of
        )
        return {
            "hidden_size": width,
            "intermediate_size": mlp_width,
            "num_hidden_layers": layers,
            "num_attention_heads": width // head_size,
        }


def empty_model(model_class: Any, config: Any) -> Any:
    with no_init_weights():
        return model_class._from_config(config, attn_implementation="eager", dtype=torch.float32).eval()


def fill(model: Any, read: Callable[[str], torch.Tensor]) -> None:
    for name, parameter in model.named_parameters():
        values = read(name)
        if values.shape != parameter.shape:
            raise ValueError(f"{name} has the shape {values.shape}, not {parameter.shape}")
        parameter.data = values
