"""Starting and stopping."""

import ctypes
import http.client
import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from api_support import picture
from server_process import PATIENCE, data_url, question


def test_the_port_answers_while_the_model_loads(start_server, site, tmp_path):
    env = {
        "MODEL_ENDPOINT": f"{site.url}/held",
        "HF_ENDPOINT": site.url,
        "HF_HOME": tmp_path,
        "HF_HUB_OFFLINE": 0,
    }
    server = start_server("-hf", "owner/name", model=None, env=env | {"HF_HUB_CACHE": tmp_path}, wait=False)
    assert site.holding.wait(PATIENCE)
    for reply in (server.http.get("/health"), server.chat(question())):
        error = reply.json()["error"]
        assert (reply.status_code, error["type"], error["message"]) == (
            503,
            "unavailable_error",
            "Loading model",
        )
    server.process.terminate()
    assert server.wait() == 0


def test_a_model_that_cannot_load_ends_the_server(fovea, tmp_path):
    result = fovea("serve", "-m", tmp_path, "--port", 0, check=False)
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1].startswith(f"fovea: error: {tmp_path}")


def test_an_idle_server_uses_no_cpu(start_server):
    server = start_server("-t", 16)
    assert server.chat(question(data_url(picture(1)))).status_code == 200
    clock = ctypes.c_int()
    assert ctypes.CDLL(None).clock_getcpuclockid(server.process.pid, ctypes.byref(clock)) == 0

    def cpu_seconds_in_half_a_second():
        before = time.clock_gettime(clock.value)
        time.sleep(0.5)
        return time.clock_gettime(clock.value) - before

    # Threads spin briefly before they sleep, so the first spans may not be idle.
    assert any(cpu_seconds_in_half_a_second() == 0 for _ in range(10))


@pytest.fixture
def stopping(start_server, site):
    """Signals a server that has an idle connection and a running request, and gives that request's future."""

    def stop(number):
        server = start_server("--media-allow-private-urls", "--download-timeout", 1000)
        with server.connect() as idle:
            reply = pool.submit(server.chat, question(f"{site.url}/held"))
            assert site.holding.wait(PATIENCE)
            server.process.send_signal(number)
            server.wait_for_log("stopping")
            assert idle.recv(1) == b""
        return server, reply

    with ThreadPoolExecutor() as pool:
        yield stop
        site.release.set()


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 0), (signal.SIGINT, 130)])
def test_a_signal_closes_the_port_and_lets_requests_finish(stopping, site, number, status):
    server, reply = stopping(number)
    server.exit_status = status
    with pytest.raises(ConnectionRefusedError):
        server.connect()
    site.release.set()
    assert reply.result().json()["usage"]["completion_tokens"] > 0
    assert reply.result().headers["Connection"] == "close"
    assert server.wait() == status


def test_requests_that_were_sent_but_not_yet_read_finish_too(start_server):
    server = start_server()
    clients = [http.client.HTTPConnection(server.url.removeprefix("http://")) for _ in range(8)]
    for used_before in clients[:4]:
        used_before.request("GET", "/health")
        used_before.getresponse().read()
    server.process.send_signal(signal.SIGSTOP)
    for client in clients:
        client.request(
            "POST", "/v1/chat/completions", json.dumps(question()), {"Content-Type": "application/json"}
        )
    server.process.terminate()
    server.process.send_signal(signal.SIGCONT)
    assert [client.getresponse().status for client in clients] == [200] * 8
    assert server.wait() == 0


def test_a_second_signal_cancels_requests(stopping):
    server, reply = stopping(signal.SIGTERM)
    server.process.terminate()
    assert isinstance(reply.exception(), httpx.TransportError)
    assert server.wait() == 0
