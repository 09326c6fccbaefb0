"""RoPE scaling through the package's keyword arguments."""

import pytest

import fovea


def first_logprob(folder, **options):
    with fovea.Model(folder, threads=1, **options) as model:
        reply = model.ask("What?", max_tokens=1, ignore_eos=True, logprobs=True).reply
    return reply["choices"][0]["logprobs"]["content"][0]["logprob"]


def test_the_options_scale_a_model_as_its_checkpoint_would(tiny_model):
    plain, scaled = tiny_model.parent / "qwen3-text", tiny_model.parent / "qwen3-text-yarn"
    options = {"rope_scaling": "yarn", "rope_scale": 4, "yarn_original_context": 256}
    assert first_logprob(plain, **options) == first_logprob(scaled) != first_logprob(plain)
    with pytest.raises(fovea.Error, match="none, linear or yarn"):
        fovea.Model(plain, rope_scaling="ntk")
