"""OpenAI's file part, and /v1/inspect."""

import io
import subprocess
from contextlib import ExitStack

import numpy as np
import pytest
from PIL import Image

from api_support import CHAT, Api, ask, encoded, file_object, message, opened, picture, trace, wait_until
from document_files import write_pdf

pytest_plugins = ["api_fixtures"]

DATA = "messages[0].content[0].file.file_data"
SIDE = 1024  # for a model that takes fewer pixels than that
RENDERERS = 4


def file_part(data):
    return {"type": "file", "file": file_object(data)}


@pytest.fixture
def pdf_of(tmp_path):
    def make(count, **options):
        pages = [f"Page {number}. " * 90 * number for number in range(1, count + 1)]
        return write_pdf(tmp_path / "a.pdf", pages, **options).read_bytes()

    return make


def rendered(pdf, page):
    command = ["pdftoppm", "-png", "-scale-to", str(SIDE), "-f", str(page), "-l", str(page), "-"]
    return subprocess.run(command, input=pdf, capture_output=True, check=True).stdout


def test_a_pdf_is_its_pages_in_order(api, pdf_of):
    pdf = pdf_of(2)
    first, second = rendered(pdf, 1), rendered(pdf, 2)
    answer = trace(api.chat(ask("Look", file_part(pdf), "Well?")))
    assert answer == trace(api.chat(ask("Look", first, second, "Well?")))
    assert answer != trace(api.chat(ask("Look", second, first, "Well?")))


def test_a_picture_is_an_image_and_a_tiff_is_its_pages(api):
    pages = [picture(1, (1500, 40)), picture(2), picture(3, (50, 70))]
    assert trace(api.chat(ask(file_part(pages[0])))) == trace(api.chat(ask(pages[0])))

    second, third = (Image.open(io.BytesIO(page)) for page in pages[1:])
    second.save(tiff := io.BytesIO(), "TIFF", save_all=True, append_images=[third])
    assert trace(api.chat(ask(file_part(tiff.getvalue())))) == trace(api.chat(ask(*pages[1:])))


def test_the_other_routes_that_take_parts(api, pdf_of):
    messages = ask(file_part(pdf_of(2)))
    marker = api.get("/props")["media_marker"]
    assert api.post("/apply-template", messages=messages)["prompt"].count(marker) == 2
    pdf = pdf_of(1)
    as_file, as_image = (
        api.post("/v1/embeddings", messages=ask(x)) for x in (file_part(pdf), rendered(pdf, 1))
    )
    assert as_file == as_image


@pytest.mark.parametrize("stream", [False, True])
def test_a_bad_file_is_refused_with_its_cause(api, pdf_of, stream):
    files = {
        "empty": b"",
        "not a PDF": b"Dear reader",
        "damaged": pdf_of(1)[:300],
        "password": pdf_of(1, password="secret"),
        "": picture(1, (300, 200), "JPEG")[:9000],
    }
    for cause, data in files.items():
        error = api.refusal(CHAT, messages=ask(file_part(data)), stream=stream)
        assert error["param"] == DATA
        assert error["message"].startswith(DATA)
        assert cause in error["message"]


def test_a_file_id_a_missing_file_and_a_text_model(api, family_api, pdf_of):
    error = api.refusal(CHAT, messages=ask({"type": "file", "file": {"file_id": "file-1"}}))
    assert error["param"].endswith("file.file_id")
    assert "file_data" in error["message"]
    assert api.refusal(CHAT, messages=ask({"type": "file"}))["param"] == DATA
    error = family_api("gemma3-text").refusal(CHAT, messages=ask(file_part(pdf_of(1))))
    assert "reads images" in error["message"]


def test_pages_count_as_images_and_none_may_be_missing(start_server, renderer, pdf_of):
    api = Api(start_server("--max-images", 3, env=renderer.env))
    error = api.refusal(CHAT, messages=ask(picture(1), file_part(pdf_of(3))))
    assert "has 3 pages, and --max-images allows 3" in error["message"]
    assert renderer.pages() == []
    assert "too many" in api.refusal(CHAT, messages=ask(file_part(pdf_of(3)), picture(1)))["message"]

    renderer.fail_at(2)
    assert api.refusal(CHAT, messages=ask(file_part(pdf_of(3))))["param"] == DATA


@pytest.fixture
def page_tokens(api, pdf_of):
    return api.post("/v1/inspect", url=encoded(rendered(pdf_of(1), 1)))["image_tokens"]


def test_rendering_ends_once_the_context_is_exceeded(start_server, renderer, pdf_of, page_tokens):
    api = Api(start_server("-c", 2 * page_tokens, env=renderer.env))
    error = api.refusal(CHAT, messages=ask(file_part(pdf_of(10))))
    assert (error["type"], error["param"]) == ("exceed_context_size_error", DATA)
    assert error["n_prompt_tokens"] == 10 * page_tokens
    assert renderer.pages() == [1, 2, 3]


def test_a_pdf_beyond_the_context_is_counted(start_server, api, pdf_of):
    def count(server, pages):
        part = {"type": "input_file", "file_data": encoded(pdf_of(pages))}
        return server.post("/v1/responses/input_tokens", input=[{"role": "user", "content": [part]}])[
            "input_tokens"
        ]

    whole = api.chat(ask(file_part(pdf_of(4))))
    assert count(Api(start_server("-c", 512)), 4) == whole.usage.prompt_tokens > 512


def test_a_page_that_is_drawn_in_part_gets_a_notice(api, pdf_of):
    body = {"messages": ask(file_part(pdf_of(2, loses_picture_on=2))), "max_tokens": 1}
    assert "page 2: the PDF is damaged" in api.http.post(CHAT, json=body).headers["Fovea-Notice"]


def test_files_of_earlier_turns_leave_a_shifting_chat(start_server, api, pdf_of, page_tokens):
    turn = message("user", file_part(pdf_of(1)))
    context = api.chat([turn]).usage.prompt_tokens + 16
    shifting = Api(start_server("-c", context, "--context-shift"))
    earlier = [turn, message("assistant", "Yes")] * (context // page_tokens)
    assert shifting.chat([*earlier, turn]).truncated


def test_rendered_pixels_count_against_the_memory_for_requests(start_server, renderer, pdf_of):
    # A page takes 2.1 MiB.
    api = Api(start_server("--max-body-size", 1, "--max-total-body-size", 5, env=renderer.env))
    error = api.refusal(CHAT, 413, messages=ask(file_part(pdf_of(4))))
    assert "--max-total-body-size" in error["message"]
    assert renderer.pages() == [1, 2, 3]
    wait_until(
        lambda: api.http.post("/apply-template", json={"messages": ask(file_part(pdf_of(2)))}).is_success
    )


def test_few_renderers_run_at_once_and_end_with_their_clients(start_server, renderer, pdf_of):
    api = Api(start_server("--metrics", "--parallel", RENDERERS + 2, "--max-queue", 0, env=renderer.env))
    renderer.hang_at(1)
    messages = ask(file_part(pdf_of(1)))
    with ExitStack() as clients:
        for _ in range(RENDERERS):
            clients.enter_context(api.send(CHAT, messages=messages))
        wait_until(lambda: len(renderer.hanging()) == RENDERERS)
        # With a turn free, this damaged file would be refused at once.
        with api.send(CHAT, messages=ask(file_part(b"%PDF-1.4"))) as waiting:
            waiting.sock.settimeout(0.5)
            with pytest.raises(TimeoutError):
                waiting.getresponse()
        wait_until(lambda: api.metrics()["fovea:requests_cancelled_total"] == 1)
    wait_until(lambda: api.metrics()["fovea:requests_cancelled_total"] == RENDERERS + 1)
    assert renderer.hanging() == []


def test_inspect_tells_what_an_image_will_cost(api):
    image = picture(70, (700, 400), "WEBP")
    usual = api.post("/v1/inspect", url=encoded(image))
    assert [usual[key] for key in ("format", "width", "height", "pages")] == ["webp", 700, 400, 1]
    budget = {"image_max_tokens": usual["image_tokens"] - 1}
    smaller = api.post("/v1/inspect", url=encoded(image), **budget)
    assert 0 < smaller["image_tokens"] < usual["image_tokens"]
    for found, fields in ((usual, {}), (smaller, budget)):
        with api.growth() as grown:
            api.chat(ask(image), cache_prompt=False, **fields)
        assert found["tiles"] == grown["fovea:tiles_encoded_total"]


def test_a_thumbnail_is_small_and_upright(api):
    gradient = Image.linear_gradient("L").resize((400, 800))
    exif = Image.Exif()
    exif[0x0112] = 6
    gradient.save(file := io.BytesIO(), "JPEG", exif=exif)
    thumbnail = opened(api.post("/v1/inspect", url=encoded(file.getvalue()))["thumbnail"])
    assert (thumbnail.format, thumbnail.size) == ("JPEG", (320, 160))
    expected = gradient.rotate(-90, expand=True).resize(thumbnail.size)
    assert np.abs(np.asarray(thumbnail.convert("L"), int) - np.asarray(expected)).max() < 8


def test_inspect_takes_a_pdf(api, pdf_of, page_tokens):
    found = api.post("/v1/inspect", url=encoded(pdf_of(3)))
    assert [found[key] for key in ("format", "height", "pages", "image_tokens")] == [
        "pdf",
        SIDE,
        3,
        page_tokens,
    ]


def test_inspect_refuses_what_a_chat_would(api, family_api):
    for url in (None, encoded(b"Dear reader"), encoded(picture(1)[:5000]), "file://a.png"):
        assert api.refusal("/v1/inspect", url=url)["param"] == "url"
    assert family_api("gemma3-text").refusal("/v1/inspect", url=encoded(picture(1)))["param"] == "url"
