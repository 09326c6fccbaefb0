"""The fields that give an answer a form. test_api_schemas.py has the schemas themselves."""

import json
import re

import pytest

from api_support import CHAT, NO_DRAFTS, NOISE, ask
from block_support import respond

pytest_plugins = ["api_fixtures"]

HELLO = ask("Hello")
ANSWER = {"enum": ["yes", "no"]}
SAMPLED = {**NOISE, "ignore_eos": False, "max_tokens": 200}
TOOLS = [{"type": "function", "function": {"name": name}} for name in ("f", "g")]


@pytest.mark.parametrize(
    "fields",
    [
        {"response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": ANSWER}}},
        {"response_format": {"type": "json_object", "schema": ANSWER}},
        {"json_schema": ANSWER},
        {"grammar": r'root ::= "\"" ("yes" | "no") "\""'},
    ],
    ids=str,
)
def test_every_spelling_on_every_route(api, fields):
    choices = api.post(CHAT, messages=HELLO, n=8, **SAMPLED, **fields)["choices"]
    assert {(c["message"]["content"], c["finish_reason"]) for c in choices} == {
        ('"yes"', "stop"),
        ('"no"', "stop"),
    }
    assert api.post("/completion", prompt="Hi", **SAMPLED, **fields)["content"] in ('"yes"', '"no"')
    assert api.post("/v1/completions", prompt="Hi", **SAMPLED, **fields)["choices"][0]["text"] in (
        '"yes"',
        '"no"',
    )


def test_json_object(api):
    closers = [['"', 300], ["}", 300]]
    reply = api.post(
        CHAT, messages=HELLO, response_format={"type": "json_object"}, logit_bias=closers, **SAMPLED
    )
    assert isinstance(json.loads(reply["choices"][0]["message"]["content"]), dict)


def test_streams_and_speculation_change_nothing(api):
    fields = {**SAMPLED, "grammar": 'root ::= ("écho " [0-1] "\\n"){12}'}
    text = api.chat(HELLO, **fields, **NO_DRAFTS).choices[0].message.content
    assert re.fullmatch("(écho [01]\n){12}", text)
    chunks = list(api.chat(HELLO, stream=True, **fields))
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == text
    assert chunks[-1].timings["draft_n_accepted"] > 0


def test_an_answer_that_is_cut_short_says_so(api):
    choice = api.chat(HELLO, grammar='root ::= "a"{100}', max_tokens=3, ignore_eos=False).choices[0]
    assert (choice.message.content, choice.finish_reason) == ("aaa", "length")


def test_an_answer_that_ends_on_the_last_token_allowed_is_complete(api):
    endings = [
        api.chat(HELLO, grammar=grammar, max_tokens=3).choices[0].finish_reason
        for grammar in ('root ::= "a"{3}', 'root ::= "a"{3,4}')
    ]
    assert endings == ["stop", "length"]


def test_plain_text_turns_off_the_servers_grammar(family_api):
    api = family_api("smolvlm", "--grammar", 'root ::= "held"')
    plain = {"type": "text"}
    assert api.chat(HELLO).choices[0].message.content == "held"
    assert api.chat(HELLO, response_format=plain).choices[0].message.content != "held"
    for text, is_held in (({}, True), ({"format": plain}, False)):
        reply = respond(api, input="Hi", max_output_tokens=8, text=text)
        assert (reply["output"][0]["content"][0]["text"] == "held") == is_held


@pytest.mark.parametrize(
    ("param", "word", "fields"),
    [
        ("response_format.type", "json_schema", {"response_format": {"type": "xml"}}),
        ("response_format.json_schema.schema", "schema", {"response_format": {"type": "json_schema"}}),
        ("response_format.type", "required", {"response_format": {"schema": ANSWER}}),
        ("tools[0].function.name", "quote", {"tools": [{"function": {"name": 'a"b'}}]}),
        ("tools", "tools[0]", {"tools": [{"function": {"name": "f", "parameters": {"type": "string"}}}]}),
        ("json_schema", "contains", {"json_schema": {"type": "array", "contains": {"const": 1}}}),
        ("grammar", "line 2", {"grammar": 'root ::= a\na ::= "b'}),
        ("grammar", "too many", {"json_schema": {}, "grammar": 'root ::= "a"'}),
        ("tools[2].function.name", "earlier", {"tools": [*TOOLS, TOOLS[0]]}),
        ("tool_choice.function.name", "tools", {"tools": TOOLS, "tool_choice": {"function": {"name": "h"}}}),
    ],
)
def test_refusals(api, param, word, fields):
    error = api.refusal(CHAT, messages=HELLO, stream=True, **fields)
    assert error["param"] == param
    assert word in error["message"]


def test_a_raw_prompt_calls_no_tool(api):
    assert (
        api.refusal("/completion", prompt="Hi", tools=TOOLS, tool_choice="required")["param"] == "tool_choice"
    )
