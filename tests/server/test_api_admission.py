"""Slots, the queue, and clients that leave."""

import json

import openai
import pytest

from api_support import CHAT, GREEDY, NO_DRAFTS, ask, picture, wait_until
from server_process import data_url

pytest_plugins = ["api_fixtures"]

# This model's context takes many minutes to fill.
ENDLESS = {"prompt": "Go on", "ignore_eos": True}


@pytest.fixture
def one_slot(family_api):
    api = family_api("phi3v", "--parallel", "1", "--max-queue", "2")
    yield api
    api.wait_for_load(0, 0)


def send(api, **body):
    return api.send("/completion", **body)


@pytest.mark.parametrize("stream", [False, True])
def test_a_client_that_leaves_frees_its_slot_and_stops_the_work(one_slot, stream):
    with one_slot.growth() as grown:
        with send(one_slot, **ENDLESS, stream=stream):
            one_slot.wait_for_load(1, 0)
            wait_until(lambda: one_slot.get("/slots")[0]["next_token"][0]["n_decoded"] > 0)
            assert one_slot.http.get("/slots?fail_on_no_slot=1").status_code == 503
            cancelled = one_slot.metrics()["fovea:requests_cancelled_total"]
        wait_until(lambda: one_slot.metrics()["fovea:requests_cancelled_total"] > cancelled)
    assert grown["llamacpp:requests_processing"] == 0

    one_slot.complete("Let a pass that is under way finish")
    with one_slot.growth() as grown:
        one_slot.complete("Hi", **NO_DRAFTS)
    assert grown["llamacpp:n_decode_total"] == 8
    assert grown["llamacpp:n_busy_slots_per_decode"] == 0


def test_turns_go_in_order_of_arrival(one_slot):
    with send(one_slot, **ENDLESS) as holder:
        one_slot.wait_for_load(1, 0)
        with send(one_slot, **ENDLESS, top_k=11) as first:
            one_slot.wait_for_load(1, 1)
            with send(one_slot, prompt="Hi", **GREEDY) as second:
                one_slot.wait_for_load(1, 2)
                holder.close()
                wait_until(lambda: one_slot.get("/slots")[0]["params"].get("top_k") == 11)
                one_slot.wait_for_load(1, 1)
                first.close()
                assert json.load(second.getresponse())["tokens_predicted"] == 8


def test_a_full_queue_refuses_until_someone_leaves(one_slot):
    with send(one_slot, **ENDLESS), send(one_slot, **ENDLESS):
        one_slot.wait_for_load(1, 1)
        with send(one_slot, **ENDLESS):
            one_slot.wait_for_load(1, 2)
            # Reading this image would give a 400.
            with pytest.raises(openai.RateLimitError) as refusal:
                one_slot.chat(ask({"type": "image_url", "image_url": {"url": "file://absent.png"}}))
            assert int(refusal.value.response.headers["retry-after"]) > 0
            assert one_slot.get("/health") == {"status": "ok"}
        # A mistake is answered while the slot is still taken.
        wait_until(lambda: one_slot.http.post(CHAT, json={}).status_code == 400)
        assert one_slot.refusal("/completion", prompt=[70] * 140_000)["type"] == "exceed_context_size_error"


def test_a_queued_stream_gets_headers_and_pings_or_its_refusal(family_api):
    api = family_api("phi3v", "--parallel", "1", "--sse-ping-interval", "1")
    cut_off = {"type": "image_url", "image_url": {"url": data_url(picture(1)[:5000])}}
    with send(api, **ENDLESS):
        api.wait_for_load(1, 0)
        with send(api, **ENDLESS, stream=True) as queued:
            assert api.refusal(CHAT, messages=ask(cut_off), stream=True)["code"] == 400
            assert queued.getresponse().readline().startswith(b":")
    api.wait_for_load(0, 0)


def test_the_answers_of_one_request_are_limited(api):
    assert api.refusal("/completion", prompt=["a"] * 200, n=16)["param"] == "n"
