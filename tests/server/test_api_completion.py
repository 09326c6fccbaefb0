"""Raw prompts, in llama-server's form and in OpenAI's."""

import pytest

from api_support import GREEDY, NOISE, ask, encoded, picture, trace

pytest_plugins = ["api_fixtures"]


def test_reply(api):
    reply = api.complete("Once upon a time", n_probs=2, seed=5, cache_prompt=False)
    expected = {
        "index": 0,
        "stop": True,
        "stop_type": "limit",
        "stopping_word": "",
        "truncated": False,
        "prompt": "Once upon a time",
        "tokens_predicted": 8,
        "tokens_cached": 0,
        "tokens_evaluated": reply["timings"]["prompt_n"],
        "content": api.post("/detokenize", tokens=reply["tokens"])["content"],
    }
    assert {key: reply[key] for key in expected} == expected
    assert reply["generation_settings"]["seed"] == 5
    assert [token["id"] for token in reply["completion_probabilities"]] == reply["tokens"]
    assert api.complete("Once", return_tokens=False)["tokens"] == []


def test_stop_word(api):
    reply = api.complete("Hi", stop=["xx"], logit_bias={"x": 100})
    assert (reply["content"], reply["stop_type"], reply["stopping_word"]) == ("", "word", "xx")


@pytest.mark.cpu_only
def test_text_and_token_ids_are_the_same_prompt(each_api):
    ids = each_api.post("/tokenize", content="Once upon", add_special=True)["tokens"]
    replies = [each_api.complete(prompt, n_probs=1) for prompt in ("Once upon", ids)]
    assert replies[0]["completion_probabilities"] == replies[1]["completion_probabilities"]
    assert each_api.complete(["Once upon", 70, 71])["tokens"] == each_api.complete([*ids, 70, 71])["tokens"]


def test_several_prompts_and_choices(api):
    prompts = ["One", [70, 71], {"prompt_string": "<__media__>", "multimodal_data": [encoded(picture(1))]}]
    replies = api.complete(prompts, n_cmpl=2)
    assert [reply["index"] for reply in replies] == list(range(6))
    alone = [api.complete(prompt)["tokens"] for prompt in prompts]
    assert [reply["tokens"] for reply in replies] == [tokens for tokens in alone for _ in range(2)]


@pytest.mark.parametrize("old_marker", [False, True])
@pytest.mark.cpu_only
def test_a_templated_prompt_with_images_answers_as_the_chat(each_api, old_marker):
    images = [picture(1), picture(2)]
    messages = ask(*images, "Compare them")
    marker = each_api.get("/props")["media_marker"]
    text = each_api.post("/apply-template", messages=messages)["prompt"]
    assert text.count(marker) == 2
    prompt = {
        "prompt_string": text.replace(marker, "<__media__>") if old_marker else text,
        "multimodal_data": [encoded(image) for image in images],
    }
    tokens = each_api.complete(prompt, n_probs=1)["completion_probabilities"]
    assert [(token["id"], token["logprob"]) for token in tokens] == trace(each_api.chat(messages))


def test_stream(api):
    whole = api.complete("Hi", **NOISE, n_predict=50)
    *pieces, last = api.events("/completions", prompt="Hi", **NOISE, n_predict=50, return_progress=True)
    assert "prompt_progress" in pieces[0]
    assert not any(piece["stop"] for piece in pieces)
    assert "".join(piece["content"] for piece in pieces) == whole["content"]
    assert [token for piece in pieces for token in piece["tokens"]] == whole["tokens"]
    assert (last["stop"], last["content"], last["tokens_predicted"]) == (True, "", 50)


def test_response_fields(api):
    reply = api.complete("Hi", response_fields=["stop", "generation_settings/n_predict", "stop/x", "absent"])
    assert reply == {"stop": True, "generation_settings/n_predict": 8}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.cpu_only
def test_openai_completions(each_api):
    request = {"model": "any", "prompt": ["One", "Two"], "logprobs": 2, "extra_body": GREEDY}
    whole = each_api.openai.completions.create(**request)
    chunks = list(each_api.openai.completions.create(**request, stream=True))
    native = each_api.complete(request["prompt"], n_probs=2)
    assert whole.object == "text_completion"
    assert whole.usage.prompt_tokens == sum(reply["tokens_evaluated"] for reply in native)
    assert whole.usage.completion_tokens == 16
    for choice, reply in zip(whole.choices, native, strict=True):
        pieces = [chunk.choices[0] for chunk in chunks if chunk.choices[0].index == choice.index]
        assert choice.text == reply["content"] == "".join(piece.text for piece in pieces)
        assert choice.finish_reason == pieces[-1].finish_reason == "length"
        assert choice.logprobs.content == reply["completion_probabilities"]
        assert choice.logprobs.token_logprobs == [token["logprob"] for token in choice.logprobs.content]
        offsets = [offset for piece in pieces if piece.logprobs for offset in piece.logprobs.text_offset]
        assert offsets == choice.logprobs.text_offset
