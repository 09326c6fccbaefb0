"""HTTP itself: framing, limits, timeouts and the log."""

import http.client
import json
import select
import socket

import httpx
import pytest

from cli_support import assert_refused
from server_process import PATIENCE, question

MIB = 2**20
BODY = b'{"content": "Hello"}'
HEALTH = b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"
CONTINUE = b"HTTP/1.1 100 Continue\r\n\r\n"


def post_head(*lines, path="/tokenize", version="1.1"):
    return "\r\n".join([f"POST {path} HTTP/{version}", "Host: localhost", *lines, "", ""]).encode()


def read_reply(connection, method="GET"):
    reply = http.client.HTTPResponse(connection, method=method)
    reply.begin()
    return reply, reply.read()


def read_all(connection):
    return b"".join(iter(lambda: connection.recv(65536), b""))


def assert_error(connection, status, word):
    reply, body = read_reply(connection)
    error = json.loads(body)["error"]
    assert (reply.status, error["code"]) == (status, status)
    assert word in error["message"]
    return reply


@pytest.fixture
def small_server(shared_server):
    return shared_server("--max-body-size", 1)


def test_one_connection_carries_many_requests(server):
    with server.connect() as connection:
        connection.sendall(b"HEAD" + HEALTH[3:])
        head, nothing = read_reply(connection, "HEAD")
        connection.sendall(HEALTH)
        _, body = read_reply(connection)
    assert (head.status, nothing, int(head.headers["Content-Length"])) == (200, b"", len(body))
    assert json.loads(body) == {"status": "ok"}


def test_pipelined_requests_are_answered_in_order(server):
    with server.connect() as connection:
        connection.sendall(HEALTH + post_head(f"Content-Length: {len(BODY)}", "Connection: close") + BODY)
        _, first, second = read_all(connection).split(b"HTTP/1.1 200 OK")
    assert b'"status"' in first
    assert b'"tokens"' in second


def test_a_chunked_upload_and_a_form_label_change_nothing(server):
    expected = server.http.post("/tokenize", content=BODY).json()
    assert expected["tokens"]
    assert server.http.post("/tokenize", content=(bytes([byte]) for byte in BODY)).json() == expected
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert server.http.post("/tokenize", content=BODY + b" " * 2 * MIB, headers=form).json() == expected


def test_expect_continue(small_server):
    with small_server.connect() as connection:
        connection.sendall(post_head(f"Content-Length: {len(BODY)}", "Expect: 100-continue"))
        assert connection.recv(100) == CONTINUE
        connection.sendall(BODY)
        assert read_reply(connection)[0].status == 200
        connection.sendall(post_head(f"Content-Length: {MIB + 1}", "Expect: 100-continue"))
        assert read_all(connection).startswith(b"HTTP/1.1 413")


def test_an_http_1_0_client_gets_a_stream_without_chunks(server):
    body = json.dumps(question(stream=True)).encode()
    with server.connect() as connection:
        head = post_head(f"Content-Length: {len(body)}", path="/v1/chat/completions", version="1.0")
        connection.sendall(head + body)
        events = read_all(connection).partition(b"\r\n\r\n")[2]
    assert events.startswith(b"data: {")
    assert events.endswith(b"data: [DONE]\n\n")


@pytest.mark.parametrize("chunked", [False, True])
def test_a_large_body_is_refused_even_to_a_client_that_sends_it_all(small_server, chunked):
    body = b" " * 8 * MIB
    reply = small_server.http.post("/tokenize", content=iter([body]) if chunked else body)
    assert reply.status_code == 413
    assert "--max-body-size" in reply.json()["error"]["message"]
    assert small_server.http.post("/tokenize", content=BODY.ljust(MIB)).status_code == 200


def test_bodies_are_bounded_together(start_server, site):
    server = start_server("--max-body-size", 2, "--max-total-body-size", 2, "--media-allow-private-urls")
    body = json.dumps(question(f"{site.url}/held")).encode().ljust(MIB)
    with server.connect() as connection:
        connection.sendall(post_head(f"Content-Length: {MIB}", path="/v1/chat/completions") + body)
        assert site.holding.wait(PATIENCE)
        refusal = server.http.post("/tokenize", content=BODY.ljust(MIB + 1))
        assert (refusal.status_code, refusal.headers["Retry-After"]) == (429, "1")
        site.release.set()
        assert read_reply(connection)[0].status == 200
        connection.sendall(post_head(f"Content-Length: {2 * MIB}") + BODY.ljust(2 * MIB))
        assert read_reply(connection)[0].status == 200


@pytest.mark.parametrize(
    ("sent", "status", "word"),
    [
        (b"Hello there\r\n\r\n", 400, "HTTP"),
        (post_head("Content-Length: ten"), 400, "Content-Length"),
        (post_head("Transfer-Encoding: chunked") + b"ten\r\n", 400, "chunk"),
        (post_head("Transfer-Encoding: gzip"), 400, "Transfer-Encoding"),
        (post_head("Content-Encoding: gzip", "Content-Length: 9"), 415, "Content-Encoding"),
        (post_head("Cookie: " + "a" * 70000), 431, "headers"),
    ],
    ids=["line", "length", "chunk", "transfer", "compressed", "headers"],
)
def test_broken_http_is_refused_and_ends_the_connection(server, sent, status, word):
    with server.connect() as connection:
        connection.sendall(sent)
        assert_error(connection, status, word)
        assert read_all(connection) == b""


def test_headers_that_come_in_pieces_share_one_limit(server):
    with server.connect() as connection:
        connection.sendall(b"GET /health HTTP/1.1\r\nHost: localhost\r\nX")
        for _ in range(3):
            server.http.get("/health")  # the last piece has been read by the time that this is answered
            connection.sendall(b": " + b"a" * 30000 + b"\r\nX")
        connection.sendall(b": b\r\n\r\n")
        assert_error(connection, 431, "headers")


def test_silent_clients_are_dropped(start_server):
    server = start_server("-to", 1)
    with server.connect() as idle, server.connect() as in_head, server.connect() as in_body:
        in_head.sendall(HEALTH[:10])
        in_body.sendall(post_head("Content-Length: 100") + BODY)
        assert read_all(idle) == read_all(in_head) == b""
        assert_error(in_body, 408, "--timeout")


def test_a_trickle_does_not_renew_the_timeout(start_server):
    with start_server("-to", 1).connect() as connection:
        connection.sendall(post_head("Content-Length: 1000"))
        while not select.select([connection], [], [], 0.1)[0]:
            connection.sendall(b" ")
        assert_error(connection, 408, "--timeout")


def test_connections_are_capped(start_server):
    server = start_server("--max-connections", 1)
    with server.connect() as first:
        first.sendall(post_head(f"Content-Length: {len(BODY)}", "Expect: 100-continue"))
        assert first.recv(100) == CONTINUE
        with server.connect() as second:
            second.sendall(HEALTH)
            assert assert_error(second, 503, "--max-connections").headers["Retry-After"] == "1"
        first.sendall(BODY)
        assert read_reply(first)[0].status == 200

        # Once idle, it gives way.
        first.settimeout(0.1)
        for _ in range(10 * PATIENCE):
            if server.http.get("/health").status_code == 200:
                break
            with pytest.raises(TimeoutError):
                first.recv(1)
        assert read_all(first) == b""


def test_a_client_that_leaves_stops_its_download(shared_server, site):
    server = shared_server("--media-allow-private-urls", "--download-timeout", 1000)
    body = json.dumps(question(f"{site.url}/held")).encode()
    with server.connect() as connection:
        connection.sendall(post_head(f"Content-Length: {len(body)}", path="/chat/completions") + body)
        assert site.holding.wait(PATIENCE)
    assert site.abandoned.wait(PATIENCE)
    server.wait_for_log("POST /chat/completions cancelled")


def test_a_unix_socket_replaces_an_abandoned_one_and_is_removed(start_server, tmp_path_factory):
    path = tmp_path_factory.mktemp("unix") / "fovea.sock"
    with socket.socket(socket.AF_UNIX) as abandoned:
        abandoned.bind(str(path))
    with start_server("--host", path), httpx.Client(transport=httpx.HTTPTransport(uds=str(path))) as client:
        assert client.get("http://fovea/health").status_code == 200
    assert not path.exists()


def test_a_port_in_use_is_an_error(fovea, server, tiny_model):
    port = httpx.URL(server.url).port
    assert_refused(fovea("serve", "-m", tiny_model, "--port", port, check=False), port, "in use")


def test_the_log_has_a_line_for_each_request_and_no_secret(start_server, site):
    with start_server("--api-key", "secret-key", "--media-allow-private-urls") as server:
        body = question(f"{site.url}/missing?secret-signature")
        body["messages"][0]["content"][1]["text"] = "secret-prompt"
        server.chat(body, headers={"X-Api-Key": "secret-key"}, params={"secret-query": 1})
        server.chat(body, headers={"X-Api-Key": "secret-guess"})
    assert server.log.count("127.0.0.1 POST /v1/chat/completions 400 ") == 1
    assert server.log.count("127.0.0.1 POST /v1/chat/completions 401 ") == 1
    assert "secret" not in server.log
