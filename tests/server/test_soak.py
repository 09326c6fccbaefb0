"""Many clients, mixed requests and sudden departures, against a server with too few pages for them all."""

import contextlib
import random
import re
import socket
import struct
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path

import pytest

from api_support import Api, wait_until
from server_process import PATIENCE
from soak_requests import CONTEXT, answer_in, make_cases

CLIENTS = 32
ROUNDS = 10
DEPARTURES = ["in the head", "in the body", "after sending", "while waiting", "in the reply"]
FLAGS = ["-t", 2, "-c", CONTEXT, "--kv-tokens", 4 * CONTEXT, "--embeddings", "--metrics"]


def connect(server):
    return HTTPConnection(server.http.base_url.host, server.http.base_url.port, timeout=PATIENCE)


def answer_to(connection, case):
    connection.request("POST", case.path, case.body)
    response = connection.getresponse()
    body = response.read()
    assert response.status == case.status, (case.kind, body)
    return answer_in(body, response.getheader("content-type") == "text/event-stream")


def leave(server, case, moment, rng):
    head = (
        f"POST {case.path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(case.body)}\r\n\r\n".encode()
    )
    sent = {"in the head": rng.randrange(len(head)), "in the body": len(head) + rng.randrange(len(case.body))}
    with server.connect() as client:
        client.sendall((head + case.body)[: sent.get(moment)])
        if moment == "while waiting":
            time.sleep(rng.random() * 0.2)
        if moment == "in the reply":
            client.recv(1)
        if rng.random() < 0.5:  # with a reset
            client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def run_client(server, alone, seed, requests):
    rng = random.Random(seed)
    done = Counter()
    with contextlib.closing(connect(server)) as connection:
        for case in rng.choices(list(alone), k=requests):
            if rng.random() < 0.15:
                leave(server, case, rng.choice(DEPARTURES), rng)
                done["departure"] += 1
            else:
                assert answer_to(connection, case) == alone[case], case.kind
                done[case.kind] += 1
    return done


def process_figure(server, name):
    return int(re.findall(rf"{name}:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[0])


def sockets_of(server):
    return sum(path.is_socket() for path in Path(f"/proc/{server.process.pid}/fd").iterdir())


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="needs /proc")
@pytest.mark.parametrize(
    ("requests", "kinds"), [(320, 54), pytest.param(10_000, 600, marks=pytest.mark.slow)]
)
def test_soak(start_server, requests, kinds):
    reference = start_server(*FLAGS, "--no-cache-prompt", "--no-speculate")
    with contextlib.closing(connect(reference)) as connection:
        alone = {case: answer_to(connection, case) for case in make_cases(kinds)}

    server = start_server(*FLAGS, "--cache-ram", 8, "--tile-cache-ram", 1)
    api = Api(server)
    api.metrics()
    idle_sockets = sockets_of(server)
    done, resident_mib, start = Counter(), [], time.monotonic()
    rounds = min(ROUNDS, requests // (10 * CLIENTS))
    shares = [len(range(turn, requests, rounds * CLIENTS)) for turn in range(rounds * CLIENTS)]
    with ThreadPoolExecutor(CLIENTS) as pool:
        for first in range(0, len(shares), CLIENTS):
            turns = range(first, first + CLIENTS)
            done += sum(
                pool.map(lambda turn: run_client(server, alone, turn, shares[turn]), turns), Counter()
            )
            api.wait_for_load(0, 0)
            wait_until(lambda: sockets_of(server) <= idle_sockets)
            wait_until(lambda: (now := api.metrics())["fovea:kv_bytes"] == now["fovea:prefix_cache_bytes"])
            resident_mib.append(process_figure(server, "VmRSS") / 1024)

    metrics = api.metrics()
    exercised = ["fovea:preemptions_total", "fovea:requests_cancelled_total", "fovea:tiles_reused_total"]
    exercised += ["llamacpp:prompt_tokens_cached_total", "fovea:kv_bytes"]
    print(f"\n{done.total()} requests in {time.monotonic() - start:.0f} s: {dict(done)}")
    print({name: metrics[name] for name in exercised}, "\nresident MiB:", *(f"{x:.1f}" for x in resident_mib))
    assert done.total() == requests
    assert all(metrics[name] > 0 for name in exercised)
    assert not [name for name in metrics if 'status="5' in name]
    assert "warning" not in server.log
    # The first rounds fill the caches and the heap's arenas. A loss of 1 KB a request would then show.
    if rounds == ROUNDS:
        assert resident_mib[-1] - max(resident_mib[: rounds // 2 + 1]) < 4
