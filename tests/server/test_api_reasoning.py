"""A thinking model's reasoning, alone and before a constrained answer."""

import pytest

from api_support import Api, ask, message, trace
from reply_support import Reply, answer, create, tool
from tiny.templates import hermes

pytest_plugins = ["api_fixtures", "reply_fixtures"]

HELLO = ask("Hello")
THOUGHTS = ["\nLet me", " see.\n</th", "ink>\n\n", '{"a": 1}']
REASONED = Reply('{"a": 1}', reasoning="Let me see.")
ONLY_B = {"grammar": 'root ::= "b"'}


@pytest.fixture(scope="module")
def thinker(scripted):
    return scripted(["<think>", *THOUGHTS], template=hermes(thinks=True))


@pytest.fixture(scope="module")
def prompted_thinker(scripted):
    return scripted(THOUGHTS, template=hermes(thinks=True, opens_reasoning=True))


@pytest.fixture(params=["thinker", "prompted_thinker"])
def either(request):
    return request.getfixturevalue(request.param)


def test_reasoning_is_set_apart(either):
    assert answer(either, HELLO) == REASONED


def test_usage_counts_the_reasoning_with_its_markers(thinker, prompted_thinker, scripted):
    def count(api, **fields):
        return create(api, HELLO, **fields).usage.completion_tokens_details.reasoning_tokens

    assert (count(thinker), count(prompted_thinker), count(thinker, max_tokens=2)) == (4, 3, 2)
    assert count(thinker, reasoning_format="none") == 0
    assert count(scripted(["<think>", "\n\n</think>", "Yes"], template=hermes(thinks=True))) == 2


@pytest.mark.parametrize("pieces", [1, 2, 4])
def test_a_prefill_is_repeated_without_its_markers(thinker, pieces):
    messages = [*HELLO, message("assistant", "".join(["<think>", *THOUGHTS][:pieces]))]
    assert answer(thinker, messages) == REASONED
    assert answer(thinker, messages, reasoning_format="none") == Reply("".join(["<think>", *THOUGHTS]))


def test_a_constraint_begins_after_the_reasoning(either):
    assert answer(either, HELLO, response_format={"type": "json_object"}) == REASONED
    assert answer(either, HELLO, **ONLY_B) == Reply("b", reasoning="Let me see.")
    forced = answer(either, HELLO, tools=[tool("clock")], tool_choice="required")
    assert forced == Reply("", [("clock", "{}")], "Let me see.", "tool_calls")


def test_stop_strings_end_only_the_text(either):
    assert answer(either, HELLO, stop=["see", "\n", ":"]) == Reply('{"a"', reasoning="Let me see.")


def test_reasoning_that_is_cut_short_is_kept(thinker):
    assert answer(thinker, HELLO, max_tokens=3) == Reply(reasoning="Let me see.\n</th", finish="length")


def test_a_constrained_answer_cannot_stop_while_it_reasons(scripted):
    api = scripted(["<think>", "Hm"], template=hermes(thinks=True))
    assert answer(api, HELLO) == Reply(reasoning="Hm")
    assert answer(api, HELLO, max_tokens=3, **ONLY_B).finish == "length"
    assert answer(api, HELLO, max_tokens=3, grammar="root ::= [^!]+").finish == "length"


def test_reasoning_that_the_template_has_closed_stays_closed(thinker):
    assert answer(thinker, HELLO, chat_template_kwargs={"enable_thinking": False}, **ONLY_B) == Reply("b")


def test_markers_that_only_the_vocabulary_knows_get_no_opening_under_a_grammar(scripted):
    api = scripted(["[THINK]", "Hm", "[/THINK]", "Yes"], ordinary=["Hm", "Yes"])
    assert answer(api, HELLO) == Reply("Yes", reasoning="Hm")
    assert answer(api, HELLO, **ONLY_B) == Reply("b")


def test_markers_that_the_model_does_not_know_are_text(scripted):
    assert answer(scripted(["<think>Hm", "</think>Yes"]), HELLO) == Reply("<think>Hm</think>Yes")


def thinking(text, **more):
    return {"type": "thinking", "thinking": text, **more}


def test_thinking_parts_reach_ministral(shared_server):
    api = Api(shared_server("--chat-template", "mistral-v13", model="ministral3"))

    def chat(system, earlier):
        return [message("system", *system), *HELLO, earlier, *HELLO]

    in_parts = chat(
        ["Write", thinking("a draft", closed=True), "first."],
        message("assistant", thinking([{"type": "text", "text": "A "}, {"text": "greeting."}]), "Hi"),
    )
    assert api.post("/apply-template", messages=in_parts)["prompt"].endswith(
        "[SYSTEM_PROMPT]Write[THINK]a draft[/THINK]first.[/SYSTEM_PROMPT]"
        "[INST]Hello[/INST][THINK]A greeting.[/THINK]Hi</s>[INST]Hello[/INST]"
    )
    spelled_out = chat(
        ["Write[THINK]a draft[/THINK]first."],
        {**message("assistant", "Hi"), "reasoning_content": "A greeting."},
    )
    first, second = (trace(api.chat(one)) for one in (in_parts, spelled_out))
    assert first == second


@pytest.mark.parametrize(
    ("role", "part", "field"),
    [
        ("user", thinking("Hm"), "type"),
        ("assistant", thinking("Hm", closed=False), "closed"),
        ("assistant", thinking(1), "thinking"),
        ("system", thinking([{"type": "image_url"}]), "thinking[0].type"),
    ],
)
def test_a_bad_thinking_part_is_refused(thinker, role, part, field):
    error = thinker.refusal("/v1/chat/completions", messages=[message(role, part), *HELLO])
    assert error["param"] == f"messages[0].content[0].{field}"


def test_earlier_reasoning_reaches_the_template(thinker):
    messages = [*HELLO, {**message("assistant", "Hi"), "reasoning_content": "A greeting."}, *HELLO]
    assert (
        "<think>\nA greeting.\n</think>\n\nHi" in thinker.post("/apply-template", messages=messages)["prompt"]
    )
