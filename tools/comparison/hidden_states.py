"""The prompts whose last hidden states are compared, and the little that is kept of them."""

import hashlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from comparison.pictures import ROOT
from comparison.questions import about, turn
from comparison.records import DECIMALS

PROMPTS = {
    "text": [turn("user", "What is  12 × 34, in the café?")],
    "image": about("pattern:440x150", "What is this?"),
}

# By llama-server's names for pooling.
Summary = dict[str, list[float]]


def record_path(model: str) -> Path:
    """`model` is a tiny kind or a Hub name."""
    return ROOT / "tests" / "data" / "parity" / "hidden-states" / f"{model.replace('/', '--')}.json"


def project(rows: NDArray[np.floating]) -> NDArray[np.float64]:
    """One number for each row, in which every column has an equal part."""
    width = rows.shape[1]
    signs = np.frombuffer(hashlib.shake_128(b"signs").digest(width), np.uint8) % 2 * 2.0 - 1
    return np.asarray(rows @ signs / width**0.5, np.float64)


def summarise(rows: NDArray[np.floating]) -> Summary:
    pooled = {"mean": rows.mean(axis=0), "cls": rows[0], "last": rows[-1], "none": project(rows)}
    return {name: values.astype(np.float64).round(DECIMALS).tolist() for name, values in pooled.items()}
