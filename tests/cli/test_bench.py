"""The benchmark's method and arithmetic. No test depends on how fast anything is."""

import base64
import io
import json
import statistics

import numpy as np
import pytest
from PIL import Image

from cli_support import NO_PROXY, PHOTO, assert_refused, serve
from server_process import Server

# Less than any request takes, since the benchmark refuses a time longer than the request's.
PREDICTED_MS = 0.001


class Peer:
    """Answers as llama-server does, and keeps the requests that held a picture."""

    def __init__(self, prompt_tokens=321):
        self.requests = []
        self.prompt_tokens = prompt_tokens

    def __call__(self, path, body):
        if path != "/v1/chat/completions":
            return 404, b""
        request = json.loads(body)
        if isinstance(request["messages"][-1]["content"], list):
            self.requests.append(request)
        timings = {"predicted_n": request["max_tokens"], "predicted_ms": PREDICTED_MS}
        usage = {"prompt_tokens": self.prompt_tokens}
        return 200, json.dumps({"usage": usage, "timings": timings, "system_fingerprint": "b1"}).encode()

    def pictures(self):
        parts = [part for request in self.requests for part in request["messages"][-1]["content"][:-1]]
        urls = [part["image_url"]["url"] for part in parts]
        files = [base64.b64decode(url.removeprefix("data:image/png;base64,"), validate=True) for url in urls]
        return [np.asarray(Image.open(io.BytesIO(file), formats=["PNG"]), dtype=int) for file in files]


@pytest.fixture
def bench(fovea, tiny_model):
    return lambda *args, **options: fovea("bench", "-m", tiny_model, "-n", 4, *args, env=NO_PROXY, **options)


def test_without_a_model_it_measures_the_machine(fovea):
    report = json.loads(fovea("bench", "--json", "-t", 1).stdout)
    assert list(report) == ["machine"]
    assert report["machine"]["int16_operations_per_second"] > 0
    assert report["machine"]["processor"]
    assert report["machine"]["memory_bytes_per_second"] > 0


def test_tasks_are_counted_for_any_number_of_threads(bench):
    def tables(threads):
        stages = bench("--tasks", "--runs", 2, "-t", threads).stdout.split("\n\n")[1:]
        assert all(f"on {threads} cores" in stage for stage in stages)
        rows = {stage.split(":")[0]: stage.splitlines()[2:] for stage in stages}
        return {name: {row[:15].strip(): row[15:].split() for row in table} for name, table in rows.items()}

    few, many = tables(1), tables(16)
    assert list(many) == ["tower", "prefill", "decode step"]
    assert "patchify" in many["tower"]
    assert "sampling" in many["decode step"]
    assert few["decode step"]["linear"][:2] == ["0", "-"]
    assert int(many["decode step"]["linear"][1]) > 1
    assert_refused(bench("--tasks", "--json", check=False), "--tasks", status=2)


def test_sides_take_turns_on_the_same_new_pictures(bench, ask):
    first, second = Peer(), Peer()
    with serve(first) as first_url, serve(second) as second_url:
        peers = [first_url, f"llama.cpp:F16={second_url}/v1/"]
        flags = ("--image", PHOTO, "-p", "Why?")
        result = bench(*flags, "--runs", 4, "--peer", peers[0], "--peer", peers[1], "--json")

    turns = [line.split(": ")[0] for line in result.stderr.splitlines() if line.startswith("run ")]
    assert turns == [
        f"run {run}/4, {side}" for run in range(1, 5) for side in ["fovea", first_url, "llama.cpp:F16"]
    ]
    assert first.requests == second.requests
    request = first.requests[0]
    assert request.pop("messages")[0]["content"][1] == {"type": "text", "text": "Why?"}
    assert request == {
        "max_tokens": 4,
        "temperature": 0,
        "ignore_eos": True,
        "cache_prompt": False,
        "speculative.n_max": 0,
    }

    one, another, *_ = second.pictures()
    assert np.abs(one - np.asarray(Image.open(PHOTO))).max() < 16
    assert (one != another).reshape(60, 8, 80, 8, 3).any(axis=(1, 3, 4)).all()

    report = json.loads(result.stdout)
    own, peer = report["fovea"], report["peers"][0]
    assert (own["tiles"], own["prompt_tokens"]) == (13, ask(*flags)["usage"]["prompt_tokens"])
    assert (peer["url"], peer["prompt_tokens"], peer["version"]) == (first_url, 321, "b1")
    assert [side["name"] for side in report["peers"]] == [first_url, "llama.cpp:F16"]
    for figure in (
        side[name] for side in (own, peer) for name in ("first_token_seconds", "tokens_per_second")
    ):
        runs = figure["runs"]
        assert len(runs) == 4
        assert (figure["median"], figure["min"], figure["max"]) == (
            statistics.median(runs),
            min(runs),
            max(runs),
        )
    assert peer["tokens_per_second"]["median"] == pytest.approx(3 * 1000 / PREDICTED_MS)
    assert peer["first_token_speedup"] == pytest.approx(
        peer["first_token_seconds"]["median"] / own["first_token_seconds"]["median"]
    )
    assert peer["generation_speedup"] == pytest.approx(
        own["tokens_per_second"]["median"] / peer["tokens_per_second"]["median"]
    )
    for name in ("load_seconds", "peak_memory_bytes", "share_of_int16_limit", "share_of_memory_bandwidth"):
        assert own[name] > 0


@pytest.mark.parametrize(("precision", "limit"), [("exact", "int16"), ("fast", "int8")])
def test_each_stage_is_a_share_of_its_own_limit(bench, precision, limit):
    report = json.loads(bench("--precision", precision, "-ctv", "q8_0", "--runs", 1, "--json").stdout)
    machine, own = report["machine"], report["fovea"]
    assert (own["precision"], own["key_bits"], own["value_bits"]) == (precision, 16, 8)
    stages = own["stages"]
    seconds = {name: stage["seconds"]["median"] for name, stage in stages.items()}
    assert list(seconds) == ["pixels", "tower", "prompt", "generation"]
    assert min(seconds.values()) > 0
    first_token = own["first_token_seconds"]["median"]
    assert seconds["tower"] + seconds["prompt"] < first_token

    for name in ("tower", "prompt"):
        share = stages[name]["operations"] / seconds[name] / machine[f"{limit}_operations_per_second"]
        assert (stages[name]["limit"], stages[name]["share"]) == (limit, pytest.approx(share))
    assert stages["tower"]["operations"] + stages["prompt"]["operations"] == pytest.approx(
        own["share_of_int16_limit"] * machine["int16_operations_per_second"] * first_token
    )
    assert stages["generation"]["share"] == pytest.approx(own["share_of_memory_bandwidth"])


def test_a_repeated_picture_comes_again_under_a_system_prompt(bench):
    peer = Peer()
    with serve(peer) as url:
        flags = ("--repeat-picture", "--pictures", 2, "--size", "50x40", "--runs", 2)
        report = json.loads(bench(*flags, "--peer", url, "--json").stdout)

    roles = [[message["role"] for message in request["messages"]] for request in peer.requests]
    assert roles == [["user"], ["system", "user"]] * 2
    assert all(request["cache_prompt"] for request in peer.requests)
    pixels = [picture.tobytes() for picture in peer.pictures()]
    assert [pixels.index(one) for one in pixels] == [0, 1, 0, 1, 4, 5, 4, 5]
    own, other = (side["repeated_picture_seconds"]["median"] for side in (report["fovea"], *report["peers"]))
    assert report["peers"][0]["repeated_picture_speedup"] == pytest.approx(other / own)


def test_a_peer_with_another_count_of_prompt_tokens_is_named(bench, ask):
    flags = ("--image", PHOTO, "-p", "Why?")
    tokens = ask(*flags)["usage"]["prompt_tokens"]
    with serve(Peer(tokens + 1)) as near, serve(Peer(tokens - 16)) as far:
        result = bench(*flags, "--runs", 2, "--peer", f"near={near}", "--peer", f"far={far}", "--json")
    assert [peer["prompt_tokens_agree"] for peer in json.loads(result.stdout)["peers"]] == [True, False]
    (warning,) = (line for line in result.stderr.splitlines() if "not the same" in line)
    assert f"far counts {tokens - 16} prompt tokens and fovea {tokens}" in warning


def test_fovea_serve_is_a_peer(bench, program, tiny_model):
    with Server(program, "-m", tiny_model, "--precision", "fast") as server:
        # A prompt that repeats itself would draw drafts.
        flags = ("-p", "ab " * 50, "-n", 32, "--repeat-picture", "--runs", 1)
        report = json.loads(bench(*flags, "--peer", f"fast={server.url}", "--json").stdout)
    own, (peer,) = report["fovea"], report["peers"]
    assert peer["prompt_tokens"] == own["prompt_tokens"]
    assert own["version"] in peer["version"]


@pytest.mark.parametrize("base", [(), ("--image", PHOTO)])
def test_the_text_report_at_another_size(bench, base):
    peer = Peer()
    with serve(peer) as url:
        report = bench(*base, "--size", "100x30", "--runs", 1, "--peer", url).stdout
    assert [picture.shape for picture in peer.pictures()] == [(30, 100, 3)]
    for words in (
        "100x30",
        "pixels",
        "tower",
        "of the int16 limit",
        "of memory bandwidth",
        "peak memory",
        url,
        "times as fast",
    ):
        assert words in report


@pytest.mark.parametrize(
    ("status", "reply", "cause"),
    [
        (503, {"error": {"message": "Loading model"}}, "Loading model"),
        (200, {"choices": []}, "timings"),
        (200, {"timings": {"predicted_n": 1, "predicted_ms": PREDICTED_MS}}, "1 of 2 tokens"),
        (200, {"timings": {"predicted_n": 2, "predicted_ms": 1e9}}, "s of generation"),
        (200, {"timings": {"predicted_n": 2, "predicted_ms": PREDICTED_MS, "draft_n": 1}}, "speculation off"),
    ],
)
def test_a_peer_that_cannot_be_timed(bench, status, reply, cause):
    with serve(lambda *_: (status, json.dumps(reply).encode())) as url:
        assert_refused(bench("--peer", url, check=False), url, cause)


def test_a_run_that_would_not_fit_the_context(bench):
    assert_refused(bench("-c", 512, "-n", 400, check=False), "512", "-c")
