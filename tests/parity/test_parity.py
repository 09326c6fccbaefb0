"""fovea against the values that tools/parity.py recorded from float32 transformers."""

import os
from pathlib import Path

import pytest

from comparison.driver import DriverError, run_fovea
from comparison.records import Record, read_record
from comparison.verdict import judge
from tiny import KINDS

ROOT = Path(__file__).resolve().parents[2]
EXPECTED = ROOT / "tests" / "data" / "parity"
BUILD = Path(os.environ.get("FOVEA_PROGRAM", ROOT / "build" / "fovea")).resolve().parent
HUB_MODELS = ["HuggingFaceTB/SmolVLM-256M-Instruct", "ibm-granite/granite-docling-258M"]


def hub_record(model: str) -> Record:
    return read_record(EXPECTED / "hub" / f"{model.replace('/', '--')}.json")


def assert_agreement(model: str, expected: Record) -> None:
    verdict = judge(expected, run_fovea(BUILD / "fovea_parity", model, expected))
    print(verdict)
    assert verdict.problems == []


@pytest.mark.parametrize("isa_cap", [None, "avx2", "portable"])
@pytest.mark.parametrize("kind", KINDS)
def test_tiny_checkpoint(kind: str, isa_cap: str | None, monkeypatch: pytest.MonkeyPatch) -> None:
    if isa_cap:
        monkeypatch.setenv("FOVEA_ISA", isa_cap)
    assert_agreement(str(BUILD / "tiny-models" / kind), read_record(EXPECTED / "tiny" / f"{kind}.json"))


@pytest.mark.hub
@pytest.mark.parametrize("model", HUB_MODELS)
def test_real_weights(model: str) -> None:
    try:
        assert_agreement(model, hub_record(model))
    except DriverError as error:
        if "cannot reach" not in str(error):
            raise
        pytest.skip(f"{model} WAS NOT COMPARED WITH THE REFERENCE: {error}")


@pytest.mark.parametrize("model", HUB_MODELS)
def test_real_records_hold_500_tokens_about_pictures(model: str) -> None:
    assert sum(len(case["steps"]) for case in hub_record(model)["cases"].values() if case["tiles"]) >= 500
