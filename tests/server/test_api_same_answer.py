"""Company, caches, preemption and context shift leave an answer's bits as they are."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from api_support import CHAT, FAMILIES, NOISE, ask, message, picture, trace
from tiny import KINDS

pytest_plugins = ["api_fixtures"]

CONTEXT = 1024
# Four pages of 256 rows, which one sequence can fill.
CRAMPED = ("-c", CONTEXT, "--kv-tokens", CONTEXT, "--cache-ram", "0", "--context-shift")


def test_among_eight_others(each_api):
    requests = [{"messages": ask(picture(100), "The one"), "max_tokens": 32}]
    for other in range(8):
        parts = [picture(101 + other)] if other % 4 == 0 else []
        requests.append({"messages": ask(*parts, "Another " * (1 + other)), "max_tokens": 64, **NOISE})

    def answer(request):
        return trace(each_api.chat(**request, cache_prompt=False))

    alone = [answer(request) for request in requests]
    with each_api.growth() as grown, ThreadPoolExecutor(len(requests)) as pool:
        assert list(pool.map(answer, requests)) == alone
    drafts = grown["llamacpp:spec_decode_num_accepted_tokens_total"]
    assert grown["llamacpp:n_decode_total"] < grown["llamacpp:tokens_predicted_total"] - drafts


@pytest.mark.parametrize("family", FAMILIES)
def test_from_the_prefix_cache(family_api, family):
    api, recomputed = family_api(family), KINDS[family].recomputed_tokens
    messages = ask(picture(200), "Once more")
    first, again = api.chat(messages), api.chat(messages)
    with api.growth() as grown:
        uncached = api.chat(messages, cache_prompt=False)
    assert trace(first) == trace(again) == trace(uncached)
    assert again.usage.prompt_tokens_details.cached_tokens == again.usage.prompt_tokens - recomputed
    assert uncached.usage.prompt_tokens_details.cached_tokens == 0
    assert grown["fovea:tiles_encoded_total"] > 0


def test_from_the_tile_cache(each_api):
    each_api.chat(ask(picture(300)))
    messages = [message("user", "Another start"), message("assistant", "Yes"), message("user", picture(300))]
    with each_api.growth() as grown:
        cached = each_api.chat(messages)
    assert grown["fovea:tiles_encoded_total"] == 0 < grown["fovea:tiles_reused_total"]
    assert trace(cached) == trace(each_api.chat(messages, cache_prompt=False))


@pytest.mark.parametrize("family", FAMILIES)
def test_after_preemption(family_api, family):
    api = family_api(family, *CRAMPED)
    # The prompt leaves room for two choices to start, but not to end.
    answer = partial(api.chat, ask(picture(400), "Go on"), image_max_tokens=700)
    room = CONTEXT - 1 - answer(max_tokens=0).usage.prompt_tokens
    alone = trace(answer(max_tokens=room))
    with api.growth() as grown, ThreadPoolExecutor(2) as pool:
        replies = list(pool.map(lambda n: answer(max_tokens=room, n=n), (1, 2)))
    assert grown["fovea:preemptions_total"] > 0
    assert trace(replies[0]) == trace(replies[1], 0) == trace(replies[1], 1) == alone


@pytest.mark.parametrize("family", FAMILIES)
def test_a_shifted_chat_answers_as_the_trimmed_chat(family_api, family):
    api = family_api(family, *CRAMPED)
    system = [message("system", "Be brief")] if KINDS[family].takes_system_prompt else []
    old_turn = [message("user", picture(500), "~" * CONTEXT), message("assistant", "I see")]
    question = ask(picture(501), "And this?")
    shifted, trimmed = api.chat(system + old_turn + question), api.chat(system + question)
    assert trace(shifted) == trace(trimmed)
    assert shifted.truncated
    assert not hasattr(trimmed, "truncated")
    assert api.refusal(CHAT, messages=old_turn[:1])["type"] == "exceed_context_size_error"


def test_a_chat_shifts_in_the_middle_of_an_answer(family_api):
    api = family_api("smolvlm", *CRAMPED)
    messages = [message("user", "~" * (CONTEXT - 200)), message("assistant", "I see"), *ask("Go on")]
    *_, last = api.chat(messages, max_tokens=300, stream=True)
    assert last.truncated
    assert last.timings["predicted_n"] == 300


def test_a_raw_prompt_ends_with_the_context(family_api):
    api = family_api("smolvlm", *CRAMPED)
    reply = api.complete([70] * (CONTEXT - 8), max_tokens=100)
    assert (reply["truncated"], reply["stop_type"]) == (True, "limit")
    assert reply["tokens_predicted"] < 10
    assert api.refusal("/completion", prompt=[70] * (CONTEXT + 1))["type"] == "exceed_context_size_error"
