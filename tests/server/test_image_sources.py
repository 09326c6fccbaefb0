"""Where images may come from. Every remote one comes from the mock site."""

import base64
import os
from urllib.parse import quote

import pytest

from mock_site import PICTURE, Site
from server_process import data_url, question

FIELD = "messages[0].content[0].image_url.url"
PLAIN = base64.b64encode(PICTURE).decode()


def seen(server, url):
    """Log-probabilities, which tell one picture from another."""
    reply = server.chat(question(url, logprobs=True, top_logprobs=2))
    assert reply.status_code == 200, reply.text
    return reply.json()["choices"][0]["logprobs"]


def refusal(server, url):
    reply = server.chat(question(url))
    assert reply.status_code == 400, reply.text
    error = reply.json()["error"]
    assert (error["type"], error["param"]) == ("invalid_request_error", FIELD)
    assert error["message"].count(FIELD) == 1
    return error["message"]


@pytest.fixture(scope="module")
def picture(server):
    return seen(server, data_url(PICTURE))


LOOSE = {
    "lines": "data:image/png;base64," + base64.encodebytes(PICTURE).decode().replace("\n", "\r\n"),
    "url-safe": "data:image/png;base64," + base64.urlsafe_b64encode(PICTURE).decode().rstrip("="),
    "escaped": "data:image/png;base64," + quote(PLAIN, safe=""),
    "pieces": data_url(PICTURE[:100]) + base64.b64encode(PICTURE[100:]).decode(),
    "any type": data_url(PICTURE, "application/octet-stream;charset=utf-8"),
    "capitals": f" DATA:;BASE64,{PLAIN}\n",
    "not base64": "data:image/png," + quote(PICTURE),
    "bare": PLAIN,
}


@pytest.mark.parametrize("style", LOOSE)
def test_loose_base64(server, picture, style):
    assert seen(server, LOOSE[style]) == picture


@pytest.mark.parametrize(
    ("url", "word"),
    [
        ("", "empty"),
        ("data:image/png;base64", "comma"),
        ("data:image/png;base64,", "empty"),
        ("data:image/png;base64,ab!c", "not base64"),
        ("data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg'/>", "SVG"),
        ("photo.jpg", "neither"),
        ("ftp://127.0.0.1/a.png", "neither"),
        ("http://", "not a valid"),
        ("file://a.png", "--media-path"),
    ],
)
def test_a_bad_url(server, url, word):
    assert word in refusal(server, url)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    top = tmp_path_factory.mktemp("files")
    media = top / "media"
    for path in (media / "in side" / "a.png", top / "outside.png", top / "media2" / "a.png"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(PICTURE)
    (media / "large.png").write_bytes(bytes(2**20 + 1))
    (media / "inward.png").symlink_to(media / "in side" / "a.png")
    (media / "outward.png").symlink_to(top / "outside.png")
    (media / "up").symlink_to(top)
    os.mkfifo(media / "pipe")
    return media


@pytest.fixture(scope="module")
def lenient(shared_server, folder):
    return shared_server("--media-path", folder, "--media-allow-private-urls", "--max-download-size", 1)


@pytest.mark.parametrize("name", ["in side/a.png", "in%20side/a.png", "inward.png", "{folder}/in side/a.png"])
def test_a_file_under_the_media_path(lenient, folder, picture, name):
    assert seen(lenient, "file://" + name.format(folder=folder)) == picture


@pytest.mark.parametrize(
    "name",
    [
        "../outside.png",
        "%2e%2e/outside.png",
        "../media2/a.png",
        "outward.png",
        "up/outside.png",
        "{folder.parent}/outside.png",
        "inward.png%00",
    ],
)
def test_a_file_outside_looks_absent(lenient, folder, name):
    assert refusal(lenient, "file://" + name.format(folder=folder)) == refusal(lenient, "file://absent.png")


@pytest.mark.parametrize(
    ("name", "word"), [("pipe", "regular"), ("in side", "regular"), ("large.png", "limit")]
)
def test_a_file_that_is_unfit(lenient, name, word):
    assert word in refusal(lenient, f"file://{name}")


def test_a_download_follows_redirects(lenient, site, picture):
    assert seen(lenient, f"{site.url}/redirect?/a.png") == picture
    assert [path for path, _ in site.visits] == ["/redirect?/a.png", "/a.png"]
    assert all(agent.startswith("fovea/") for _, agent in site.visits)


@pytest.mark.parametrize("path", ["gzip", "wordy-redirect", "two words.png"])
def test_a_download_that_a_browser_would_show(lenient, site, picture, path):
    assert seen(lenient, f"{site.url}/{path}") == picture


@pytest.mark.parametrize(
    ("path", "word"),
    [
        ("missing", "404"),
        ("large", "limit"),
        ("gzip?large", "limit"),
        ("loop", "redirects"),
        ("redirect?file://{file}", "not a valid"),
    ],
)
def test_a_failed_download(lenient, site, folder, path, word):
    assert word in refusal(lenient, f"{site.url}/" + path.format(file=folder / "inward.png"))


def test_a_slow_download(start_server, site):
    server = start_server("--media-allow-private-urls", "--download-timeout", 1)
    assert "more than 1 s" in refusal(server, f"{site.url}/held")


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"])
def test_a_private_address_is_never_connected_to(server, site, host):
    assert "--media-allow-private-urls" in refusal(server, f"http://{host}:{site.server_port}/a.png")
    assert site.visits == []


def test_a_proxy_is_no_way_round(start_server, site):
    with Site() as proxy:
        server = start_server(
            env={"http_proxy": proxy.url, "all_proxy": proxy.url, "no_proxy": "none.example"}
        )
        assert "public address" in refusal(server, f"{site.url}/a.png")
        assert proxy.visits == site.visits == []


def test_allowed_hosts_are_the_only_ones_also_after_a_redirect(start_server, site, picture):
    server = start_server("--allowed-media-domains", "images.example", "LocalHost")
    named = f"http://localhost:{site.server_port}"
    for url in (f"{site.url}/a.png", f"{named}/redirect?{site.url}/a.png"):
        assert "--allowed-media-domains" in refusal(server, url)
    assert "/a.png" not in dict(site.visits)
    assert seen(server, f"{named}/redirect?/a.png") == picture


def test_a_download_counts_while_it_arrives(start_server, site):
    server = start_server("--media-allow-private-urls", "--max-body-size", 1, "--max-total-body-size", 1)
    assert server.chat(question(f"{site.url}/unfinished")).status_code == 413


def test_fetched_images_count_towards_the_bytes_held(start_server, tmp_path):
    (tmp_path / "padded.png").write_bytes(PICTURE + bytes(600_000))
    server = start_server("--media-path", tmp_path, "--max-body-size", 1, "--max-total-body-size", 1)
    request = question("file://padded.png")
    assert server.chat(request).status_code == 200
    request["messages"][0]["content"] *= 2
    reply = server.chat(request)
    assert reply.status_code == 413
    assert "--max-total-body-size" in reply.json()["error"]["message"]
