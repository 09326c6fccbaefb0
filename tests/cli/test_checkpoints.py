"""A damaged or inconsistent checkpoint of each family gives one line that names the key, tensor or file."""

import json
import shutil
from base64 import b64encode

import pytest
from PIL import Image

from mock_hub import NAME, MockHub

PHI3_VISION = "model.vision_embed_tokens"
PHI4_VISION = "model.embed_tokens_extend.image_embed"


@pytest.fixture
def copy_of(tiny_model, tmp_path):
    return lambda kind: shutil.copytree(tiny_model.parent / kind, tmp_path / kind)


def refusal(fovea, model, *args):
    result = fovea("run", "-m", model, "-p", "Hi", "-n", 1, *args, check=False)
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (1, "", 1), result.stderr
    return result.stderr


def set_key(file, dotted, value):
    settings = json.loads(file.read_text()) if file.exists() else {}
    *parents, last = dotted.split(".")
    section = settings
    for parent in parents:
        section = section[parent]
    section[last] = value
    file.write_text(json.dumps(settings))


def edit_tensor(model, name, new_name, reshape):
    for file in model.glob("*.safetensors"):
        contents = file.read_bytes()
        end = 8 + int.from_bytes(contents[:8], "little")
        header = json.loads(contents[8:end])
        if name in header:
            entry = header.pop(name)
            header[new_name] = entry | {"shape": reshape(entry["shape"])}
            text = json.dumps(header).encode()
            file.write_bytes(len(text).to_bytes(8, "little") + text + contents[end:])
    for index in model.glob("*.index.json"):
        index.write_text(index.read_text().replace(f'"{name}"', f'"{new_name}"'))


@pytest.mark.parametrize(
    ("kind", "file", "key", "value"),
    [
        ("smolvlm", "config.json", "text_config.rms_norm_eps", 1e300),
        ("smolvlm", "config.json", "text_config.num_hidden_layers", 1),
        ("smolvlm", "config.json", "vision_config.num_hidden_layers", 1),
        ("smolvlm", "preprocessor_config.json", "max_image_size.longest_edge", 100),
        ("lightonocr", "config.json", "text_config.model_type", "llama"),
        ("lightonocr-mistral3", "config.json", "text_config.use_qk_norm", False),
        ("glm-ocr", "config.json", "text_config.num_hidden_layers", 3),
        ("glm-ocr", "config.json", "text_config.rope_parameters.partial_rotary_factor", 0.5),
        ("glm-ocr", "config.json", "text_config.rope_parameters.mrope_section", [8, 12, 12]),
        ("glm-ocr", "config.json", "vision_config.depth", 1),
        ("glm-ocr", "config.json", "vision_config.temporal_patch_size", 1),
        ("paddleocr-vl", "config.json", "use_bias", True),
        ("paddleocr-vl", "config.json", "vision_config.image_size", 13),
        ("paddleocr-vl", "config.json", "vision_config.num_hidden_layers", 1),
        ("phi3v", "config.json", "rope_scaling.short_factor", [1.0, 2.0]),
        ("phi3v", "config.json", "rope_scaling.type", "dynamic"),
        ("phi3v", "config.json", "embd_layer.hd_transform_order", "glb_sub"),
        ("phi3v", "config.json", "sliding_window", -1),
        ("phi3v", "preprocessor_config.json", "num_crops", 0),
        ("phi4mm", "config.json", "rope_scaling.long_factor", [1.0] * 1000),
        ("phi4mm", "config.json", "partial_rotary_factor", 1.5),
        ("phi4mm", "config.json", "original_max_position_embeddings", 200000),
        ("phi4mm", "config.json", "embd_layer.image_embd_layer.crop_size", 336),
        ("phi4mm", "config.json", "vision_lora.r", None),
        ("phi4mm", "preprocessor_config.json", "dynamic_hd", 1000),
        ("falcon", "config.json", "n_kv_heads", 7),
        ("falcon", "config.json", "n_layers", 1),
        ("falcon", "config.json", "img_id", 5),
        ("falcon", "preprocessor_config.json", "max_image_size", 32),
        ("gemma3", "config.json", "mm_tokens_per_image", 50),
        ("gemma3", "config.json", "text_config.final_logit_softcapping", 30),
        ("gemma3", "config.json", "text_config.layer_types", ["full_attention"]),
        ("gemma3", "preprocessor_config.json", "size.width", 100),
        ("gemma3-text", "config.json", "use_bidirectional_attention", True),
        ("pixtral", "config.json", "vision_feature_layer", -2),
        ("mistral3", "config.json", "vision_config.num_hidden_layers", 1),
        ("qwen25vl", "config.json", "rope_scaling.mrope_section", [1, 2, 3]),
        ("qwen25vl", "config.json", "vision_config.window_size", 1),
        ("qwen3vl", "config.json", "text_config.rope_scaling.rope_type", "dynamic"),
        ("qwen3-text-yarn", "config.json", "rope_scaling.factor", 0.5),
        ("qwen3-text-yarn", "config.json", "rope_scaling.beta_fast", -1),
        ("qwen3-text-yarn", "config.json", "rope_theta", 1),
        ("ministral3", "config.json", "text_config.rope_parameters.llama_4_scaling_beta", -1),
        ("ministral3-text", "config.json", "is_causal", False),
        ("qwen3vl", "config.json", "vision_config.deepstack_visual_indexes", [0, 2, 9]),
        ("qwen3vl", "config.json", "vision_config.depth", 4),
        ("qwen3vl", "config.json", "text_config.model_type", "qwen3_vl_moe_text"),
        ("qwen3vl", "config.json", "text_config.rope_scaling.mrope_section", [-1, 0, 0]),
        ("qwen25vl", "config.json", "vision_config.fullatt_block_indexes", [99]),
        ("qwen3vl", "config.json", "quantization_config", {"quant_method": "awq"}),
    ],
)
def test_a_bad_setting_is_named(fovea, copy_of, kind, file, key, value):
    model = copy_of(kind)
    set_key(model / file, key, value)
    message = refusal(fovea, model)
    assert file in message
    assert key in message


TENSORS = [
    ("phi3v", f"{PHI3_VISION}.glb_GN"),
    ("phi3v", f"{PHI3_VISION}.img_processor.vision_model.encoder.layers.0.layer_norm1.weight"),
    ("phi4mm", f"{PHI4_VISION}.img_processor.embeddings.patch_embedding.weight"),
    ("phi4mm", "model.layers.1.mlp.gate_up_proj.lora_B.vision.weight"),
    ("falcon", "freqs_cis_golden"),
    ("falcon", "layers.1.attention.sinks"),
]


@pytest.mark.parametrize(("kind", "tensor"), TENSORS)
def test_a_missing_tensor_is_named(fovea, copy_of, kind, tensor):
    model = copy_of(kind)
    edit_tensor(model, tensor, "something.else", list)
    assert tensor in refusal(fovea, model)


@pytest.mark.parametrize(("kind", "tensor"), TENSORS)
def test_a_wrong_shape_is_named(fovea, copy_of, kind, tensor):
    model = copy_of(kind)
    edit_tensor(model, tensor, tensor, lambda shape: [*shape, 1])
    assert tensor in refusal(fovea, model)


@pytest.mark.parametrize("kind", ["phi3v", "phi4mm", "falcon"])
def test_a_strip_too_thin_is_refused_by_file_name(fovea, tiny_model, tmp_path, kind):
    Image.new("RGB", (9000, 1)).save(tmp_path / "strip.png")
    message = refusal(fovea, tiny_model.parent / kind, "--image", tmp_path / "strip.png")
    assert "strip.png: 9000x1 pixels is too thin" in message


def test_a_checkpoint_needs_a_stop_token(fovea, copy_of):
    model = copy_of("smolvlm")
    for file in ("generation_config.json", "tokenizer_config.json", "special_tokens_map.json"):
        (model / file).unlink(missing_ok=True)
    assert "names a stop token" in refusal(fovea, model)


def test_phi3_embeddings_may_have_their_other_name(fovea, copy_of):
    model = copy_of("phi3v")
    before = fovea("run", "-m", model, "-p", "Hi", "-n", 8).stdout
    edit_tensor(model, "model.embed_tokens.weight", f"{PHI3_VISION}.wte.weight", list)
    assert fovea("run", "-m", model, "-p", "Hi", "-n", 8).stdout == before


@pytest.mark.parametrize(
    ("kind", "key", "relative"),
    [
        ("gemma3", "model_type", "gemma3n"),
        ("qwen3-text", "model_type", "qwen3_moe"),
        ("qwen25vl", "model_type", "qwen2_vl"),
        ("mistral-text", "model_type", "mixtral"),
        ("pixtral", "text_config.model_type", "ministral3"),
        ("mistral3", "text_config.model_type", "mistral4"),
        ("pixtral", "vision_config.model_type", "clip_vision_model"),
    ],
)
def test_a_relative_is_refused_by_name_before_its_weights_are_needed(fovea, copy_of, kind, key, relative):
    model = copy_of(kind)
    set_key(model / "config.json", key, relative)
    for file in model.glob("*.safetensors*"):
        file.unlink()
    assert f"'{relative}'" in refusal(fovea, model)


def test_a_model_that_cannot_fit_is_refused_with_its_size(fovea, copy_of):
    model = copy_of("llama-text")
    size = 2 * 10**12
    header = json.dumps({"huge": {"dtype": "BF16", "shape": [10**6, 10**6], "data_offsets": [0, size]}})
    with (model / "model.safetensors").open("wb") as file:
        file.write(len(header).to_bytes(8, "little") + header.encode())
        file.truncate(file.tell() + size)  # sparse
    try:
        assert "needs at least 2100.0 GB of memory" in refusal(fovea, model)
    finally:
        (model / "model.safetensors").unlink()


def test_mistral_small_needs_only_its_configuration_weights_and_tekken_file(fovea, copy_of, tmp_path):
    model = copy_of("mistral3")
    Image.new("RGB", (500, 100), "red").save(tmp_path / "a.png")

    def logprobs():
        result = fovea("run", "-m", model, "--image", tmp_path / "a.png", "-n", 2, "--json", "--logprobs", 0)
        return [token["logprob"] for token in json.loads(result.stdout)["choices"][0]["logprobs"]["content"]]

    expected = logprobs()
    added = json.loads((model / "tokenizer.json").read_text())["added_tokens"]
    names = {token["id"]: token["content"] for token in added}
    special = [{"rank": id_, "token_str": names[id_], "is_control": True} for id_ in range(len(names))]
    vocabulary = [{"rank": byte, "token_bytes": b64encode(bytes([byte])).decode()} for byte in range(256)]
    sizes = {"default_vocab_size": 256 + len(special), "default_num_special_tokens": len(special)}
    for file in [*model.glob("tokenizer*"), *model.glob("*processor_config.json")]:
        file.unlink()
    tekken = {
        "config": {"pattern": ".", "version": "v11", **sizes},
        "vocab": vocabulary,
        "special_tokens": special,
    }
    (model / "tekken.json").write_text(json.dumps(tekken))
    assert logprobs() == expected


def without_tokenizer_file(model, lists_flags):
    """As the slow Qwen2Tokenizer saves itself."""
    whole = json.loads((model / "tokenizer.json").read_text())
    (model / "tokenizer.json").unlink()
    (model / "vocab.json").write_text(json.dumps(whole["model"]["vocab"]))
    merges = [merge if isinstance(merge, str) else " ".join(merge) for merge in whole["model"]["merges"]]
    (model / "merges.txt").write_text("\n".join(["#version: 0.2", *merges, ""]))
    added = {token.pop("id"): token for token in whole["added_tokens"]}
    (model / "added_tokens.json").write_text(json.dumps({token["content"]: i for i, token in added.items()}))
    set_key(model / "tokenizer_config.json", "added_tokens_decoder", added if lists_flags else None)


@pytest.mark.parametrize("kind", ["qwen2-text", "qwen3vl"])
@pytest.mark.parametrize("lists_flags", [True, False])
def test_qwen_needs_only_vocab_and_merges(fovea, copy_of, tmp_path, kind, lists_flags):
    def answer(name, **options):
        text = "It's THE cafe\u0301, 1234 the<|im_end|>\n\n <tool_call> \u4e2d"
        result = fovea(
            "run", "-m", name, "-p", text, "-n", 2, "--temp", 0, "--json", "--logprobs", 2, **options
        )
        return [json.loads(result.stdout)[key] for key in ("choices", "usage")]

    model = copy_of(kind)
    expected = answer(model)
    without_tokenizer_file(model, lists_flags)
    with MockHub({file.name: file.read_bytes() for file in model.iterdir()}) as hub:
        assert answer(NAME, env=hub.environment(tmp_path)) == expected


def test_other_vocabularies_do_not_say_how_to_split_text(fovea, copy_of):
    model = copy_of("smolvlm")
    without_tokenizer_file(model, lists_flags=True)
    assert "tokenizer.json is missing; in Python, AutoTokenizer" in refusal(fovea, model)


@pytest.mark.parametrize("is_alone", [False, True])
def test_an_adapter_is_refused_by_name(fovea, copy_of, is_alone):
    model = copy_of("llama-text")
    (model / "adapter_config.json").write_text('{"peft_type": "LORA"}')
    if is_alone:
        (model / "config.json").unlink()
    assert "has an adapter_config.json" in refusal(fovea, model)


def test_qwen_says_when_its_default_budget_scales_a_picture_down(fovea, copy_of, tmp_path):
    model = copy_of("qwen3vl")
    set_key(model / "preprocessor_config.json", "size.longest_edge", 16777216)
    Image.new("RGB", (4032, 3024)).save(tmp_path / "photo.png")
    command = ("inspect", tmp_path / "photo.png", "-m", model, "--json")
    usual, full = fovea(*command), fovea(*command, "--image-max-tokens", 11844)
    assert "to 1664x1248 pixels, which is 2028 tokens" in usual.stderr
    assert "11844 image tokens (--image-max-tokens)" in usual.stderr
    assert (json.loads(full.stdout)["image_tokens"], full.stderr) == (11844, "")
    assert json.loads(fovea(*command, "--image-min-tokens", 3000).stdout)["image_tokens"] == 64 * 48
    # The notice needs only the plan, and the context then ends the run.
    chat = fovea("chat", "-m", model, "-c", 99, "--image", tmp_path / "photo.png", stdin=b"Hi\n", check=False)
    assert "scaled down" in chat.stderr


def test_a_text_model_refuses_pictures_and_is_benchmarked_without_one(fovea, tiny_model, tmp_path):
    model = tiny_model.parent / "qwen3-text"
    Image.new("RGB", (8, 8)).save(tmp_path / "a.png")
    assert "reads only text" in refusal(fovea, model, "--image", tmp_path / "a.png")
    assert "reads only text" in fovea("inspect", tmp_path / "a.png", "-m", model, check=False).stderr
    report = json.loads(fovea("bench", "-m", model, "--runs", 1, "-n", 2, "--json").stdout)
    assert report["fovea"]["tiles"] == 0


def test_an_untied_qwen_needs_its_head(fovea, copy_of):
    model = copy_of("qwen3vl")
    for key in ("tie_word_embeddings", "text_config.tie_word_embeddings"):
        set_key(model / "config.json", key, False)
    assert "lm_head.weight is missing" in refusal(fovea, model)
