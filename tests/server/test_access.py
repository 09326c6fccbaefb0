"""Keys, the prefix, and which pages may call."""

import pytest

PAGE = "https://page.example"
OTHER = "https://other.example"
KEY = {"Authorization": "Bearer first"}


def post(server, headers, path="/tokenize"):
    """What a page may send with no preflight."""
    return server.http.post(path, content=b"{}", headers={"Content-Type": "text/plain", **headers})


@pytest.fixture(scope="module")
def keyed(shared_server, tmp_path_factory):
    file = tmp_path_factory.mktemp("keys") / "keys.txt"
    file.write_bytes(b"# a remark\r\nfrom-file\r\n\r\n")
    return shared_server("--api-key", "first,second", "--api-key", "third", "--api-key-file", file)


@pytest.mark.parametrize("key", ["first", "second", "third", "from-file"])
def test_each_key_works_in_either_header(keyed, key):
    for headers in (
        {"Authorization": f"Bearer {key}"},
        {"Authorization": f"bearer {key}"},
        {"X-Api-Key": key},
    ):
        assert post(keyed, headers).status_code == 200


@pytest.mark.parametrize("key", [None, "", "firs", "firstt", "FIRST", "first,second", "# a remark"])
def test_any_other_key_is_refused(keyed, key):
    reply = post(keyed, {} if key is None else {"X-Api-Key": key})
    error = reply.json()["error"]
    assert (reply.status_code, error["type"], error["message"]) == (
        401,
        "authentication_error",
        "Invalid API Key",
    )


def test_the_key_is_checked_before_routing(keyed):
    for path in ("/health", "/v1/health", "/models", "/v1/models"):
        assert keyed.http.get(path).status_code == 200
    for path in ("/props", "/slots", "/metrics", "/nowhere", "/health/"):
        assert keyed.http.get(path).status_code == 401
    assert keyed.http.get("/nowhere", headers=KEY).status_code == 404


def test_the_prefix(start_server):
    server = start_server("--api-prefix", "/vision/", "--api-key", "first")
    root = server.url.removesuffix("/vision")
    assert server.http.get(f"{root}/vision/health").status_code == 200
    assert post(server, KEY, f"{root}/vision/tokenize").status_code == 200
    assert post(server, {}, f"{root}/vision/tokenize").status_code == 401
    for path in ("/health", "/visionhealth"):
        assert server.http.get(root + path, headers=KEY).status_code == 404


def test_any_page_may_use_a_server_with_a_key(keyed):
    wanted = "authorization,content-type,x-stainless-os"
    headers = {
        "Origin": PAGE,
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": wanted,
    }
    preflight = keyed.http.options("/v1/chat/completions", headers=headers)
    assert preflight.headers["Access-Control-Allow-Headers"] == wanted
    assert "POST" in preflight.headers["Access-Control-Allow-Methods"]
    replies = [preflight, post(keyed, {"Origin": PAGE, **KEY}), post(keyed, {"Origin": PAGE})]
    assert [reply.status_code for reply in replies] == [200, 200, 401]
    assert all(reply.headers["Access-Control-Allow-Origin"] == PAGE for reply in replies)


@pytest.mark.parametrize("origin", [PAGE, "null", "http://127.0.0.1:1", "http://localhost"])
def test_another_page_may_not_use_a_keyless_server(server, origin):
    for reply in (
        post(server, {"Origin": origin}),
        server.http.options("/tokenize", headers={"Origin": origin}),
    ):
        assert reply.status_code == 403
        assert "--cors-origins" in reply.json()["error"]["message"]
        assert "Access-Control-Allow-Origin" not in reply.headers


def test_a_page_of_the_same_origin_may(server):
    assert post(server, {"Origin": server.url}).status_code == 200
    # Behind a proxy that rewrites Host.
    assert post(server, {"Origin": PAGE, "Sec-Fetch-Site": "same-origin"}).status_code == 200
    assert post(server, {"Origin": PAGE, "Sec-Fetch-Site": "same-site"}).status_code == 403


@pytest.mark.parametrize("key", [[], ["--api-key", "first"]])
def test_listed_origins_are_the_only_ones(start_server, key):
    server = start_server("--cors-origins", f"{PAGE}/,http://localhost:3000", *key)
    assert post(server, {"Origin": PAGE, **KEY}).headers["Access-Control-Allow-Origin"] == PAGE
    assert post(server, {"Origin": OTHER, **KEY}).status_code == 403


def test_a_star_allows_every_page(start_server):
    assert post(start_server("--cors-origins", "*"), {"Origin": OTHER}).status_code == 200


def test_a_keyless_server_answers_only_to_local_names(server, keyed, start_server):
    for host in ("localhost:8080", "LOCALHOST", "app.localhost", "[::1]:8080", "host.docker.internal:8080"):
        assert post(server, {"Host": host}).status_code == 200
    for host in ("page.example:8080", "localhost.example", "127.0.0.1.example"):
        assert server.http.get("/props", headers={"Host": host}).status_code == 403
        assert post(server, {"Host": host, "Origin": f"http://{host}"}).status_code == 403
    named = {"Host": "page.example:8080"}
    assert post(keyed, named | KEY).status_code == 200
    assert post(start_server("--allowed-hosts", "Page.example"), named).status_code == 200
    assert post(start_server("--allowed-hosts", "*"), named).status_code == 200


def test_so_does_one_that_listens_on_every_address(start_server):
    server = start_server("--host", "0.0.0.0")
    url = server.url.replace("0.0.0.0", "127.0.0.1") + "/tokenize"
    assert post(server, {"Host": "192.168.1.5:8080"}, url).status_code == 200
    refusal = post(server, {"Host": "page.example", "Origin": "http://page.example"}, url)
    assert refusal.status_code == 403
    assert "--allowed-hosts page.example" in refusal.json()["error"]["message"]
