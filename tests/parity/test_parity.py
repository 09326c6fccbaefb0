"""fovea against the values that tools/parity.py recorded from the float32 references."""

import json
from pathlib import Path

import pytest

from comparison.driver import DriverError, run_fovea
from comparison.records import Case, Record, read_record
from comparison.verdict import judge
from parity_support import DRIVER, EXPECTED, tiny_folder, tiny_record
from tiny import KINDS

HUB_MODELS = ["HuggingFaceTB/SmolVLM-256M-Instruct", "ibm-granite/granite-docling-258M"]
# These differ from another kind only in how they size a picture, which no kernel has a part in.
SIZING_KINDS = {"phi3v-16-crops", "phi4mm-16-crops", "phi4mm-4-crops", "falcon-v1"}


def hub_record(model: str) -> Record:
    return read_record(EXPECTED / "hub" / f"{model.replace('/', '--')}.json")


def assert_agreement(model: str, expected: Record) -> None:
    verdict = judge(expected, run_fovea(DRIVER, model, expected))
    print(verdict)
    assert verdict.problems == []


@pytest.mark.parametrize(
    ("kind", "isa_cap"),
    [
        (kind, cap)
        for kind in KINDS
        for cap in ([None] if kind in SIZING_KINDS else [None, "avx2", "portable"])
    ],
)
def test_tiny_checkpoint(kind: str, isa_cap: str | None, monkeypatch: pytest.MonkeyPatch) -> None:
    if isa_cap:
        monkeypatch.setenv("FOVEA_ISA", isa_cap)
    assert_agreement(tiny_folder(kind), tiny_record(kind))


def prompt_length(case: Case) -> int:
    return sum(run[1] if isinstance(run, list) else 1 for run in case["prompt_ids"])


@pytest.mark.parametrize("kind", ["phi3v", "phi4mm"])
def test_rotary_cases_lie_where_their_names_say(kind: str) -> None:
    switch = json.loads(Path(tiny_folder(kind), "config.json").read_bytes())[
        "original_max_position_embeddings"
    ]
    across, above, far = (
        tiny_record(kind)["cases"][name] for name in ("across-switch", "above-switch", "far-positions")
    )
    assert prompt_length(across) + 3 < switch < prompt_length(across) + len(across["steps"]) - 3
    assert prompt_length(above) == switch + 1
    assert far["position_offset"] + prompt_length(far) == 131_000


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
