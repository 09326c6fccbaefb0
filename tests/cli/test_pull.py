"""`fovea pull` against a mock Hub."""

import contextlib
import fcntl
import json
import os
import random
import resource
import shutil
import signal
import ssl
import subprocess
import sys
import time
from base64 import b64encode
from pathlib import Path

import pytest
from PIL import Image

from mock_hub import EXPIRED, NAME, MockHub

WEIGHTS = "model.safetensors"
INDEX = "model.safetensors.index.json"
VIDEO_SETTINGS = "video_preprocessor_config.json"
SIZE = 1 << 20
TOKENIZER = {
    "model": {"vocab": {}, "merges": []},
    "decoder": {"type": "ByteLevel"},
    "added_tokens": [{"id": 0, "content": "<image>", "special": True}],
}
NEEDED = {
    "config.json": b'{"model_type": "idefics3", "vision_config": {"patch_size": 16}}',
    "preprocessor_config.json": b'{"max_image_size": {"longest_edge": 224}}',
    "chat_template.jinja": b"{{ messages }}",
    "tokenizer.json": json.dumps(TOKENIZER).encode(),
    "tokenizer_config.json": b"{}",
    "special_tokens_map.json": b"{}",  # shares a blob with the one above
    "added_tokens.json": b"",
    WEIGHTS: random.Random(0).randbytes(SIZE),
}
TEKKEN = "tekken.json"
UNNEEDED = ["README.md", "code.py", "model.bin", "onnx/a.onnx", "lora/model.safetensors"]
UNNEEDED += [TEKKEN, "params.json", "consolidated.safetensors"]  # Mistral's own format
UNNEEDED += ["vocab.json", "merges.txt"]
BYTES_ONLY = {
    "config": {"pattern": ".", "version": "v7", "default_vocab_size": 276, "default_num_special_tokens": 20},
    "vocab": [{"rank": byte, "token_bytes": b64encode(bytes([byte])).decode()} for byte in range(256)],
}
MISTRAL_SMALL = {
    "config.json": b'{"model_type": "mistral3", "vision_config": {"model_type": "pixtral"}}',
    TEKKEN: json.dumps(BYTES_ONLY).encode(),
    WEIGHTS: NEEDED[WEIGHTS],
}
TEXT_ONLY = {
    "config.json": b'{"model_type": "llama"}',
    "tokenizer.json": NEEDED["tokenizer.json"],
    WEIGHTS: NEEDED[WEIGHTS],
}


class User:
    """Someone with a home folder of their own, whose HF_ENDPOINT is the mock."""

    def __init__(self, fovea, program, hub, home):
        self.fovea, self.program, self.hub = fovea, program, hub
        self.env = hub.environment(home)
        self.cache = home / ".cache/huggingface/hub/models--acme--tiny"
        self.partial = self.cache / "blobs" / f"{hub.etag(WEIGHTS)}.incomplete"

    def pull(self, name=NAME, **env):
        return Path(self.fovea("pull", name, env=self.env | env).stdout.strip())

    def error(self, name=NAME, **env):
        result = self.fovea("pull", name, env=self.env | env, check=False)
        assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1), result.stderr
        return result.stderr

    def start(self, *command, **options):
        env = {name: value for name, value in {**os.environ, **self.env}.items() if value is not None}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command or [self.program, "pull", NAME], env=env, **pipes, **options)

    def leave_list_of_files(self):
        """As recent versions of huggingface_hub do."""
        (self.cache / "trees").mkdir()
        tree = {"format_version": 1, "files": {file: {} for file in self.hub.files}}
        (self.cache / "trees" / f"{self.hub.commit}.json").write_text(json.dumps(tree))

    def start_and_stall(self):
        self.hub.faults[WEIGHTS] = ["stall"]
        process = self.start()
        wait_until(lambda: self.partial.exists() and self.partial.stat().st_size == SIZE // 2)
        return process

    def python(self, expression):
        process = self.start(sys.executable, "-c", f"import huggingface_hub as hf; print({expression})")
        output, errors = process.communicate(timeout=120)
        assert process.returncode == 0, errors
        return output.strip()


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def contents(snapshot):
    return {str(path.relative_to(snapshot)): path.read_bytes() for path in snapshot.rglob("*")}


def ranges(hub):
    return [request.headers.get("range") for request in hub.downloads(WEIGHTS)]


def shard(hub, *shards):
    del hub.files[WEIGHTS]
    hub.files |= {name: name.encode() for name in shards}
    hub.files[INDEX] = json.dumps({"weight_map": {f"t{i}": name for i, name in enumerate(shards)}}).encode()


@pytest.fixture
def hub():
    with MockHub(NEEDED | {name: name.encode() for name in UNNEEDED}) as running:
        yield running


@pytest.fixture
def user(fovea, program, hub, tmp_path):
    return User(fovea, program, hub, tmp_path)


class TestCache:
    @pytest.mark.parametrize("redirects", [True, False])
    def test_holds_only_the_needed_files_in_the_standard_layout(self, user, hub, redirects):
        hub.redirects = redirects
        snapshot = user.pull()
        assert snapshot == user.cache / "snapshots" / hub.commit
        assert contents(snapshot) == NEEDED
        assert all(os.readlink(snapshot / file) == f"../../blobs/{hub.etag(file)}" for file in NEEDED)
        assert set(contents(user.cache / "blobs")) == {hub.etag(file) for file in NEEDED}
        assert (user.cache / "refs/main").read_text() == hub.commit
        assert (user.cache / ".no_exist" / hub.commit / "chat_template.json").is_file()
        assert hub.requests[-1].path.endswith(WEIGHTS)

    @pytest.mark.parametrize("suffix", ["", "@refs/pr/1", "@" + MockHub.commit])
    def test_a_second_start_needs_no_network(self, user, hub, suffix):
        hub.revisions += ("refs/pr/1",)
        snapshot = user.pull(NAME + suffix)
        hub.requests.clear()
        assert user.pull(NAME + suffix) == user.pull(NAME + suffix, HF_HUB_OFFLINE="1") == snapshot
        assert not hub.requests

    def test_the_video_settings_come_with_the_other_settings(self, fovea, user, hub, tmp_path):
        hub.files[VIDEO_SETTINGS] = b'{"fps": 3}'
        picture = tmp_path / "dot.bmp"
        Image.new("RGB", (8, 8)).save(picture)
        fovea("inspect", "-m", NAME, picture, env=user.env)
        snapshot = user.cache / "snapshots" / hub.commit
        assert set(contents(snapshot)) == {"config.json", "preprocessor_config.json", VIDEO_SETTINGS}
        (snapshot / VIDEO_SETTINGS).resolve().unlink()
        assert (user.pull() / VIDEO_SETTINGS).read_bytes() == hub.files[VIDEO_SETTINGS]

    def test_a_missing_shard_is_fetched_again(self, user, hub):
        shard(hub, "one.safetensors", "two.safetensors")
        snapshot = user.pull()
        assert set(contents(snapshot)) == set(hub.files) - set(UNNEEDED)
        (snapshot / "two.safetensors").resolve().unlink()
        assert "only partly in the cache" in user.error(HF_HUB_OFFLINE="true")
        assert (user.pull() / "two.safetensors").read_bytes() == b"two.safetensors"
        assert len(hub.downloads("one.safetensors")) == 1

    def test_revisions_share_blobs(self, user, hub):
        user.pull()
        hub.commit, hub.revisions = "1" * 40, ("v2",)
        assert contents(user.pull(NAME + "@v2")) == NEEDED
        assert len(hub.downloads(WEIGHTS)) == 1

    def test_variables_move_it_in_order_of_precedence(self, user, tmp_path):
        env = {}
        for name, rest in [("XDG_CACHE_HOME", "huggingface/hub"), ("HF_HOME", "hub"), ("HF_HUB_CACHE", "")]:
            env[name] = f"~/{name}"
            assert user.pull(**env).parents[2] == tmp_path / name / rest

    @pytest.mark.parametrize("value", ["$HOME/a", "${HOME}/$FOVEA_UNSET/${HOME", "~"])
    def test_a_variable_is_expanded_as_python_does(self, user, value, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        user.env["HF_HOME"] = value
        assert user.pull().parents[2] == Path(
            user.python("__import__('huggingface_hub.constants').constants.HF_HUB_CACHE")
        )

    def test_needs_no_links(self, user, hub):
        older = user.pull()
        hub.commit, hub.revisions = "1" * 40, ("v2",)
        hub.files[WEIGHTS] = b"new"
        snapshot = user.pull(NAME + "@v2", HF_HUB_DISABLE_SYMLINKS="1")
        assert not any(path.is_symlink() for path in snapshot.iterdir())
        assert (contents(older), contents(snapshot)) == (NEEDED, NEEDED | {WEIGHTS: b"new"})
        assert not (user.cache / "blobs" / hub.etag(WEIGHTS)).exists()

    def test_is_tagged_for_backup_programs_and_has_locks_for_a_group(self, user):
        user.pull()
        assert (
            (user.cache.parent / "CACHEDIR.TAG").read_text().startswith("Signature: 8a477f597d28d172789f0688")
        )
        assert {path.stat().st_mode & 0o777 for path in user.cache.parent.rglob("*.lock")} == {0o664}

    def test_python_reads_it_offline(self, user):
        snapshot = user.pull()
        user.env["HF_HUB_OFFLINE"] = "1"
        found = f"hf.snapshot_download('{NAME}'), hf.hf_hub_download('{NAME}', '{WEIGHTS}')"
        assert user.python(f"{found}, hf.scan_cache_dir().warnings") == f"{snapshot} {snapshot / WEIGHTS} []"

    def test_a_snapshot_from_python_needs_no_network(self, user, hub):
        snapshot = user.python(f"hf.snapshot_download('{NAME}', ignore_patterns=['onnx/*', 'added*'])")
        hub.requests.clear()
        assert user.pull() == Path(snapshot)
        shutil.rmtree(user.cache / "trees", ignore_errors=True)  # older versions leave no list of files
        assert user.pull() == Path(snapshot)
        assert not hub.requests

    @pytest.mark.parametrize("lost", ["tokenizer.json", "preprocessor_config.json", WEIGHTS])
    def test_part_of_a_snapshot_is_completed(self, user, lost):
        (user.pull() / lost).unlink()
        shutil.rmtree(user.cache / "fovea")
        assert contents(user.pull()) == NEEDED

    def test_the_list_that_python_leaves_shows_what_it_skipped(self, user):
        (user.pull() / "chat_template.jinja").unlink()
        shutil.rmtree(user.cache / "fovea")
        user.leave_list_of_files()
        assert contents(user.pull()) == NEEDED

    @pytest.mark.parametrize("files", [MISTRAL_SMALL, TEXT_ONLY], ids=["mistral_small", "text_only"])
    def test_is_whole_without_what_the_repository_lacks(self, user, hub, files):
        hub.files = files | {"consolidated.safetensors": b"the same weights again"}
        snapshot = user.pull()
        assert contents(snapshot) == files
        assert user.pull(HF_HUB_OFFLINE="1") == snapshot
        shutil.rmtree(user.cache / "fovea")
        assert user.pull(HF_HUB_OFFLINE="1") == snapshot
        shutil.rmtree(user.cache / ".no_exist")
        assert user.pull(HF_HUB_OFFLINE="1") == snapshot
        user.leave_list_of_files()
        assert user.pull(HF_HUB_OFFLINE="1") == snapshot

    @pytest.mark.parametrize("has_list", [False, True])
    def test_a_lost_tekken_file_is_fetched_again(self, user, hub, has_list):
        hub.files = MISTRAL_SMALL
        (user.pull() / TEKKEN).unlink()
        shutil.rmtree(user.cache / "fovea")
        if has_list:
            user.leave_list_of_files()
        assert "only partly in the cache" in user.error(HF_HUB_OFFLINE="1")
        assert contents(user.pull()) == MISTRAL_SMALL


class TestTransfer:
    @pytest.mark.parametrize(
        ("faults", "starts"),
        [
            ([503, 429], [0, 0, 0]),
            (["cut"] * 6, [SIZE - (SIZE >> cuts) for cuts in range(7)]),
            (["stall"], [0, SIZE // 2]),
            (["cut", "ignore range"], [0, SIZE // 2]),
            (["cut", 416], [0, SIZE // 2, 0]),
            (["corrupt"], [0, 0]),
        ],
    )
    def test_recovers(self, user, hub, faults, starts):
        hub.faults[WEIGHTS] = list(faults)
        assert contents(user.pull(HF_HUB_DOWNLOAD_TIMEOUT="2")) == NEEDED
        assert ranges(hub) == [f"bytes={start}-" if start else None for start in starts]

    @pytest.mark.parametrize(
        ("file", "fault", "message"),
        [
            (WEIGHTS, 500, "status 500"),
            (WEIGHTS, 403, "status 403"),
            (WEIGHTS, "corrupt", "wrong checksum"),
            (WEIGHTS, "overlong", "more than"),
            ("tokenizer.json", "corrupt", "wrong checksum"),
        ],
    )
    def test_gives_up_and_keeps_nothing_wrong(self, user, hub, file, fault, message):
        hub.faults[file] = [fault] * 20
        error = user.error()
        assert message in error
        assert "secret" not in error
        assert not (user.cache / "blobs" / hub.etag(file)).exists()
        hub.faults.clear()
        assert contents(user.pull()) == NEEDED

    @pytest.mark.parametrize("size", [10, SIZE, SIZE + 1])
    def test_replaces_a_damaged_leftover(self, user, size):
        user.partial.parent.mkdir(parents=True)
        user.partial.write_bytes(bytes(size))
        assert contents(user.pull()) == NEEDED

    @pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
    def test_resumes_after_an_interruption(self, user, hub, stop):
        process = user.start_and_stall()
        process.send_signal(stop)
        process.communicate(timeout=3)
        assert process.returncode != 0
        assert "HF_HUB_OFFLINE" in user.error(HF_HUB_OFFLINE="1")
        assert contents(user.pull()) == NEEDED
        assert ranges(hub) == [None, f"bytes={SIZE // 2}-"]

    def test_two_processes_share_one_download(self, user, hub):
        first = user.start_and_stall()
        hub.requests.clear()
        second = user.start()
        wait_until(lambda: any(request.path.endswith(WEIGHTS) for request in hub.requests))
        hub.resume.set()
        for process in (first, second):
            assert contents(Path(process.communicate(timeout=30)[0].strip())) == NEEDED
        assert not hub.downloads(WEIGHTS)

    def test_a_second_process_carries_on_when_the_first_is_killed(self, user, hub):
        first = user.start_and_stall()
        hub.requests.clear()
        second = user.start()
        wait_until(lambda: any(request.path.endswith(WEIGHTS) for request in hub.requests))
        first.kill()
        first.communicate()
        assert contents(Path(second.communicate(timeout=30)[0].strip())) == NEEDED
        assert ranges(hub) == [f"bytes={SIZE // 2}-"]

    @pytest.mark.skipif(not Path("/proc/self/fd").is_dir(), reason="needs /proc")
    def test_a_lock_whose_file_was_replaced_is_not_taken_for_free(self, user, hub):
        path = user.cache.parent / ".locks" / user.cache.name / f"{hub.etag(WEIGHTS)}.lock"
        path.parent.mkdir(parents=True)

        def waits():
            with contextlib.suppress(FileNotFoundError):
                return str(path) in map(os.readlink, Path(f"/proc/{process.pid}/fd").iterdir())

        with path.open("w") as first:
            fcntl.flock(first, fcntl.LOCK_EX)
            process = user.start()
            wait_until(waits)
            path.unlink()
            with path.open("w") as second:
                fcntl.flock(second, fcntl.LOCK_EX)
                first.close()
                wait_until(lambda: waits() or hub.downloads(WEIGHTS))
                assert not hub.downloads(WEIGHTS)
        assert contents(Path(process.communicate(timeout=30)[0].strip())) == NEEDED

    def test_waits_as_long_as_it_is_asked_to(self, user, hub):
        hub.faults[WEIGHTS], hub.fault_headers = [429], {"Retry-After": 1}
        assert contents(user.pull()) == NEEDED
        refused, second = hub.downloads(WEIGHTS)
        assert second.time - refused.time >= 1

    @pytest.mark.parametrize("headers", [{"RateLimit": '"resolvers";r=0;t=300'}, {"Retry-After": 301}])
    @pytest.mark.parametrize("at_listing", [False, True])
    def test_sits_out_a_whole_rate_limit_and_says_so(self, user, hub, headers, at_listing):
        hub.faults[WEIGHTS], hub.fault_headers = [429], headers
        hub.listing_status = 429 if at_listing else 200
        process = user.start()
        said = next(line for line in process.stderr if "301 s" in line)
        assert "waiting for its rate limit" in said
        assert process.poll() is None
        process.send_signal(signal.SIGINT)
        assert "error" not in said + process.communicate(timeout=30)[1].replace("error: interrupted", "")

    @pytest.mark.parametrize("headers", [{"RateLimit": '"resolvers";r=0;t=3599'}, {"Retry-After": 3600}])
    def test_names_a_wait_that_is_too_long(self, user, hub, headers):
        hub.faults[WEIGHTS], hub.fault_headers = [429], headers
        assert "(too many requests), and it asks for a wait of 3600 s" in user.error()
        assert len(hub.downloads(WEIGHTS)) == 1

    def test_refuses_what_will_not_fit(self, user, hub):
        hub.false_sizes[WEIGHTS] = 1 << 60
        assert "free some space" in user.error()
        assert not hub.downloads(WEIGHTS)

    def test_resumes_after_a_failed_write(self, user, hub):
        def limit_files():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

        assert "cannot write" in user.start(preexec_fn=limit_files).communicate(timeout=30)[1]
        assert contents(user.pull()) == NEEDED
        assert ranges(hub) == [None, "bytes=1000-"]

    @pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
    @pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "CURL_CA_BUNDLE"])
    def test_trusts_only_the_given_certificates(self, user, tmp_path, variable):
        command = "openssl req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=mock"
        subprocess.run([*command.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=tmp_path, check=True)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
        with MockHub(NEEDED, tls=tls) as secure:
            user.env |= {"HF_ENDPOINT": secure.url, "SSL_CERT_FILE": None, "CURL_CA_BUNDLE": None}
            assert "certificate" in user.error()
            assert contents(user.pull(**{variable: str(tmp_path / "cert.pem")})) == NEEDED


class TestToken:
    def test_goes_to_the_hub_but_not_to_the_cdn(self, user, hub):
        hub.gate_token = "hf_right"
        assert contents(user.pull(HF_TOKEN="hf_right")) == NEEDED
        seen = {(request.at_cdn, request.headers.get("authorization")) for request in hub.requests}
        assert seen == {(False, "Bearer hf_right"), (True, None)}

    def test_comes_from_the_variable_or_else_the_file(self, user, hub, tmp_path):
        hub.gate_token = "hf_right"
        assert f"is gated: accept its terms at {hub.url}/{NAME} and set HF_TOKEN" in user.error()
        (tmp_path / "token").write_text("hf_right\r\n", "utf-8-sig")
        assert "check that your token" in user.error(HF_HOME=str(tmp_path), HF_TOKEN="hf_wrong")
        assert "set HF_TOKEN" in user.error(HF_HOME=str(tmp_path), HF_HUB_DISABLE_IMPLICIT_TOKEN="1")
        assert contents(user.pull(HF_HOME=str(tmp_path))) == NEEDED

    @pytest.mark.parametrize("in_file", [False, True])
    def test_a_public_model_comes_without_an_expired_one(self, user, hub, tmp_path, in_file):
        hub.expired_token = "hf_old"
        (tmp_path / "token").write_text("hf_old")
        env = {"HF_TOKEN_PATH": tmp_path / "token"} if in_file else {"HF_TOKEN": "hf_old"}
        result = user.fovea("pull", NAME, env=user.env | env)
        assert contents(Path(result.stdout.strip())) == NEEDED
        assert result.stderr.count(f"from {tmp_path / 'token' if in_file else 'HF_TOKEN'} ({EXPIRED})") == 1
        assert "hf_old" not in result.stderr
        assert all("/api/models/" in asked.path for asked in hub.requests if "authorization" in asked.headers)

    @pytest.mark.parametrize("name", [NAME, "acme/private"])
    def test_an_expired_one_is_blamed_where_one_is_needed(self, user, hub, name):
        hub.expired_token, hub.gate_token = "hf_old", "hf_right"
        result = user.fovea("pull", name, env=user.env | {"HF_TOKEN": "hf_old"}, check=False)
        error = result.stderr.splitlines()[-1]
        assert result.returncode == 1
        assert error.startswith(f"fovea: error: the Hub does not accept your token from HF_TOKEN ({EXPIRED})")
        assert "spelling" not in error

    def test_has_an_older_name(self, user, hub):
        hub.gate_token = "hf_right"
        assert contents(user.pull(HUGGING_FACE_HUB_TOKEN="hf_right")) == NEEDED


class TestRefusal:
    @pytest.mark.parametrize(
        ("name", "env", "message"),
        [
            ("acme/other", {}, "check the spelling"),
            ("acme/other", {"HF_TOKEN": "hf_any"}, "check the spelling"),
            (NAME + "@v9", {}, "has no revision v9"),
            (NAME + "@../../up", {}, "OWNER/NAME"),
            (NAME, {"HF_HUB_OFFLINE": "1"}, "offline mode (HF_HUB_OFFLINE)"),
            (NAME, {"TRANSFORMERS_OFFLINE": "1"}, "nor in the cache"),
            (NAME, {"HF_ENDPOINT": "127.0.0.1"}, "HF_ENDPOINT must start with"),
            (NAME, {"HF_TOKEN": "a\r\nb"}, "white space"),
        ],
    )
    def test_a_wrong_name_or_setting(self, user, name, env, message):
        assert message in user.error(name, **env)
        assert not user.cache.parent.exists()

    @pytest.mark.parametrize(
        ("status", "reason", "message"),
        [
            (401, "Invalid credentials in Authorization header", "does not accept your token"),
            (403, "Access to this resource is disabled.", "has been disabled"),
        ],
    )
    def test_the_hubs_own_reason(self, user, hub, status, reason, message):
        hub.listing_status, hub.fault_headers = status, {"X-Error-Message": reason}
        assert message in user.error(HF_TOKEN="hf_any")

    def test_an_unreachable_hub(self, user):
        with MockHub({}) as closed:
            user.env["HF_ENDPOINT"] = closed.url
        assert "cannot reach" in user.error()

    @pytest.mark.parametrize(
        ("files", "message"),
        [
            (["config.json", "pytorch_model.bin"], "only PyTorch .bin"),
            (["mmproj-F16.gguf"], "GGUF"),
            ([], "config.json"),
        ],
    )
    def test_another_kind_of_repository(self, user, hub, files, message):
        hub.files = dict.fromkeys(files, b"{}")
        assert message in user.error()
        assert all(request.path.startswith("/api/models/") for request in hub.requests)

    def test_an_index_that_names_an_absent_shard(self, user, hub):
        shard(hub, "one.safetensors", "two.safetensors")
        del hub.files["two.safetensors"]
        assert "lacks two.safetensors" in user.error()
        assert not hub.downloads("one.safetensors")

    @pytest.mark.parametrize("place", ["commit", "etag", "shard"])
    def test_a_path_that_leaves_the_cache(self, user, hub, tmp_path, place):
        path = "../../../out.safetensors"
        if place == "commit":
            hub.commit = path
        elif place == "etag":
            hub.false_etags[WEIGHTS] = path
        else:
            shard(hub, path)
        assert {"commit": "commit id", "etag": "checksum", "shard": "same folder"}[place] in user.error()
        assert not list(tmp_path.rglob("out.*"))
