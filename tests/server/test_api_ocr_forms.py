"""POST /v1/ocr as a multipart form, and in Mistral's form."""

import pytest
from jsonschema import validate

from api_support import Api, file_object, opened, picture
from document_files import write_pdf
from router_support import start_router
from server_process import data_url

pytest_plugins = ["api_fixtures"]

OCR = "/v1/ocr"
SCRIPT = [
    "<doctag>",
    "<page_header>",
    "<loc_0><loc_0><loc_500><loc_10>",
    "Report",
    "</page_header>",
    "<text>",
    "<loc_0><loc_300><loc_500><loc_400>",
    "Hello",
    "</text>",
    "<picture>",
    "<loc_0><loc_100><loc_250><loc_200>",
    "</picture>",
    "</doctag>",
]
TEXTS = [f"This is the {word} page of a short report. " * 12 for word in ("first", "second", "third")]


@pytest.fixture(scope="module")
def model(scripted_model):
    return scripted_model(SCRIPT)


@pytest.fixture(scope="module")
def reader(family_api, model):
    return family_api(model)


@pytest.fixture(scope="module")
def pdf(tmp_path_factory):
    return write_pdf(tmp_path_factory.mktemp("forms") / "a.pdf", TEXTS).read_bytes()


def document(pdf):
    return {"type": "document_url", "document_url": data_url(pdf, "application/pdf")}


def load_as_open_webui(server, pdf):
    """The request of its Mistral loader with MISTRAL_OCR_USE_BASE64, and what that reads of the reply."""
    body = {"model": "mistral-ocr-latest", "document": document(pdf), "include_image_base64": False}
    headers = {"Authorization": "Bearer none", "Accept": "application/json"}
    pages = server.http.post(OCR, json=body, headers=headers).raise_for_status().json()["pages"]
    return [(page["index"], page["markdown"].split()) for page in pages]


def test_a_form_is_read_as_json_is(reader, pdf):
    fields = {"pages": "2-3", "formats": ["html", "txt"], "straighten": False}
    expected = reader.post(OCR, file=file_object(pdf, "naïve; a.pdf"), **fields)
    assert reader.http.post(OCR, data=fields, files={"file": ("naïve; a.pdf", pdf)}).json() == expected
    assert "naïve; a.pdf" in expected["outputs"]["html"]
    assert expected["outputs"]["txt"].split() == (TEXTS[1] + TEXTS[2]).split()
    by_query = reader.http.post(f"{OCR}?pages=3", files={"upload": pdf}).json()
    assert [page["number"] for page in by_query["pages"]] == [3]


def test_a_form_may_have_a_preamble_and_a_quoted_boundary(reader, pdf):
    part = b"content-disposition: form-data; name=file\r\n\r\n" + pdf + b"\n--a b\r\n--a"
    body = b"Ignored\r\n--a b \r\n" + part + b"\r\n--a b--\r\nIgnored"
    headers = {"Content-Type": 'Multipart/Form-Data; charset=utf-8; Boundary="a b"'}
    assert len(reader.http.post(OCR, content=body, headers=headers).json()["pages"]) == 3


FIELD = '--b\r\nContent-Disposition: form-data; name="{}"\r\n\r\n1\r\n'


@pytest.mark.parametrize(
    ("parameters", "body", "cause"),
    [
        ("", "", "needs a boundary"),
        ('; boundary="', "", "needs a boundary"),
        ("; boundary=b", "", "ends before"),
        ("; boundary=b", FIELD.format("file"), "ends before"),
        ("; boundary=b", "--b\r\nA: b\r\n--b--", "headers do not end"),
        ("; boundary=b", "--b\r\n\r\na\r\n--b--", "without a name"),
        ("; boundary=b", FIELD.format("a") * 257 + "--b--", "more than 256 parts"),
        ("; boundary=b", FIELD.format("file") * 2 + "--b--", "several files"),
        ("; boundary=b", FIELD.format("pages") + "--b--", "file is required"),
        ("; boundary=b", FIELD.format("stream") + "--b--", "stream must be"),
        ("; boundary=b", FIELD.format("formats").replace("1", "," * 300_000) + "--b--", "256 KiB of text"),
    ],
    ids=range(11),
)
def test_a_bad_form_is_refused(reader, parameters, body, cause):
    response = reader.http.post(
        OCR, content=body, headers={"Content-Type": f"multipart/form-data{parameters}"}
    )
    assert response.status_code == 400
    assert cause in response.json()["error"]["message"]


@pytest.mark.parametrize("origin", ["https://elsewhere.example", "null"])
def test_another_page_may_not_post_a_form(reader, pdf, origin):
    """A browser sends it without a preflight."""
    assert reader.http.post(OCR, files={"file": pdf}, headers={"Origin": origin}).status_code == 403


def test_open_webui_loads_a_document(reader, pdf):
    assert load_as_open_webui(reader, pdf) == [(index, text.split()) for index, text in enumerate(TEXTS)]
    assert "stores no files" in reader.http.post("/v1/files", files={"file": pdf}).text


def test_without_m_the_document_model_is_picked(start_server, model, tiny_model, pdf, tmp_path):
    server = start_router(start_server, tmp_path, {"chat": tiny_model, "reader": model})
    assert load_as_open_webui(server, pdf)[2] == (2, TEXTS[2].split())
    assert server.http.post(OCR, files={"file": pdf}).json()["model"] == "reader"
    named = {"model": "chat", "prompt": "Read.", "max_tokens": 2}
    assert server.http.post(OCR, data=named, files={"file": picture(1)}).json()["model"] == "chat"


@pytest.mark.parametrize("pages", [[2, 0], "0,2-"])
def test_mistral_counts_pages_from_zero(reader, pdf, pages):
    result = reader.post(OCR, document=document(pdf), pages=pages)
    assert [page["markdown"].split() for page in result["pages"]] == [TEXTS[0].split(), TEXTS[2].split()]
    assert result["usage_info"] == {"pages_processed": 2, "doc_size_bytes": len(pdf)}


def test_mistral_gets_images_headers_and_blocks(reader, pdf):
    fields = {"document": document(pdf), "prompt": "Convert.", "pages": [0, 1]}
    result = reader.post(OCR, **fields, include_image_base64=True, include_blocks=True)
    components = reader.get("/openapi.json")["components"]
    validate(result, {"$ref": "#/components/schemas/MistralOcrResult", "components": components})
    page = result["pages"][1]
    assert page["markdown"].endswith("Hello\n\n![img-1.png](img-1.png)")
    assert (page["header"], page["footer"]) == ("Report", None)
    assert [block["type"] for block in page["blocks"]] == ["header", "text", "image"]
    (image,) = page["images"]
    width, height = page["dimensions"]["width"], page["dimensions"]["height"]
    box = [image[f"{corner}_{axis}"] for corner in ("top_left", "bottom_right") for axis in "xy"]
    assert box == pytest.approx([0, height / 5, width / 2, height * 2 / 5], abs=1)
    assert opened(image["image_base64"]).size == pytest.approx((width / 2, height / 5), abs=2)

    def images(**more):
        pages = reader.post(OCR, **fields, **more)["pages"]
        return [(image["id"], image["image_base64"]) for page in pages for image in page["images"]]

    assert images(image_limit=1) == [("img-0.png", None)]
    assert images(image_min_size=height) == []
    photo = {"type": "image_url", "image_url": {"url": data_url(picture(1))}}
    reply = reader.http.post(OCR, json={"document": photo, "prompt": "Convert.", "table_format": "html"})
    assert "Hello" in reply.json()["pages"][0]["markdown"]
    assert "table_format" in reply.headers["Fovea-Notice"]


def test_a_page_that_fails_keeps_its_place(start_server, model, renderer, pdf):
    api = Api(start_server(model=model, env=renderer.env))
    renderer.fail_at(2)
    result = api.post(OCR, document=document(pdf), prompt="Convert.")
    assert [(page["index"], "could not be read" in page["markdown"]) for page in result["pages"]] == [
        (0, False),
        (1, True),
        (2, False),
    ]


@pytest.mark.parametrize(
    ("field", "body"),
    [
        ("document.file_id", {"document": {"type": "file", "file_id": "a"}}),
        ("document.document_url", {"document": {"type": "document_url"}}),
        ("document", {"url": "AAAA"}),
        ("pages[0]", {"pages": [-1]}),
        ("pages", {"pages": "99999999999"}),
        ("stream", {"stream": True}),
        ("document_annotation_format", {"document_annotation_format": {"type": "json_schema"}}),
    ],
)
def test_mistakes_in_mistrals_form(reader, pdf, field, body):
    assert reader.refusal(OCR, **{"document": document(pdf), **body})["param"] == field
