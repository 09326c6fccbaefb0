"""repetition_detection on the chat and completion routes."""

import pytest
from openai.types import Completion
from openai.types.chat import ChatCompletion

from api_support import CHAT, NOISE, Api, ask

pytest_plugins = ["api_fixtures"]

TWICE = {"max_pattern_size": 2, "min_count": 2}


@pytest.fixture(scope="module")
def looping(shared_server, scripted_model):
    model = scripted_model(["Well", " ho", " hum"], kind="smolvlm", repeat_from=1)
    return Api(shared_server(model=model))


def first_loop(tokens, max_pattern_size, min_count, min_pattern_size=0):
    """The length of the shortest beginning that ends in a loop, by vLLM's definition."""
    for end in range(len(tokens) + 1):
        for size in range(max(min_pattern_size, 1), min(max_pattern_size, end // min_count) + 1):
            if tokens[end - size * min_count : end] == tokens[end - size : end] * min_count:
                return end
    return None


@pytest.mark.parametrize(
    "rule",
    [
        {"max_pattern_size": 1, "min_count": 4},
        {"max_pattern_size": 4, "min_count": 3},
        {"min_pattern_size": 2, "max_pattern_size": 2, "min_count": 3},
        {"min_pattern_size": 3, "max_pattern_size": 2**31 - 1, "min_count": 2},
    ],
    ids=str,
)
def test_each_choice_of_each_prompt_ends_where_vllm_would_end_it(api, rule):
    few = api.post("/tokenize", content="a\n7")["tokens"]
    fields = {**NOISE, "temperature": 1e3, "logit_bias": [[token, 1e5] for token in few], "max_tokens": 60}
    whole = api.complete(["One", "Two"], n=6, **fields)
    guarded = api.complete(["One", "Two"], n=6, **fields, repetition_detection=rule)

    ends = [first_loop(answer["tokens"], **rule) for answer in whole]
    assert len(set(ends)) > 2
    for free, answer, end in zip(whole, guarded, ends, strict=True):
        assert answer["tokens"] == free["tokens"][:end]
        assert answer["stop_type"] == ("repetition" if end else "limit")


def test_the_openai_client_learns_why_a_chat_ended(looping):
    reply = looping.post(CHAT, messages=ask("Hi"), temperature=0, repetition_detection=TWICE)
    (choice,) = ChatCompletion.model_validate(reply).choices
    assert choice.message.content == "Well ho hum ho hum"
    assert (choice.finish_reason, choice.stop_reason) == ("length", "repetition_detected")

    *pieces, last = (chunk.choices[0] for chunk in looping.chat(ask("Hi"), True, repetition_detection=TWICE))
    assert "".join(piece.delta.content or "" for piece in pieces) == "Well ho hum ho hum"
    assert (last.finish_reason, last.stop_reason) == ("length", "repetition_detected")


def test_a_text_completion(looping):
    reply = looping.post("/v1/completions", prompt="Hi", temperature=0, repetition_detection=TWICE)
    (choice,) = Completion.model_validate(reply).choices
    assert (choice.text, choice.stop_reason) == ("Well ho hum ho hum", "repetition_detected")


def test_the_default_guard_bears_a_few_repeats_but_not_a_loop(looping):
    reply = looping.chat(ask("Hi"), max_tokens=1000, repetition_detection=True)
    assert reply.choices[0].stop_reason == "repetition_detected"
    assert 100 < reply.usage.completion_tokens < 300


@pytest.mark.parametrize(
    "rule",
    [None, False, {}, {"max_pattern_size": 1, "min_count": 2}, {**TWICE, "min_count": 2**31 - 1}],
    ids=str,
)
def test_a_loop_goes_on_unless_the_rule_covers_it(looping, rule):
    reply = looping.post(CHAT, messages=ask("Hi"), temperature=0, max_tokens=300, repetition_detection=rule)
    assert reply["usage"]["completion_tokens"] == 300
    assert "stop_reason" not in reply["choices"][0]


@pytest.mark.parametrize(
    ("rule", "field"),
    [
        ("yes", ""),
        ({"max_pattern_size": -1}, ".max_pattern_size"),
        ({**TWICE, "min_pattern_size": 3}, ".min_pattern_size"),
        ({**TWICE, "min_count": 1}, ".min_count"),
        ({"max_pattern_size": 2}, ".min_count"),
    ],
    ids=str,
)
def test_a_bad_rule(api, rule, field):
    error = api.refusal(CHAT, messages=ask("Hi"), repetition_detection=rule)
    assert error["param"] == "repetition_detection" + field
