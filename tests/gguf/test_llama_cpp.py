"""llama.cpp's conventions: those that tools/record_llama_cpp.py recorded, and those of older files."""

import json
from pathlib import Path

import numpy as np
import pytest
from gguf import GGUFReader, dequantize

from cli_support import assert_refused
from comparison.gguf_summary import digest
from gguf_support import DATA, Pair, Tensors, assert_matches_reference, edited, first_case, read_keys
from parity_support import tiny_folder, tiny_record
from tiny import LLAMA_CPP_KINDS, VISION_FAMILIES

# The newest converter stacks these for some families. fovea writes them apart, which every llama.cpp reads.
STACKS = {
    "attn_qkv_gate": ("attn_qkv", "attn_gate"),
    "ssm_beta_alpha": ("ssm_beta", "ssm_alpha"),
    "ffn_gate_up_exps": ("ffn_gate_exps", "ffn_up_exps"),
}
# The tiny checkpoints' pictures are smaller than the published defaults, and no key of llama.cpp's says so.
IMAGE_LIMITS = ("fovea.vision.min_pixels", "fovea.vision.max_pixels", "fovea.vision.max_tokens")


def recorded_files(kind: str) -> list[dict]:
    return list(json.loads((DATA / "llama-cpp" / f"{kind}.json").read_bytes()).values())


def stack(tensors: Tensors, name: str, parts: tuple[str, ...]) -> None:
    start, _, end = name.rsplit(".", 2)
    values = [tensors.pop(f"{start}.{part}.{end}") for part in parts]
    tensors[name] = np.concatenate(values, axis=-2 if end == "weight" else 0)


def stack_as_recorded(tensors: Tensors, expected: dict) -> None:
    for name in expected["tensors"]:
        if parts := STACKS.get(name.split(".")[-2]):
            stack(tensors, name, parts)


def unused_tensors(expected: dict) -> list[str]:
    """The converter keeps the keys and values of Gemma 4's layers that read another layer's KV cache, and
    the copies of the embeddings and the LM head in GLM-OCR's MTP layer."""
    copies = [
        name for name in expected["tensors"] if name.split(".")[-2] in ("embed_tokens", "shared_head_head")
    ]
    layers = expected["keys"].get("gemma4.block_count", 0)
    shared = range(layers - expected["keys"].get("gemma4.attention.shared_kv_layers", 0), layers)
    return copies + [f"blk.{layer}.attn_{name}.weight" for layer in shared for name in ("k", "k_norm", "v")]


@pytest.mark.parametrize("kind", LLAMA_CPP_KINDS)
def test_fovea_writes_what_the_converter_writes(converted, kind):
    for path, expected in zip(filter(None, converted(kind)), recorded_files(kind), strict=True):
        keys = read_keys(path)
        assert {name: keys.get(name) for name in expected["keys"]} == expected["keys"]
        tensors = {
            tensor.name: dequantize(tensor.data, tensor.tensor_type) for tensor in GGUFReader(path).tensors
        }
        stack_as_recorded(tensors, expected)
        # The recorded converter leaves out that copy of an embedding, which published files have.
        tensors.pop("v.token_embd.img_break", None)
        assert tensors.keys() == expected["tensors"].keys() - unused_tensors(expected)
        for name, values in tensors.items():
            assert [list(values.shape), digest(values)] == expected["tensors"][name], name


def as_recorded(path: Path, expected: dict, folder: Path) -> Path:
    def rearrange(tensors: Tensors) -> None:
        stack_as_recorded(tensors, expected)
        for name in unused_tensors(expected):
            tensors[name] = np.ones(expected["tensors"][name][0], np.float32)

    others = read_keys(path).keys() - expected["keys"]
    extra = [
        name for name in others if not name.startswith(("GGUF.", "general.", "tokenizer.", *IMAGE_LIMITS))
    ]
    return edited(path, folder, dict.fromkeys(extra), rearrange)


@pytest.mark.parametrize(
    "kind",
    [
        "smolvlm",
        "pixtral",
        "mistral3",
        "ministral3",
        "ministral3-text",
        "llama-text",
        "llama-text-yarn",
        "qwen35",
        "qwen35-moe",
        "qwen3vl-moe",
        "gemma4",
        "gemma4-moe",
        "lightonocr-mistral3",
        "glm-ocr",
        "paddleocr-vl",
    ],
)
def test_the_converters_keys_and_tensors_are_enough(converted, kind, tmp_path):
    files = zip(filter(None, converted(kind)), recorded_files(kind), strict=True)
    assert_matches_reference(Pair(*(as_recorded(*file, tmp_path) for file in files)), tiny_record(kind))


def test_an_old_qwen35_file_has_no_list_of_layers_and_no_mtp_layer(converted, tmp_path):
    def drop_mtp(tensors: Tensors) -> None:
        for name in [name for name in tensors if name.startswith("blk.4.")]:
            del tensors[name]

    keys = {"block_count": 4, "nextn_predict_layers": None, "attention.recurrent_layers": None}
    pair = converted("qwen35-moe")
    text = edited(pair.text, tmp_path, {f"qwen35moe.{key}": value for key, value in keys.items()}, drop_mtp)
    assert_matches_reference(Pair(text, pair.projector), first_case("qwen35-moe"))


def test_a_file_with_only_the_mtp_layer_is_refused(fovea, converted, tmp_path):
    def keep_mtp(tensors: Tensors) -> None:
        for name in [name for name in tensors if name.startswith("blk.") and not name.startswith("blk.4.")]:
            del tensors[name]

    text = edited(converted("qwen35").text, tmp_path, tensors=keep_mtp)
    assert_refused(fovea("run", "-m", text, "-p", "Hi", check=False), "this is a draft file")


def test_a_projector_that_has_an_audio_encoder_too(converted, tmp_path):
    def add_audio(tensors: Tensors) -> None:
        for name in ("a.blk.0.attn_q.weight", "mm.a.input_projection.weight"):
            tensors[name] = np.ones((32, 32), np.float32)

    keys = {
        "clip.has_audio_encoder": True,
        "clip.audio.projector_type": "gemma4a",
        "clip.projector_type": None,
    }
    pair = converted("gemma4")
    both = edited(pair.projector, tmp_path, keys, add_audio)
    assert_matches_reference(Pair(pair.text, both), first_case("gemma4"))


def fuse_qkv(tensors: Tensors) -> None:
    """As the converter's --fuse-qkv does."""
    for query in [name for name in tensors if ".attn_q." in name]:
        if query.replace("attn_q", "attn_v") in tensors:
            stack(tensors, query.replace("attn_q", "attn_qkv"), ("attn_q", "attn_k", "attn_v"))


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
        ("glm-ocr", None),
        ("paddleocr-vl", None),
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
