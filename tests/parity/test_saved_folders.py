"""Folders as the newest transformers saves a fine-tune, which tools/record_saved_folders.py recorded."""

import json
from pathlib import Path

import numpy as np
import pytest
from gguf import GGUFReader

from comparison.driver import run_fovea
from comparison.verdict import judge
from parity_support import DRIVER, EXPECTED, tiny_folder, tiny_record

PHOTO = Path(__file__).parents[2] / "examples" / "photo.jpg"
SAVED = {file.stem: json.loads(file.read_bytes()) for file in sorted((EXPECTED / "saved").glob("*.json"))}


def write_saved(kind: str, folder: Path, prefixes: dict[str, str]) -> None:
    for name, contents in SAVED[kind]["files"].items():
        (folder / name).write_text(json.dumps(contents) if name.endswith(".json") else contents, "utf-8")

    def renamed(tensor: str) -> str:
        prefix = max(filter(tensor.startswith, prefixes), key=len, default="")
        return prefixes.get(prefix, "") + tensor.removeprefix(prefix)

    shards = {}
    for file in Path(tiny_folder(kind)).glob("*.safetensors"):
        contents = file.read_bytes()
        end = 8 + int.from_bytes(contents[:8], "little")
        header, data = {}, bytearray()
        for name, entry in json.loads(contents[8:end]).items():
            if name in ["__metadata__", *SAVED[kind]["dropped"]]:
                continue
            first, last = entry["data_offsets"]
            values = contents[end + first : end + last]
            if name in SAVED[kind]["transposed"]:
                stack = np.frombuffer(values, np.uint16).reshape(entry["shape"]).mT
                values, entry["shape"] = stack.tobytes(), stack.shape
            header[renamed(name)] = entry | {"data_offsets": [len(data), len(data) + len(values)]}
            data += values
        text = json.dumps(header).encode()
        (folder / file.name).write_bytes(len(text).to_bytes(8, "little") + text + data)
        shards |= dict.fromkeys(header, file.name)
    if not (folder / "model.safetensors").exists():
        (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))


@pytest.mark.parametrize(
    ("kind", "renames"),
    [(kind, False) for kind in SAVED] + [(kind, True) for kind in SAVED if SAVED[kind]["renamed"]],
)
def test_it_answers_as_the_reference_does(kind, renames, tmp_path):
    write_saved(kind, tmp_path, SAVED[kind]["renamed"] if renames else {})
    expected = tiny_record(kind)
    assert judge(expected, run_fovea(DRIVER, str(tmp_path), expected)).problems == []


@pytest.mark.parametrize("kind", ["docling", "phi3v", "qwen25vl"])
def test_it_converts_to_the_same_projector(fovea, kind, tmp_path):
    def projector(model: Path, output: str) -> dict[str, object]:
        file = GGUFReader(fovea("convert", model, "-o", tmp_path / output).stdout.splitlines()[1])
        keys = {name: field.contents() for name, field in file.fields.items() if name != "GGUF.kv_count"}
        return keys | {tensor.name: tensor.data.tobytes() for tensor in file.tensors}

    (tmp_path / kind).mkdir()
    write_saved(kind, tmp_path / kind, {})
    assert "preprocessor_config.json" not in SAVED[kind]["files"]
    # transformers also spells out defaults, which become keys of their own.
    assert (
        projector(tmp_path / kind, "saved").items() >= projector(Path(tiny_folder(kind)), "published").items()
    )


@pytest.mark.parametrize(
    "decoder", ["model.language_model.", "model.language_model.language_model.language_model."]
)
def test_qwen35_with_the_nested_names_of_older_transformers(fovea, decoder, tmp_path):
    def answer(model: Path) -> list[dict]:
        flags = ["--image", PHOTO, "-p", "Hi", "-n", 3, "--temp", 0, "--json", "--logprobs", 3]
        return json.loads(fovea("run", "-m", model, *flags).stdout)["choices"]

    def converted(model: Path) -> list[dict[str, bytes]]:
        files = fovea("convert", model, "-o", tmp_path / f"{model.name}-gguf").stdout.splitlines()
        return [{tensor.name: tensor.data.tobytes() for tensor in GGUFReader(file).tensors} for file in files]

    nested = {"model.language_model.": decoder, "model.visual.": "model.language_model.visual."}
    for name, prefixes in {"plain": {}, "nested": nested}.items():
        (tmp_path / name).mkdir()
        write_saved("qwen35", tmp_path / name, prefixes)
    assert answer(tmp_path / "nested") == answer(tmp_path / "plain")
    assert converted(tmp_path / "nested") == converted(tmp_path / "plain")
