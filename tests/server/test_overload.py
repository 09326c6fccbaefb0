"""Bursts, large replies and a log that nobody reads."""

import fcntl
import json
import re
import subprocess
from contextlib import ExitStack
from http.client import HTTPConnection, HTTPResponse

import pytest

from api_support import Api
from server_process import PATIENCE
from test_limits import is_sanitized, status_bytes

MIB = 1 << 20
LOGPROBS = {"logprobs": 100, "max_tokens": 200, "ignore_eos": True, "temperature": 0}


def test_of_a_burst_of_uploads_those_that_fit_are_served(start_server):
    server = start_server("--max-body-size", 1, "--max-total-body-size", 24)
    body = b'{"content": "Hi"}'.ljust(MIB)
    request = b"POST /tokenize HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % MIB + body
    with ExitStack() as stack:
        clients = [stack.enter_context(server.connect()) for _ in range(30)]
        for start in range(0, len(request), piece := MIB // 4):
            for client in clients:
                client.sendall(request[start : start + piece])
        replies = [stack.enter_context(HTTPResponse(client)) for client in clients]
        for reply in replies:
            reply.begin()
    statuses = [reply.status for reply in replies]
    assert set(statuses) <= {200, 429}
    assert statuses.count(200) >= 24


@pytest.mark.parametrize("path", ["/v1/completions", "/completion"])
def test_a_large_reply_is_never_held_whole(start_server, path):
    server = start_server("--cache-ram", 0)
    api = Api(server)
    one = api.post(path, prompt="a", **LOGPROBS)
    before = status_bytes(server, "VmHWM")
    reply = api.http.post(path, json={"prompt": ["a"] * 24, **LOGPROBS})
    assert is_sanitized(server) or status_bytes(server, "VmHWM") - before < 2 * len(reply.content)
    if path == "/completion":
        assert reply.json()[-1]["completion_probabilities"] == one["completion_probabilities"]
    else:
        assert reply.json()["choices"][-1]["logprobs"] == one["choices"][0]["logprobs"]


def test_log_probabilities_count_against_the_memory_for_requests(start_server):
    api = Api(start_server("--max-body-size", 1, "--max-total-body-size", 1))
    error = api.refusal("/v1/completions", 413, prompt=["a"] * 24, **LOGPROBS)
    assert "--max-total-body-size" in error["message"]
    assert api.post("/v1/completions", prompt="a", **LOGPROBS)["usage"]["completion_tokens"] == 200


def test_a_log_that_nobody_reads_stalls_nothing(program, tiny_model):
    command = [program, "serve", "-m", tiny_model, "--port", "0", "--device", "cpu"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, bufsize=0) as process, ExitStack() as stack:
        stack.callback(process.kill)
        assert process.stderr
        log = b""
        while b"info: ready" not in log:
            log += (line := process.stderr.readline())
            assert line, log
        room = fcntl.fcntl(process.stderr, fcntl.F_SETPIPE_SZ, 4096)
        (port,) = re.findall(rb"listening on http://127.0.0.1:(\d+)", log)
        client = HTTPConnection("127.0.0.1", int(port), timeout=PATIENCE)
        stack.callback(client.close)
        for _ in range(room // 20):
            client.request("GET", "/health")
            assert json.load(client.getresponse()) == {"status": "ok"}
        process.terminate()
        assert process.wait(PATIENCE) == 0
