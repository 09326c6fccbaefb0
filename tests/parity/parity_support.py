"""Where the recorded values, the driver and the tiny checkpoints are."""

import os
from pathlib import Path

from comparison.records import Record, read_record

ROOT = Path(__file__).resolve().parents[2]
EXPECTED = ROOT / "tests" / "data" / "parity"
BUILD = Path(os.environ.get("FOVEA_PROGRAM", ROOT / "build" / "fovea")).resolve().parent
DRIVER = BUILD / "fovea_parity"


def tiny_folder(kind: str) -> str:
    return str(BUILD / "tiny-models" / kind)


def tiny_record(kind: str) -> Record:
    return read_record(EXPECTED / "tiny" / f"{kind}.json")


def clip_record(kind: str, *, brief: bool = False) -> Record:
    """`brief` leaves out the longest case."""
    record = read_record(EXPECTED / "clips" / f"{kind}.json")
    if brief:
        del record["cases"]["over-an-hour"]
    return record


def is_hub_unavailable(error: str) -> bool:
    return "cannot reach" in error or "offline mode" in error
