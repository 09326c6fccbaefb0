"""`fovea list`, over caches laid out as huggingface_hub and llama.cpp lay them out."""

import json
import shutil
from pathlib import Path

import pytest

from cli_support import PHOTO, assert_refused

COMMIT = "a" * 40
QUESTION = ("Why?", PHOTO, "-n", 4, "--ignore-eos", "--image-max-tokens", 64)


@pytest.fixture(scope="module")
def pair(fovea, tiny_model, tmp_path_factory):
    printed = fovea("convert", tiny_model, "-o", tmp_path_factory.mktemp("gguf")).stdout
    return [Path(line) for line in printed.splitlines()]


@pytest.fixture
def env(tmp_path):
    return {"HF_HUB_CACHE": tmp_path / "hub", "LLAMA_CACHE": tmp_path / "llama", "HF_HUB_OFFLINE": 1}


@pytest.fixture
def listed(fovea, env):
    def run(*flags):
        return {model["name"]: model for model in json.loads(fovea("list", "--json", *flags, env=env).stdout)}

    return run


def snapshot(cache, name, files, ref="main", commit=COMMIT):
    folder = cache / f"models--{name.replace('/', '--')}"
    (folder / "refs").mkdir(parents=True, exist_ok=True)
    if ref:
        (folder / "refs" / ref).write_text(commit)
    return fill(folder / "snapshots" / commit, files)


def fill(folder, files):
    for name, source in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, folder / name)
    return folder


def files_of(folder):
    return {path.name: path for path in folder.iterdir() if path.is_file()}


def test_an_empty_cache_says_what_to_do(fovea, env, listed):
    result = fovea("list", env=env)
    assert result.stdout == ""
    assert "fovea pull" in result.stderr
    assert listed() == {}


def test_every_listed_name_loads_offline(fovea, env, listed, tiny_model, pair):
    text, projector = pair
    hub, llama = env["HF_HUB_CACHE"], env["LLAMA_CACHE"]
    snapshot(hub, "ann/tiny", files_of(tiny_model))
    snapshot(hub, "ann/tiny", files_of(tiny_model), ref=None, commit="b" * 40)
    ggufs = {
        "t-F16.gguf": text,
        "t-UD-F16.gguf": text,
        "Q8_0/t-Q8_0.gguf": text,
        "mmproj-F16.gguf": projector,
    }
    snapshot(hub, "ann/tiny-GGUF", ggufs)
    snapshot(llama, "bob/new", {"n-Q4_K_M.gguf": text, "mmproj-n-F16.gguf": projector})
    fill(llama, {"bob_old_o-Q8_0.gguf": text, "bob_old_mmproj-F16.gguf": projector})
    manifest = {"ggufFile": {"rfilename": "o-Q8_0.gguf"}, "mmprojFile": {"rfilename": "mmproj-F16.gguf"}}
    (llama / "manifest=bob=old=latest.json").write_text(json.dumps(manifest))

    models = listed()
    assert list(models) == [
        "ann/tiny",
        "ann/tiny-GGUF:F16",
        "ann/tiny-GGUF:Q8_0",
        "ann/tiny-GGUF:t-UD-F16",
        f"ann/tiny@{'b' * 40}",
        "bob/new:Q4_K_M",
        "bob/old:Q8_0",
    ]
    assert models["ann/tiny"]["bytes"] == sum(
        path.stat().st_size for path in tiny_model.glob("*.safetensors")
    )
    old = models["bob/old:Q8_0"]
    assert (old["bytes"], old["quant"]) == (text.stat().st_size + projector.stat().st_size, "Q8_0")
    assert old["modified"] == int(max(path.stat().st_mtime for path in llama.glob("*.gguf")))
    table = fovea("list", env=env).stdout.splitlines()
    assert [line.split()[0] for line in table] == ["NAME", *models]
    for name, model in models.items():
        assert model["reads_images"]
        assert f"{name}: {model['family']} on" in fovea("run", "-m", name, *QUESTION, env=env).stderr


def test_what_cannot_be_run_is_shown_only_with_its_reason(fovea, env, listed, tiny_model, pair):
    hub, files = env["HF_HUB_CACHE"], files_of(tiny_model)
    snapshot(hub, "a/unfinished", {name: path for name, path in files.items() if path.suffix == ".json"})
    (snapshot(hub, "a/bert", files) / "config.json").write_text('{"model_type": "bert"}')
    cut = min(snapshot(hub, "a/cut", files).glob("*.safetensors"))
    cut.write_bytes(cut.read_bytes()[:-9])
    snapshot(hub, "a/split", {"s-Q8_0-00001-of-00002.gguf": pair[0]})
    snapshot(hub, "a/photo", {"p-Q8_0.gguf": PHOTO})
    assert listed() == {}
    assert "5 more cannot be run; --all" in fovea("list", env=env).stderr
    reasons = {"a/bert": "'bert'", "a/cut": "cut off", "a/photo:Q8_0": "GGUF"}
    reasons |= {"a/split:Q8_0": "unfinished", "a/unfinished": "unfinished"}
    for (name, model), wanted in zip(listed("--all").items(), reasons, strict=True):
        assert name == wanted
        assert reasons[name] in model["problem"]


def test_a_folder_pairs_each_model_with_its_own_projector(listed, tiny_model, pair, tmp_path):
    text, projector = pair
    folder = fill(
        tmp_path / "models", {"a-F16.gguf": text, "mmproj-a-F16.gguf": projector, "b-F16.gguf": text}
    )
    fill(folder / "owner/one", {"model.gguf": text, "mmproj-F16.gguf": projector})
    fill(folder / "tiny", files_of(tiny_model))
    models = listed("--models-dir", folder)
    assert {name: model["reads_images"] for name, model in models.items()} == {
        "a-F16": True,
        "b-F16": False,
        "owner/one": True,
        "tiny": True,
    }


def test_it_says_which_models_read_video(fovea, listed, tiny_model, tmp_path):
    for kind in ("qwen3vl", "pixtral"):
        fill(tmp_path / "models" / kind, files_of(tiny_model.with_name(kind)))
    models = listed("--models-dir", tmp_path / "models")
    assert [model["reads_video"] for model in models.values()] == [False, True]
    assert fovea("list", "--models-dir", tmp_path / "models").stdout.count("images, video") == 1


def test_a_missing_folder(fovea, tmp_path):
    assert_refused(fovea("list", "--models-dir", tmp_path / "none", check=False), "none")


def test_the_default_model_is_used_and_named(fovea, env, tiny_model):
    name = "HuggingFaceTB/SmolVLM-256M-Instruct"
    snapshot(env["HF_HUB_CACHE"], name, files_of(tiny_model))
    named = fovea("run", "-m", name, *QUESTION, env=env)
    assert "default" not in named.stderr
    for result in fovea("run", *QUESTION, env=env), fovea("chat", *QUESTION[1:], stdin=b"Why?", env=env):
        assert result.stdout == named.stdout
        assert f"default model, {name}" in result.stderr


@pytest.mark.parametrize("typed", ["ann/tiny-visoin", "tiny-vision"])
def test_a_mistyped_model_gets_a_suggestion(fovea, env, tiny_model, typed):
    snapshot(env["HF_HUB_CACHE"], "ann/tiny-vision", files_of(tiny_model))
    assert_refused(fovea("run", "-m", typed, "Why?", env=env, check=False), "did you mean ann/tiny-vision?")
