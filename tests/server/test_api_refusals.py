"""A caller's mistake gets a 4xx that names the field, before any tile is encoded."""

import json
import shutil

import openai
import pytest

from api_support import CHAT, GREEDY, Api, ask, encoded, image_part, message, picture

pytest_plugins = ["api_fixtures"]

SOUND = picture(800)
SVG = b'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'
CUT_OFF = picture(801, (300, 200), "JPEG")[:9000]
SECOND_URL = "messages[0].content[1].image_url.url"


def url_part(url):
    return {"type": "image_url", "image_url": {"url": url}}


def call_with(arguments):
    return {"role": "assistant", "tool_calls": [{"function": {"name": "f", "arguments": arguments}}]}


def assert_names(api, path, field, **body):
    with api.growth() as grown:
        error = api.refusal(path, **body)
    assert (error["param"], error["type"]) == (field, "invalid_request_error"), error
    assert field in error["message"]
    assert grown["fovea:tiles_encoded_total"] == grown["llamacpp:requests_processing"] == 0


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("temperature", "hot"),
        ("top_p", 1.5),
        ("top_k", 2.5),
        ("repeat_penalty", 0),
        ("presence_penalty", 1e300),
        ("seed", 1e30),
        ("max_tokens", -2),
        ("max_tokens", 2**40),
        ("n", 0),
        ("n", 1000),
        ("stream", "yes"),
        ("stream_options", True),
        ("stop", 5),
        ("stop", ["x"] * 257),
        ("stop", "x" * 1025),
        ("stop", ["x" * 1024] * 17),
        ("top_logprobs", 2),
        ("logit_bias", "x"),
        ("image_max_tokens", 0),
        ("chat_template_kwargs", []),
        ("tools", {}),
        ("messages", None),
        ("messages", []),
        ("messages", "Hi"),
        ("typical_p", 0.5),
        ("dry_multiplier", 0.8),
        ("xtc_probability", 0.5),
        ("mirostat", 2),
        ("samplers", ["temperature", "top_k"]),
        ("lora", [{"id": 0, "scale": 1}]),
        ("grammar", "root ::= nothing"),
        ("json_schema", "a"),
        ("response_format", "json"),
        ("guided_json", {"type": "object"}),
        ("guided_regex", "a+"),
        ("guided_choice", ["a"]),
        ("guided_grammar", 'root ::= "a"'),
        ("structured_outputs", {"regex": "a+"}),
        ("web_search_options", {}),
        ("moderation", {"model": "any"}),
        ("verbosity", "low"),
        ("modalities", ["text", "audio"]),
        ("tool_choice", "required"),
        ("tool_choice", "always"),
        ("image_data", [{"id": 1, "data": "AAAA"}]),
    ],
    ids=lambda value: str(value)[:24],
)
def test_fields(api, field, value):
    assert_names(api, CHAT, field, **{"messages": ask(SOUND), **GREEDY, field: value})


NESTED_MISTAKES = [
    ("messages[0]", {"messages": ["Hi"]}),
    ("messages[0].role", {"messages": [{"content": "Hi"}]}),
    ("messages[0].role", {"messages": [message("king", "Hi")]}),
    ("messages[0].content", {"messages": [{"role": "user"}]}),
    ("messages[0].content[1].type", {"messages": ask(SOUND, {"type": "input_audio"})}),
    ("messages[0].content[1].text", {"messages": ask(SOUND, {"type": "text"})}),
    ("messages[0].content[0].image_url.detail", {"messages": ask(image_part(SOUND, detail="huge"))}),
    ("messages[0].content[256].image_url.url", {"messages": ask(*[picture(1, (8, 8))] * 257)}),
    ("messages[0].content[0].image_url.url", {"image_max_tokens": 1}),
    ("messages[0].tool_calls[0].function.arguments", {"messages": [call_with(5)]}),
    ("image_min_tokens", {"image_min_tokens": 9, "image_max_tokens": 8}),
    ("tools[0].function.name", {"tools": [{"type": "function", "function": {}}]}),
    ("logit_bias.99999999999", {"logit_bias": {"99999999999": 1}}),
    ("logit_bias[0][0]", {"logit_bias": [[-1, 1]]}),
    ("continue_final_message", {"continue_final_message": True, "add_generation_prompt": True}),
]


@pytest.mark.parametrize(("field", "body"), NESTED_MISTAKES, ids=[field for field, _ in NESTED_MISTAKES])
def test_nested_fields(api, field, body):
    assert_names(api, CHAT, field, **{"messages": ask(SOUND), **GREEDY, **body})


def test_deeply_nested_arguments_are_only_text(api):
    arguments = "[" * 100_000
    assert arguments in api.post("/apply-template", messages=[*ask("Hi"), call_with(arguments)])["prompt"]


BAD_IMAGES = {
    "cut off": image_part(CUT_OFF),
    "svg": image_part(SVG),
    "no bytes": image_part(b""),
    "empty url": url_part(""),
    "no url": {"type": "image_url"},
    "not base64": url_part("data:image/png;base64,???"),
    "file without --media-path": url_part("file://photo.jpg"),
}


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("kind", BAD_IMAGES)
def test_a_bad_image_after_a_sound_one(api, kind, stream):
    assert_names(api, CHAT, SECOND_URL, messages=ask(SOUND, BAD_IMAGES[kind]), stream=stream, **GREEDY)


def test_a_failed_download(family_api, site):
    api = family_api("smolvlm", "--media-allow-private-urls")
    missing = f"{site.url}/missing"
    assert_names(api, CHAT, SECOND_URL, messages=ask(SOUND, url_part(missing)), **GREEDY)


def test_the_openai_client_sees_the_field(each_api):
    with pytest.raises(openai.BadRequestError) as refusal:
        each_api.chat(ask(SOUND, CUT_OFF), stream=True)
    assert refusal.value.param == SECOND_URL


def marked(text, *images):
    return {"prompt_string": text, "multimodal_data": [encoded(image) for image in images]}


LONGEST_TEXT = "x" * (8 << 20)
SOUND_THEN_CUT_OFF = [marked("<__media__>", SOUND), marked("<__media__>", CUT_OFF)]
OTHER_MISTAKES = [
    ("/completion", "prompt", {}),
    ("/completion", "prompt", {"prompt": ""}),
    ("/completion", "prompt", {"prompt": []}),
    ("/completion", "prompt", {"prompt": ["Hi"] * 2049}),
    ("/completion", "prompt[1]", {"prompt": [70, 10**6]}),
    ("/completion", "prompt.multimodal_data", {"prompt": marked("No marker", SOUND)}),
    ("/completion", "prompt.multimodal_data", {"prompt": marked("<__media__><__media__>", SOUND)}),
    ("/completion", "prompt[1].multimodal_data[0]", {"prompt": SOUND_THEN_CUT_OFF, "stream": True}),
    ("/completion", "image_data", {"prompt": "[img-1]", "image_data": [{"id": 1, "data": encoded(SOUND)}]}),
    ("/completion", "multimodal_data", {"prompt": "<__media__>", "multimodal_data": [encoded(SOUND)]}),
    ("/v1/completions", "echo", {"prompt": "Hi", "echo": True}),
    ("/v1/completions", "best_of", {"prompt": "Hi", "best_of": 2}),
    ("/v1/embeddings", "input", {}),
    ("/v1/embeddings", "input", {"input": "Hi", "messages": ask("Hi")}),
    ("/v1/embeddings", "input[1].multimodal_data[0]", {"input": SOUND_THEN_CUT_OFF}),
    ("/v1/embeddings", "encoding_format", {"input": "Hi", "encoding_format": "hex"}),
    ("/v1/embeddings", "dimensions", {"input": "Hi", "dimensions": 3}),
    ("/completion", "prompt[1]", {"prompt": ["Hi", LONGEST_TEXT]}),
    ("/apply-template", "messages", {"messages": ask("Hi"), "chat_template_kwargs": {"a": LONGEST_TEXT}}),
    ("/tokenize", "content[1]", {"content": ["Hi", LONGEST_TEXT]}),
    ("/tokenize", "content", {"content": 5}),
    ("/detokenize", "tokens[0]", {"tokens": [10**6]}),
    ("/apply-template", "messages", {}),
]


@pytest.mark.parametrize(("path", "field", "body"), OTHER_MISTAKES, ids=[f for _, f, _ in OTHER_MISTAKES])
def test_other_routes(api, path, field, body):
    assert_names(api, path, field, **body, **GREEDY)


BAD_BODIES = {
    "not valid JSON": [b"", b'{"messages": [', b'{"a": "\xff"}'],
    "JSON object": [b"[]", b"null"],
    "too large": [b'{"a": 1e999}'],
    "levels": [b'{"a": ' + b"[" * 100_000],
    "keys": [json.dumps(dict.fromkeys(range(65_537))).encode()],
    "values": [b'{"a": [' + b"0," * 1_000_000 + b"0]}"],
}


@pytest.mark.parametrize("complaint", BAD_BODIES)
def test_bodies(api, complaint):
    for body in BAD_BODIES[complaint]:
        response = api.http.post(CHAT, content=body)
        assert response.status_code == 400
        assert complaint in response.json()["error"]["message"]


def test_a_remedy_is_worded_for_the_client(start_server, tiny_model, tmp_path):
    base = shutil.copytree(tiny_model.parent / "llama-text", tmp_path / "base")
    for template in base.glob("chat_template.*"):
        template.unlink()
    settings = base / "tokenizer_config.json"
    settings.write_text(
        json.dumps({k: v for k, v in json.loads(settings.read_text()).items() if k != "chat_template"})
    )
    error = Api(start_server(model=base)).refusal(CHAT, messages=ask("Hi"))
    assert error["message"].endswith("; send a raw prompt to /v1/completions")


def test_a_remedy_at_start_up_names_a_flag(fovea, tiny_model):
    result = fovea("serve", "-m", tiny_model, "--port", 0, "--image-max-tokens", 1, check=False)
    assert result.stderr.endswith("; raise --image-max-tokens\n")


def test_brackets_in_strings_are_not_levels(api):
    assert api.post("/tokenize", content='\\"[{' * 100)["tokens"]


@pytest.mark.parametrize("stream", [False, True])
def test_a_prompt_beyond_the_context(api, stream):
    context = api.get("/props")["default_generation_settings"]["n_ctx"]
    with api.growth() as grown:
        error = api.refusal(CHAT, messages=ask(SOUND, "~" * context), stream=stream)
    assert (error["type"], error["param"]) == ("exceed_context_size_error", "messages")
    assert "exceeds the available context size" in error["message"]
    assert "prompt is too long" in error["message"]
    assert error["n_prompt_tokens"] > error["n_ctx"] == context
    assert grown["fovea:images_decoded_total"] == 0
