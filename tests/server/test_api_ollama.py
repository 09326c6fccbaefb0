"""Ollama's routes, through its own Python package."""

import json
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import numpy as np
import ollama
import pydantic
import pytest

from api_support import CHAT, ask, encoded, picture, wait_until
from block_support import INSIDE_FIRST_CALL, SCRIPT
from router_support import start_router
from tiny.templates import hermes

pytest_plugins = ["api_fixtures", "block_support", "reply_fixtures"]

HI = [{"role": "user", "content": "Hi"}]
SHORT = {"temperature": 0, "num_predict": 8}
CALLS = [("weather", {"city": "Zürich"}), ("clock", {"city": "Oslo"})]


def weather(city: str) -> str:
    """Tells the weather.

    Args:
      city: Its name.
    """
    return city


def clock(city: str, offset: int | float | None = None) -> str:
    """Tells the time."""
    return f"{city} {offset}"


@pytest.fixture
def connect():
    """connect(server or api, **options): Ollama's client for it."""
    with ExitStack() as stack:
        yield lambda served, **options: stack.enter_context(
            ollama.Client(host=str(served.http.base_url), trust_env=False, **options)
        )


@pytest.fixture
def client(connect, api):
    return connect(api)


def calls_of(message):
    return [(call.function.name, call.function.arguments) for call in message.tool_calls or []]


def post(api, path, **body):
    return api.http.post(path, json={"stream": False, "options": SHORT, **body})


def logprobs_of(reply):
    return [token.logprob for token in reply.logprobs]


def chat_logprobs(api, messages, **fields):
    """Of the same chat on OpenAI's route, whose prompts are compared with the references."""
    body = {"temperature": 0, "max_tokens": 8, "logprobs": True, **fields}
    choice = api.post(CHAT, messages=messages, **body)["choices"][0]
    return [token["logprob"] for token in choice["logprobs"]["content"]]


def test_chat_and_generate_answer_as_a_chat_does(api, client):
    system = {"role": "system", "content": "Be brief."}
    expected = chat_logprobs(api, [system, *ask(picture(1), "What?")])
    question = {"role": "user", "content": "What?", "images": [picture(1)]}
    chat = client.chat("any:latest", [system, question], options=SHORT, logprobs=True, top_logprobs=2)
    alone = client.generate(
        "any", "What?", system="Be brief.", images=[picture(1)], options=SHORT, logprobs=True
    )
    assert logprobs_of(chat) == logprobs_of(alone) == expected
    assert [len(reply.logprobs[0].top_logprobs) for reply in (chat, alone)] == [2, 0]
    assert chat.message.content == alone.response != ""
    assert (chat.model, chat.done, chat.done_reason, chat.eval_count) == ("any:latest", True, "length", 8)
    assert chat.total_duration >= chat.prompt_eval_duration + chat.eval_duration > 0
    assert abs(datetime.fromisoformat(chat.created_at) - datetime.now(UTC)) < timedelta(minutes=5)


def test_options_sample_as_a_chat_does(api, client):
    sampling = {"temperature": 3, "top_k": 30, "top_p": 0.9, "min_p": 0, "seed": 5, "repeat_penalty": 1.5}
    reply = client.chat("any", HI, options={**sampling, "num_predict": 8}, logprobs=True)
    assert logprobs_of(reply) == chat_logprobs(api, HI, **sampling) != chat_logprobs(api, HI)


def test_a_reply_streams_by_default(api, client):
    response = api.http.post("/api/generate", json={"prompt": "Hi", "options": SHORT})
    assert response.headers["content-type"] == "application/x-ndjson"
    *pieces, last = (json.loads(line) for line in response.iter_lines())
    assert not any(piece["done"] for piece in pieces)
    assert (last["done"], last["response"], last["eval_count"]) == (True, "", 8)
    whole = client.generate("any", "Hi", options=SHORT, logprobs=True)
    assert "".join(piece["response"] for piece in pieces) == whole.response
    chunks = client.chat("any", HI, options=SHORT, logprobs=True, stream=True)
    assert [token for chunk in chunks for token in chunk.logprobs or []] == whole.logprobs


def test_unicode_line_breaks_do_not_split_a_line(client):
    text = "a\u2028b\u2029c\x85d"
    chunks = client.generate("any", "Hi", format={"const": text}, stream=True)
    assert json.loads("".join(chunk.response for chunk in chunks)) == text
    assert next(client.generate(text, "Hi", options=SHORT, stream=True)).model == text


def test_a_raw_prompt_skips_the_template(api, client):
    marked = {"prompt_string": "A<__media__>B", "multimodal_data": [encoded(picture(1))]}
    expected = api.complete(marked, ignore_eos=False)
    reply = client.generate("any", "A[img-0]B", raw=True, images=[picture(1)], options=SHORT)
    assert (reply.response, reply.prompt_eval_count) == (expected["content"], expected["tokens_evaluated"])


def test_format(client):
    class Receipt(pydantic.BaseModel):
        is_paid: bool
        shop: str = pydantic.Field(max_length=5)

    reply = client.chat("any", HI, format=Receipt.model_json_schema())
    Receipt.model_validate_json(reply.message.content)
    assert reply.done_reason == "stop"
    assert client.generate("any", "Hi", format="json", options=SHORT).response.lstrip().startswith("{")
    assert client.generate("any", "Hi", format="", options=SHORT).eval_count == 8


def test_thinking_and_tools(connect, caller):
    client = connect(caller)
    said = client.chat("any", HI, tools=[weather, clock], think=True).message
    assert (said.thinking, said.content, calls_of(said)) == ("Rain maybe.", "Let me look.", CALLS)
    *chunks, last = client.chat("any", HI, tools=[weather, clock], think="high", stream=True)
    assert "".join(chunk.message.thinking or "" for chunk in chunks) == said.thinking
    assert "".join(chunk.message.content for chunk in chunks) == said.content
    assert [call for chunk in chunks for call in calls_of(chunk.message)] == CALLS
    assert last.done_reason == "stop"
    assert client.generate("any", "Hi", options={"stop": [" look"]}).response == "Let me"
    assert client.chat("any", HI, think=False, format={"const": 1}).message.thinking is None


def test_a_call_that_broke_off_is_left_out(connect, caller):
    client = connect(caller)
    for tokens, calls in [(INSIDE_FIRST_CALL, []), (len(SCRIPT) - 1, CALLS[:1])]:
        reply = client.chat("any", HI, tools=[weather, clock], options={"num_predict": tokens})
        assert (calls_of(reply.message), reply.done_reason) == (calls, "length")


def test_results_find_their_calls_by_name(connect, family_api):
    """Gemma 4's template names each result after the call that has its id."""
    api = family_api("gemma4")
    made = [{"function": {"name": name, "arguments": arguments}} for name, arguments in CALLS]
    tools = [{"type": "function", "function": {"name": name}} for name, _ in CALLS]
    said = {"role": "assistant", "content": "", "tool_calls": made}
    results = [{"role": "tool", "tool_name": "clock", "content": "12"}, {"role": "tool", "content": ""}]
    reply = connect(api).chat("any", [*HI, said, *results], tools=tools, options=SHORT, logprobs=True)

    said["tool_calls"] = [{**call, "id": call["function"]["name"]} for call in made]
    results = [
        {**result, "tool_call_id": name} for result, name in zip(results, ["clock", "weather"], strict=True)
    ]
    assert logprobs_of(reply) == chat_logprobs(api, [*HI, said, *results], tools=tools)


def test_a_failure_in_a_stream_is_its_last_line(connect, failing):
    chunks = connect(failing).generate("any", "Hi", stream=True)
    assert next(chunks).response == "Fine"
    with pytest.raises(ollama.ResponseError, match="finite"):
        list(chunks)


def test_embed(api, client):
    expected = [item["embedding"] for item in api.post("/v1/embeddings", input=["a", "bc"])["data"]]
    assert client.embed("any", ["a", "bc"]).embeddings == expected
    assert client.embed("any", "a").embeddings == expected[:1]
    assert client.embed("any", []).embeddings == []
    start = np.array(expected[0][:4])
    assert np.allclose(client.embed("any", "a", dimensions=4).embeddings, [start / np.linalg.norm(start)])
    plain = api.post("/embeddings", content="a", embd_normalize=-1)[0]["embedding"][0]
    assert client.embeddings("any", "a").embedding == plain

    marked = {"prompt_string": "<__media__>a", "multimodal_data": [encoded(picture(1))]}
    seen = api.post("/api/embed", input={"text": "a", "image": encoded(picture(1))})["embeddings"]
    assert seen == [api.post("/v1/embeddings", input=marked)["data"][0]["embedding"]]


def test_what_outgrows_the_context_is_cut_unless_told_otherwise(shared_server):
    server = shared_server("-c", 256)
    turns = [{"role": role, "content": "word " * 10} for role in ["user", "assistant"] * 20]
    assert post(server, "/api/chat", messages=[*turns, *HI]).json()["truncated"]
    assert "context size" in post(server, "/api/chat", messages=[*turns, *HI], truncate=False).json()["error"]

    cut = post(server, "/api/embed", input="word " * 999)
    assert cut.json()["prompt_eval_count"] == 256
    assert "input is cut" in cut.headers["Fovea-Notice"]
    assert "context size" in post(server, "/api/embed", input="word " * 999, truncate=False).json()["error"]


def test_one_model_is_listed_and_shown(api, client, connect, caller):
    (listed,) = client.list().models
    (running,) = client.ps().models
    assert listed.model == running.model == "smolvlm:latest"
    assert (len(listed.digest), listed.details.format) == (64, "safetensors")
    assert running.expires_at > datetime.now(UTC) + timedelta(days=365)
    shown = client.show("any")
    assert shown.capabilities == ["completion", "vision", "tools"]
    context = shown.modelinfo[f"{shown.details.family}.context_length"]
    assert context == running.context_length == api.get("/props")["default_generation_settings"]["n_ctx"]
    assert "thinking" in connect(caller).show("any").capabilities
    assert [int(part) for part in api.get("/api/version")["version"].split(".")] > [0, 6, 4]
    assert client.pull("any").status == "success"
    assert client.generate("any").done_reason == "load"


def test_names_pick_load_and_unload_models(connect, start_server, scripted_model, tmp_path):
    models = {
        "one": scripted_model(["First"], ordinary=True, template=hermes()),
        "two": scripted_model(["Second"], ordinary=True, template=hermes(thinks=True)),
    }
    client = connect(start_router(start_server, tmp_path, models, "--temp", 0))

    def running():
        return {model.model: model.expires_at - datetime.now(UTC) for model in client.ps().models}

    assert [model.model for model in client.list().models] == ["one:latest", "two:latest"]
    assert ["thinking" in client.show(name).capabilities for name in ("one", "two")] == [False, True]
    assert [step.status for step in client.pull("one", stream=True)] == ["success"]
    assert running() == {}

    assert client.chat("one:latest", HI, keep_alive=-1).message.content == "First"
    assert client.chat("hf.co/two", keep_alive="1h30m").done_reason == "load"
    wait_until(lambda: timedelta(minutes=80) < running()["two:latest"] <= timedelta(minutes=90))
    assert running()["one:latest"] > timedelta(days=365)
    assert client.generate("one", keep_alive=0).done_reason == "unload"
    assert list(running()) == ["two:latest"]
    assert client.generate("two", "Hi", keep_alive="0s").response == "Second"
    wait_until(lambda: running() == {})
    assert len(client.embed("one", "Hi").embeddings) == 1

    for request in (client.show, client.pull, client.generate, lambda name: client.chat(name, HI)):
        with pytest.raises(ollama.ResponseError, match="not found") as caught:
            request("llava")
        assert caught.value.status_code == 404


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("chat", {"options": {"mirostat": 2}}, "options.mirostat is not supported"),
        ("chat", {"options": {"temperature": "hot"}}, "options.temperature must be a number"),
        ("chat", {"messages": [{"role": "robot"}]}, "messages[0].role must be"),
        ("chat", {"messages": [{"role": "user", "images": ["AAAA"]}]}, "messages[0].images[0]"),
        ("chat", {"images": [encoded(picture(1))]}, "images is not read here"),
        ("chat", {"format": "yaml"}, "format must be"),
        ("chat", {"think": 1}, "think must be"),
        ("chat", {"keep_alive": "5 days"}, "keep_alive must be"),
        ("chat", {"keep_alive": ""}, "keep_alive must be"),
        ("generate", {"context": [1, 2]}, "/api/chat"),
        ("generate", {"suffix": "end"}, "suffix is not supported"),
        ("generate", {"template": "{{ .Prompt }}"}, "template is not supported"),
        ("generate", {"raw": True, "system": "Be brief."}, "system is not supported"),
        ("embed", {"input": [1]}, "input[0] must be a string"),
        ("embed", {"input": "a", "dimensions": 99999}, "dimensions must be"),
    ],
)
def test_mistakes_are_named(api, path, body, cause):
    response = api.http.post(f"/api/{path}", json={"messages": HI, "prompt": "Hi", **body})
    assert response.status_code == 400
    assert cause in response.json()["error"]


def test_what_has_no_effect_gets_a_notice(api):
    assert "Fovea-Notice" not in post(api, "/api/chat", messages=HI, keep_alive=-1, think=False).headers
    options = {**SHORT, "num_ctx": 7, "num_gpu": 0, "secret": 1}
    reply = post(api, "/api/chat", messages=HI, options=options, keep_alive="5m", think=True)
    notices = reply.headers["Fovea-Notice"]
    assert all(word in notices for word in ("num_ctx", "num_gpu", "unknown key", "keep_alive", "think"))
    assert "secret" not in notices


def test_models_are_not_managed(client):
    for request in (client.delete, client.push, client.create, lambda name: client.copy(name, "b")):
        with pytest.raises(ollama.ResponseError, match="fovea pull") as caught:
            request("a")
        assert caught.value.status_code == 501


def test_probes_and_the_guard(api, connect, start_server):
    assert (api.http.head("/").status_code, api.http.get("/").status_code) == (200, 200)
    for headers in ({"Origin": "https://elsewhere.example"}, {"Host": "elsewhere.example"}):
        refused = api.http.post("/api/generate", content='{"prompt": "Hi"}', headers=headers)
        assert refused.status_code == 403
        assert "elsewhere.example" in refused.json()["error"]

    flags = ("--api-key", "sesame", "--no-webui", "--api-prefix", "/ai", "--cors-origins", "http://a.example")
    keyed = start_server(*flags)
    assert (keyed.http.head("/").status_code, keyed.http.get("/").text) == (200, "Ollama is running")
    for path, item in api.get("/openapi.json")["paths"].items():
        if "Ollama" in item["$ref"]:
            for response in (keyed.http.get(path), keyed.http.post(path, json={})):
                assert (response.status_code, response.json()) == (401, {"error": "Invalid API Key"})
    foreign = keyed.http.get("/api/tags", headers={"Origin": "http://b.example"})
    assert (foreign.status_code, type(foreign.json()["error"])) == (403, str)
    assert len(connect(keyed, headers={"Authorization": "Bearer sesame"}).list().models) == 1
