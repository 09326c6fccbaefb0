"""Puts a record's prompts to fovea, through the program in tests/parity."""

import json
import subprocess
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from comparison.pictures import ROOT, picture_file
from comparison.records import Record, clips_of, frame_names, picture_names, run_length_code

DEFAULT_DRIVER = ROOT / "build" / "fovea_parity"


class DriverError(Exception):
    """fovea failed before it could answer."""


@dataclass(frozen=True)
class Arithmetic:
    """As in ModelOptions."""

    precision: str = "exact"
    key_bits: int = 16
    value_bits: int = 16


EXACT = Arithmetic()


def run_fovea(
    driver: Path,
    model: str,
    expected: Record,
    projector: str = "",
    quantize: str = "",
    arithmetic: Arithmetic = EXACT,
    adapters: Mapping[Path, float] | None = None,
) -> Record:
    """`projector` and `quantize` are as in ModelOptions, and `adapters` has each one's scale."""
    refused = expected.get("refused", {})
    names = {
        name
        for messages in [*(case["messages"] for case in expected["cases"].values()), *refused.values()]
        for name in sum(map(frame_names, clips_of(messages)), picture_names(messages))
    }
    with TemporaryDirectory() as scratch:
        # Only the questions, so that no expected value can come back as fovea's.
        request = {
            "projector": projector,
            "quantize": quantize,
            "adapters": [[str(path), scale] for path, scale in (adapters or {}).items()],
            **asdict(arithmetic),
            "pictures": {name: str(picture_file(name, Path(scratch))) for name in names},
            "cases": {
                name: {
                    "messages": case["messages"],
                    "position_offset": case.get("position_offset", 0),
                    "batch_rows": case.get("batch_rows", 0),
                    "steps": [step["ids"] for step in case["steps"]],
                }
                for name, case in expected["cases"].items()
            },
            "sees_images": any(case["tiles"] for case in expected["cases"].values()),
            "doubtful": refused,
            "added_tokens": [id_ for id_, _ in expected.get("stops", [])],
            "sizes": [plan[:2] for plan in expected["plans"]],
            "clips": [plan[:6] for plan in expected.get("clip_plans", [])],
        }
        reply = _call(driver, "answer", model, request)
    for case in reply["cases"].values():
        case["prompt_ids"] = run_length_code(case["prompt_ids"])
    actual: Record = reply
    return actual


def measure_black_pictures(
    driver: Path, model: str, sizes: list[tuple[int, int]], max_tokens: int | None = None
) -> list[Any]:
    """For each size, `tokens` and each tile's `black` box (x, y, width, height); None if it is refused."""
    reply: list[Any] = _call(driver, "measure", model, {"sizes": sizes, "max_tokens": max_tokens})
    return reply


def _call(driver: Path, command: str, model: str, request: object) -> Any:
    done = subprocess.run(
        [driver.absolute(), command, model], input=json.dumps(request), capture_output=True, encoding="utf-8"
    )
    if done.returncode != 0:
        raise DriverError(done.stderr.strip() or f"{driver} ended with status {done.returncode}")
    return json.loads(done.stdout)
