"""One weight that is NaN or infinite gives an error, however the arithmetic rounds."""

import json
import math
import re
import shutil
import struct

import gguf
import pytest

from api_support import CHAT, FAMILIES, GREEDY, Api, ask, picture

MODES = {
    "exact": [],
    "fast": ["--precision", "fast", "-ctk", "q8_0", "-ctv", "q8_0"],
    "quantised": ["--quantize", "q8_0"],
}
TOWER = "model.vision_model.encoder.layers.0.self_attn.k_proj.weight"
EMBEDDINGS = "model.text_model.embed_tokens.weight"
TENSORS = [
    "model.vision_model.embeddings.position_embedding.weight",
    TOWER,
    "model.connector.modality_projection.proj.weight",
    "model.text_model.layers.0.self_attn.k_proj.weight",
    "model.text_model.layers.1.mlp.gate_proj.weight",
]


def tensors_in(folder):
    """For each name: its file, the offset of its data, and its entry in the header."""
    found = {}
    for path in folder.glob("*.safetensors"):
        data = path.read_bytes()
        start = 8 + int.from_bytes(data[:8], "little")
        header = json.loads(data[8:start])
        header.pop("__metadata__", None)
        found |= {name: (path, start + entry["data_offsets"][0], entry) for name, entry in header.items()}
    return found


def spoiled(model, folder, tensor, value, row=0):
    shutil.copytree(model, folder, dirs_exist_ok=True)
    path, offset, entry = tensors_in(folder)[tensor]
    single = struct.pack("<f", value)
    number = {"F32": single, "BF16": single[2:], "F16": struct.pack("<e", value)}[entry["dtype"]]
    with path.open("r+b") as file:
        file.seek(offset + len(number) * row * math.prod(entry["shape"][1:]))
        file.write(number)
    return folder


@pytest.fixture
def run(fovea, tmp_path):
    image = tmp_path / "picture.png"
    image.write_bytes(picture(1))
    question = ["--image", image, "-p", "What is it?", "-n", 2, "--ignore-eos", "--json", "--logprobs", 1]
    return lambda model, *flags: fovea("run", "-m", model, *question, "-t", 1, *flags, check=False)


def assert_found(result):
    assert (result.returncode, result.stdout) == (1, ""), result.stderr
    assert re.search("error: .*(not finite|cannot hold the value -?(nan|inf))", result.stderr), result.stderr


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("tensor", TENSORS)
def test_a_spoiled_tensor_is_an_error(run, tiny_model, tmp_path, tensor, mode):
    for value in (math.nan, -math.inf):
        assert_found(run(spoiled(tiny_model, tmp_path / "model", tensor, value), *MODES[mode]))


@pytest.mark.slow
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("family", FAMILIES)
def test_no_tensor_changes_the_answer_in_silence(run, tiny_model, tmp_path, family, mode):
    model = tiny_model.parent / family
    usual = json.loads(run(model, *MODES[mode]).stdout)["choices"]
    one_of_each_kind = {re.sub(r"\d+", "", name): name for name in sorted(tensors_in(model), reverse=True)}
    silent = []
    for index, tensor in enumerate(one_of_each_kind.values()):
        value = [math.nan, math.inf, -math.inf][(index + list(MODES).index(mode)) % 3]
        result = run(spoiled(model, tmp_path / "model", tensor, value), *MODES[mode])
        if result.returncode != 0:
            assert_found(result)
        elif json.loads(result.stdout)["choices"] != usual:  # else the question never uses that weight
            silent.append((tensor, value))
    assert not silent


@pytest.mark.parametrize("tensor", ["blk.0.attn_k.weight", "v.blk.0.attn_k.weight"])
def test_a_spoiled_scale_in_a_gguf_file_is_an_error(fovea, run, tiny_model, tmp_path, tensor):
    pair = fovea("convert", tiny_model, "-o", tmp_path / "pair", "-t", "Q8_0").stdout.splitlines()
    (block,) = (
        found for path in pair for found in gguf.GGUFReader(path, "r+").tensors if found.name == tensor
    )
    block.data.reshape(-1).view("<f2")[0] = math.nan
    assert_found(run(tmp_path / "pair"))


@pytest.mark.parametrize("mode", ["exact", "fast"])
def test_a_server_fails_only_the_requests_that_meet_it(start_server, tiny_model, tmp_path, mode):
    flags = ["--embeddings", *MODES[mode]]
    sound = Api(start_server(*flags))
    (token,) = sound.post("/tokenize", content="~")["tokens"]
    model = spoiled(tiny_model, tmp_path / "tower", TOWER, math.nan)
    api = Api(start_server(*flags, model=spoiled(model, tmp_path / "both", EMBEDDINGS, math.nan, token)))

    for messages in (ask(picture(1), "What is it?"), ask("One ~ two")):
        for _ in ("new", "cached"):
            assert "not finite" in api.refusal(CHAT, 500, messages=messages, **GREEDY)["message"]
        assert "not finite" in api.events(CHAT, messages=messages, **GREEDY)[-1]["error"]["message"]
        assert "not finite" in api.refusal("/v1/embeddings", 500, messages=messages)["message"]
    assert api.chat(ask("One two")).choices == sound.chat(ask("One two")).choices
