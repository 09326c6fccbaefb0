"""Reasoning and tool calls as Qwen3.5 and Gemma 4 write them, on each route."""

import json
from pathlib import Path

import jsonschema
import pytest

from api_support import CHAT, ask, picture
from block_support import MESSAGES, message_events, respond, response_events, send_message, user
from random_schemas import RandomSchema
from reply_support import Reply, answer, create, tool

pytest_plugins = ["api_fixtures", "reply_fixtures"]

TEMPLATES = Path(__file__).parents[1] / "data/text/templates"
HELLO = ask("Hello")
TOOLS = [tool("weather", {"days": {"type": "integer"}, "zip": {"type": "string"}}), tool("clock")]
FUNCTIONS = [each["function"] for each in TOOLS]
ARGUMENTS = {"days": 12, "zip": "12"}
CALLS = [("weather", json.dumps(ARGUMENTS)), ("clock", "{}")]
THINK = {"reasoning_effort": "high"}

# Few tokens end where a marker does.
SCRIPTS = {
    "xml": [
        "Rain",
        " maybe.",
        "\n</think>\n\nLet me look.\n\n<tool_",
        "call>\n<function=weather>\n<parameter=days>\n1",
        "2\n</para",
        "meter>\n<parameter=zip>\n12\n",
        "</parameter>\n</function>\n</tool_call>\n<tool_call>\n<function=clock>\n</function>\n</tool_call>",
    ],
    "gemma": [
        "<|channel>",
        "thought\nRain",
        " maybe.",
        "\n<channel|>Let me look.",
        "<|tool_call>",
        "call:weather{days:1",
        "2,zip:",
        '<|"|>',
        '12<|"|>}<tool_call|><|tool_call>call:clock{}',
        "<tool_call|>",
    ],
}
CONTROL_TOKENS = {"<|channel>", "<|tool_call>", '<|"|>', "<tool_call|>"}


@pytest.fixture(scope="module", params=SCRIPTS)
def notation(request):
    return request.param


def template(notation):
    return (TEMPLATES / f"{notation}_calls.jinja").read_text()


@pytest.fixture(scope="module")
def caller(scripted, notation):
    script = SCRIPTS[notation]
    return scripted(script, ordinary=set(script) - CONTROL_TOKENS, template=template(notation))


def test_chat_completions(caller):
    expected = Reply("Let me look.", CALLS, "Rain maybe.", "tool_calls")
    assert answer(caller, HELLO, tools=TOOLS, **THINK) == expected


def test_the_next_turn_finds_the_whole_answer_in_the_cache(caller):
    first = caller.post(CHAT, messages=HELLO, tools=TOOLS, temperature=0, **THINK)
    said = first["choices"][0]["message"]
    results = [{"role": "tool", "tool_call_id": call["id"], "content": "Dry"} for call in said["tool_calls"]]
    second = create(caller, [*HELLO, said, *results], tools=TOOLS, max_tokens=1, **THINK)
    # The stop token was never computed.
    assert second.usage.prompt_tokens_details.cached_tokens >= first["usage"]["total_tokens"] - 1


def test_responses(caller):
    tools = [{"type": "function", "parameters": None, "strict": False, **each} for each in FUNCTIONS]
    body = {"input": "Hello", "tools": tools, "reasoning": {"effort": "high"}}
    thought, said, *calls = respond(caller, **body)["output"]
    assert [item["content"][0]["text"] for item in (thought, said)] == ["Rain maybe.", "Let me look."]
    assert [(call["name"], call["arguments"]) for call in calls] == CALLS
    events = response_events(caller, **body)
    pieces = [event["delta"] for event in events if event["type"].endswith("call_arguments.delta")]
    assert "".join(pieces) == "".join(arguments for _, arguments in CALLS)


def test_messages(caller):
    tools = [{"name": each["name"], "input_schema": each.get("parameters", {})} for each in FUNCTIONS]
    body = {"messages": [user("Hello")], "tools": tools, "thinking": {"type": "adaptive"}}
    thought, said, *calls = send_message(caller, **body)["content"]
    assert (thought["thinking"], said["text"]) == ("Rain maybe.", "Let me look.")
    assert [(call["name"], call["input"]) for call in calls] == [("weather", ARGUMENTS), ("clock", {})]
    pieces = [event.get("delta", {}).get("partial_json", "") for event in message_events(caller, **body)]
    assert "".join(pieces) == "".join(arguments for _, arguments in CALLS)


def test_a_budget_closes_the_reasoning(caller):
    reply = answer(caller, HELLO, grammar='root ::= "b"', reasoning_budget_tokens=1, **THINK)
    assert (reply.text, reply.finish) == ("b", "stop")
    assert reply.reasoning in ("Rain", "Rain maybe.")  # Gemma's marker ends inside a token
    thinking = {"type": "enabled", "budget_tokens": 1}
    content = caller.post(MESSAGES, messages=[user("Hello")], thinking=thinking, temperature=0, max_tokens=20)
    assert content["content"][0]["thinking"] == reply.reasoning


def test_the_family_itself_reasons_calls_and_reads_the_result(family_api, notation):
    family = {"xml": "qwen35", "gemma": "gemma4"}[notation]
    api = family_api(family, "--chat-template-file", str(TEMPLATES / f"{notation}_calls.jinja"))
    paint = tool("paint", {"coats": {"enum": [1, 2]}, "colour": {"enum": ["1", "blé"]}})
    fields = {"tools": [paint], "tool_choice": "required", "parallel_tool_calls": False, **THINK}
    messages = ask(picture(1), "Paint it.")
    for _ in range(2):
        reply = api.post(CHAT, messages=messages, reasoning_budget_tokens=5, temperature=0, **fields)
        said = reply["choices"][0]["message"]
        (call,) = said["tool_calls"]
        jsonschema.validate(json.loads(call["function"]["arguments"]), paint["function"]["parameters"])
        messages += [said, {"role": "tool", "tool_call_id": call["id"], "content": "Done"}]
    assert reply["usage"]["prompt_tokens_details"]["cached_tokens"] > 0


def test_random_calls_fit_random_schemas(scripted, notation):
    ends = ["\n</parameter>", "</function>"] if notation == "xml" else ['<|"|>', ":"]
    api = scripted(ends, template=template(notation))
    # The temperature drowns the script, and the bias ends strings and lists soon.
    tokens = [api.post("/tokenize", content=text)["tokens"][-1] for text in (*ends, *'"]}>,')]
    bias = [[token, 70] for token in tokens]
    sampling = {"temperature": 15, "top_k": 0, "top_p": 1, "min_p": 0, "logit_bias": bias, "max_tokens": 2000}
    forced = {"tool_choice": "required", "parallel_tool_calls": False, "reasoning_effort": "none"}
    written = set()
    for seed in range(40):
        maker = RandomSchema(seed)
        schema = {**maker.object(3), "$defs": maker.definitions}
        tools = [tool("f", parameters=schema, strict=True)]
        (choice,) = create(api, HELLO, tools=tools, seed=seed, **forced, **sampling).choices
        arguments = choice.message.tool_calls[0].function.arguments
        assert choice.finish_reason == "tool_calls", f"seed {seed}: {arguments[:300]}"
        jsonschema.validate(json.loads(arguments), schema)
        written.add(arguments)
    assert len(written) > 20, "most calls are trivial"
