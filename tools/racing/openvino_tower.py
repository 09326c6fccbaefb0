"""The tower and projector of an Idefics3 or SmolVLM checkpoint, under OpenVINO."""

import sys
import time
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

# OpenVINO and NNCF report their use over the network, unless this module fails to import.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino  # noqa: E402

Pixels = NDArray[np.float32]
VERSION: str = openvino.get_version()


def tile(picture: Image.Image, side: int) -> Pixels:
    levels = np.asarray(picture.convert("RGB").resize((side, side), Image.Resampling.LANCZOS), np.float32)
    return np.ascontiguousarray(levels.transpose(2, 0, 1)[None] / 127.5 - 1, np.float32)


def convert(model: str, pictures: list[Image.Image], folder: Path) -> None:
    """Writes float32.xml, and int8.xml as NNCF calibrates it on the pictures and their middles."""
    import nncf
    import torch
    from transformers import AutoModelForImageTextToText

    whole = AutoModelForImageTextToText.from_pretrained(model, dtype=torch.float32).model

    class WholeTile(torch.nn.Module):  # type: ignore[misc]
        """No patch is padding, so it needs neither a mask nor the search for each patch's position."""

        def __init__(self) -> None:
            super().__init__()
            self.vision, self.connector = whole.vision_model, whole.connector

        def forward(self, pixels: Any) -> Any:
            embeddings = self.vision.embeddings
            rows = embeddings.patch_embedding(pixels).flatten(2).transpose(1, 2)
            rows = self.vision.encoder(rows + embeddings.position_embedding.weight).last_hidden_state
            return self.connector(self.vision.post_layernorm(rows))

    middles = [p.crop((p.width // 4, p.height // 4, 3 * p.width // 4, 3 * p.height // 4)) for p in pictures]
    tiles = [tile(picture, whole.config.vision_config.image_size) for picture in pictures + middles]
    with torch.no_grad():
        wide = openvino.convert_model(
            WholeTile().eval(), example_input=torch.from_numpy(tiles[0]), input=list(tiles[0].shape)
        )
    openvino.save_model(wide, folder / "float32.xml", compress_to_fp16=False)
    narrow = nncf.quantize(
        wide, nncf.Dataset(tiles), subset_size=len(tiles), model_type=nncf.ModelType.TRANSFORMER
    )
    openvino.save_model(narrow, folder / "int8.xml", compress_to_fp16=False)


def float_type() -> str:
    """The fastest that this processor has."""
    has_bf16 = "BF16" in openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    return "BF16" if has_bf16 else "float32"


class OpenVinoTower:
    def __init__(self, folder: Path, number_type: str, threads: int, picture: Image.Image) -> None:
        """`number_type` is float32, BF16 or int8."""
        floats = float_type() if number_type == "int8" else number_type
        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": threads,
            "ENABLE_HYPER_THREADING": True,  # or else it would use fewer threads than it is given
            "INFERENCE_PRECISION_HINT": "bf16" if floats == "BF16" else "f32",
        }
        file = folder / ("int8.xml" if number_type == "int8" else "float32.xml")
        compiled = openvino.Core().compile_model(file, "CPU", settings)
        self.threads: int = compiled.get_property("INFERENCE_NUM_THREADS")
        self._pixels = tile(picture, compiled.input().shape[-1])
        self._request = compiled.create_infer_request()

    def features(self) -> Pixels:
        return np.array(self._request.infer([self._pixels])[0], np.float32)

    def seconds(self, tiles: int) -> float:
        """The median for one tile."""
        times = []
        for _ in range(tiles):
            start = time.perf_counter()
            self.features()
            times.append(time.perf_counter() - start)
        return median(times)
