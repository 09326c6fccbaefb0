"""fovea against the values that tools/parity.py recorded from the float32 references."""

import json
import platform
from pathlib import Path

import pytest

from comparison.driver import EXACT, Arithmetic, DriverError, run_fovea
from comparison.records import Case, Record, read_record
from comparison.verdict import judge, q8_0_mean_kl
from parity_support import DRIVER, EXPECTED, is_hub_unavailable, tiny_folder, tiny_record
from tiny import KINDS, kinds_in
from tiny.kind import Role

HUB_VISION_MODELS = ["HuggingFaceTB/SmolVLM-256M-Instruct", "ibm-granite/granite-docling-258M"]
HUB_TEXT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# No kernel has a part in how a picture is sized.
SIZING_KINDS = kinds_in(Role.SIZING)
KV_BLOCK_TOKENS = 256
FAST = Arithmetic(precision="fast")


def hub_record(model: str) -> Record:
    return read_record(EXPECTED / "hub" / f"{model.replace('/', '--')}.json")


def assert_agreement(model: str, expected: Record, arithmetic: Arithmetic = EXACT) -> None:
    limit = None if arithmetic == EXACT else q8_0_mean_kl(model)
    verdict = judge(expected, run_fovea(DRIVER, model, expected, arithmetic=arithmetic), limit)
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


@pytest.mark.skipif(platform.machine() != "x86_64", reason="measured only with AVX2")
@pytest.mark.parametrize("kind", ["phi3v-residual-outliers", "falcon-residual-outliers", "gemma3-outliers"])
def test_fast_bears_outliers(kind: str, monkeypatch: pytest.MonkeyPatch) -> None:
    # Other levels round the decoder's inputs too, which has not been measured on these.
    monkeypatch.setenv("FOVEA_ISA", "avx2")
    assert_agreement(tiny_folder(kind), tiny_record(kind), FAST)


def has_case(kind: str, case: str) -> bool:
    """False for a kind that is not recorded yet, so that only its own test fails."""
    return (EXPECTED / "tiny" / f"{kind}.json").exists() and case in tiny_record(kind)["cases"]


def prompt_length(case: Case) -> int:
    return sum(run[1] if isinstance(run, list) else 1 for run in case["prompt_ids"])


@pytest.mark.parametrize("kind", ["phi3v", "phi4mm"])
def test_rope_cases_lie_where_their_names_say(kind: str) -> None:
    switch = json.loads(Path(tiny_folder(kind), "config.json").read_bytes())[
        "original_max_position_embeddings"
    ]
    across, above, far = (
        tiny_record(kind)["cases"][name] for name in ("across-switch", "above-switch", "far-positions")
    )
    assert prompt_length(across) + 3 < switch < prompt_length(across) + len(across["steps"]) - 3
    assert prompt_length(above) == switch + 1
    assert far["position_offset"] + prompt_length(far) == 131_000


@pytest.mark.parametrize("kind", [kind for kind in KINDS if has_case(kind, "image-on-page-end")])
def test_placement_cases_lie_where_their_names_say(kind: str) -> None:
    config = json.loads(Path(tiny_folder(kind), "config.json").read_bytes())
    image_token = config.get("image_token_id", config.get("image_token_index"))

    def image_rows(case: Case) -> list[int]:
        runs = (run if isinstance(run, list) else [run, 1] for run in case["prompt_ids"])
        ids = [id_ for id_, count in runs for _ in range(count)]
        return [row for row, id_ in enumerate(ids) if id_ == image_token]

    cases = tiny_record(kind)["cases"]
    rows = image_rows(cases["image-on-page-end"])
    assert rows[0] < KV_BLOCK_TOKENS <= rows[-1]
    batched, long = cases["small-batches"], cases["long-text"]
    assert len(image_rows(batched)) > 2 * len(batched["tiles"]) * batched["batch_rows"]
    assert prompt_length(long) < 3 * KV_BLOCK_TOKENS < prompt_length(long) + len(long["steps"]) - 1


@pytest.mark.hub
@pytest.mark.parametrize(
    ("model", "arithmetic"),
    [
        *(pytest.param(model, EXACT, id=model) for model in [*HUB_VISION_MODELS, HUB_TEXT_MODEL]),
        pytest.param(HUB_VISION_MODELS[0], FAST, id=f"{HUB_VISION_MODELS[0]}-fast"),
    ],
)
def test_real_weights(model: str, arithmetic: Arithmetic) -> None:
    try:
        assert_agreement(model, hub_record(model), arithmetic)
    except DriverError as error:
        if not is_hub_unavailable(str(error)):
            raise
        pytest.skip(f"{model} WAS NOT COMPARED WITH THE REFERENCE: {error}")


@pytest.mark.parametrize("model", HUB_VISION_MODELS)
def test_real_records_hold_500_tokens_about_pictures(model: str) -> None:
    assert sum(len(case["steps"]) for case in hub_record(model)["cases"].values() if case["tiles"]) >= 500


def test_the_real_text_record_holds_500_tokens() -> None:
    assert sum(len(case["steps"]) for case in hub_record(HUB_TEXT_MODEL)["cases"].values()) >= 500
