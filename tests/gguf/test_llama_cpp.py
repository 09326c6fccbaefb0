"""llama.cpp's conventions: those that tools/record_llama_cpp.py recorded, and those of older files."""

import json
from pathlib import Path

import numpy as np
import pytest
from gguf import GGUFReader

from comparison.gguf_summary import digest, shape_of
from gguf_support import DATA, Pair, Tensors, assert_matches_reference, edited, first_case, read_keys
from parity_support import tiny_folder, tiny_record
from tiny import LLAMA_CPP_KINDS, VISION_FAMILIES


@pytest.mark.parametrize("kind", LLAMA_CPP_KINDS)
def test_fovea_writes_what_the_converter_writes(converted, kind):
    recorded = json.loads((DATA / "llama-cpp" / f"{kind}.json").read_bytes())
    for path, expected in zip(filter(None, converted(kind)), recorded.values(), strict=True):
        keys = read_keys(path)
        assert {name: keys.get(name) for name in expected["keys"]} == expected["keys"]
        tensors = {tensor.name: tensor for tensor in GGUFReader(path).tensors}
        # The recorded converter leaves out that copy of an embedding, which published files have.
        assert tensors.keys() - {"v.token_embd.img_break"} == expected["tensors"].keys()
        for name, (shape, values) in expected["tensors"].items():
            assert (shape_of(tensors[name]), digest(tensors[name])) == (shape, values), name


def with_recorded_keys(pair: Pair, kind: str, folder: Path) -> Pair:
    recorded = json.loads((DATA / "llama-cpp" / f"{kind}.json").read_bytes())
    paths = []
    for path, expected in zip(filter(None, pair), recorded.values(), strict=True):
        others = read_keys(path).keys() - expected["keys"]
        extra = [name for name in others if not name.startswith(("GGUF.", "general.", "tokenizer."))]
        paths.append(edited(path, folder, dict.fromkeys(extra)))
    return Pair(*paths)


@pytest.mark.parametrize("kind", ["smolvlm", "pixtral", "mistral3", "llama-text"])
def test_the_converters_keys_are_enough(converted, kind, tmp_path):
    assert_matches_reference(with_recorded_keys(converted(kind), kind, tmp_path), tiny_record(kind))


def fuse_qkv(tensors: Tensors) -> None:
    """As the converter's --fuse-qkv does."""
    for query in [name for name in tensors if ".attn_q." in name]:
        parts = [tensors.pop(query.replace("attn_q", f"attn_{part}")) for part in "qkv"]
        tensors[query.replace("attn_q", "attn_qkv")] = np.concatenate(parts)


@pytest.mark.parametrize("kind", [*LLAMA_CPP_KINDS, "qwen2-text"])
def test_fused_queries_keys_and_values(converted, kind, tmp_path):
    pair = converted(kind)
    fused = edited(pair.text, tmp_path, tensors=fuse_qkv)
    assert "blk.0.attn_qkv.weight" in {tensor.name for tensor in GGUFReader(fused).tensors}
    assert_matches_reference(Pair(fused, pair.projector), first_case(kind))


@pytest.mark.parametrize("kind", ["gemma3", "gemma3-text"])
def test_gemma_converted_without_its_sentencepiece_model(fovea, converted, kind, tmp_path):
    pair = converted(kind)
    keys = {
        "tokenizer.ggml.model": "gpt2",
        "tokenizer.ggml.pre": "granite-embed-multi-311m",
        "tokenizer.ggml.token_type": [
            1 if number == 6 else number for number in read_keys(pair.text)["tokenizer.ggml.token_type"]
        ],
        **dict.fromkeys(
            ["tokenizer.ggml.scores", "tokenizer.ggml.add_space_prefix", "fovea.tokenizer.pipeline"]
        ),
    }
    text = edited(pair.text, tmp_path, keys)
    assert_matches_reference(Pair(text, pair.projector), tiny_record(kind))

    def answer(model):
        question = (
            "-p",
            "the  caf\u00e9   \n\n\t<b> \u4e2d\u2581",
            "-n",
            8,
            "--temp",
            0,
            "--ignore-eos",
            "--json",
        )
        reply = json.loads(fovea("run", "-m", model, *question).stdout)
        return reply["choices"], reply["usage"]

    assert answer(text) == answer(tiny_folder(kind))


def swap_mlp_names(tensors: Tensors) -> None:
    for up in [name for name in tensors if ".ffn_up." in name]:
        down = up.replace("_up", "_down")
        tensors[up], tensors[down] = tensors[down], tensors[up]


def test_an_old_smolvlm_projector(converted, tmp_path):
    keys = {
        "clip.vision.preproc_image_size": None,
        "clip.vision.feed_forward_length": 0,
        "clip.vision.attention.layer_norm_epsilon": 1e-5,
    }
    pair = converted("smolvlm")
    old = Pair(pair.text, edited(pair.projector, tmp_path, keys, swap_mlp_names, foreign=True))
    assert old.answer(tiny_record("smolvlm")) == pair.answer(tiny_record("smolvlm"))


def test_an_old_qwen_projector(converted, tmp_path):
    pair = converted("qwen25vl")
    keys = {
        "clip.projector_type": "qwen2vl_merger",
        "clip.use_rms_norm": True,
        "clip.vision.n_wa_pattern": None,
        "clip.vision.fullatt_block_indexes": read_keys(pair.projector)["fovea.vision.full_attention_blocks"],
        "fovea.vision.full_attention_blocks": None,
    }

    def add_dummy(tensors: Tensors) -> None:
        tensors["v.position_embd.weight"] = tensors["mm.0.weight"][:10, :10].copy()

    old = Pair(pair.text, edited(pair.projector, tmp_path, keys, add_dummy))
    assert_matches_reference(old, tiny_record("qwen25vl"))


def test_gemma_cut_short_before_its_image_token(converted, tmp_path):
    pair = converted("gemma3")
    stored = read_keys(pair.text)
    size = stored["tokenizer.ggml.tokens"].index("<image_soft_token>")
    keys = {
        key: stored[key][:size] for key in (f"tokenizer.ggml.{n}" for n in ("tokens", "token_type", "scores"))
    }
    keys |= {"fovea.tokenizer.pipeline": None, "tokenizer.ggml.merges": None}

    def cut(tensors: Tensors) -> None:
        tensors["token_embd.weight"] = tensors["token_embd.weight"][:size]

    [(name, case)] = first_case("gemma3")["cases"].items()
    known = [step | {"ids": [id_ for id_ in step["ids"] if id_ < size]} for step in case["steps"][:1]]
    questions = {"cases": {name: case | {"steps": known}}, "plans": []}
    short = Pair(edited(pair.text, tmp_path, keys, cut), pair.projector).answer(questions)["cases"][name]
    assert short["prompt_ids"] == case["prompt_ids"]
    # Fewer tokens share the probability, so only the differences stay.
    ours, whole = (
        answer["steps"][0]["logprobs"][:-1] for answer in (short, pair.answer(questions)["cases"][name])
    )
    assert [value - ours[0] for value in ours] == pytest.approx(
        [value - whole[0] for value in whole], abs=1e-5
    )


@pytest.mark.parametrize(
    ("kind", "template"),
    [
        ("qwen25vl", "{% for message in messages %}{{ message.content + '!' }}{% endfor %}"),
        ("pixtral", None),
        ("smolvlm", None),
        ("gemma3", "{% broken"),
    ],
)
def test_the_familys_template_stands_in(converted, tmp_path, kind, template):
    pair = converted(kind)
    text = edited(pair.text, tmp_path, {"tokenizer.chat_template": template, "fovea.model_type": None})
    assert_matches_reference(Pair(text, pair.projector), first_case(kind))


def test_a_template_that_leaves_the_start_token_to_the_engine(converted, tmp_path):
    pair = converted("llama-text")
    template = read_keys(pair.text)["tokenizer.chat_template"]
    assert "bos_token" in template
    text = edited(
        pair.text, tmp_path, {"tokenizer.chat_template": template.replace("bos_token", "''")}, foreign=True
    )
    assert_matches_reference(Pair(text), tiny_record("llama-text"))


@pytest.mark.parametrize("kind", VISION_FAMILIES)
def test_a_text_file_alone_runs_as_text(fovea, converted, kind):
    def answer(*flags):
        question = [
            "--raw",
            "-p",
            "Describe the image",
            "-n",
            3,
            "--temp",
            0,
            "--ignore-eos",
            "--json",
            "--logprobs",
            3,
        ]
        return json.loads(fovea("run", *flags, *question).stdout)["choices"]

    assert answer("-m", converted(kind).text) == answer(*converted(kind).flags)
