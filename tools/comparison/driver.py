"""Puts a record's prompts to fovea, through the program in tests/parity."""

import json
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from comparison.pictures import ROOT, picture_file
from comparison.records import Record, run_length_code

DEFAULT_DRIVER = ROOT / "build" / "fovea_parity"


class DriverError(Exception):
    """fovea failed before it could answer."""


def run_fovea(driver: Path, model: str, expected: Record) -> Record:
    names = {
        part["image"]
        for case in expected["cases"].values()
        for message in case["messages"]
        for part in message["parts"]
        if "image" in part
    }
    with TemporaryDirectory() as scratch:
        # Only the questions, so that no expected value can come back as fovea's.
        request = {
            "pictures": {name: str(picture_file(name, Path(scratch))) for name in names},
            "cases": {
                name: {"messages": case["messages"], "steps": [step["ids"] for step in case["steps"]]}
                for name, case in expected["cases"].items()
            },
            "sizes": [plan[:2] for plan in expected["plans"]],
        }
        done = subprocess.run(
            [driver.absolute(), model], input=json.dumps(request), capture_output=True, encoding="utf-8"
        )
    if done.returncode != 0:
        raise DriverError(done.stderr.strip() or f"{driver} ended with status {done.returncode}")

    reply = json.loads(done.stdout)
    for case in reply["cases"].values():
        case["prompt_ids"] = run_length_code(case["prompt_ids"])
    actual: Record = reply
    return actual
