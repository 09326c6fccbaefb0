"""`--lora`: its forms, the adapters that it refuses, downloads and journals."""

import shutil

import numpy as np
import pytest

from adapter_support import ADAPTERS, BOTH, DECODER, SETTINGS, WEIGHTS, edited_adapter
from cli_support import PHOTO, assert_refused
from mock_hub import NAME, MockHub
from ocr_support import QUICK, counts

LAYER = "base_model.model.model.text_model.layers.0"
UP = f"{LAYER}.self_attn.q_proj.lora_B.weight"
GGUF = DECODER.with_suffix(".gguf")


@pytest.fixture
def answer(ask):
    return lambda *flags, **options: ask("-p", "Hi", "--temp", 0, "--logprobs", 2, *flags, **options)[
        "choices"
    ]


@pytest.fixture
def refusal(fovea, tiny_model):
    return lambda *flags, **options: fovea(
        "run", "-m", tiny_model, "-p", "Hi", "--image", PHOTO, *flags, check=False, **options
    )


def test_the_forms_of_the_flags(answer):
    plain, both = answer(), answer("--lora", BOTH, "--lora", DECODER)
    assert plain != answer("--lora", BOTH) != both
    assert answer("--lora", f"{BOTH},mine={DECODER}") == both
    assert answer("--lora-scaled", f"{BOTH}:1", "--lora", DECODER) == both
    assert answer("--lora-scaled", f"{BOTH}:0") == plain
    assert answer("--lora", BOTH, "--lora-init-without-apply") == plain


@pytest.mark.parametrize("value", ["adapter", "adapter:", "adapter:nan", "adapter:101", ":1"])
def test_a_bad_scale_is_a_usage_error(refusal, value):
    assert_refused(refusal("--lora-scaled", value), "--lora-scaled", status=2)


@pytest.mark.parametrize(
    "other", ["gemma3/both", "qwen35/decoder", "phi3-text/decoder", "qwen35/decoder.gguf"]
)
def test_an_adapter_for_another_model(refusal, other):
    assert_refused(refusal("--lora", ADAPTERS / other), ADAPTERS / other, "for another model")


@pytest.mark.parametrize(
    ("base", "warns"),
    [("org/SmolVLM", False), ("/models/smol-vlm-bnb-4bit/", False), (None, False), ("org/docling", True)],
)
def test_another_model_of_equal_shapes_gets_a_warning(fovea, tiny_model, tmp_path, base, warns):
    adapter = edited_adapter(DECODER, tmp_path, base_model_name_or_path=base)
    result = fovea("run", "-m", tiny_model, "--lora", adapter, "-p", "Hi", "-n", 1)
    assert (f"it was trained on {base}" in result.stderr) == warns


def lora(module: str) -> dict[str, np.ndarray]:
    return {f"{module}.lora_{half}.weight": np.ones((2, 2), np.float32) for half in "AB"}


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda own: own | {UP: own[UP][1:]}, ["for another model", "q_proj"]),
        (lambda own: own | {UP: own[UP][:, 1:]}, ["differ in rank"]),
        (lambda own: own | {UP: own[UP] * np.nan}, ["not finite", "q_proj"]),
        (lambda own: {name: own[name] for name in own.keys() - {UP}}, ["lacks one"]),
        (lambda own: own | lora(f"{LAYER}.mlp.side_proj"), ["no module", "side_proj"]),
        (lambda own: own | lora(f"{LAYER}.mlp.experts"), ["experts"]),
        (lambda own: own | {f"{LAYER}.mlp.ia3_l": own[UP]}, ["ia3_l"]),
        (
            lambda own: (
                own | {f"{LAYER}.input_layernorm.weight": np.ones(len(own[UP.replace("_B", "_A")][0]))}
            ),
            ["input_layernorm", "cannot be adapted"],
        ),
    ],
)
def test_no_tensor_is_dropped(refusal, tmp_path, edit, words):
    assert_refused(refusal("--lora", edited_adapter(DECODER, tmp_path, edit)), tmp_path, *words)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("peft_type", "IA3"),
        ("alora_invocation_tokens", [1, 2]),
        ("layer_replication", [[0, 1]]),
        ("trainable_token_indices", [5]),
        ("target_parameters", ["mlp.experts.down_proj"]),
        ("lora_bias", True),
        ("use_qalora", True),
        ("use_dora", True),
        ("init_lora_weights", "pissa"),
    ],
)
def test_no_setting_is_dropped(refusal, tmp_path, key, value):
    assert_refused(refusal("--lora", edited_adapter(DECODER, tmp_path, **{key: value})), tmp_path, key)


def test_files_that_are_no_adapter(refusal, tiny_model, tmp_path):
    assert_refused(refusal("--lora", tmp_path / "missing"), "there is no adapter")
    assert_refused(refusal("--lora", tiny_model), f"has no {SETTINGS}")
    assert_refused(refusal("--lora", DECODER / WEIGHTS), "give the folder")
    shutil.copy(DECODER / SETTINGS, tmp_path)
    (tmp_path / "adapter_model.bin").write_bytes(b"PK")
    assert_refused(refusal("--lora", tmp_path), "pickle")


def test_an_adapter_as_the_model_says_what_to_do(fovea):
    assert_refused(fovea("run", "-m", DECODER, "-p", "Hi", check=False), "tiny/smolvlm", f"--lora {DECODER}")
    assert_refused(fovea("run", "-m", GGUF, "-p", "Hi", check=False), "adapter", "--lora")


@pytest.mark.parametrize("files", [[DECODER / SETTINGS, DECODER / WEIGHTS], [GGUF]])
def test_a_hub_name_is_downloaded_once(answer, tmp_path, files):
    expected = answer("--lora", GGUF if GGUF in files else DECODER)
    with MockHub({file.name: file.read_bytes() for file in files} | {"optimizer.bin": b"large"}) as hub:
        env = hub.environment(tmp_path)
        assert answer("--lora", NAME, env=env) == expected
        assert not hub.downloads("optimizer.bin")
        hub.requests.clear()
        assert answer("--lora", NAME, env=env) == expected
        assert not hub.requests


def test_batch_resumes_only_with_the_same_adapter(fovea, tiny_model, tmp_path):
    def is_resumed(*flags) -> bool:
        job = [PHOTO, "-p", "Hi", "-n", 2, "--image-max-tokens", 64, "-o", tmp_path / "out.jsonl"]
        return "1 resumed" in fovea("batch", "-m", tiny_model, *job, *flags).stderr

    adapter = edited_adapter(DECODER, tmp_path / "adapter")
    assert not is_resumed()
    assert not is_resumed("--lora", adapter)
    assert is_resumed("--lora", adapter)
    assert not is_resumed("--lora-scaled", f"{adapter}:0.5")
    edited_adapter(DECODER, adapter, lambda own: own | {UP: -own[UP]})
    assert not is_resumed("--lora", adapter)


def test_ocr_resumes_only_with_the_same_adapter(fovea, tiny_model, tmp_path):
    def resumed(*flags) -> int:
        job = [PHOTO, *QUICK, "-n", 4, "-o", tmp_path / "out"]
        return counts(fovea("ocr", "-m", tiny_model, *job, *flags))[1]

    assert [resumed(), resumed("--lora", DECODER), resumed("--lora", DECODER)] == [0, 0, 1]
