"""Chat completions, whole and streamed."""

import json
import subprocess

import pytest

from api_support import CHAT, GREEDY, NOISE, ask, image_part, message, picture, trace

pytest_plugins = ["api_fixtures"]

HELLO = ask("Hello")
TOOLS = [{"type": "function", "function": {"name": "screenshot", "parameters": {"type": "object"}}}]
CALL = {"id": "c1", "type": "function", "function": {"name": "screenshot", "arguments": '{"tab": 7}'}}


def prompt_of(api, messages, **fields):
    return api.post("/apply-template", messages=messages, **fields)["prompt"]


def test_reply(each_api):
    reply = each_api.chat(ask(picture(1), "What is this?"), top_logprobs=3)
    assert reply.id.startswith("chatcmpl-")
    assert reply.object == "chat.completion"
    assert reply.model == each_api.openai.models.list().data[0].id
    (choice,) = reply.choices
    assert (choice.index, choice.finish_reason, choice.message.role) == (0, "length", "assistant")
    assert reply.usage.completion_tokens == reply.timings["predicted_n"] == 8
    assert reply.usage.prompt_tokens == reply.timings["prompt_n"] + reply.timings["cache_n"]
    assert reply.usage.total_tokens == reply.usage.prompt_tokens + 8
    for token in choice.logprobs.content:
        assert len(token.top_logprobs) == 3
        assert token.logprob <= token.top_logprobs[0].logprob <= 0


@pytest.mark.cpu_only
def test_a_stream_adds_up_to_the_whole_reply(each_api):
    request = {**NOISE, "messages": ask(picture(2), "Describe it"), "max_tokens": 100, "n": 2}
    whole = each_api.chat(**request)
    *chunks, last = each_api.chat(**request, stream=True, stream_options={"include_usage": True})
    assert {(chunk.id, chunk.object) for chunk in chunks} == {(last.id, "chat.completion.chunk")}
    for index, choice in enumerate(whole.choices):
        pieces = [chunk.choices[0] for chunk in chunks if chunk.choices[0].index == index]
        assert [piece.delta.role for piece in pieces if piece.delta.role] == [pieces[0].delta.role]
        assert [piece.finish_reason for piece in pieces] == [None] * (len(pieces) - 1) + ["length"]
        assert "".join(piece.delta.content or "" for piece in pieces) == choice.message.content
        assert [t for p in pieces if p.logprobs for t in p.logprobs.content] == choice.logprobs.content
    assert last.choices == []
    assert (last.usage.prompt_tokens, last.usage.completion_tokens) == (whole.usage.prompt_tokens, 200)


def test_order_of_events(api):
    first, *middle, last, done = api.events("/chat/completions", messages=HELLO, **GREEDY)
    assert first["choices"][0]["delta"] == {"role": "assistant", "content": None}
    assert all(event["choices"][0]["delta"]["content"] and "timings" not in event for event in middle)
    assert last["choices"] == [{"index": 0, "delta": {}, "finish_reason": "length"}]
    assert last["timings"]["predicted_n"] == 8
    assert done == "[DONE]"


def test_progress_and_running_timings(api):
    *events, _, _ = api.events(
        CHAT, messages=ask(picture(700)), return_progress=True, timings_per_token=True, **GREEDY
    )
    progress = [event["prompt_progress"] for event in events if "prompt_progress" in event]
    assert any(step.get("tiles_total", 0) > 0 for step in progress)
    assert len({step["total"] for step in progress}) == 1
    assert progress[-1]["processed"] == progress[-1]["total"]
    assert {event["timings"]["predicted_n"] for event in events if "timings" in event} == set(range(1, 9))


@pytest.mark.cpu_only
def test_choices_share_the_prompt_and_take_the_next_seeds(api):
    reply = api.chat(HELLO, n=3, **NOISE)
    alone = [api.chat(HELLO, **{**NOISE, "seed": seed}) for seed in (1, 2, 3)]
    assert [trace(reply, index) for index in range(3)] == [trace(one) for one in alone]
    assert trace(alone[0]) != trace(alone[1])
    assert (reply.usage.prompt_tokens, reply.usage.completion_tokens) == (alone[0].usage.prompt_tokens, 24)


@pytest.mark.parametrize("seed", [-1, 4294967295])
def test_random_seeds(api, seed):
    assert trace(api.chat(HELLO, **{**NOISE, "seed": seed})) != trace(
        api.chat(HELLO, **{**NOISE, "seed": seed})
    )


@pytest.mark.parametrize("stop", ["xxx", ["never", "xxx"]])
def test_stop_strings(api, stop):
    reply = api.chat(HELLO, stop=stop, logit_bias={"x": 100})
    assert (reply.choices[0].message.content, reply.choices[0].finish_reason) == ("", "stop")
    assert reply.usage.completion_tokens == 3


def test_end_token_and_ignore_eos(api):
    (end,) = api.post("/tokenize", content=api.get("/props")["eos_token"])["tokens"]
    assert api.chat(HELLO, logit_bias={end: 100}, ignore_eos=False).choices[0].finish_reason == "stop"
    assert api.chat(HELLO, logit_bias={end: 100}).usage.completion_tokens == 8


def test_logit_bias(api):
    favourite = trace(api.chat(HELLO))[0][0]
    assert {token for token, _ in trace(api.chat(HELLO, logit_bias={"70": 100}))} == {70}
    assert trace(api.chat(HELLO, logit_bias=[[favourite, False]]))[0][0] != favourite


@pytest.mark.parametrize("penalty", ["presence_penalty", "frequency_penalty", "repeat_penalty"])
def test_penalties(api, penalty):
    tokens = [token for token, _ in trace(api.chat(HELLO, logit_bias={"70": 100}, **{penalty: 1000}))]
    assert tokens.count(70) <= 1


def test_which_token_limit_counts(api):
    def length(**limits):
        return api.chat(HELLO, **limits).usage.completion_tokens

    assert length(max_completion_tokens=2) == 2
    assert length(n_predict=3) == 3
    assert length(max_tokens=0) == 0
    assert [c.choices[0].finish_reason for c in api.chat(HELLO, max_tokens=0, stream=True)] == [
        None,
        "length",
    ]


def test_logprobs_are_given_on_request(api):
    assert api.chat(HELLO, logprobs=False).choices[0].logprobs is None
    assert len(api.chat(HELLO, top_logprobs=None).choices[0].logprobs.content[0].top_logprobs) == 20


def test_unknown_fields_nulls_and_neutral_values_change_nothing(api):
    harmless = {
        "user": "me",
        "metadata": {"a": [1]},
        "stop": None,
        "tools": None,
        "stream_options": None,
        "typical_p": 1.0,
        "mirostat": 0,
        "dry_multiplier": 0.0,
        "grammar": "",
        "lora": [],
        "skip_special_tokens": True,
        "samplers": ["penalties", "dry", "top_k", "typ_p", "top_p", "min_p", "xtc", "temperature"],
        "response_format": {"type": "text"},
        "tool_choice": "auto",
    }
    assert trace(api.chat(HELLO, **harmless)) == trace(api.chat(HELLO))


def test_a_sampler_that_is_not_listed_is_off(api):
    unlisted = api.chat(HELLO, **NOISE | {"top_k": 1}, samplers=["top_p", "temperature"])
    assert trace(unlisted) == trace(api.chat(HELLO, **NOISE))


def test_images_count_in_every_turn_and_in_tool_results(each_api):
    def answer(first, second):
        messages = [
            message("user", picture(first), "Look again"),
            {"role": "assistant", "content": None, "tool_calls": [CALL]},
            {**message("tool", picture(second)), "tool_call_id": "c1"},
        ]
        return tuple(trace(each_api.chat(messages, tools=TOOLS, max_tokens=2)))

    assert len({answer(1, 2), answer(3, 2), answer(1, 3)}) == 3


def test_tools_reach_the_prompt(api):
    assert "screenshot" in prompt_of(api, HELLO, tools=TOOLS)
    assert prompt_of(api, HELLO, tools=TOOLS, tool_choice="none") == prompt_of(api, HELLO)
    assert '"tab"' in prompt_of(api, [*HELLO, {"role": "assistant", "tool_calls": [CALL]}])


@pytest.mark.cpu_only
def test_image_url_may_be_a_string(api):
    part = image_part(picture(4))
    assert trace(api.chat(ask({**part, "image_url": part["image_url"]["url"]}))) == trace(api.chat(ask(part)))


@pytest.mark.cpu_only
def test_image_budgets(family_api):
    api = family_api("falcon")

    def tokens(data, detail="auto", **fields):
        return api.chat(ask(image_part(data, detail=detail)), max_tokens=1, **fields).usage.prompt_tokens

    photo = picture(5, (320, 240))
    assert tokens(photo, "low") < tokens(photo, "high") == tokens(photo)
    assert tokens(photo, image_max_tokens=50) < tokens(photo)
    assert tokens(picture(5), image_min_tokens=200) > tokens(picture(5))


def test_developer_is_system(api):
    as_developer, as_system = ([message(role, "Be brief"), *HELLO] for role in ("developer", "system"))
    assert prompt_of(api, as_developer) == prompt_of(api, as_system)


def test_a_final_assistant_message_is_continued(api):
    messages = [*HELLO, message("assistant", "The sky")]
    prompt = prompt_of(api, messages)
    assert prompt.endswith("The sky")
    expected = "The sky" + api.complete(prompt)["content"]
    assert api.chat(messages).choices[0].message.content == expected
    assert "".join(c.choices[0].delta.content or "" for c in api.chat(messages, stream=True)) == expected

    closed = prompt_of(api, messages, continue_final_message=False, add_generation_prompt=False)
    answered = prompt_of(api, messages, add_generation_prompt=True)
    assert answered.startswith(closed)
    assert len(prompt) < len(closed) < len(answered)


def test_template_variables_replace_the_servers(family_api):
    template = "{{ a }} {{ b }} {% for m in messages %}{{ m.content }}{% endfor %}"
    api = family_api("smolvlm", "--chat-template", template, "--chat-template-kwargs", '{"a": 1, "b": 2}')
    assert prompt_of(api, HELLO) == "1 2 Hello"
    assert prompt_of(api, HELLO, chat_template_kwargs={"b": "two"}) == "1 two Hello"


def test_markers_and_control_tokens_stay_text(each_api):
    def tokens(text):
        return each_api.chat(ask(picture(6), f"a{text}"), max_tokens=1).usage.prompt_tokens

    props = each_api.get("/props")
    for text in (props["media_marker"], "<__media__>", props["eos_token"], "<image>", "<|image|>"):
        as_text = each_api.post("/tokenize", content=text, parse_special=False)["tokens"]
        assert len(as_text) > 1
        assert tokens(text) - tokens("") == pytest.approx(len(as_text), abs=1)


@pytest.mark.cpu_only
def test_run_prints_the_same_object(api, program, tiny_model):
    flags = ["--json", "-p", "Hello", "-n", "8", "--ignore-eos", "--logprobs", "2"]
    command = [program, "run", "-m", tiny_model, *flags]
    printed = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    served = api.post(CHAT, messages=HELLO, logprobs=True, top_logprobs=2, cache_prompt=False, **GREEDY)
    assert list(printed) == list(served)
    assert (printed["choices"], printed["usage"]) == (served["choices"], served["usage"])
