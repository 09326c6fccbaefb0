"""deploy/haproxy.cfg, in the real HAProxy, in front of two replicas."""

import csv
import json
import shutil
import signal
import socket
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

import httpx
import pytest

from api_support import CHAT, GREEDY, Api, encoded, image_part, message, picture, wait_until
from mock_site import Site
from server_process import PATIENCE, Server, data_url, question

CONFIG = Path(__file__).resolve().parents[2] / "deploy" / "haproxy.cfg"
BOTH = {"replica1", "replica2"}
FLAGS = ("-t", 1, "--parallel", 1, "--sse-ping-interval", 1, "--metrics", "--media-allow-private-urls")


class Cluster:
    def __init__(self, stack, program, model):
        self.start = lambda *flags, **options: stack.enter_context(Server(program, *FLAGS, *flags, **options))
        self.replicas = {name: self.start("-m", model) for name in sorted(BOTH)}
        haproxy = shutil.which("haproxy") or shutil.which("/usr/sbin/haproxy")
        assert haproxy, "haproxy is missing: run scripts/need-packages test"
        # Not tmp_path, which can be too long for a socket's name.
        self.socket = f"{stack.enter_context(tempfile.TemporaryDirectory())}/admin.sock"
        with socket.create_server(("127.0.0.1", 0)) as listener:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            env = {
                "FOVEA_PROXY_ADDRESS": f"fd@{listener.fileno()}",
                "FOVEA_PROXY_SOCKET": self.socket,
                "FOVEA_PROXY_KEEP_USER": "1",
                "FOVEA_REPLICA_1": self.replicas["replica1"].url.removeprefix("http://"),
                "FOVEA_REPLICA_2": self.replicas["replica2"].url.removeprefix("http://"),
            }
            process = subprocess.Popen([haproxy, "-f", CONFIG], env=env, pass_fds=[listener.fileno()])
        stack.enter_context(process)
        stack.callback(process.kill)
        self.pool = stack.enter_context(ThreadPoolExecutor(4))
        self.http = stack.enter_context(httpx.Client(base_url=url, timeout=PATIENCE, trust_env=False))
        # For each replica, a header that leads to it.
        headers = [{"Fovea-Conversation": str(n)} for n in range(8)]
        self.to = {replica(self.http.get("/health", headers=header)): header for header in headers}
        assert set(self.to) == BOTH

    def command(self, line):
        with socket.socket(socket.AF_UNIX) as admin:
            admin.connect(self.socket)
            admin.sendall(f"{line}\n".encode())
            with admin.makefile() as answer:
                return answer.read()

    def stat(self, name, field):
        rows = csv.DictReader(self.command("show stat").splitlines())
        return next(row[field] for row in rows if row["svname"] == name)

    def post(self, body, path=CHAT, prefer=None):
        return self.http.post(path, json=body, headers=self.to.get(prefer)).raise_for_status()

    @contextmanager
    def held_stream(self, name):
        """Gives the lines of a stream that has begun, and a function without which it cannot end."""
        direct = Api(self.replicas[name])
        with direct.send("/completion", prompt=["Go on"] * 2048, ignore_eos=True) as endless:
            direct.wait_for_load(1, 0)
            with self.http.stream("POST", CHAT, json=question(stream=True), headers=self.to[name]) as stream:
                assert (stream.status_code, replica(stream)) == (200, name)
                lines = stream.iter_lines()
                assert ":" in lines  # reads up to the first ping
                yield lines, endless.close


def replica(reply):
    return reply.headers["Fovea-Replica"]


@pytest.fixture(scope="module")
def shared(program, tiny_model):
    with ExitStack() as stack:
        yield Cluster(stack, program, tiny_model)


@pytest.fixture
def cluster(program, tiny_model):
    with ExitStack() as stack:
        yield Cluster(stack, program, tiny_model)


@pytest.fixture
def site():
    with Site() as running:
        yield running


# For each route: the field of the turns, an image, and a reply's cached tokens.
DIALECTS = {
    CHAT: ("messages", image_part, lambda usage: usage["prompt_tokens_details"]["cached_tokens"]),
    "/v1/responses": (
        "input",
        lambda data: {"type": "input_image", "image_url": data_url(data)},
        lambda usage: usage["input_tokens_details"]["cached_tokens"],
    ),
    "/v1/messages": (
        "messages",
        lambda data: {
            "type": "image",
            "source": {"type": "base64", "media_type": "image/png", "data": encoded(data)},
        },
        lambda usage: usage["cache_read_input_tokens"],
    ),
}


@pytest.mark.parametrize("path", DIALECTS)
def test_conversations_spread_and_each_second_turn_hits_the_cache(shared, path):
    field, image, cached = DIALECTS[path]
    start = 100 * list(DIALECTS).index(path) + 100  # pictures that no replica has seen

    def send(*turns):
        return shared.post({field: turns, "max_tokens": 1, "max_output_tokens": 1}, path)

    used = set()
    for seed in range(start, start + 8):
        opening = message("user", image(picture(seed)))
        first = send(opening)
        answer = {"role": "assistant", "content": "Noise."}
        second = send(opening, answer, message("user", image(picture(seed + 50))))
        # A first turn finds only the template's start, which all chats share.
        assert cached(second.json()["usage"]) > cached(first.json()["usage"]) + 10
        assert replica(second) == replica(first)
        used.add(replica(first))
    assert used == BOTH


@pytest.mark.parametrize(
    ("path", "body"),
    [
        (CHAT, lambda url: {"messages": [message("user", {"type": "file", "file": {"file_data": url}})]}),
        ("/completion", lambda url: {"prompt": {"prompt_string": "<__media__>", "multimodal_data": [url]}}),
    ],
    ids=["file", "raw prompt"],
)
def test_the_image_decides_in_any_spelling(shared, path, body):
    for seed in range(8):
        url = data_url(picture(seed))
        reply = shared.http.post(path, content=json.dumps(body(url) | GREEDY, indent=2)).raise_for_status()
        assert replica(reply) == replica(shared.post(question(url)))


def test_the_start_of_an_image_decides_even_beyond_the_buffer(shared):
    # As base64, each of these is longer than a key, and the last is longer than the buffer.
    paddings = [(1 << 20) + 3 * n for n in range(6)] + [12 << 20]
    replies = [shared.post(question(data_url(picture(1) + bytes(size)))) for size in paddings]
    assert len({replica(reply) for reply in replies}) == 1


def test_requests_without_an_image_spread(shared):
    assert {replica(shared.post(question())) for _ in range(16)} == BOTH


@pytest.mark.parametrize("name", sorted(BOTH))
def test_the_header_beats_the_image(shared, name):
    for seed in range(8):
        assert replica(shared.post(question(data_url(picture(seed))), prefer=name)) == name


def test_a_batch_with_one_image_spreads(shared, site):
    body = question(f"{site.url}/held")
    with ThreadPoolExecutor(20) as pool:
        replies = [pool.submit(shared.post, body) for _ in range(20)]
        wait_until(lambda: shared.stat("BACKEND", "scur") == "20")
        site.release.set()
    assert {replica(reply.result()) for reply in replies} == BOTH


def test_a_client_that_leaves_cancels_its_request(shared, site):
    with closing(HTTPConnection(shared.http.base_url.netloc.decode())) as client:
        client.request("POST", CHAT, json.dumps(question(f"{site.url}/held")))
        assert site.holding.wait(PATIENCE)
    assert site.abandoned.wait(PATIENCE)


def test_a_replica_still_checks_the_host_that_the_client_named(shared):
    assert shared.http.get("/props", headers={"Host": "fovea.example"}).status_code == 403
    assert shared.http.get("/props", headers={"Host": "fovea.internal"}).status_code == 200


def test_a_drained_replica_finishes_its_stream_and_gets_nothing_until_it_is_ready(shared):
    with shared.held_stream("replica1") as (lines, release):
        shared.command("set server fovea/replica1 state drain")
        assert replica(shared.post(question(), prefer="replica1")) == "replica2"
        release()
        assert "data: [DONE]" in list(lines)
    shared.command("set server fovea/replica1 state ready")
    assert replica(shared.post(question(), prefer="replica1")) == "replica1"


def test_a_graceful_stop_loses_no_request(cluster, site):
    stopping = cluster.replicas["replica1"]
    with cluster.held_stream("replica1") as (lines, release):
        running = cluster.pool.submit(cluster.post, question(f"{site.url}/held"), prefer="replica1")
        assert site.holding.wait(PATIENCE)
        stopping.process.terminate()
        stopping.wait_for_log("stopping")
        # Before the health check has noticed, most likely, and then after.
        assert replica(cluster.post(question(), prefer="replica1")) == "replica2"
        wait_until(lambda: cluster.stat("replica1", "status") == "DOWN")
        assert replica(cluster.post(question(), prefer="replica1")) == "replica2"
        release()
        site.release.set()
        assert "data: [DONE]" in list(lines)
    assert replica(running.result()) == "replica1"
    assert stopping.wait() == 0


def test_requests_that_a_stopping_replica_has_not_yet_accepted_are_answered(cluster):
    stopping = cluster.replicas["replica1"]
    stopping.process.send_signal(signal.SIGSTOP)
    replies = [cluster.pool.submit(cluster.post, question(), prefer="replica1") for _ in range(4)]
    wait_until(lambda: cluster.stat("replica1", "scur") == "4")
    stopping.process.terminate()
    stopping.process.send_signal(signal.SIGCONT)
    assert [reply.result().json()["usage"]["completion_tokens"] for reply in replies] == [2] * 4
    assert stopping.wait() == 0


def test_a_kill_loses_only_the_streams_of_that_replica(cluster, site):
    killed = cluster.replicas["replica1"]
    with cluster.held_stream("replica1") as (lost, _), cluster.held_stream("replica2") as (kept, release):
        running = cluster.pool.submit(cluster.post, question(f"{site.url}/held"), prefer="replica1")
        assert site.holding.wait(PATIENCE)
        killed.exit_status = -signal.SIGKILL
        killed.process.kill()
        with pytest.raises(httpx.TransportError):
            list(lost)
        release()
        site.release.set()
        assert "data: [DONE]" in list(kept)
    assert replica(running.result()) == "replica2"
    assert replica(cluster.post(question(), prefer="replica1")) == "replica2"


def test_a_restarted_replica_gets_its_conversations_back_once_it_has_loaded(
    cluster, site, tiny_model, tmp_path
):
    old = cluster.replicas["replica1"]
    port = httpx.URL(old.url).port
    old.process.terminate()
    old.wait()
    hub = {"MODEL_ENDPOINT": f"{site.url}/held", "HF_HUB_CACHE": tmp_path, "HF_HUB_OFFLINE": 0}
    loading = cluster.start("--port", port, "-hf", "owner/name", env=hub | {"HF_HOME": tmp_path}, wait=False)
    assert replica(cluster.post(question(), prefer="replica1")) == "replica2"
    wait_until(lambda: cluster.stat("replica1", "status") == "DOWN")
    loading.process.terminate()
    loading.wait()

    cluster.start("--port", port, "-m", tiny_model)
    wait_until(lambda: cluster.stat("replica1", "status") == "UP")
    assert replica(cluster.post(question(), prefer="replica1")) == "replica1"
