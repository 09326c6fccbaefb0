"""LoRA adapters against PEFT's logits, from tools/record_adapters.py, and against merged weights."""

import json
import math
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from adapter_support import ADAPTERS, Tensors, edited_adapter, read_tensors, write_adapter
from comparison.driver import run_fovea
from comparison.verdict import MEAN_KL_LIMIT, judge
from gguf_support import first_case
from parity_support import DRIVER, tiny_folder
from tiny import FAMILIES
from tiny.files import write_weights

# For each kind, by a mixture such as "both:0.7,decoder:-0.6".
RECORDS = {
    file.parent.name: json.loads(file.read_bytes()) for file in sorted(ADAPTERS.glob("*/expected.json"))
}
CONVERTED = sorted(file.parent.name for file in ADAPTERS.glob("*/decoder.gguf"))
NOT_LINEAR = re.compile(
    r"(embed_tokens\w*|tok_embeddings|position_embedding|pos_embed|conv1d|mlp\.gate)\.weight$"
    r"|\.lora_|\.experts\.|^mtp\.|\.shared_head\.head\."
)


def adapters_of(kind: str, mixture: str) -> dict[Path, float]:
    pairs = (item.split(":") for item in mixture.split(","))
    return {ADAPTERS / kind / name: float(scale) for name, scale in pairs}


def problems(expected, model, adapters, **options) -> list[str]:
    verdict = judge(expected, run_fovea(DRIVER, str(model), expected, adapters=adapters, **options))
    print(verdict)
    return verdict.problems


def mean_kl(expected, model, adapters, **options) -> float:
    return float(
        np.mean(judge(expected, run_fovea(DRIVER, model, expected, adapters=adapters, **options)).overall)
    )


@pytest.mark.parametrize(("kind", "mixture"), [(kind, one) for kind in RECORDS for one in RECORDS[kind]])
def test_it_answers_as_peft_does(kind, mixture):
    expected = RECORDS[kind][mixture]
    assert problems(expected, tiny_folder(kind), adapters_of(kind, mixture)) == []
    assert mean_kl(expected, tiny_folder(kind), {}) > 2 * MEAN_KL_LIMIT


@pytest.mark.parametrize("isa_cap", ["avx2", "portable"])
def test_other_instruction_sets(isa_cap, monkeypatch):
    monkeypatch.setenv("FOVEA_ISA", isa_cap)
    mixture = "both:1,dora:1"
    assert (
        problems(RECORDS["smolvlm"][mixture], tiny_folder("smolvlm"), adapters_of("smolvlm", mixture)) == []
    )


@pytest.mark.parametrize("kind", CONVERTED)
def test_an_adapter_that_llama_cpp_converted(kind):
    assert (
        problems(RECORDS[kind]["decoder:1"], tiny_folder(kind), {ADAPTERS / kind / "decoder.gguf": 1}) == []
    )


@pytest.mark.parametrize("kind", RECORDS)
def test_on_a_gguf_model(fovea, kind, tmp_path):
    text, *others = fovea("convert", tiny_folder(kind), "-o", tmp_path / "gguf").stdout.splitlines()
    projector = others[0] if others else ""
    mixture, expected = next(iter(RECORDS[kind].items()))
    assert problems(expected, text, adapters_of(kind, mixture), projector=projector) == []
    if kind in CONVERTED:
        expected = RECORDS[kind]["decoder:1"]
        assert problems(expected, text, {ADAPTERS / kind / "decoder.gguf": 1}, projector=projector) == []


@pytest.mark.parametrize("kind", ["smolvlm", "qwen35"])
def test_on_a_gguf_model_without_its_projector(fovea, kind, tmp_path):
    text, projector = fovea("convert", tiny_folder(kind), "-o", tmp_path / "gguf").stdout.splitlines()
    Path(projector).unlink()
    flags = ["-p", "Hi", "-n", 3, "--temp", 0, "--json", "--logprobs", 3]
    alone, plain = (
        fovea("run", "-m", text, *lora, *flags) for lora in (["--lora", ADAPTERS / kind / "both"], [])
    )
    assert "do not run here" in alone.stderr
    assert json.loads(alone.stdout)["choices"] != json.loads(plain.stdout)["choices"]


@pytest.mark.parametrize("kind", ["smolvlm", "qwen35"])
def test_a_quantised_model_comes_far_closer_to_peft_with_its_adapter(kind):
    adapted, plain = (
        mean_kl(RECORDS[kind]["both:1"], tiny_folder(kind), adapters, quantize="q8_0")
        for adapters in (adapters_of(kind, "both:1"), {})
    )
    assert adapted < plain / 10


@pytest.mark.parametrize(
    ("kind", "older"),
    [
        ("qwen25vl", {"model.language_model.": "model.", "model.visual.": "visual."}),
        (
            "gemma3",
            {
                "model.language_model.": "language_model.model.",
                "model.vision_tower.": "vision_tower.vision_model.",
                "lm_head.": "language_model.lm_head.",
            },
        ),
    ],
)
def test_the_module_names_of_older_transformers(kind, older, tmp_path):
    def renamed(name: str) -> str:
        module = name.removeprefix("base_model.model.")
        (prefix,) = filter(module.startswith, older)
        return f"base_model.model.{older[prefix]}{module.removeprefix(prefix)}"

    adapter = edited_adapter(
        ADAPTERS / kind / "both",
        tmp_path,
        lambda tensors: {renamed(name): one for name, one in tensors.items()},
    )
    assert problems(RECORDS[kind]["both:1"], tiny_folder(kind), {adapter: 1}) == []


def merge_random_adapter(weights: Tensors, rank: int) -> Tensors:
    """Changes every matrix and kernel in place, and returns the adapter that does so at alpha = rank."""
    random = np.random.default_rng(0)
    adapter = {}
    for name, weight in weights.items():
        if weight.ndim < 2 or not name.endswith(".weight") or NOT_LINEAR.search(name):
            continue
        size = math.sqrt(0.2 * weight.std() / math.sqrt(rank))
        down = random.normal(0, size, (rank, *weight.shape[1:])).astype(np.float32)
        up = random.normal(0, size, (len(weight), rank)).astype(np.float32)
        module = "base_model.model." + name.removesuffix(".weight")
        adapter[f"{module}.lora_A.weight"] = down
        adapter[f"{module}.lora_B.weight"] = up.reshape(up.shape + (1,) * (weight.ndim - 2))
        weight += np.tensordot(up, down, 1)
        if (bias := name.removesuffix("weight") + "bias") in weights:
            weights[bias] += random.normal(0, 0.05, len(weight)).astype(np.float32)
            adapter[f"base_model.model.{bias}"] = weights[bias]
    return adapter


@pytest.mark.parametrize("kind", FAMILIES)
def test_every_family_answers_as_its_merged_weights_do(kind, tmp_path):
    weights = {}
    for file in sorted(Path(tiny_folder(kind)).glob("*.safetensors")):
        weights |= read_tensors(file)
    settings = {"peft_type": "LORA", "r": 3, "lora_alpha": 3, "bias": "lora_only"}
    adapter = write_adapter(tmp_path / "adapter", settings, merge_random_adapter(weights, 3))
    merged = shutil.copytree(
        tiny_folder(kind), tmp_path / "merged", ignore=shutil.ignore_patterns("*.safetensors*")
    )
    write_weights(merged, weights, "F32")
    expected = run_fovea(DRIVER, str(merged), first_case(kind))
    assert problems(expected, tiny_folder(kind), {adapter: 1}) == []
