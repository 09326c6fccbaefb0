"""Tool calls, from models that write a script and from random ones that only the constraint keeps in line."""

import json
import re
import select

import jsonschema
import pytest

from api_support import CHAT, NO_DRAFTS, Api, ask, message, picture, wait_until
from reply_support import Reply, answer, create, tool, whole
from tiny.templates import hermes

pytest_plugins = ["api_fixtures", "reply_fixtures"]

HELLO = ask("Hello")
WEATHER = tool("weather", {"city": {"type": "string", "maxLength": 12}})
PAINT = tool(
    "paint", {"colour": {"enum": ["red", "blé"]}, "coats": {"type": "integer", "minimum": 1, "maximum": 9}}
)
CLOCK = tool("clock")
TOOLS = [WEATHER, PAINT, CLOCK]
RANDOM = {"temperature": 5, "top_k": 0, "top_p": 1, "min_p": 0}

# No token ends where a marker does.
TWO_CALLS = [
    "Let me look.",
    "\n<tool_",
    'call>\n{"name": "wea',
    'ther", "arguments": {"ci',
    'ty": "Os',
    'lo"}}\n</tool',
    '_call>\n<tool_call>\n{"name": "clock", "arguments": {',
    "}}\n</tool_call>",
]
OSLO = ("weather", '{"city": "Oslo"}')
BOTH = [OSLO, ("clock", "{}")]


@pytest.fixture(scope="module")
def caller(scripted):
    return scripted(TWO_CALLS, template=hermes())


def check_calls(calls):
    schemas = {each["function"]["name"]: each["function"].get("parameters", {"const": {}}) for each in TOOLS}
    assert calls
    for name, arguments in calls:
        jsonschema.validate(json.loads(arguments), schemas[name])


def test_text_and_calls_come_apart(caller):
    assert answer(caller, HELLO, tools=TOOLS) == Reply("Let me look.", BOTH, finish="tool_calls")


def test_every_call_of_every_choice_has_its_own_id(caller):
    choices = create(caller, HELLO, tools=TOOLS, n=2).choices
    assert [whole(choice).calls for choice in choices] == [BOTH, BOTH]
    assert len({call.id for choice in choices for call in choice.message.tool_calls}) == 4


@pytest.mark.parametrize("fields", [{}, {"tools": TOOLS, "tool_choice": "none"}])
def test_without_a_choice_of_tools_calls_are_text(caller, fields):
    assert answer(caller, HELLO, **fields) == Reply("".join(TWO_CALLS))


def test_one_call_at_most(caller):
    assert answer(caller, HELLO, tools=TOOLS, parallel_tool_calls=False).calls == [OSLO]


def test_an_opened_call_is_held_to_the_tools(caller):
    tools = [tool("weather", {"city": {"const": "Rome"}})]
    [(name, arguments)] = answer(caller, HELLO, tools=tools, parallel_tool_calls=False).calls
    assert (name, json.loads(arguments)) == ("weather", {"city": "Rome"})


@pytest.mark.parametrize(
    ("tokens", "text", "calls"),
    [
        (2, "Let me look.\n<tool_", []),
        (3, "Let me look.", []),
        (5, "Let me look.", [("weather", '{"city": "Os')]),
    ],
)
def test_an_answer_that_is_cut_short_keeps_what_it_has(caller, tokens, text, calls):
    assert answer(caller, HELLO, tools=TOOLS, max_tokens=tokens) == Reply(text, calls, finish="length")


def test_stop_strings_end_only_text(caller):
    assert answer(caller, HELLO, tools=TOOLS, stop=["Oslo", "\n", "look.!"]) == Reply(
        "Let me look.", BOTH, finish="tool_calls"
    )
    assert answer(caller, HELLO, tools=TOOLS, stop=["look"]) == Reply("Let me ")


def test_a_prefilled_call_is_completed(caller):
    reply = answer(caller, [*HELLO, message("assistant", "".join(TWO_CALLS[:4]))], tools=TOOLS)
    assert reply == Reply("Let me look.", BOTH, finish="tool_calls")


def test_a_call_that_was_cut_short_can_be_sent_back(caller):
    cut = create(caller, HELLO, tools=TOOLS, max_tokens=5).choices[0].message.to_dict()
    assert answer(caller, [*HELLO, cut, *HELLO], tools=TOOLS).calls == BOTH


def test_a_forced_call_may_end_on_the_last_token_allowed(api):
    fields = {"tools": TOOLS, "tool_choice": named("clock")}
    without_stop_token = create(api, HELLO, **fields).usage.completion_tokens - 1
    assert answer(api, HELLO, **fields, max_tokens=without_stop_token).finish == "tool_calls"


def test_markers_may_be_control_tokens(scripted):
    template = (
        "{{ tools | tojson }}{% for turn in messages %}[{{ '' + turn.content }}"
        "{% for call in turn.tool_calls %}{{ raise_exception('nine') if call.id | length != 9 }}"
        "[TOOL_CALLS]{{ call.function.name }}[ARGS]{{ call.function.arguments | tojson }}"
        "{% endfor %}]{% endfor %}"
    )
    api = scripted(
        ["[TOOL_CALLS]", "weather", "[ARGS]", OSLO[1]], ordinary=["weather", OSLO[1]], template=template
    )
    first = create(api, HELLO, tools=TOOLS).choices[0]
    assert whole(first) == Reply("", [OSLO], finish="tool_calls")

    for call_id in (first.message.tool_calls[0].id, "toolu_01A09q90qw90lq917835lq9"):
        call = {"id": call_id, "type": "function", "function": {"name": OSLO[0], "arguments": OSLO[1]}}
        turns = [
            {"role": "assistant", "tool_calls": [call]},
            {**message("tool", "Rain"), "tool_call_id": call_id},
        ]
        prompt = api.post("/apply-template", messages=HELLO + turns, tools=TOOLS)["prompt"]
        assert prompt.endswith(f"[TOOL_CALLS]weather[ARGS]{OSLO[1]}][Rain]")


@pytest.mark.parametrize("call_id", [[], ["[CALL_ID]", "a1b2c3d4e"]])
def test_mistral_small_may_leave_out_the_id(start_server, scripted_model, call_id):
    pieces = ["[TOOL_CALLS]", "weather", *call_id, "[ARGS]", OSLO[1]]
    model = scripted_model(pieces, ordinary=[piece for piece in pieces if not piece.startswith("[")])
    api = Api(start_server("--chat-template", "mistral-v11", model=model))
    assert whole(create(api, HELLO, tools=TOOLS).choices[0]) == Reply("", [OSLO], finish="tool_calls")


def test_the_generic_form_is_a_call_only_with_a_known_name(scripted):
    pieces = ['{"name": "', 'weather", "arguments":', ' {"city": "Oslo"', "}}"]
    api = scripted(pieces)
    assert answer(api, HELLO, tools=TOOLS) == Reply("", [OSLO], finish="tool_calls")
    assert answer(api, HELLO, tools=[CLOCK]) == Reply("".join(pieces))

    # Any JSON object would do as text, but this one has opened a call.
    any_object = {"response_format": {"type": "json_object"}}
    assert answer(api, HELLO, tools=TOOLS, **any_object).calls == [OSLO]
    assert answer(api, HELLO, tools=[CLOCK], **any_object) == Reply("".join(pieces))
    assert answer(api, HELLO, tools=[tool("weather")], **any_object).calls == [("weather", "{}")]


def test_the_generic_form_may_be_indented_and_fenced(scripted):
    api = scripted(["```json\n", '{\n  "name": "weather",\n  "arguments": ', OSLO[1], "\n}", "\n```"])
    assert answer(api, HELLO, tools=TOOLS) == Reply("", [OSLO], finish="tool_calls")


def test_an_earlier_refusal_reaches_the_template(api):
    messages = [*HELLO, {"role": "assistant", "content": None, "refusal": "I decline."}, *HELLO]
    assert "I decline." in api.post("/apply-template", messages=messages)["prompt"]


def test_every_family_can_be_made_to_call(each_api):
    call = {"id": "call_1", "type": "function", "function": {"name": "clock", "arguments": "{}"}}
    result = {**message("tool", picture(1)), "tool_call_id": "call_1"}
    messages = [*HELLO, {"role": "assistant", "tool_calls": [call]}, result]
    fields = {"tools": TOOLS, "tool_choice": "required", "parallel_tool_calls": False, "seed": 1, **RANDOM}
    reply = answer(each_api, messages, **fields)
    assert (reply.text, reply.finish, len(reply.calls)) == ("", "tool_calls", 1)
    check_calls(reply.calls)


def named(name):
    return {"type": "function", "function": {"name": name}}


@pytest.mark.parametrize("model", ["smolvlm", "qwen3vl"])
@pytest.mark.parametrize(
    ("choice", "names"),
    [
        ("required", {"weather", "paint", "clock"}),
        (named("paint"), {"paint"}),
        (
            {
                "type": "allowed_tools",
                "allowed_tools": {"mode": "required", "tools": [named("clock"), named("weather")]},
            },
            {"clock", "weather"},
        ),
    ],
)
def test_forced_calls_fit_their_schemas(family_api, model, choice, names):
    fields = {"tools": TOOLS, "tool_choice": choice, "max_tokens": 1500, **RANDOM}
    replies = [whole(create(family_api(model), HELLO, seed=seed, **fields).choices[0]) for seed in range(8)]
    assert {(reply.text, reply.finish) for reply in replies} == {("", "tool_calls")}
    calls = [call for reply in replies for call in reply.calls]
    check_calls(calls)
    called = {name for name, _ in calls}
    assert called <= names
    assert len(called) >= min(2, len(names))


def test_drafts_do_not_change_calls(api):
    fields = {"tools": TOOLS, "tool_choice": "required", "seed": 3, **RANDOM}
    plain = whole(create(api, HELLO, **fields, **NO_DRAFTS).choices[0])
    lines = "\n".join(f'{{"name": "{name}", "arguments": {arguments}}}' for name, arguments in plain.calls)
    drafted = create(api, HELLO, **fields, prediction={"type": "content", "content": lines})
    assert whole(drafted.choices[0]) == plain
    assert drafted.timings["draft_n_accepted"] > 0


UNSUPPORTED = {"type": "object", "unevaluatedProperties": {"type": "null"}}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"tools": [CLOCK, CLOCK]}, "earlier tool"),
        ({"tools": [tool("")]}, "name"),
        ({"tools": TOOLS, "tool_choice": named("oven")}, "not the name of any"),
        ({"tool_choice": "required"}, "tools"),
        ({"tools": [tool("odd", parameters=UNSUPPORTED, strict=True)]}, "odd.*unevaluatedProperties"),
        (
            {"tools": TOOLS, "tool_choice": "required", "messages": [*HELLO, message("assistant", "No")]},
            "continued",
        ),
    ],
)
def test_mistakes_are_refused_before_a_stream_begins(api, fields, cause):
    assert re.search(cause, api.refusal(CHAT, **{"messages": HELLO, "stream": True, **fields})["message"])


def test_a_tool_that_is_not_strict_may_have_any_keyword(api):
    fields = {"tools": [tool("odd", parameters=UNSUPPORTED)], "tool_choice": "required", "max_tokens": 40}
    assert answer(api, HELLO, **fields).calls[0][0] == "odd"


def test_tools_that_are_slow_to_compile_hold_up_no_stream(family_api):
    # The template leaves the parameters out, so that the prompt fits.
    template = (
        "{% for tool in tools or [] %}{{ tool.function.name }}{% endfor %}"
        "{% for turn in messages %}[{{ '' + turn.content }}{% for call in turn.tool_calls %}"
        "<call>{{ call.function.name }}:{{ call.function.arguments | tojson }}{% endfor %}]{% endfor %}"
    )
    api = family_api("smolvlm", "--chat-template", template)
    costly = {"x": {"type": "string", "pattern": "^[ab]*a[ab]{30}$"}}
    tools = [tool(str(number), costly) for number in range(1000)]
    with api.send(CHAT, messages=HELLO, tools=tools, max_tokens=1, stream=True) as slow:

        def is_answered():
            return select.select([slow.sock], [], [], 0)[0]

        wait_until(lambda: is_answered() or api.metrics()["llamacpp:requests_processing"] == 1)
        assert list(api.chat(HELLO, stream=True))[-1].choices[0].finish_reason == "length"
        assert not is_answered()
    api.wait_for_load(0, 0)
