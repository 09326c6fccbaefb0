"""A damaged or inconsistent checkpoint of each family gives one line that names the key, tensor or file."""

import json
import shutil

import pytest
from PIL import Image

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
        ("phi3v", "config.json", "rope_scaling.short_factor", [1.0, 2.0]),
        ("phi3v", "config.json", "rope_scaling.type", "yarn"),
        ("phi3v", "config.json", "embd_layer.hd_transform_order", "glb_sub"),
        ("phi3v", "config.json", "sliding_window", 100),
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
