"""The routes that tell of the server, and those that only handle text."""

import json
import re
import shutil
from pathlib import Path

import pytest
from jsonschema import validate
from openapi_spec_validator import validate as validate_description

from api_support import CHAT, GREEDY, NO_DRAFTS, Api, ask, encoded, picture

pytest_plugins = ["api_fixtures"]

ROUTES = Path(__file__).resolve().parents[2] / "src" / "server" / "routes.cpp"


def test_health(api):
    assert api.get("/health") == api.get("/v1/health") == {"status": "ok"}


def test_models_and_props(each_api, tiny_model):
    models, props = each_api.get("/models"), each_api.get("/props")
    (model,) = each_api.openai.models.list()
    assert model.id == props["model_alias"] == models["models"][0]["name"]
    assert "multimodal" in models["models"][0]["capabilities"]
    assert model.meta["n_ctx"] == props["default_generation_settings"]["n_ctx"] > 0
    assert model.meta["n_params"] > 0
    assert props["modalities"]["vision"]
    assert props["chat_template_caps"]["supports_tool_calls"]
    assert props["chat_template_caps"]["supports_parallel_tool_calls"]
    assert props["total_slots"] == len(each_api.get("/slots"))
    file = tiny_model.parent / model.id / "generation_config.json"
    settings = json.loads(file.read_bytes()) if file.exists() else {}
    own = settings.get("temperature", 1) if settings.get("do_sample") else 0.8
    temperature = props["default_generation_settings"]["params"]["temperature"]
    assert temperature == (0 if props["document_model"] else own)


def test_a_model_by_its_id(family_api):
    api = family_api("smolvlm", "--alias", "owner/name,short")
    assert (
        api.openai.models.retrieve("owner/name").id == api.get("/v1/models/owner/name")["id"] == "owner/name"
    )
    assert api.get("/v1/models/short") == api.get("/v1/models")["data"][0]
    assert api.http.get("/v1/models/other").status_code == 404


def test_slots_tell_of_the_last_request_but_not_its_text(api):
    reply = api.complete("A secret", stop="another secret", top_k=7)
    slot = api.get("/slots")[reply["id_slot"]]
    assert not slot["is_processing"]
    assert slot["params"]["top_k"] == 7
    assert [(token["n_decoded"], token["n_remain"]) for token in slot["next_token"]] == [(8, 0)]
    assert "secret" not in str(slot)


def test_metrics(api):
    with api.growth() as grown:
        replies = [api.chat(ask(picture(901), "Count this"), **NO_DRAFTS) for _ in range(2)]
    assert grown["llamacpp:prompt_tokens_total"] == sum(reply.timings["prompt_n"] for reply in replies)
    assert grown["llamacpp:prompt_tokens_cached_total"] == sum(reply.timings["cache_n"] for reply in replies)
    assert grown["llamacpp:tokens_predicted_total"] == 16
    assert grown["llamacpp:n_decode_total"] >= 16
    assert grown["fovea:first_token_seconds_count"] == 2
    assert grown["fovea:tiles_encoded_total"] > 0
    assert grown["fovea:tile_cache_bytes"] > 0
    assert api.metrics()["llamacpp:n_tokens_max"] >= replies[0].usage.total_tokens
    assert api.http.get("/metrics").headers["content-type"] == "text/plain; version=0.0.4"


def test_tokenize_and_back(each_api):
    text = "Grüße, 世界"
    tokens = each_api.post("/tokenize", content=text)["tokens"]
    assert each_api.post("/detokenize", tokens=tokens)["content"] == text
    pieces = each_api.post("/tokenize", content=text, with_pieces=True)["tokens"]
    assert [piece["id"] for piece in pieces] == tokens
    assert any(isinstance(piece["piece"], list) for piece in pieces)
    spelt = b"".join(p.encode() if isinstance(p, str) else bytes(p) for p in (x["piece"] for x in pieces))
    assert spelt.decode().lstrip() == text
    assert each_api.post("/tokenize") == {"tokens": []}


def test_routes_that_are_off(start_server):
    bare = Api(start_server("--no-slots"))
    for path in ("/v1/embeddings", "/embeddings", "/slots/0?action=erase"):
        assert bare.refusal(path, 501, input="Hi")["type"] == "not_supported_error"
    assert [bare.http.get(path).status_code for path in ("/metrics", "/slots")] == [501, 501]
    assert bare.http.post("/props", json={}).status_code == 405


def test_unknown_routes_and_methods(api):
    assert api.refusal("/v1/chat/completions/", 404)["type"] == "not_found_error"
    response = api.http.get(CHAT)
    assert (response.status_code, response.headers["allow"]) == (405, "POST")


@pytest.fixture
def description(api):
    return api.get("/openapi.json")


@pytest.fixture
def operations(description):
    items = description["components"]["pathItems"]
    return {
        (method.upper(), path): operation
        for path, item in description["paths"].items()
        for method, operation in items[item["$ref"].split("/")[-1]].items()
    }


def test_the_description_is_valid(description):
    validate_description(description)


def test_the_description_lists_the_route_table(operations):
    assert set(operations) == set(re.findall(r'\{"([A-Z]+)", "(/.*?)"', ROUTES.read_text()))


def test_every_route_answers_as_described(api, description, operations):
    def check(value, message):
        schema = message["content"]["application/json"]["schema"]
        validate(value, {**schema, "components": description["components"]})

    marked = {"prompt_string": "<__media__>", "multimodal_data": [encoded(picture(1))]}
    body = {"prompt": marked, "content": "Hi", "tokens": [70], "n_probs": 2, **GREEDY}
    reading = {"url": encoded(picture(1)), "prompt": "Read", "max_tokens": 2}
    for (method, path), operation in operations.items():
        sent = {**body, "messages": ask(picture(1), "Hi")} if "embedding" not in path else body
        if "/responses" in path:
            sent = {"input": "Hi", "max_output_tokens": 2}
        if path.startswith("/v1/messages"):
            sent = {"messages": ask("Hi"), "max_tokens": 2}
        if path.startswith("/api/"):
            sent = {"messages": [{"role": "user", "content": "Hi"}], "prompt": "Hi", "input": "Hi"}
            sent |= {"stream": False, "options": {"num_predict": 2}}
        if path in ("/v1/ocr", "/v1/inspect"):
            sent = reading
        if path == "/lora-adapters":
            sent = []
        if path == "/models/unload":
            continue  # it is refused with -m
        if path == "/models/load":
            sent = {"model": "any"}
        url = path.format(id=api.get("/props")["model_alias"])
        response = api.http.request(method, url, json=sent if method == "POST" else None)
        assert response.status_code == 200, path
        success = operation["responses"]["200"]
        assert response.headers["content-type"].split(";")[0] in success["content"]
        if "application/json" in success["content"]:
            check(response.json(), success)
        if method == "POST":
            check(sent, operation["requestBody"])
            failure = operation["responses"]["default"]["$ref"].split("/")[-1]
            check(api.http.post(path, content="{").json(), description["components"]["responses"][failure])


def test_a_text_model_says_so_and_refuses_images(family_api):
    api = family_api("gemma3-text")
    assert not api.get("/props")["modalities"]["vision"]
    assert api.get("/models")["models"][0]["capabilities"] == ["completion"]
    assert api.chat(ask("Hi")).usage.completion_tokens == 8
    assert api.refusal(CHAT, messages=ask(picture(1)))["param"] == "messages[0].content[0].image_url.url"
    # The tokenizer has this token, and the model does not.
    assert "outside the vocabulary" in api.refusal("/completion", prompt="<image_soft_token>")["message"]


def test_a_header_tells_of_a_picture_that_was_scaled_down(start_server, tiny_model, tmp_path):
    model = shutil.copytree(tiny_model.parent / "qwen25vl", tmp_path / "qwen")
    settings = model / "preprocessor_config.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"max_pixels": 12845056}))
    server = start_server("-c", 99, model=model)
    reply = server.http.post(CHAT, json={"messages": ask(picture(1, (1500, 1500), "JPEG"))})
    assert "scaled down from 1500x1500 to 1260x1260" in reply.headers["Fovea-Notice"]
