"""What fovea cannot run is refused from its settings or its headers, before any weights are downloaded."""

import json
import math
import struct
from dataclasses import replace
from pathlib import Path

import gguf
import pytest

from cli_support import PHOTO, assert_refused
from gguf_support import edited
from mock_hub import NAME, MockHub
from tiny import FAMILIES, qwen35
from tiny.files import safetensors_header

TEXT, PROJECTOR = "tiny-Q8_0.gguf", "mmproj-tiny-Q8_0.gguf"
DYNAMIC = {"rope_type": "dynamic", "factor": 4.0}


def files_in(folder: Path) -> dict[str, bytes]:
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def with_setting(section: str | None, key: str, value: object):
    def change(files: dict[str, bytes]) -> None:
        config = json.loads(files["config.json"])
        (config[section] if section else config)[key] = value
        files["config.json"] = json.dumps(config).encode()

    return change


def store_as_fp8(files: dict[str, bytes]) -> None:
    """One matrix of the last shard, with nothing in config.json to say so."""
    shard = max(name for name in files if name.endswith(".safetensors"))
    end = 8 + int.from_bytes(files[shard][:8], "little")
    header = json.loads(files[shard][8:end])
    matrix = next(entry for entry in header.values() if len(entry.get("shape", ())) == 2)
    matrix["dtype"], matrix["shape"][1] = "F8_E4M3", 2 * matrix["shape"][1]
    text = json.dumps(header).encode()
    files[shard] = len(text).to_bytes(8, "little") + text + files[shard][end:]


def rename_scales(files: dict[str, bytes]) -> None:
    files["model.safetensors"] = files["model.safetensors"].replace(b"_scale_inv", b"_other_inv")


def weights_downloaded(hub: MockHub) -> list[str]:
    return [file for file in hub.files if file.endswith((".safetensors", ".gguf")) and hub.downloads(file)]


@pytest.fixture
def attempt(fovea, tmp_path):
    def run(hub: MockHub, command: str):
        arguments = {
            "pull": [NAME],
            "run": ["-m", NAME, "-p", "Hi", "-n", 1],
            "convert": [NAME, "-o", tmp_path],
        }
        return fovea(command, *arguments[command], env=hub.environment(tmp_path), check=False)

    return run


@pytest.mark.parametrize("command", ["pull", "run", "convert"])
@pytest.mark.parametrize(
    ("kind", "change", "cause"),
    [
        ("qwen3-text", with_setting(None, "rope_scaling", DYNAMIC), "'dynamic' is not supported"),
        ("qwen3vl", with_setting("text_config", "rope_scaling", DYNAMIC), "'dynamic' is not supported"),
        ("qwen3vl", with_setting(None, "quantization_config", {"quant_method": "gptq"}), "(gptq)"),
        ("gemma3", with_setting("text_config", "quantization_config", {}), "text_config.quantization_config"),
        ("llama-text", with_setting(None, "model_type", "mamba"), "'mamba' is not a supported"),
        ("gemma4", with_setting(None, "model_type", "gemma4_unified"), "'gemma4_unified' is not a"),
        ("gemma4", with_setting(None, "model_type", "gemma4_assistant"), "'gemma4_assistant' is not a"),
        ("gemma4", with_setting("text_config", "use_bidirectional_attention", "all"), "'all'"),
        ("qwen35-moe", with_setting(None, "model_type", "qwen4_exp"), "'qwen4_exp' is not a"),
        ("qwen35-moe", with_setting("text_config", "norm_topk_prob", False), "norm_topk_prob"),
        ("qwen35", with_setting("text_config", "attn_output_gate", False), "attn_output_gate"),
        ("smolvlm", with_setting("vision_config", "hidden_act", "relu6"), "'relu6'"),
        ("smolvlm", lambda files: files.pop("tokenizer.json"), "tokenizer.json is missing"),
        ("smolvlm", lambda files: files.update({"adapter_config.json": b"{}"}), "adapter_config.json"),
        (
            "llama-text",
            lambda files: files.update({"tokenizer.json": b'{"model": {"type": "Unigram"}}'}),
            "Unigram",
        ),
        (
            "smolvlm",
            lambda files: files.update({"chat_template.json": b'{"chat_template": "{% include 1 %}"}'}),
            "include",
        ),
        ("gemma3", store_as_fp8, "has type F8_E4M3"),
        ("qwen25vl-fp8", with_setting("quantization_config", "format", "pack-quantized"), "pack-quantized"),
        ("ministral3-fp8", rename_scales, "is FP8, but has neither"),
    ],
)
def test_a_folder(attempt, tiny_model, command, kind, change, cause):
    files = files_in(tiny_model.parent / kind)
    change(files)
    with MockHub(files) as hub:
        assert_refused(attempt(hub, command), cause)
        assert not weights_downloaded(hub)


def test_a_model_that_is_too_large_for_the_memory(attempt, tiny_model):
    experts = replace(qwen35.SPARSE.experts, count=512, width=2**20)
    huge = replace(qwen35.TINY, language=replace(qwen35.SPARSE, experts=experts, has_mtp=False))
    shapes = {name: spec.shape for name, spec in huge.weights().specs.items()}
    header = safetensors_header(shapes, "BF16")
    files = files_in(tiny_model.parent / "qwen35-moe") | {"model.safetensors": header + bytes(1 << 20)}
    with_setting("text_config", "num_experts", experts.count)(files)
    with_setting("text_config", "moe_intermediate_size", experts.width)(files)
    size = len(header) + 2 * sum(map(math.prod, shapes.values()))
    with MockHub(files, false_sizes={"model.safetensors": size}) as hub:
        assert_refused(attempt(hub, "run"), NAME, "needs at least 3463.")
        assert not weights_downloaded(hub)


def test_pull_refuses_what_is_in_the_cache_already(attempt, tiny_model):
    with MockHub(files_in(tiny_model.parent / "qwen3-text")) as hub:
        config = Path(attempt(hub, "pull").stdout.strip()) / "config.json"
        config.write_text(json.dumps(json.loads(config.read_bytes()) | {"rope_scaling": DYNAMIC}))
        assert_refused(attempt(hub, "pull"), "'dynamic' is not supported")


@pytest.mark.parametrize(
    ("kind", "cause"), [("gemma4", "cannot be scaled"), ("llama-text", "a RoPE scaling of its own")]
)
def test_a_rope_scaling_that_the_model_cannot_take(fovea, tiny_model, tmp_path, kind, cause):
    with MockHub(files_in(tiny_model.parent / kind)) as hub:
        flags = ["-m", NAME, "-p", "Hi", "--rope-scale", 2]
        assert_refused(fovea("run", *flags, env=hub.environment(tmp_path), check=False), cause)
        assert not weights_downloaded(hub)


@pytest.mark.parametrize("kind", [*FAMILIES, "qwen35-moe-fp8", "qwen3vl-moe-fp8"])
@pytest.mark.parametrize("converts", [False, True])
def test_each_family_passes_on_its_headers(fovea, attempt, tiny_model, tmp_path, kind, converts):
    folder = tiny_model.parent / kind
    if converts:
        fovea("convert", folder, "-t", "q8_0", "-o", folder := tmp_path / "pair")
    with MockHub(files_in(folder)) as hub:
        result = attempt(hub, "run")
        assert result.returncode == 0, result.stderr
        assert any(request.is_preview for request in hub.requests)


@pytest.fixture(scope="module")
def pair(fovea, tiny_model, tmp_path_factory) -> dict[str, Path]:
    written = fovea("convert", tiny_model, "-t", "q8_0", "-o", tmp_path_factory.mktemp("pair")).stdout
    return dict(zip((TEXT, PROJECTOR), map(Path, written.splitlines()), strict=True))


def with_last_type(path: Path, kind: gguf.GGMLQuantizationType) -> bytes:
    entry = gguf.GGUFReader(path).tensors[-1].field
    at = entry.offset + sum(part.nbytes for part in entry.parts[:4])
    data = path.read_bytes()
    return data[:at] + struct.pack("<I", kind) + data[at + 4 :]


@pytest.mark.parametrize("command", ["pull", "run"])
@pytest.mark.parametrize("file", [TEXT, PROJECTOR])
def test_a_gguf_type(attempt, pair, command, file):
    files = {name: path.read_bytes() for name, path in pair.items()}
    files[file] = with_last_type(pair[file], gguf.GGMLQuantizationType.TQ2_0)
    with MockHub(files) as hub:
        assert_refused(attempt(hub, command), file, "TQ2_0")
        assert not weights_downloaded(hub)


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        (TEXT, b"llama", b"mamba", "'mamba'"),
        (TEXT, b"smollm", b"falcon", "pre-tokenizer"),
        (PROJECTOR, b"idefics3", b"internvl", "'internvl'"),
    ],
)
def test_a_gguf_key(attempt, pair, file, old, new, cause):
    files = {name: path.read_bytes() for name, path in pair.items()}
    files[file] = files[file].replace(old, new)
    with MockHub(files) as hub:
        assert_refused(attempt(hub, "pull"), cause)
        assert not weights_downloaded(hub)


@pytest.mark.parametrize(
    ("kind", "role", "keys", "cause"),
    [
        ("gemma4", 1, {"clip.vision.projector_type": "gemma4uv"}, "'gemma4uv'"),
        ("gemma4", 1, {"clip.has_vision_encoder": False}, "audio is not supported"),
        ("gemma4", 0, {"general.architecture": "gemma4-assistant"}, "'gemma4-assistant'"),
        ("qwen35-moe", 0, {"general.architecture": "qwen4exp"}, "'qwen4exp'"),
    ],
)
def test_a_relative_in_gguf(fovea, attempt, tiny_model, tmp_path, kind, role, keys, cause):
    written = fovea("convert", tiny_model.parent / kind, "-t", "q8_0", "-o", tmp_path / "pair").stdout
    paths = [*map(Path, written.splitlines())]
    paths[role] = edited(paths[role], tmp_path, keys)
    with MockHub({path.name: path.read_bytes() for path in paths}) as hub:
        assert_refused(attempt(hub, "pull"), cause)
        assert not weights_downloaded(hub)


@pytest.mark.parametrize("knows_ranges", [True, False])
def test_a_long_header_is_read_in_growing_pieces(attempt, pair, knows_ranges):
    """A key of 300 KB, in whole multiples of the alignment, comes before the tensor that is refused."""
    data = with_last_type(pair[TEXT], gguf.GGMLQuantizationType.TQ1_0)
    key = struct.pack("<Q", 12) + b"general.note" + struct.pack("<IQ", 8, 300_000) + bytes(300_000)
    (keys,) = struct.unpack_from("<Q", data, 16)
    data = data[:16] + struct.pack("<Q", keys + 1) + key + data[24:] + bytes(1 << 22)
    with MockHub({TEXT: data}, knows_ranges=knows_ranges) as hub:
        assert_refused(attempt(hub, "pull"), "TQ1_0")
        assert not weights_downloaded(hub)
        ends = [int(asked.headers["range"].split("-")[1]) for asked in hub.requests if asked.is_preview]
        assert 300_000 < max(ends) < len(data) // 2


def test_inspect_needs_no_weights(fovea, tiny_model, tmp_path):
    with MockHub(files_in(tiny_model)) as hub:
        fovea("inspect", PHOTO, "-m", NAME, env=hub.environment(tmp_path))
        assert not any(request.path.endswith(".safetensors") for request in hub.requests)
