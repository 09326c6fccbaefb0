"""Which GGUF files a name stands for, against a mock Hub. Their contents are not models."""

import json
from pathlib import Path

import gguf
import numpy as np
import pytest

from cli_support import assert_refused
from mock_hub import NAME, MockHub

Q4, Q8, F16 = (f"tiny-{quant}.gguf" for quant in ("Q4_K_M", "Q8_0", "f16"))
PROJECTOR = "mmproj-tiny-Q8_0.gguf"
WIDE_PROJECTOR = "mmproj-tiny-f16.gguf"
SPLIT = [f"Q6_K/tiny-Q6_K-0000{part}-of-00002.gguf" for part in (1, 2)]
FILES = [Q4, Q8, F16, "tiny-BF16.gguf", *SPLIT, PROJECTOR, WIDE_PROJECTOR, "config.json", "imatrix.gguf"]


def contents(file):
    return b"GGUF" + file.encode() * 1000


def repository(files):
    return {file: contents(file) for file in files}


def downloaded(hub):
    return {file for file in hub.files if hub.downloads(file)}


def put(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


@pytest.fixture
def hub():
    with MockHub(repository(FILES)) as running:
        yield running


@pytest.fixture
def attempt(fovea, hub, tmp_path):
    def run(*arguments, **env):
        return fovea("pull", *arguments, env=hub.environment(tmp_path) | env, check=False)

    return run


@pytest.fixture
def pull(attempt):
    def run(*arguments, **env):
        result = attempt(*arguments, **env)
        assert result.returncode == 0, result.stderr
        return Path(result.stdout.removesuffix("\n"))

    return run


class TestChoice:
    @pytest.mark.parametrize(
        ("arguments", "files"),
        [
            ([NAME], [Q4, PROJECTOR]),
            ([f"{NAME}:latest"], [Q4, PROJECTOR]),
            (["-hf", f"{NAME}:q8_0"], [Q8, PROJECTOR]),
            (["-hfr", f"{NAME}@main:F16"], [F16, WIDE_PROJECTOR]),
            ([f"{NAME}:Q6_K"], [*SPLIT, PROJECTOR]),
            ([f"{NAME}:Q8_0", "-hff", F16], [F16, WIDE_PROJECTOR]),
            ([NAME, "--no-mmproj"], [Q4]),
        ],
    )
    def test_files_are_fetched_once(self, pull, hub, arguments, files):
        path = pull(*arguments)
        assert path.read_bytes() == contents(files[0])
        assert downloaded(hub) == set(files)
        hub.requests.clear()
        assert pull(*arguments) == path
        assert not hub.requests

    @pytest.mark.parametrize(
        ("files", "others"),
        [
            ([Q8], [F16, "mtp-tiny-Q4_K_M.gguf", "../tiny-Q4_K_M.gguf"]),
            ([Q8], ["MTP/tiny-MTP-Q8_0.gguf"]),
            (["MTP/tiny-MTP-Q8_0.gguf"], [F16]),
            (["a.gguf"], ["b.gguf"]),
            ([f"a/{Q4}", f"a/{WIDE_PROJECTOR}"], [PROJECTOR, "b/mmproj-Q4_K_M.gguf"]),
        ],
    )
    def test_other_repositories(self, pull, hub, files, others):
        hub.files = repository([*others, *files])
        assert pull(NAME).read_bytes() == contents(files[0])
        assert downloaded(hub) == set(files)
        hub.requests.clear()
        pull(NAME)
        assert not hub.requests

    def test_safetensors_win_unless_a_quant_is_named(self, pull, hub, tiny_model):
        hub.files |= {file.name: file.read_bytes() for file in (tiny_model.parent / "llama-text").iterdir()}
        assert pull(f"{NAME}:Q4_K_M").name == Q4
        assert (pull(NAME) / "model.safetensors").is_file()

    def test_a_projector_that_was_left_out_comes_later(self, pull, hub):
        pull(NAME, "--no-mmproj")
        pull(NAME)
        assert [len(hub.downloads(file)) for file in (Q4, PROJECTOR)] == [1, 1]

    def test_a_download_resumes(self, pull, hub):
        hub.faults[SPLIT[0]] = ["cut"]
        assert pull(f"{NAME}:Q6_K").read_bytes() == contents(SPLIT[0])
        assert hub.downloads(SPLIT[0])[1].headers["range"] == f"bytes={len(contents(SPLIT[0])) // 2}-"

    @pytest.mark.parametrize(
        ("arguments", "words"),
        [
            ([f"{NAME}:Q4"], "no Q4 file; it has Q6_K, BF16, Q4_K_M, Q8_0, F16"),
            ([f"{NAME}:"], "needs a quant"),
            ([NAME, "--hf-file", "other.gguf"], Q8),
            ([f"{NAME}:Q6_K"], f"lacks {SPLIT[1]}"),
            ([f"{NAME}:Q8_0", "--offline"], "not in the cache"),
            ([NAME, "--mmproj", "absent.gguf"], "no file absent.gguf"),
            (["models/absent.gguf"], "no file models/absent.gguf"),
        ],
    )
    def test_mistakes_cost_no_download(self, attempt, hub, arguments, words):
        del hub.files[SPLIT[1]]
        assert_refused(attempt(*arguments), words)
        assert not downloaded(hub)


class TestLlamaCppsDownloads:
    def fill_cache(self, root, hub, *files):
        folder = root / "models--acme--tiny"
        put(folder / "refs/main", hub.commit.encode())
        for file in files:
            put(folder / "snapshots" / hub.commit / file, contents(file))
        return folder / "snapshots" / hub.commit

    def fill_flat_folder(self, home, *files):
        folder = home / ".cache/llama.cpp"
        for file in files:
            put(folder / f"acme_tiny_{file.replace('/', '_')}", contents(file))
        return folder

    @pytest.mark.parametrize("variable", ["HF_HUB_CACHE", "LLAMA_CACHE"])
    def test_the_present_layout_needs_no_network(self, pull, hub, tmp_path, variable):
        snapshot = self.fill_cache(tmp_path / "models", hub, Q4, PROJECTOR)
        assert pull(NAME, **{variable: tmp_path / "models"}) == snapshot / Q4
        assert not hub.requests

    def test_a_config_file_alone_does_not_make_it_a_safetensors_model(self, pull, hub, tmp_path):
        self.fill_cache(tmp_path / ".cache/huggingface/hub", hub, "config.json")
        assert pull(NAME).name == Q4

    def test_the_flat_layout_needs_no_network(self, pull, hub, tmp_path):
        folder = self.fill_flat_folder(tmp_path, *SPLIT, PROJECTOR)
        manifest = {"ggufFile": {"rfilename": SPLIT[0]}, "mmprojFile": {"rfilename": PROJECTOR}}
        put(folder / "manifest=acme=tiny=latest.json", json.dumps(manifest).encode())
        assert pull(NAME) == folder / "acme_tiny_Q6_K_tiny-Q6_K-00001-of-00002.gguf"
        assert not hub.requests

    def test_only_what_is_missing_is_fetched(self, pull, hub, tmp_path):
        folder = self.fill_flat_folder(tmp_path, Q4)
        assert pull(NAME).parent == folder
        assert downloaded(hub) == {PROJECTOR}
        assert pull(NAME, "--offline").parent == folder

    def test_another_quant_stands_in_only_without_the_hub(self, pull, hub, tmp_path):
        self.fill_cache(tmp_path / ".cache/huggingface/hub", hub, Q8, PROJECTOR)
        with MockHub({}) as closed:
            pass
        assert pull(NAME, HF_ENDPOINT=closed.url).name == Q8
        assert pull(NAME).name == Q4


class TestProjectorUrl:
    @pytest.fixture
    def arguments(self, hub, tmp_path):
        put(tmp_path / Q4, contents(Q4))
        return ["-m", tmp_path / Q4, "-mmu", f"{hub.url}/{NAME}/resolve/main/{PROJECTOR}?download=true"]

    def copies(self, home):
        return [path.read_bytes() for path in home.rglob(PROJECTOR)]

    def test_it_resumes_and_is_kept(self, pull, hub, arguments, tmp_path):
        hub.faults[PROJECTOR] = ["cut", 503]
        hub.gate_token = "secret"
        pull(*arguments, HF_TOKEN="secret")
        assert self.copies(tmp_path) == [contents(PROJECTOR)]
        assert "range" in hub.downloads(PROJECTOR)[-1].headers
        assert not any("authorization" in request.headers for request in hub.requests if request.at_cdn)
        hub.requests.clear()
        pull(*arguments)
        assert not hub.requests

    def test_it_comes_without_an_expired_token(self, pull, hub, arguments, tmp_path):
        hub.expired_token = "hf_old"
        pull(*arguments, HF_TOKEN="hf_old")
        assert self.copies(tmp_path) == [contents(PROJECTOR)]

    def test_a_file_that_changed_starts_again(self, attempt, pull, hub, arguments, tmp_path):
        hub.redirects = False
        hub.faults[PROJECTOR] = ["cut", 404]
        assert_refused(attempt(*arguments), PROJECTOR, "404")
        assert not self.copies(tmp_path)
        hub.files[PROJECTOR] = contents(WIDE_PROJECTOR)
        pull(*arguments)
        assert self.copies(tmp_path) == [contents(WIDE_PROJECTOR)]

    @pytest.mark.parametrize(
        "faults", [["cut", "short range"], ["unframed cut", "unframed"], ["unframed"], [429]]
    )
    def test_a_part_is_not_taken_for_the_whole(self, pull, hub, arguments, tmp_path, faults):
        writer = gguf.GGUFWriter(tmp_path / "whole", "clip")
        writer.add_tensor("weights", np.arange(1024, dtype=np.float32))
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        hub.files[PROJECTOR] = (tmp_path / "whole").read_bytes()
        hub.faults[PROJECTOR] = list(faults)
        pull(*arguments)
        assert self.copies(tmp_path) == [hub.files[PROJECTOR]]

    def test_a_web_page_is_not_kept(self, attempt, hub, arguments, tmp_path):
        hub.files[PROJECTOR] = b"<html></html>"
        assert_refused(attempt(*arguments), "not a GGUF file")
        assert_refused(attempt(*arguments, "--offline"), "not in the cache")


class TestLocalFiles:
    def test_a_file_is_known_by_its_contents(self, attempt, pull, tmp_path):
        put(tmp_path / "sha256-0123", contents(Q4))
        assert pull(tmp_path / "sha256-0123") == tmp_path / "sha256-0123"
        for data, words in [(b"PK", "not a GGUF file"), (b"", "empty"), (b"version https://git-lfs", "LFS")]:
            put(tmp_path / Q4, data)
            assert_refused(attempt(tmp_path / Q4), Q4, words)

    def test_a_folder_must_leave_no_choice(self, attempt, pull, tmp_path):
        parts = [Path(part).name for part in SPLIT]
        for file in [*parts, PROJECTOR, WIDE_PROJECTOR]:
            put(tmp_path / file, contents(file))
        assert_refused(attempt(tmp_path), "--mmproj", PROJECTOR, WIDE_PROJECTOR)
        assert pull(tmp_path, "-mm", tmp_path / PROJECTOR) == tmp_path / parts[0]
        put(tmp_path / Q4, contents(Q4))
        assert_refused(attempt(tmp_path, "--no-mmproj"), "several", Q4, parts[0])

    def test_safetensors_take_no_gguf_flags(self, attempt, tiny_model, tmp_path):
        put(tmp_path / PROJECTOR, contents(PROJECTOR))
        assert_refused(attempt(tiny_model, "-mm", tmp_path / PROJECTOR), "leave out --mmproj")
        assert_refused(attempt(tiny_model, "-hff", Q4), "--hf-file")
