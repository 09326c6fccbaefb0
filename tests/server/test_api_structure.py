"""The fields that give an answer a form. test_api_schemas.py has the schemas themselves."""

import json
import re

import pytest

from api_support import CHAT, NO_DRAFTS, NOISE, ask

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


@pytest.mark.parametrize(
    ("param", "word", "fields"),
    [
        ("response_format.type", "json_schema", {"response_format": {"type": "xml"}}),
        ("response_format.json_schema.schema", "schema", {"response_format": {"type": "json_schema"}}),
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
