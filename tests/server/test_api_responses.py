"""OpenAI's Responses API. test_api_dialects.py holds its prompts to the chat route's."""

import json
from typing import Literal

import openai
import pytest
from pydantic import BaseModel

from api_support import NOISE, ask, picture, trace
from block_support import (
    CITY,
    INSIDE_FIRST_CALL,
    RESPONSES,
    input_image,
    outline,
    respond,
    response_events,
    user,
)

pytest_plugins = ["api_fixtures", "block_support"]

TOOLS = [{"type": "function", "name": name, "parameters": CITY} for name in ("weather", "clock")]
LOGPROBS = {"include": ["message.output_text.logprobs"]}


class Verdict(BaseModel):
    paid: bool
    currency: Literal["EUR", "USD"]


def without_ids(output):
    return [{key: value for key, value in item.items() if key not in ("id", "call_id")} for item in output]


def calls(reply):
    return [(x["name"], json.loads(x["arguments"])) for x in reply["output"] if x["type"] == "function_call"]


def test_a_whole_response(caller):
    reply = respond(caller, input="Hi", instructions="Be brief", tools=TOOLS, metadata={"a": "b"})
    reasoning, text, *rest = reply["output"]
    assert reasoning["content"] == [{"type": "reasoning_text", "text": "Rain maybe."}]
    assert text["content"][0]["text"] == "Let me look."
    assert calls(reply) == [("weather", {"city": "Zürich"}), ("clock", {"city": "Oslo"})]
    assert len({item["id"] for item in reply["output"]}) == 4
    assert len({call["call_id"] for call in rest}) == 2
    assert {reply["status"], *(item["status"] for item in reply["output"])} == {"completed"}
    assert (reply["instructions"], reply["tools"], reply["metadata"]) == ("Be brief", TOOLS, {"a": "b"})
    usage = reply["usage"]
    assert usage["output_tokens"] == usage["total_tokens"] - usage["input_tokens"] == 12
    assert usage["output_tokens_details"]["reasoning_tokens"] == 4


def test_a_stream_builds_the_same_response(caller):
    events = response_events(caller, input="Hi", tools=TOOLS)

    def item(stem):
        inner = [f"{stem}.delta", f"{stem}.done"]
        parts = inner if stem.startswith("function") else ["content_part.added", *inner, "content_part.done"]
        return ["output_item.added", *parts, "output_item.done"]

    items = item("reasoning_text") + item("output_text") + item("function_call_arguments") * 2
    assert outline(events) == ["created", "in_progress", *items, "completed"]
    output = events[-1]["response"]["output"]
    assert without_ids(output) == without_ids(respond(caller, input="Hi", tools=TOOLS)["output"])
    assert [event["item"] for event in events if event["type"] == "response.output_item.done"] == output
    for index, whole in enumerate(output):
        own = [event for event in events if event.get("output_index") == index]
        assert {event.get("item_id") or event["item"]["id"] for event in own} == {whole["id"]}
        text = whole.get("arguments") or whole["content"][0]["text"]
        assert "".join(event.get("delta", "") for event in own) == text


def test_the_clients_tool_loop(caller):
    history = [user("Hi")]
    with caller.openai.responses.stream(model="any", input=history, tools=TOOLS) as stream:
        first = stream.get_final_response()
    assert first.output_text == "Let me look."
    history += first.output
    for call in first.output[2:]:
        history.append(
            {"type": "function_call_output", "call_id": call.call_id, "output": [input_image(picture(1))]}
        )
    second = caller.openai.responses.create(model="any", input=history, tools=TOOLS)
    assert second.usage.input_tokens > first.usage.total_tokens
    assert second.usage.input_tokens_details.cached_tokens >= first.usage.input_tokens


@pytest.mark.parametrize(
    ("fields", "names"),
    [
        ({"tool_choice": "none"}, []),
        ({"parallel_tool_calls": False}, ["weather"]),
    ],
)
def test_fewer_calls(caller, fields, names):
    assert [name for name, _ in calls(respond(caller, input="Hi", tools=TOOLS, **fields))] == names


@pytest.mark.parametrize(
    ("choice", "names"),
    [
        ("required", {"a", "b", "c"}),
        ({"type": "function", "name": "b"}, {"b"}),
        ({"type": "allowed_tools", "mode": "required", "tools": [{"type": "function", "name": "c"}]}, {"c"}),
    ],
)
def test_a_model_that_knows_no_tools_is_made_to_call(api, choice, names):
    nothing = {"type": "object", "properties": {}, "additionalProperties": False}
    tools = [{"type": "function", "name": name, "parameters": nothing} for name in "abc"]
    reply = respond(api, input="Hi", tools=tools, tool_choice=choice, parallel_tool_calls=False)
    ((name, arguments),) = calls(reply)
    assert (name in names, arguments, reply["tool_choice"]) == (True, {}, choice)


def test_parse_whole_and_streamed(api):
    request = {
        "model": "any",
        "input": [user(input_image(picture(1)))],
        "text_format": Verdict,
        "temperature": 0,
    }
    parsed = api.openai.responses.parse(**request).output_parsed
    assert isinstance(parsed, Verdict)
    with api.openai.responses.stream(**request) as stream:
        assert stream.get_final_response().output_parsed == parsed


def test_json_object(api):
    closers = [['"', 300], ["}", 400]]
    reply = respond(api, input="Hi", text={"format": {"type": "json_object"}}, logit_bias=closers)
    assert json.loads(reply["output"][0]["content"][0]["text"]) == {}


@pytest.mark.parametrize(
    ("limit", "last"),
    [(0, "message"), (2, "reasoning"), (5, "message"), (INSIDE_FIRST_CALL, "function_call")],
)
def test_an_answer_that_is_cut_short_is_incomplete(caller, limit, last):
    request = {"input": "Hi", "tools": TOOLS, "max_output_tokens": limit}
    end = response_events(caller, **request)[-1]
    assert end["type"] == "response.incomplete"
    for reply in (end["response"], respond(caller, **request)):
        assert (reply["status"], reply["incomplete_details"]) == (
            "incomplete",
            {"reason": "max_output_tokens"},
        )
        *earlier, item = reply["output"]
        assert (item["type"], item["status"]) == (last, "incomplete")
        assert all(item["status"] == "completed" for item in earlier)
        assert reply["usage"]["output_tokens"] == limit


def test_a_call_that_was_cut_short_can_be_sent_back(caller):
    first = respond(caller, input="Hi", tools=TOOLS, max_output_tokens=INSIDE_FIRST_CALL)
    second = respond(caller, input=[user("Hi"), *first["output"], user("Again")], tools=TOOLS)
    assert second["status"] == "completed"


def test_the_texts_logprobs_begin_after_the_reasoning(caller):
    text = respond(caller, input="Hi", tools=TOOLS, **LOGPROBS)["output"][1]["content"][0]
    assert [token["token"] for token in text["logprobs"]] == ["Let me", " look."]


def test_a_summary_repeats_the_reasoning(caller):
    assert respond(caller, input="Hi")["output"][0]["summary"] == []
    events = response_events(caller, input="Hi", reasoning={"summary": "auto"})
    summary = [event for event in events if "summary_index" in event]
    steps = ["part.added", "text.delta", "text.done", "part.done"]
    assert outline(summary) == [f"reasoning_summary_{step}" for step in steps]
    assert "".join(event.get("delta", "") for event in summary) == "Rain maybe."
    assert events[-1]["response"]["output"][0]["summary"] == [{"type": "summary_text", "text": "Rain maybe."}]


def test_input_tokens(api):
    request = {"input": [user(input_image(picture(1)))], "tools": TOOLS}
    counted = api.openai.responses.input_tokens.count(**request).input_tokens
    assert counted == respond(api, **request, max_output_tokens=0)["usage"]["input_tokens"]


def test_logprobs_are_the_chat_routes(api):
    expected = trace(api.chat(ask("Hi"), **NOISE, max_tokens=30))
    request = {"input": "Hi", "max_output_tokens": 30, **NOISE}
    whole = respond(api, **request, **LOGPROBS, top_logprobs=2)["output"][0]["content"][0]["logprobs"]
    assert [(token["id"], token["logprob"]) for token in whole] == expected
    assert {len(token["top_logprobs"]) for token in whole} == {2}
    deltas = [event for event in response_events(api, **request, **LOGPROBS) if "delta" in event]
    assert [(token["id"], token["logprob"]) for event in deltas for token in event["logprobs"]] == expected
    assert respond(api, **request)["output"][0]["content"][0]["logprobs"] == []


def test_progress(api):
    events = response_events(
        api, input=[user(input_image(picture(7)))], max_output_tokens=1, return_progress=True
    )
    last = [event["prompt_progress"] for event in events if "prompt_progress" in event][-1]
    assert last["processed"] == events[-1]["response"]["usage"]["input_tokens"]


def test_truncation_drops_the_oldest_turns(family_api):
    api = family_api("smolvlm", "-c", "256")
    turns = [user("x" * 200), {"role": "assistant", "content": "y" * 200}, user("Hi")]
    assert api.refusal(RESPONSES, input=turns)["type"] == "exceed_context_size_error"
    reply = respond(api, input=turns, truncation="auto", max_output_tokens=4)
    assert reply["truncated"]
    assert without_ids(reply["output"]) == without_ids(
        respond(api, input="Hi", max_output_tokens=4)["output"]
    )


def test_a_failure_in_a_stream(failing):
    events = response_events(failing, input="Hi")
    assert outline(events)[-3:] == ["output_text.delta", "error", "failed"]
    assert events[-1]["response"]["error"]["code"] == "server_error"
    assert events[-1]["response"]["output"][0]["content"][0]["text"] == "Fine so far"
    with pytest.raises(openai.APIError, match="finite"):
        list(failing.openai.responses.create(model="any", input="Hi", stream=True))


@pytest.mark.parametrize(
    ("param", "fields"),
    [
        ("input", {"input": None}),
        ("input", {"input": 1}),
        ("previous_response_id", {"previous_response_id": "resp_1"}),
        ("conversation", {"conversation": {"id": "conv_1"}}),
        ("background", {"background": True}),
        ("prompt", {"prompt": {"id": "pmpt_1"}}),
        ("n", {"n": 2}),
        ("top_p", {"top_p": 2}),
        ("truncation", {"truncation": "middle"}),
        ("tools[0].type", {"tools": [TOOLS[0] | {"type": "funktion"}]}),
        ("tool_choice.type", {"tools": TOOLS, "tool_choice": {"type": "file_search"}}),
        ("tool_choice.name", {"tools": TOOLS, "tool_choice": {"type": "function", "name": "other"}}),
        (
            "text.format.schema",
            {"text": {"format": {"type": "json_schema", "schema": {"$ref": "#/nowhere"}}}},
        ),
        ("text.format", {"text": {"format": {"type": "json_object"}}, "json_schema": CITY}),
        ("input[0]", {"input": [{"id": "msg_1"}]}),
        ("input[0].type", {"input": [{"type": "mcp_call"}]}),
        ("input[0].role", {"input": [{"role": "tool", "content": "x"}]}),
        ("text.format.type", {"text": {"format": {"schema": CITY}}}),
        ("logprobs", {"logprobs": True}),
        ("moderation", {"moderation": {"model": "any"}}),
        ("input[0].content[0].type", {"input": [user({"type": "input_audio"})]}),
        ("input[0].content[0].file_id", {"input": [user({"type": "input_image", "file_id": "file_1"})]}),
        ("input[0].content[0].file_id", {"input": [user({"type": "input_file", "file_id": "file_1"})]}),
        ("input[0].content[0].image_url", {"input": [user(input_image(picture(1)[:5000]))]}),
    ],
)
def test_refusals(api, param, fields):
    error = api.refusal(RESPONSES, **{"input": "Hi", "stream": True, **fields})
    assert error["param"] == param
    assert param in error["message"]
