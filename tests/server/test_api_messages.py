"""Anthropic's Messages API. test_api_dialects.py holds its prompts to the chat route's."""

from typing import Literal

import anthropic
import pytest
from anthropic.types import ErrorResponse
from pydantic import BaseModel

from api_support import Api, picture
from block_support import (
    CITY,
    COUNT,
    INSIDE_FIRST_CALL,
    MESSAGES,
    media_block,
    message_events,
    outline,
    send_message,
    strictly,
    text_block,
    user,
)

pytest_plugins = ["api_fixtures", "block_support"]

HELLO = [user("Hi")]
TOOLS = [{"name": name, "input_schema": CITY} for name in ("weather", "clock")]
BLOCKS = [
    {"type": "thinking", "thinking": "Rain maybe.", "signature": ""},
    text_block("Let me look."),
    {"type": "tool_use", "name": "weather", "input": {"city": "Zürich"}},
    {"type": "tool_use", "name": "clock", "input": {"city": "Oslo"}},
]
USUAL = {"model": "any", "max_tokens": 200}


class Verdict(BaseModel):
    paid: bool
    currency: Literal["EUR", "USD"]


def without_ids(content):
    return [{key: value for key, value in block.items() if key != "id"} for block in content]


def refusal(api, path=MESSAGES, status=400, **body):
    response = api.http.post(path, json=body)
    assert response.status_code == status, response.text
    return strictly(ErrorResponse, response.json())["error"]


def test_a_whole_message(caller):
    reply = send_message(caller, messages=HELLO, tools=TOOLS)
    assert without_ids(reply["content"]) == BLOCKS
    assert (reply["stop_reason"], reply["stop_sequence"]) == ("tool_use", None)
    assert reply["usage"]["output_tokens"] == 12
    assert reply["usage"]["output_tokens_details"] == {"thinking_tokens": 4}


def test_a_stream(caller):
    events = message_events(caller, messages=HELLO, tools=TOOLS)
    block = ["content_block_start", "content_block_delta", "content_block_stop"]
    assert outline(events) == ["message_start", *block * 4, "message_delta", "message_stop"]
    assert [event["index"] for event in events if event["type"] == block[0]] == [0, 1, 2, 3]
    start, end = events[0]["message"]["usage"], events[-2]["usage"]
    assert all(start[key] == end[key] for key in ("input_tokens", "cache_read_input_tokens"))


def test_the_clients_tool_loop(caller, claude):
    messages = claude(caller).messages
    with messages.stream(messages=HELLO, tools=TOOLS, **USUAL) as stream:
        first = stream.get_final_message()
    assert without_ids(block.to_dict(exclude_none=True) for block in first.content) == BLOCKS
    assert first.stop_reason == "tool_use"
    results = [
        {"type": "tool_result", "tool_use_id": call.id, "content": [media_block(picture(1))]}
        for call in first.content[2:]
    ]
    history = [*HELLO, {"role": "assistant", "content": first.content}, user(*results)]
    usage = messages.create(messages=history, tools=TOOLS, **USUAL).usage
    assert usage.cache_read_input_tokens >= first.usage.input_tokens + first.usage.cache_read_input_tokens
    counted = messages.count_tokens(model="any", messages=history, tools=TOOLS)
    assert counted.input_tokens == usage.input_tokens + usage.cache_read_input_tokens


@pytest.mark.parametrize(
    ("choice", "names"),
    [({"type": "none"}, []), ({"type": "auto", "disable_parallel_tool_use": True}, ["weather"])],
)
def test_fewer_calls(caller, choice, names):
    content = send_message(caller, messages=HELLO, tools=TOOLS, tool_choice=choice)["content"]
    assert [block["name"] for block in content if block["type"] == "tool_use"] == names


@pytest.mark.parametrize(
    ("choice", "names"),
    [
        ({"type": "any", "disable_parallel_tool_use": True}, "ab"),
        *(({"type": "tool", "name": x}, x) for x in "ab"),
    ],
)
def test_a_model_that_knows_no_tools_is_made_to_call(api, choice, names):
    nothing = {"type": "object", "properties": {}, "additionalProperties": False}
    tools = [{"name": name, "input_schema": nothing} for name in "ab"]
    (call,) = send_message(api, messages=HELLO, tools=tools, tool_choice=choice)["content"]
    assert (call["name"] in names, call["input"]) == (True, {})


def test_parse_and_the_older_name_of_the_format(api, claude):
    reply = claude(api).messages.parse(messages=HELLO, output_format=Verdict, **USUAL)
    assert isinstance(reply.parsed_output, Verdict)
    older = send_message(api, messages=HELLO, output_format={"type": "json_schema", "schema": {"const": 7}})
    assert (older["content"], older["stop_reason"]) == ([text_block("7")], "end_turn")


@pytest.mark.parametrize(
    ("fields", "ending", "last"),
    [
        ({"stop_sequences": ["never", " look"]}, ("stop_sequence", " look"), text_block("Let me")),
        ({"max_tokens": 5}, ("max_tokens", None), text_block("Let me")),
        ({"max_tokens": INSIDE_FIRST_CALL}, ("max_tokens", None), BLOCKS[2] | {"input": {}}),
        ({"max_tokens": 0}, ("max_tokens", None), text_block("")),
    ],
)
def test_endings(caller, fields, ending, last):
    reply = send_message(caller, messages=HELLO, tools=TOOLS, **fields)
    assert without_ids(reply["content"])[-1] == last
    for end in (reply, message_events(caller, messages=HELLO, tools=TOOLS, **fields)[-2]["delta"]):
        assert (end["stop_reason"], end["stop_sequence"]) == ending


def test_thinking_may_be_omitted(caller):
    request = {"messages": HELLO, "tools": TOOLS, "thinking": {"type": "adaptive", "display": "omitted"}}
    assert without_ids(send_message(caller, **request)["content"]) == [
        BLOCKS[0] | {"thinking": ""},
        *BLOCKS[1:],
    ]
    assert "Rain" not in str(message_events(caller, **request))


def test_thinking_between_tools_is_thinking(caller):
    reply = send_message(caller, messages=HELLO, tools=TOOLS, thinking={"type": "between_tools"})
    assert without_ids(reply["content"]) == BLOCKS


def test_a_small_context(family_api):
    api = family_api("smolvlm", "-c", "256")
    assert (
        send_message(api, messages=HELLO, ignore_eos=True)["stop_reason"] == "model_context_window_exceeded"
    )
    long = [user("x" * 300)]
    count = api.post(COUNT, messages=long)["input_tokens"]
    assert refusal(api, messages=long)["message"] == f"prompt is too long: {count} tokens > 256 maximum"


def test_progress_rides_on_pings(api, claude):
    assert "prompt_progress" in message_events(api, messages=HELLO, max_tokens=1, return_progress=True)[0]
    request = {"model": "any", "messages": HELLO, "max_tokens": 1, "extra_body": {"return_progress": True}}
    with claude(api).messages.stream(**request) as stream:
        assert stream.get_final_message().usage.output_tokens == 1


def test_a_failure_in_a_stream(failing, claude):
    *_, text, error = message_events(failing, messages=HELLO)
    assert text["delta"]["text"] == " so far"
    assert strictly(ErrorResponse, error)["error"]["type"] == "api_error"
    with pytest.raises(anthropic.APIStatusError, match="finite"):
        list(claude(failing).messages.create(messages=HELLO, stream=True, **USUAL))


def test_keys(start_server, claude):
    api = Api(start_server("--api-key", "right"))
    assert claude(api, "right").beta.messages.count_tokens(model="any", messages=HELLO).input_tokens > 0
    with pytest.raises(anthropic.AuthenticationError) as caught:
        claude(api, "wrong").messages.create(messages=HELLO, **USUAL)
    assert strictly(ErrorResponse, caught.value.body)["error"]["type"] == "authentication_error"


@pytest.mark.parametrize(
    ("param", "fields"),
    [
        ("messages", {"messages": [], "system": "Be brief"}),
        ("system[0].type", {"system": [media_block(picture(1))]}),
        ("stop_sequences[1]", {"stop_sequences": ["a", 1]}),
        ("stop", {"stop": ["a"]}),
        ("logprobs", {"logprobs": True}),
        ("top_logprobs", {"top_logprobs": 2}),
        ("mcp_servers", {"mcp_servers": [{"name": "a"}]}),
        ("context_management.edits[0]", {"context_management": {"edits": [{"type": "compact_20260112"}]}}),
        ("thinking.type", {"thinking": {"type": "deep"}}),
        ("tools[0].type", {"tools": [{"type": "web_search_20250305", "name": "web_search"}]}),
        ("tool_choice", {"tool_choice": {"type": "any"}}),
        ("tool_choice.name", {"tools": TOOLS, "tool_choice": {"type": "tool", "name": "other"}}),
        ("output_config.format.schema", {"output_config": {"format": {"type": "json_schema"}}}),
        ("messages[0].role", {"messages": [{"role": "tool", "content": "x"}]}),
        ("messages[0].content[0].type", {"messages": [user({"type": "container_upload"})]}),
        ("messages[0].content[0].type", {"messages": [user(BLOCKS[2] | {"id": "1"})]}),
        ("messages[0].content[0].source.data", {"messages": [user(media_block(b"no picture"))]}),
        (
            "messages[0].content[0].source.file_id",
            {"messages": [user({"type": "image", "source": {"type": "file", "file_id": "file_1"}})]},
        ),
        (
            "messages[0].content[0].citations.enabled",
            {"messages": [user(media_block(picture(1), "document") | {"citations": {"enabled": True}})]},
        ),
    ],
)
def test_refusals(api, param, fields):
    for path in (MESSAGES, COUNT):
        error = refusal(api, path, **{"messages": HELLO, "stream": True, **fields})
        assert (error["type"], error["param"]) == ("invalid_request_error", param)
        assert param in error["message"]
