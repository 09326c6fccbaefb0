import json
import math
import re
import shutil

import pytest
from PIL import Image

from cli_support import NO_PROXY, NOISE, PAGE, PHOTO, serve

QUESTION = ("-p", "What is this?")
LOGPROBS = ("--logprobs", 0)


def content(reply):
    return reply["choices"][0]["message"]["content"]


def tokens(reply):
    """With log-probabilities, which differ if anything in the prompt does."""
    return reply["choices"][0]["logprobs"]["content"]


def ids(reply):
    return [token["id"] for token in tokens(reply)]


def test_the_answer_goes_to_stdout_and_the_rest_to_stderr(fovea, tiny_model, ask):
    flags = (*QUESTION, "--image", PHOTO, "-n", 40, "-c", 2048, *NOISE)
    result = fovea("run", "-m", tiny_model, *flags)
    assert result.stdout == content(ask(*flags)).removeprefix(" ").removesuffix("\n") + "\n"

    lines = result.stderr.splitlines()
    assert "context 2048" in lines[0]
    assert "encoding tiles: 13/13" in lines
    assert re.fullmatch(r"prompt: \d+ tokens in [\d.]+ s; answer: 40 tokens at [\d.]+ tokens/s", lines[-1])
    assert len(lines) <= 10
    assert not re.search("[\x1b\r]", result.stderr)


def test_json_is_a_chat_completion(ask, tiny_model):
    reply = ask(*QUESTION)
    assert re.fullmatch(r"chatcmpl-\w{32}", reply["id"])
    assert (reply["object"], reply["model"]) == ("chat.completion", str(tiny_model))
    assert reply["choices"] == [
        {"index": 0, "finish_reason": "length", "message": {"role": "assistant", "content": content(reply)}}
    ]
    prompt_tokens = reply["usage"]["prompt_tokens"]
    assert reply["usage"] == {
        "prompt_tokens": prompt_tokens,
        "completion_tokens": 8,
        "total_tokens": prompt_tokens + 8,
        "prompt_tokens_details": {"cached_tokens": 0},
        "completion_tokens_details": {
            "reasoning_tokens": 0,
            "accepted_prediction_tokens": 0,
            "rejected_prediction_tokens": 0,
        },
    }
    timings = reply["timings"]
    assert (timings["cache_n"], timings["prompt_n"], timings["predicted_n"]) == (0, prompt_tokens, 8)
    assert timings["prompt_per_second"] == pytest.approx(1000 * prompt_tokens / timings["prompt_ms"])
    assert timings["predicted_per_second"] == pytest.approx(1000 * 7 / timings["predicted_ms"])


def test_logprobs(ask):
    answer = tokens(ask(*QUESTION, "--logprobs", 100000))
    assert len(answer) == 8
    for token in answer:
        top = token.pop("top_logprobs")
        assert top[0] == token
        assert top == sorted(top, key=lambda entry: -entry["logprob"])
        assert sum(math.exp(entry["logprob"]) for entry in top) == pytest.approx(1, abs=1e-4)
        assert all(entry["bytes"] == [entry["id"]] for entry in top if entry["id"] < 256)
    assert [len(token["top_logprobs"]) for token in tokens(ask(*QUESTION, "--logprobs", 3))] == [3] * 8


def test_an_image_reads_the_same_from_a_file_a_url_and_stdin(ask):
    expected = tokens(ask(*LOGPROBS, "--image", PHOTO))
    assert tokens(ask(*LOGPROBS, "--image", "-", stdin=PHOTO.read_bytes())) == expected
    with serve(lambda *_: (200, PHOTO.read_bytes())) as url:
        assert tokens(ask(*LOGPROBS, "--image", f"{url}/photo", env=NO_PROXY)) == expected


def test_the_order_of_images_counts(ask):
    first = ask(*QUESTION, *LOGPROBS, "--image", PHOTO, "--image", PAGE)
    second = ask(*QUESTION, *LOGPROBS, "--image", PAGE, "--image", PHOTO)
    assert first["usage"] == second["usage"]
    assert tokens(first) != tokens(second)


@pytest.mark.parametrize("size", [(1, 1), (4000, 3)])
def test_extreme_sizes_work(ask, tmp_path, size):
    Image.new("RGB", size, "red").save(tmp_path / "thin.png")
    assert ask("--image", tmp_path / "thin.png")["usage"]["completion_tokens"] == 8


def test_a_file_of_many_pages_is_noted(fovea, tiny_model, tmp_path):
    page = Image.new("RGB", (32, 32), "white")
    page.save(tmp_path / "scan.tif", save_all=True, append_images=[page, page])
    result = fovea("run", "-m", tiny_model, "--image", tmp_path / "scan.tif", "-n", 1)
    assert "scan.tif has 3 pages or frames; only the first is read" in result.stderr


def test_the_image_budget_shrinks_the_prompt(ask):
    small = ask("--image", PHOTO, "--image-max-tokens", 16)
    assert small["usage"]["prompt_tokens"] < ask("--image", PHOTO)["usage"]["prompt_tokens"]


def test_a_prompt_file_loses_its_last_newline(ask, tmp_path):
    (tmp_path / "question.txt").write_text("What is this?\n")
    expected = tokens(ask(*LOGPROBS, *QUESTION))
    assert tokens(ask(*LOGPROBS, "-f", tmp_path / "question.txt")) == expected
    assert tokens(ask(*LOGPROBS, "-f", "-", stdin=b"What is this?\r\n")) == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_prompt_file_with_a_byte_order_mark_and_crlf(ask, encoding):
    saved = "\ufeffOne 😀\r\ntwo\r\n".encode(encoding)
    assert tokens(ask(*LOGPROBS, "-f", "-", stdin=saved)) == tokens(ask(*LOGPROBS, "-p", "One 😀\ntwo"))


def test_raw_can_spell_out_what_the_template_writes(ask):
    spelled = (
        "<|im_start|>System: Be brief.<end_of_utterance>\nUser:<image>Why?<end_of_utterance>\nAssistant:"
    )
    templated = ask(*LOGPROBS, "--image", PHOTO, "--system", "Be brief.", "-p", "Why?")
    assert tokens(ask(*LOGPROBS, "--image", PHOTO, "--raw", "-p", spelled)) == tokens(templated)


def test_a_typed_control_token_is_text(ask):
    typed = ask("-p", "<image>")
    assert typed["usage"]["prompt_tokens"] == ask("-p", "<imagx>")["usage"]["prompt_tokens"]


def test_hf_names_a_model_unless_it_is_a_value(fovea, tiny_model, ask):
    result = fovea("run", "-hf", tiny_model, "--json", "-n", 1, "-p", "-hf")
    assert json.loads(result.stdout)["usage"]["prompt_tokens"] == ask("-p", "-hx")["usage"]["prompt_tokens"]


def test_threads_and_batch_size_leave_the_answer_alone(ask):
    flags = (*QUESTION, *LOGPROBS, "--image", PHOTO)
    assert tokens(ask(*flags, "-t", 1, "-b", 7, "--device", "cpu", "--precision", "exact")) == tokens(
        ask(*flags, "-t", 3)
    )


def test_a_seed_repeats_an_answer(ask):
    def sample(seed):
        return ids(ask(*QUESTION, *LOGPROBS, *NOISE, "-s", seed))

    assert sample(5) == sample(5) != sample(6)
    assert sample(-1) != sample(-1)


@pytest.mark.parametrize("narrow", [("--temp", 0), ("--top-k", 1), ("--top-p", 0), ("--min-p", 1)])
def test_each_filter_can_leave_only_the_likeliest_token(ask, narrow):
    assert ids(ask(*QUESTION, *LOGPROBS, *NOISE, *narrow)) == ids(ask(*QUESTION, *LOGPROBS))


@pytest.mark.parametrize("penalty", ["--repeat-penalty", "--presence-penalty", "--frequency-penalty"])
def test_a_penalty_prevents_repeats_within_its_window(ask, penalty):
    flags = (*QUESTION, *LOGPROBS, "-n", 60)
    plain = ids(ask(*flags))
    assert len(set(plain)) < 60
    assert len(set(ids(ask(*flags, penalty, 100)))) == 60
    assert ids(ask(*flags, penalty, 100, "--repeat-last-n", 0)) == plain


def test_flags_override_the_sampling_that_the_model_recommends(ask, tiny_model, tmp_path):
    model = shutil.copytree(tiny_model, tmp_path / "model")
    settings = json.loads((model / "generation_config.json").read_text())
    (model / "generation_config.json").write_text(
        json.dumps(settings | {"do_sample": True, "temperature": 50})
    )
    greedy = ids(ask(*QUESTION, *LOGPROBS))
    assert ids(ask(*QUESTION, *LOGPROBS, "-m", model, "--seed", 1)) != greedy
    assert ids(ask(*QUESTION, *LOGPROBS, "-m", model, "--temp", 0)) == greedy


def test_the_answer_ends_before_a_stop_string(ask):
    flags = (*QUESTION, *NOISE, "-n", 100)
    whole = content(ask(*flags))
    stop = re.findall("[A-Za-z]", whole)[5]
    reply = ask(*flags, "--stop", "never written", "--stop", stop)
    assert content(reply) == whole[: whole.index(stop)]
    assert reply["choices"][0]["finish_reason"] == "stop"


def test_a_full_context_is_noted(fovea, tiny_model):
    result = fovea("run", "-m", tiny_model, *QUESTION, "-c", 64, "-n", -1, "--ignore-eos", "--json")
    assert json.loads(result.stdout)["choices"][0]["finish_reason"] == "length"
    assert "the context of 64 tokens is full; raise it with -c" in result.stderr
