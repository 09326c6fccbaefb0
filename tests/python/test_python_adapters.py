"""LoRA adapters in the package."""

import pytest

import fovea
from adapter_support import ADAPTERS, BOTH, DECODER


def logprobs(reply):
    return [token["logprob"] for token in reply["choices"][0]["logprobs"]["content"]]


def seen(model, **options):
    return logprobs(
        model.ask("Hi", max_tokens=8, ignore_eos=True, logprobs=True, top_logprobs=0, **options).reply
    )


def test_a_call_chooses_or_scales_an_adapter(model, tiny_model, ask):
    expected = logprobs(ask("-p", "Hi", "--logprobs", 0, "--lora-scaled", f"{DECODER}:0.5"))
    with fovea.Model(tiny_model, lora={BOTH: 1, DECODER: 0.5}, apply_lora=False, threads=1) as adapted:
        assert list(adapted.info.adapters) == ["both", "decoder"]
        assert seen(adapted) == seen(model) != expected
        assert seen(adapted, lora="decoder") == seen(adapted, lora={"decoder": 0.5}) == expected
        assert (adapted.embed("Hi", lora="both") != adapted.embed("Hi")).any()
        with pytest.raises(fovea.InputError, match="lora"):
            adapted.ask("Hi", lora="other")


def test_an_adapter_for_another_model(tiny_model):
    with pytest.raises(fovea.Error, match="for another model"):
        fovea.Model(tiny_model, lora=ADAPTERS / "qwen35" / "decoder")
