"""Sound GGUF files that fovea cannot use, or not together."""

import json

import pytest

from cli_support import PHOTO, assert_refused
from gguf_support import Pair, Tensors, edited


@pytest.fixture
def refuses(fovea):
    def check(pair: Pair, *words: object) -> None:
        assert_refused(fovea("run", *pair.flags, "--image", PHOTO, "-n", 1, check=False), *words)

    return check


def test_files_in_the_wrong_places(refuses, converted):
    text, projector = converted("smolvlm")
    refuses(Pair(projector, text), "swapped", text, projector)
    refuses(Pair(projector), projector, "is a projector")
    refuses(Pair(text, text), text, "not a projector")


@pytest.mark.parametrize("kind", ["gemma3", "falcon"])
def test_an_image_without_a_projector(fovea, refuses, converted, kind):
    text = converted(kind).text
    refuses(Pair(text), "no projector", "--mmproj")
    assert_refused(fovea("inspect", PHOTO, "-m", text, check=False), "no projector", "--mmproj")


def test_an_image_for_a_model_that_never_had_a_projector(refuses, converted):
    refuses(converted("llama-text"), "reads only text, not images")


@pytest.mark.parametrize(
    ("text", "projector", "cause"),
    [
        ("gemma3", "smolvlm", "needs the architecture llama"),
        ("qwen3vl", "qwen25vl", "needs the architecture qwen2vl"),
        ("llama-text", "smolvlm", "embeddings of 256 values"),
        ("phi3-text", "phi3v", "converted from phi3"),
    ],
)
def test_a_projector_from_another_model(refuses, converted, text, projector, cause):
    refuses(Pair(converted(text).text, converted(projector).projector), "from another model", cause)


@pytest.mark.parametrize(
    ("kind", "role", "keys", "cause"),
    [
        ("smolvlm", 0, {"general.architecture": "mamba"}, "architecture 'mamba' is not supported"),
        ("smolvlm", 0, {"llama.expert_count": 8}, "not supported with experts"),
        ("smolvlm", 0, {"llama.rope.scaling.type": "dynamic"}, "llama.rope.scaling.type 'dynamic'"),
        ("smolvlm", 0, {"llama.rope.scaling.type": "yarn"}, "llama.rope.scaling.factor"),
        ("llama-text", 0, {"llama.rope.scaling.type": "yarn"}, "a tensor of RoPE factors"),
        ("llama-text-yarn", 0, {"llama.rope.scaling.yarn_beta_fast": float("nan")}, "finite"),
        ("smolvlm", 0, {"llama.block_count": None}, "llama.block_count"),
        ("smolvlm", 0, {"llama.block_count": 1}, "less than the layers"),
        ("smolvlm", 0, {"llama.attention.head_count": 0}, "llama.attention.head_count"),
        ("smolvlm", 0, {"llama.feed_forward_length": 64}, "blk.0.ffn_gate.weight"),
        ("smolvlm", 0, {"llama.attention.layer_norm_rms_epsilon": float("nan")}, "finite"),
        ("smolvlm", 1, {"clip.projector_type": "resampler"}, "projector type 'resampler' is not supported"),
        ("smolvlm", 1, {"clip.has_vision_encoder": False}, "no vision encoder"),
        ("qwen25vl", 1, {"clip.vision.block_count": 1 << 24}, "more than the layers in the file"),
        ("qwen25vl", 1, {"clip.projector_type": "qwen2vl_merger"}, "'qwen2vl_merger' is not supported"),
        ("ministral3", 0, {"mistral3.attention.temperature_scale": float("inf")}, "finite"),
        ("gemma3", 0, {"gemma3.final_logit_softcapping": 30.0}, "final_logit_softcapping"),
        ("smolvlm", 0, {"prism.hadamard.version": 1}, "prism.hadamard.version is set"),
        ("smolvlm", 1, {"prism.hadamard.block_size": 64}, "prism.hadamard.block_size is set"),
        ("falcon", 0, {"fovea.layout_version": 2}, "fovea.layout_version is 2"),
        ("phi4mm", 1, {"fovea.layout_version": 2}, "update fovea"),
    ],
)
def test_a_key_that_fovea_cannot_follow(refuses, converted, tmp_path, kind, role, keys, cause):
    paths = list(converted(kind))
    paths[role] = edited(paths[role], tmp_path, keys)
    refuses(Pair(*paths), paths[role], cause)


@pytest.mark.parametrize(
    ("added", "removed", "cause"),
    [
        ("v.blk.0.attn_q.weight", None, "Ollama"),
        ("blk.0.ssm_a", None, "blk.0.ssm_a"),
        (None, "blk.1.attn_k.weight", "blk.1.attn_k.weight is missing"),
    ],
)
def test_a_tensor_too_many_or_too_few(refuses, converted, tmp_path, added, removed, cause):
    def change(tensors: Tensors) -> None:
        tensors.pop(removed, None)
        if added:
            tensors[added] = tensors["output_norm.weight"]

    text, projector = converted("smolvlm")
    refuses(Pair(edited(text, tmp_path, tensors=change), projector), cause)


@pytest.mark.parametrize(
    ("keys", "warning"),
    [
        ({"general.name": "Another"}, "may be from another model"),
        ({"tokenizer.chat_template": "{% if %}"}, "cannot be read"),
    ],
)
def test_a_pair_that_may_be_wrong_runs_with_a_warning(fovea, converted, tmp_path, keys, warning):
    text, projector = converted("gemma3")
    assert "warning" not in fovea("run", *Pair(text, projector).flags, "-p", "Hi", "-n", 1).stderr
    pair = Pair(edited(text, tmp_path, keys, foreign=True), projector)
    assert warning in fovea("run", *pair.flags, "-p", "Hi", "-n", 1).stderr


@pytest.mark.parametrize(("name", "is_refused"), [("Another", True), ("Gemma 3 It", False)])
def test_a_folders_projector_is_taken_unasked_only_under_a_like_name(
    fovea, converted, tmp_path, name, is_refused
):
    text, projector = converted("gemma3")
    edited(text, tmp_path, {"general.name": name})
    copy = edited(projector, tmp_path)
    question = ("run", "-m", tmp_path, "--image", PHOTO, "-n", 1)
    result = fovea(*question, check=False)
    assert (result.returncode, f"use --mmproj {copy} or --no-mmproj" in result.stderr) == (
        is_refused,
        is_refused,
    )
    fovea(*question, "--mmproj", copy)


def test_a_templates_name_is_not_taken_for_a_template(fovea, converted, tmp_path):
    def prompt_tokens(template):
        text = edited(converted("mistral3").text, tmp_path, {"tokenizer.chat_template": template})
        result = fovea("run", "-m", text, "-p", "Hi", "-n", 1, "--json")
        return json.loads(result.stdout)["usage"]["prompt_tokens"]

    assert prompt_tokens("mistral-v7-tekken") == prompt_tokens(None)
