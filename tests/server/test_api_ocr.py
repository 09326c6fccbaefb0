"""POST /v1/ocr."""

import io
import json
import re

import pytest
from jsonschema import validate
from markdown_it import MarkdownIt
from PIL import Image

from api_support import NO_DRAFTS, Api, encoded, file_object, opened, picture, wait_until
from document_files import page_picture, write_pdf, write_tiff

pytest_plugins = ["api_fixtures"]

OCR = "/v1/ocr"
SCRIPT = [
    "<doctag>",
    "<text>",
    "<loc_0><loc_0><loc_500><loc_500>",
    "Hello <b>",
    "</text>",
    "<picture>",
    "<loc_0><loc_0><loc_500><loc_250>",
    "</picture>",
    "</doctag>",
]
TEXT = "Hello hello. " * 60


@pytest.fixture(scope="module")
def model(scripted_model):
    return scripted_model(SCRIPT)


@pytest.fixture(scope="module")
def reader(family_api, model):
    return family_api(model, "--max-pages", 5)


@pytest.fixture(scope="module")
def looping_model(scripted_model):
    return scripted_model([*SCRIPT[:4], " again"], repeat_from=4)


@pytest.fixture(scope="module")
def pdf(tmp_path_factory):
    """Its second page is blank."""
    return write_pdf(tmp_path_factory.mktemp("ocr") / "a.pdf", [TEXT, "", TEXT], is_garbled=True).read_bytes()


def of_type(events, kind):
    return [event for event in events if event != "[DONE]" and event.get("type") == kind]


def check_against(api, name, value):
    validate(
        value, {"$ref": f"#/components/schemas/{name}", "components": api.get("/openapi.json")["components"]}
    )


def test_a_pdf_in_every_format(reader, pdf):
    """With a prompt, the scripted answer is not reconciled with what the page says."""
    formats = ["md", "txt", "html", "json", "md"]
    result = reader.post(OCR, file=file_object(pdf, "<i>.pdf"), formats=formats, prompt="Convert.")
    check_against(reader, "OcrResult", result)
    assert [(page["number"], page["blank"]) for page in result["pages"]] == [
        (1, False),
        (2, True),
        (3, False),
    ]
    assert (result["check"], result["failed"], result["errors"]) == ([2], [], [])

    outputs = result["outputs"]
    assert outputs["txt"].count("Hello <b>") == 2
    assert json.loads(outputs["json"])["pages"] == result["pages"]
    assert "&lt;i&gt;.pdf" in outputs["html"]
    for html in (outputs["html"], MarkdownIt().render(outputs["md"])):
        assert html.count("Hello &lt;b&gt;") == 2
        figures = [opened(url) for url in re.findall(r'<img[^>]* src="(.*?)"', html)]
        assert [figure.height for figure in figures] == [result["pages"][0]["height"] // 2] * 2


def test_a_stream_tells_of_each_page_and_ends_with_the_same_files(reader, pdf):
    *events, end = reader.events(OCR, file=file_object(pdf), previews=True)
    whole = reader.post(OCR, file=file_object(pdf))
    for event in events:
        check_against(reader, "OcrEvent", event)
    assert (events[0], events[-1]["type"], end) == ({"type": "start", "pages": [1, 2, 3]}, "done", "[DONE]")
    assert events[-1]["outputs"] == whole["outputs"]

    pages = of_type(events, "page")
    assert [event["page"] for event in pages] == whole["pages"]
    assert ["Hello" in event["markdown"] for event in pages] == [True, False, True]
    assert all(event["markdown"].strip() in whole["outputs"]["md"] for event in pages)
    for number in (1, 3):
        steps = [event.get("stage", event["type"]) for event in events if event.get("number") == number]
        assert re.fullmatch("preview( encoding)*( writing)+ page", " ".join(steps))


def test_a_preview_is_the_upright_page(reader, tmp_path):
    prose = (
        "The quick brown fox jumps over the lazy dog, while this little kitten looks at both of them. " * 14
    )
    page_picture(prose).rotate(90, expand=True).save(tmp_path / "a.png")
    url = encoded((tmp_path / "a.png").read_bytes())
    for straighten in (True, False):
        events = reader.events(OCR, url=url, previews=True, straighten=straighten)
        preview = opened(of_type(events, "preview")[-1]["image"])
        assert (preview.height > preview.width) == straighten
        assert max(preview.size) <= 1200
    assert not of_type(reader.events(OCR, url=url), "preview")


def test_a_sound_text_layer_takes_no_tokens_unless_it_is_turned_off(reader, tmp_path):
    file = file_object(write_pdf(tmp_path / "a.pdf", ["Its own words."]).read_bytes())
    result = reader.post(OCR, file=file, turn=90)
    assert ("Its own words." in result["outputs"]["md"], result["usage"]["total_tokens"]) == (True, 0)
    assert result["pages"][0]["turn"] == 90
    assert reader.post(OCR, file=file, text_layer="never")["usage"]["total_tokens"] > 0
    for field, value in (("text_layer", "always"), ("turn", 45), ("languages", "")):
        assert reader.refusal(OCR, file=file, **{field: value})["param"] == field


def test_a_document_can_stay_out_of_the_caches(start_server, model, pdf):
    api = Api(start_server("--metrics", model=model))
    for is_cached in (False, True):
        api.post(OCR, file=file_object(pdf), pages="1", cache_prompt=is_cached)
        held = api.metrics()
        assert (held["fovea:prefix_cache_bytes"] > 0) == (held["fovea:tile_cache_bytes"] > 0) == is_cached


def test_pages_count_in_usage_metrics_and_slots(start_server, model, pdf):
    api = Api(start_server("--metrics", "--no-cache-prompt", model=model))
    with api.growth() as grown:
        events = api.events(OCR, file=file_object(pdf), pages="1")
    usage = events[-2]["usage"]
    slot = api.get("/slots")[0]
    assert not slot["is_processing"]
    assert usage["completion_tokens"] == len(SCRIPT) + 1
    assert (
        usage["completion_tokens"]
        == grown["llamacpp:tokens_predicted_total"]
        == slot["next_token"][0]["n_decoded"]
    )
    assert usage["prompt_tokens"] == grown["llamacpp:prompt_tokens_total"] > 0
    assert grown["fovea:queue_seconds_count"] == 1
    *_, last = (event for event in of_type(events, "progress") if event["stage"] == "encoding")
    assert last["done"] == last["total"] == grown["fovea:tiles_encoded_total"]

    assert (
        api.post(OCR, file=file_object(pdf), pages="1", image_max_tokens=20)["usage"]["prompt_tokens"]
        < usage["prompt_tokens"]
    )


@pytest.mark.parametrize("content_type", ["application/pdf", "application/x-www-form-urlencoded"])
def test_the_file_may_be_the_body(reader, tmp_path, content_type):
    locked = write_pdf(tmp_path / "a.pdf", [TEXT] * 6, password="0123", is_garbled=True).read_bytes()
    query = "formats=txt,md&pages=6&password=0123&max_tokens=4&straighten=false"
    result = reader.http.post(f"{OCR}?{query}", content=locked, headers={"Content-Type": content_type}).json()
    assert list(result["outputs"]) == ["txt", "md"]
    assert result["outputs"]["txt"].strip() == TEXT.strip()
    assert result["check"] == [6]
    assert [concern["kind"] for concern in result["pages"][0]["concerns"]] == ["cut_short"]


def test_a_raw_body_is_guarded_and_checked_like_json(reader, pdf):
    foreign = {"Origin": "https://elsewhere.example", "Content-Type": "text/plain"}
    assert reader.http.post(OCR, content=pdf, headers=foreign).status_code == 403
    assert reader.http.post(f"{OCR}?stream=yes", content=pdf).json()["error"]["param"] == "stream"
    assert reader.http.post(OCR).json()["error"]["message"] == "the body: the file is empty"


def test_a_url_follows_the_rules_for_images(reader, start_server, model, site, tmp_path):
    assert "--media-allow-private-urls" in reader.refusal(OCR, url=site.url)["message"]
    assert site.visits == []
    write_tiff(tmp_path / "a.tiff", ["", TEXT])
    assert "--media-path" in reader.refusal(OCR, url="file://a.tiff")["message"]

    api = Api(start_server("--media-allow-private-urls", "--media-path", tmp_path, model=model))
    assert len(api.post(OCR, url=site.url)["pages"]) == 1
    assert [page["blank"] for page in api.post(OCR, url="file://a.tiff")["pages"]] == [True, False]


@pytest.mark.parametrize(
    ("field", "body"),
    [
        ("file", {"file": None}),
        ("file", {"file": "a.pdf"}),
        ("file.file_id", {"file": {"file_id": "file-1"}}),
        ("file.file_data", {"file": {"file_data": "???"}}),
        ("url", {"url": "AAAA"}),
        ("pages", {"pages": "3-1"}),
        ("pages", {"pages": "4-"}),
        ("pages", {"pages": [1]}),
        ("password", {"password": "x" * 5000}),
        ("formats[1]", {"formats": ["md", "docx"]}),
        ("max_tokens", {"max_tokens": 0}),
        ("image_max_tokens", {"image_max_tokens": 1}),
        ("repetition_detection", {"repetition_detection": {}}),
        ("previews", {"previews": True, "stream": False}),
    ],
    ids=lambda value: str(value)[:32],
)
def test_a_bad_field(reader, pdf, field, body):
    error = reader.refusal(OCR, **{"file": file_object(pdf), "stream": True, **body})
    assert error["param"] == field
    assert error["message"].startswith(field)


def test_a_bad_file_is_refused_before_a_stream_begins(reader, pdf, tmp_path):
    locked = write_pdf(tmp_path / "a.pdf", [TEXT], password="secret").read_bytes()
    for data, fields, cause in [
        (b"", {}, "empty"),
        (b"Dear reader", {}, "not a PDF"),
        (pdf[:300], {}, "damaged"),
        (picture(1, (300, 200), "JPEG")[:9000], {}, "JPEG"),
        (locked, {}, "needs a password"),
        (locked, {"password": "guess"}, "password is wrong"),
    ]:
        error = reader.refusal(OCR, file=file_object(data, "mine"), stream=True, **fields)
        assert error["param"] == "file.file_data"
        assert re.match(f"mine: .*{cause}", error["message"])


def test_too_many_pages(reader, tmp_path):
    file = file_object(write_pdf(tmp_path / "a.pdf", [""] * 6).read_bytes())
    assert "--max-pages" in reader.refusal(OCR, file=file, stream=True)["message"]
    assert [page["number"] for page in reader.post(OCR, file=file, pages="2-")["pages"]] == [2, 3, 4, 5, 6]


def test_other_models_need_a_prompt_and_eyes(reader, api, family_api, pdf):
    blind = family_api("gemma3-text")
    assert [each.get("/props")["document_model"] for each in (reader, api, blind)] == [True, False, False]
    assert api.refusal(OCR, file=file_object(pdf), stream=True)["param"] == "prompt"
    assert api.post(OCR, file=file_object(pdf), pages="1", prompt="Read", max_tokens=2)["usage"][
        "completion_tokens"
    ]
    assert "reads images" in blind.refusal(OCR, file=file_object(pdf), prompt="Read", stream=True)["message"]


def test_a_page_that_fails_leaves_the_rest(start_server, model, renderer, pdf):
    api = Api(start_server(model=model, env=renderer.env))
    renderer.fail_at(1)
    events = api.events(OCR, file=file_object(pdf))
    (error,) = of_type(events, "page_error")
    assert "damaged" in error["message"]
    assert [event["number"] for event in of_type(events, "page")] == [2, 3]
    assert events[-2]["failed"] == [error["number"]] == [1]

    result = api.post(OCR, file=file_object(pdf))
    assert (result["failed"], result["errors"]) == ([1], [{"number": 1, "message": error["message"]}])
    renderer.fail_at(2)
    assert "no page could be read" in api.refusal(OCR, file=file_object(pdf), pages="1-2")["message"]


def test_a_loop_is_left_unless_the_guard_is_off(family_api, looping_model, pdf):
    api = family_api(looping_model)
    fields = {"file": file_object(pdf), "pages": "1", "max_tokens": 400, "prompt": "Convert."}
    assert api.post(OCR, **fields)["outputs"]["md"].count("again") < 2
    events = api.events(OCR, **fields, repetition_detection=False)
    assert events[-2]["outputs"]["md"].count("again") == 396
    assert len(of_type(events, "progress")) < 200


def test_pages_take_turns_when_the_context_holds_only_one(start_server, reader, model, pdf):
    tokens = reader.post(OCR, file=file_object(pdf), pages="1")["usage"]["total_tokens"]
    api = Api(start_server("-c", tokens, "--kv-tokens", tokens, "--cache-ram", 0, model=model))
    assert api.post(OCR, file=file_object(pdf))["outputs"]["md"].count(TEXT.strip()) == 2


def photos(pages):
    """A small PDF whose figures are large."""
    photo = Image.open(io.BytesIO(picture(1, (30, 40)))).resize((720, 960))
    photo.save(file := io.BytesIO(), "PDF", save_all=True, append_images=[photo] * (pages - 1), quality=30)
    return {"file": file_object(file.getvalue()), "straighten": False}


def test_a_reply_may_be_larger_than_the_memory_for_requests(start_server, reader, model):
    fields = photos(3) | {"formats": ["md", "html", "json"], "cache_prompt": False}
    api = Api(start_server("--max-body-size", 1, "--max-total-body-size", 4, model=model))
    result = api.post(OCR, **fields)
    assert len(json.dumps(result)) > 4 << 20
    assert (result["failed"], result["outputs"]["md"].count("Hello")) == ([], 3)
    assert json.loads(result["outputs"]["json"])["pages"] == result["pages"]
    assert api.events(OCR, **fields)[-2]["outputs"] == result["outputs"]


def test_pages_that_were_read_are_given_when_there_is_no_room_for_more(start_server, model):
    fields = photos(10)
    api = Api(start_server("--max-body-size", 1, "--max-total-body-size", 1, model=model))
    result = api.post(OCR, **fields)
    read = [page["number"] for page in result["pages"]]
    assert read + result["failed"] == list(range(1, 11))
    assert 0 < result["outputs"]["md"].count("Hello") == len(read) < 10
    assert "--max-total-body-size" in result["errors"][0]["message"]
    assert len(of_type(api.events(OCR, **fields, formats=[]), "page")) == 10


@pytest.mark.parametrize(
    "key", ["response_format", "json_schema", "document_annotation_format", "guided_json"]
)
def test_an_answers_format_is_refused_by_name(reader, pdf, key):
    assert reader.refusal(OCR, file=file_object(pdf), **{key: {"type": "json_object"}})["param"] == key
    assert reader.http.post(OCR, params={key: "json"}, content=pdf).json()["error"]["param"] == key


@pytest.mark.parametrize("stream", [False, True])
def test_a_client_that_leaves_midway_leaves_no_work_and_no_process(
    start_server, looping_model, renderer, pdf, stream
):
    api = Api(start_server("--metrics", model=looping_model, env=renderer.env))
    renderer.hang_at(3)
    with api.send(OCR, file=file_object(pdf), stream=stream, repetition_detection=False):
        wait_until(lambda: len(renderer.hanging()) == 1 and api.metrics()["llamacpp:n_decode_total"] > 0)
        assert api.get("/slots")[0]["is_processing"]
    wait_until(lambda: api.metrics()["fovea:requests_cancelled_total"] == 1)
    assert renderer.hanging() == []
    assert not api.get("/slots")[0]["is_processing"]

    api.complete("Let a pass that is under way finish")
    with api.growth() as grown:
        api.complete("Hi", **NO_DRAFTS)
    assert grown["llamacpp:n_decode_total"] == 8


def test_a_document_waits_its_turn_with_pings_or_is_refused(start_server, model, renderer, pdf):
    flags = ("--metrics", "--parallel", 1, "--max-queue", 1, "--sse-ping-interval", 1)
    api = Api(start_server(*flags, model=model, env=renderer.env))
    renderer.hang_at(3)
    with api.send(OCR, file=file_object(pdf)) as holder:
        api.wait_for_load(1, 0)
        with api.send(OCR, file=file_object(pdf), pages="1-2", stream=True) as queued:
            api.wait_for_load(1, 1)
            api.refusal(OCR, 429, file=file_object(pdf))
            response = queued.getresponse()
            assert [response.readline()[:5] for _ in range(3)] == [b"data:", b"\n", b":\n"]
            holder.close()
            assert response.read().endswith(b"data: [DONE]\n\n")
