"""The routes on real weights."""

import numpy as np
import pytest

from api_support import ask, encoded, trace
from cli_support import PHOTO

pytest_plugins = ["api_fixtures"]

pytestmark = pytest.mark.hub

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
QUESTION = ask(PHOTO.read_bytes(), "What is this?")


@pytest.fixture
def real(family_api, fovea):
    pulled = fovea("pull", MODEL, check=False)
    if "cannot reach" in pulled.stderr:
        pytest.skip(f"{MODEL} WAS NOT SERVED: {pulled.stderr}")
    return family_api(MODEL, "--image-max-tokens", "64")


def test_a_photo_in_a_chat_and_in_a_raw_prompt(real):
    reply = real.chat(QUESTION, ignore_eos=False)
    text = reply.choices[0].message.content
    assert "coffee" in text.lower()
    chunks = real.chat(QUESTION, ignore_eos=False, stream=True)
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == text

    templated = real.post("/apply-template", messages=QUESTION)["prompt"]
    raw = real.complete(
        {"prompt_string": templated, "multimodal_data": [encoded(PHOTO.read_bytes())]}, ignore_eos=False
    )
    assert raw["tokens"] == [token for token, _ in trace(reply)]
    assert raw["timings"]["prompt_n"] == 1


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_text_routes(real):
    completion = real.openai.completions.create(
        model="any", prompt="Monday, Tuesday, Wednesday,", temperature=0, stop=","
    )
    assert (completion.choices[0].text, completion.choices[0].finish_reason) == (" Thursday", "stop")

    texts = ["A cat sleeps on the sofa", "A kitten naps on the couch", "Interest rates rose in March"]
    cat, kitten, rates = (
        item.embedding for item in real.openai.embeddings.create(model="any", input=texts).data
    )
    assert np.dot(cat, kitten) > np.dot(cat, rates)
