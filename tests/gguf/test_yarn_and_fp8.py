"""YaRN's keys and FP8 weights, on their way through GGUF files and the program's flags."""

import json
import math
import platform
import shutil

import pytest

from comparison.driver import Arithmetic, run_fovea
from comparison.verdict import judge, q8_0_mean_kl
from gguf_support import Pair, assert_matches_reference, edited, first_case, read_keys
from parity_support import DRIVER, tiny_folder, tiny_record
from tiny.fp8 import CHECKPOINTS as FP8_KINDS

YARN = ("--rope-scaling", "yarn", "--rope-scale", 4, "--yarn-orig-ctx", 256)


@pytest.fixture
def answer(fovea):
    def run(*flags):
        question = ["-p", "What is a prism?", "-n", 2, "--temp", 0, "--ignore-eos", "--json", "--logprobs", 3]
        return json.loads(fovea("run", *flags, *question).stdout)["choices"]

    return run


@pytest.mark.parametrize("kind", ["qwen25vl-yarn", "qwen3vl-yarn", "qwen35-yarn"])
def test_yarn_with_m_rope_gives_the_folders_bits(converted, kind):
    questions = tiny_record(kind)
    assert converted(kind).answer(questions) == run_fovea(DRIVER, tiny_folder(kind), questions)


def test_the_flags_scale_a_folder_and_a_file_as_the_checkpoint_would(answer, converted):
    expected = answer("-m", tiny_folder("qwen3-text-yarn"))
    assert answer("-m", tiny_folder("qwen3-text"), *YARN) == expected
    assert answer(*converted("qwen3-text").flags, *YARN) == expected
    plain = answer(*converted("qwen3-text-yarn").flags, "--rope-scaling", "none")
    assert plain == answer("-m", tiny_folder("qwen3-text")) != expected


def test_a_file_states_the_context_that_yarn_gives(fovea, tmp_path):
    folder = shutil.copytree(tiny_folder("qwen3-text-yarn"), tmp_path / "model")
    config = json.loads((folder / "config.json").read_bytes())
    (folder / "config.json").write_text(json.dumps(config | {"max_position_embeddings": 320}))
    keys = read_keys(fovea("convert", folder, "-o", tmp_path).stdout.strip())
    assert (keys["qwen3.context_length"], keys["qwen3.rope.scaling.original_context_length"]) == (1024, 256)


def test_an_unusual_magnitude_is_also_written_as_the_ratio_that_llama_cpp_applies(converted, tmp_path):
    text = converted("llama-text-yarn").text
    assert read_keys(text)["llama.rope.scaling.attn_factor"] == pytest.approx(1.3 / (1 + 0.1 * math.log(4)))
    only_ratio = edited(text, tmp_path, {"llama.rope.scaling.yarn_attn_factor": None}, foreign=True)
    assert_matches_reference(Pair(only_ratio), first_case("llama-text-yarn"))


def test_vllms_attn_factor_in_a_converters_file_is_ignored(converted, tmp_path):
    keys = {"qwen3.rope.scaling.yarn_attn_factor": 0.878}
    text = edited(converted("qwen3-text-yarn").text, tmp_path, keys, foreign=True)
    assert_matches_reference(Pair(text), first_case("qwen3-text-yarn"))


def test_ministrals_text_file_runs_alone(answer, converted):
    pair = converted("ministral3")
    assert answer("-m", pair.text) == answer(*pair.flags)


def test_ministral_without_a_template_gets_its_own(converted, tmp_path):
    pair = converted("ministral3")
    text = edited(pair.text, tmp_path, {"tokenizer.chat_template": None})
    turns = {"cases": {"turns": tiny_record("ministral3")["cases"]["turns"]}, "plans": []}
    assert_matches_reference(Pair(text, pair.projector), turns)


@pytest.mark.parametrize("kind", FP8_KINDS)
def test_fp8_converted_to_f16_matches_the_reference(converted, kind):
    assert_matches_reference(converted(kind, "f16"), tiny_record(kind))


@pytest.mark.parametrize("kind", FP8_KINDS)
def test_quantising_fp8_at_load_equals_the_quantised_file(converted, kind):
    questions = tiny_record(kind)
    from_file = converted(kind, "q8_0").answer(questions)
    assert from_file == run_fovea(DRIVER, tiny_folder(kind), questions, quantize="q8_0")
    assert from_file != converted(kind, "f16").answer(questions)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="other processors also round the decoder's inputs")
def test_fp8_with_fast_precision(monkeypatch):
    monkeypatch.setenv("FOVEA_ISA", "avx2")
    kind = "ministral3-fp8"
    actual = run_fovea(DRIVER, tiny_folder(kind), tiny_record(kind), arithmetic=Arithmetic(precision="fast"))
    assert judge(tiny_record(kind), actual, q8_0_mean_kl(kind)).problems == []
