"""Predictions and drafts, with a model that writes thirty different words."""

import json

import pytest

from api_support import CHAT, NO_DRAFTS, ask, file_object, trace
from document_files import write_pdf

pytest_plugins = ["api_fixtures"]

WORDS = [f" word{number:02}" for number in range(30)]
TEXT = "".join(WORDS)
DRAFTED = "llamacpp:spec_decode_num_draft_tokens_total"
ACCEPTED = "llamacpp:spec_decode_num_accepted_tokens_total"


def predicting(content):
    return {"type": "content", "content": content}


@pytest.fixture(scope="module")
def model(scripted_model):
    return scripted_model(WORDS)


@pytest.fixture(scope="module")
def writer(family_api, model):
    return family_api(model)


def write(api, content, **fields):
    return api.openai.chat.completions.create(
        model="any",
        messages=ask("Write"),
        temperature=0,
        logprobs=True,
        prediction=predicting(content),
        extra_body=fields,
    )


@pytest.mark.parametrize(
    "content", [TEXT, [{"type": "text", "text": part} for part in (TEXT[:10], TEXT[10:])]]
)
def test_a_right_prediction_saves_passes(writer, content):
    with writer.growth() as grown:
        reply = write(writer, content)
    assert reply.choices[0].message.content == TEXT
    details = reply.usage.completion_tokens_details
    assert details.accepted_prediction_tokens == reply.timings["draft_n_accepted"] == grown[ACCEPTED] > 20
    assert details.rejected_prediction_tokens == 0
    assert grown["llamacpp:n_decode_total"] + grown[ACCEPTED] == reply.usage.completion_tokens


def test_a_wrong_word_is_rejected_and_changes_nothing(writer):
    misprinted = TEXT.replace(WORDS[20], WORDS[3])
    with writer.growth() as grown:
        reply = write(writer, misprinted)
    details = reply.usage.completion_tokens_details
    assert details.rejected_prediction_tokens > 0
    assert reply.timings["draft_n"] == grown[DRAFTED] == grown[ACCEPTED] + details.rejected_prediction_tokens
    assert trace(reply) == trace(write(writer, misprinted, **NO_DRAFTS))


def test_a_stream_has_an_event_for_each_token(writer):
    fields = {"temperature": 0, "prediction": predicting(TEXT), "stream_options": {"include_usage": True}}
    *chunks, last, _ = writer.events(CHAT, messages=ask("Write"), **fields)
    assert [text for chunk in chunks if (text := chunk["choices"][0]["delta"].get("content"))] == WORDS
    assert last["usage"]["completion_tokens_details"]["accepted_prediction_tokens"] > 20


def test_a_request_or_the_server_turns_it_off(writer, family_api, model):
    def outcome(api, **fields):
        reply = api.complete("Write", prediction=predicting(TEXT), **fields)
        return reply["timings"]["draft_n"] > 0, api.get("/slots")[reply["id_slot"]]["speculative"]

    assert outcome(writer) == (True, True)
    assert outcome(writer, **NO_DRAFTS) == (False, False)
    assert outcome(family_api(model, "--no-speculate"), **{"speculative.n_max": 8}) == (False, False)


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"prediction": "text"}, "prediction"),
        ({"prediction": {"content": "text"}}, "prediction.type"),
        ({"prediction": {"type": "text", "content": "text"}}, "prediction.type"),
        ({"prediction": {"type": "content"}}, "prediction.content"),
        ({"prediction": predicting(1)}, "prediction.content"),
        ({"prediction": predicting("x" * (2**23 + 1))}, "prediction.content"),
        ({"prediction": predicting(["text"])}, "prediction.content[0]"),
        ({"prediction": predicting([{"type": "image_url"}])}, "prediction.content[0].type"),
        ({"prediction": predicting([{"type": "text"}])}, "prediction.content[0].text"),
        ({"speculative.n_max": "none"}, "speculative.n_max"),
    ],
)
def test_a_malformed_field_is_named(writer, fields, param):
    assert writer.refusal(CHAT, messages=ask("Write"), **fields)["param"] == param


def test_a_page_is_drafted_from_its_text_layer(writer, tmp_path):
    file = file_object(write_pdf(tmp_path / "a.pdf", [TEXT]).read_bytes())

    def read(**fields):
        with writer.growth() as grown:
            reply = writer.post("/v1/ocr", file=file, straighten=False, text_layer="never", **fields)
        return reply["outputs"], grown[ACCEPTED]

    outputs, accepted = read()
    assert TEXT.strip() in outputs["md"]
    assert accepted > 20
    assert read(**NO_DRAFTS) == (outputs, 0)


def test_run_takes_a_prediction(fovea, model, tmp_path):
    def run(*flags, **options):
        return fovea("run", "-m", model, "-p", "Write", *flags, stdin=TEXT.encode(), **options)

    result = run("--prediction", "-", "--json")
    timings = json.loads(result.stdout)["timings"]
    assert timings["draft_n_accepted"] > 20
    assert f"({timings['draft_n_accepted']} of {timings['draft_n']} drafts accepted)" in result.stderr
    assert "drafts" not in run("--prediction", "-", "--no-speculate").stderr.splitlines()[-1]
    assert "absent.txt" in run("--prediction", tmp_path / "absent.txt", check=False).stderr
    assert "only once" in run("--prediction", "-", "--image", "-", check=False).stderr
