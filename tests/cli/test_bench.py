"""The benchmark's method and arithmetic. No test depends on how fast anything is."""

import base64
import io
import json
import statistics

import numpy as np
import pytest
from PIL import Image

from cli_support import NO_PROXY, PHOTO, assert_refused, serve

# Less than any request takes, since the benchmark refuses a time longer than the request's.
PREDICTED_MS = 0.001


class Peer:
    """Answers as llama-server does, and keeps the requests that held a picture."""

    def __init__(self):
        self.requests = []

    def __call__(self, path, body):
        if path != "/v1/chat/completions":
            return 404, b""
        request = json.loads(body)
        if isinstance(request["messages"][0]["content"], list):
            self.requests.append(request)
        timings = {"predicted_n": request["max_tokens"], "predicted_ms": PREDICTED_MS}
        return 200, json.dumps({"usage": {"prompt_tokens": 321}, "timings": timings}).encode()

    def pictures(self):
        urls = [request["messages"][0]["content"][0]["image_url"]["url"] for request in self.requests]
        files = [base64.b64decode(url.removeprefix("data:image/png;base64,"), validate=True) for url in urls]
        return [np.asarray(Image.open(io.BytesIO(file), formats=["PNG"]), dtype=int) for file in files]


@pytest.fixture
def bench(fovea, tiny_model):
    return lambda *args, **options: fovea("bench", "-m", tiny_model, "-n", 4, *args, env=NO_PROXY, **options)


def test_without_a_model_it_measures_the_machine(fovea):
    report = json.loads(fovea("bench", "--json", "-t", 1).stdout)
    assert list(report) == ["machine"]
    assert report["machine"]["int16_operations_per_second"] > 0
    assert report["machine"]["memory_bytes_per_second"] > 0


def test_sides_take_turns_on_the_same_new_pictures(bench, ask):
    first, second = Peer(), Peer()
    with serve(first) as first_url, serve(second) as second_url:
        peers = [first_url, f"{second_url}/v1/"]
        flags = ("--image", PHOTO, "-p", "Why?")
        result = bench(*flags, "--runs", 4, "--peer", peers[0], "--peer", peers[1], "--json")

    turns = [line.split(": ")[0] for line in result.stderr.splitlines() if line.startswith("run ")]
    assert turns == [f"run {run}/4, {side}" for run in range(1, 5) for side in ["fovea", *peers]]
    assert first.requests == second.requests
    request = first.requests[0]
    assert request.pop("messages")[0]["content"][1] == {"type": "text", "text": "Why?"}
    assert request == {"max_tokens": 4, "temperature": 0, "ignore_eos": True, "cache_prompt": False}

    one, another, *_ = second.pictures()
    assert np.abs(one - np.asarray(Image.open(PHOTO))).max() < 16
    assert (one != another).reshape(60, 8, 80, 8, 3).any(axis=(1, 3, 4)).all()

    report = json.loads(result.stdout)
    own, peer = report["fovea"], report["peers"][0]
    assert (own["tiles"], own["prompt_tokens"]) == (13, ask(*flags)["usage"]["prompt_tokens"])
    assert (peer["url"], peer["prompt_tokens"]) == (first_url, 321)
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


@pytest.mark.parametrize("base", [(), ("--image", PHOTO)])
def test_the_text_report_at_another_size(bench, base):
    peer = Peer()
    with serve(peer) as url:
        report = bench(*base, "--size", "100x30", "--runs", 1, "--peer", url).stdout
    assert [picture.shape for picture in peer.pictures()] == [(30, 100, 3)]
    for words in ("100x30", "of the int16 limit", "of memory bandwidth", "peak memory", url, "times as fast"):
        assert words in report


@pytest.mark.parametrize(
    ("status", "reply", "cause"),
    [
        (503, {"error": {"message": "Loading model"}}, "Loading model"),
        (200, {"choices": []}, "timings"),
        (200, {"timings": {"predicted_n": 1, "predicted_ms": PREDICTED_MS}}, "1 of 2 tokens"),
        (200, {"timings": {"predicted_n": 2, "predicted_ms": 1e9}}, "s of generation"),
    ],
)
def test_a_peer_that_cannot_be_timed(bench, status, reply, cause):
    with serve(lambda *_: (status, json.dumps(reply).encode())) as url:
        assert_refused(bench("--peer", url, check=False), url, cause)


def test_a_run_that_would_not_fit_the_context(bench):
    assert_refused(bench("-c", 512, "-n", 400, check=False), "512", "-c")
