"""Under a cap on memory, a request beyond a limit is refused by name, and one that users send is answered."""

import resource
import zlib
from pathlib import Path

import pytest
from PIL import Image

from api_support import Api
from growth import requests as make
from growth.cases import BUSY_TEMPLATE, EXCESSES, MIB, RENDER
from server_process import PATIENCE

SPARE_MIB = 256


def status_bytes(server, key):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(status.partition(f"{key}:")[2].split()[0]) * 1024


def is_sanitized(server):
    """A sanitizer holds on to what is freed, and ends the process if an allocation fails."""
    return "san.so" in Path(f"/proc/{server.process.pid}/maps").read_text()


def capped(server):
    """Allocations fail once the server holds SPARE_MIB more than it does after a first answer."""
    api = Api(server)
    answer(api, make.small_images(1) if api.get("/props")["modalities"]["vision"] else make.chat())
    if not is_sanitized(server):
        cap = status_bytes(server, "VmData") + SPARE_MIB * MIB
        resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (cap, cap))
    return api


def answer(api, request):
    return api.post(request.path, **request.body)


@pytest.fixture(scope="module")
def api(shared_server):
    return capped(shared_server("--chat-template", BUSY_TEMPLATE))


@pytest.mark.parametrize("excess", EXCESSES, ids=lambda excess: excess.name)
def test_a_request_beyond_a_limit(api, excess):
    request = excess.build()
    assert excess.words in api.refusal(request.path, excess.status, **request.body)["message"]
    assert answer(api, make.chat())["usage"]["completion_tokens"] == 1


def test_a_request_beyond_the_queue(start_server, site):
    api = capped(start_server("--parallel", 1, "--max-queue", 0, "--media-allow-private-urls"))
    waiting = [{"role": "user", "content": [{"type": "image_url", "image_url": f"{site.url}/held"}]}]
    request = make.chat()
    with api.send(request.path, **make.chat(waiting).body) as first:
        assert site.holding.wait(PATIENCE)
        assert "--max-queue" in api.refusal(request.path, 429, **request.body)["message"]
        site.release.set()
        assert first.getresponse().status == 200
    assert answer(api, request)["usage"]["completion_tokens"] == 1


def test_text_in_a_png_is_never_inflated(start_server):
    server = start_server()
    text = zlib.compress(b"x" * 7 * MIB)
    notes = make.png_chunk(b"zTXt", b"note\0\0" + text) + make.png_chunk(b"iTXt", b"note\0\1\0\0\0" + text)
    before = status_bytes(server, "VmHWM")
    answer(Api(server), make.about_images(make.png_claiming(1, 1, notes * 50)))
    assert status_bytes(server, "VmHWM") - before < SPARE_MIB * MIB  # each kind inflates to 350 MiB


def test_an_image_that_does_not_fit_in_memory_is_not_called_corrupt(start_server):
    server = start_server()
    if is_sanitized(server):
        pytest.skip("needs a cap on memory")
    webp = bytearray(make.saved(Image.new("RGB", (1, 1)), "WEBP", lossless=True))
    webp[21:25] = (14_999 | 14_999 << 14).to_bytes(4, "little")  # 15,000 pixels each way
    request = make.about_images(bytes(webp))
    api = capped(server)
    assert api.http.post(request.path, json=request.body).status_code >= 500
    answer(api, make.small_images(1))


def test_megabytes_of_short_words_are_tokenized(api):
    assert len(answer(api, make.tokenize("1 " * MIB))["tokens"]) == 2 * MIB


def test_an_agent_with_200_tools_and_2000_messages(start_server):
    api = capped(start_server(model="qwen3-text"))
    prompt = answer(api, make.chat(make.turns(2001), RENDER, tools=make.tools(200)))["prompt"]
    assert prompt.count("<|im_start|>user") == 1001
    assert '"tool_199"' in prompt


def test_the_last_page_of_1000(api):
    request = make.ocr(make.blank_pdf(1000))
    assert [page["number"] for page in api.post(request.path, **request.body, pages="1000")["pages"]] == [
        1000
    ]
