"""The embedding routes against the references, as tools/record_hidden_states.py recorded them."""

import json

import numpy as np
import pytest

from api_support import FAMILIES, Api, encoded, message
from comparison.hidden_states import PROMPTS, project, record_path
from comparison.pictures import picture_file

# Of the difference's length to the expected vector's. Each product's 16-bit inputs bring about 1e-4.
TOLERANCE = 2e-3
POOLINGS = ["mean", "cls", "last", "none"]


def raw_input(api, turn, scratch):
    """The rendered chat, with its pictures at the markers."""
    parts = [part.get("text") or picture_file(part["image"], scratch).read_bytes() for part in turn["parts"]]
    text = api.post("/apply-template", messages=[message(turn["role"], *parts)])["prompt"]
    pictures = [encoded(part) for part in parts if isinstance(part, bytes)]
    return {"prompt_string": text, "multimodal_data": pictures} if pictures else text


def assert_close(actual, expected):
    assert np.shape(actual) == np.shape(expected)
    error = np.linalg.norm(np.subtract(actual, expected)) / np.linalg.norm(expected)
    print(f"relative error {error:.1e}")
    assert error < TOLERANCE


def assert_parity(start_server, model, pooling, scratch):
    api = Api(start_server("--embeddings", "--pooling", pooling, model=model))
    record = json.loads(record_path(model).read_bytes())
    for name, (turn,) in PROMPTS.items():
        content, expected = raw_input(api, turn, scratch), record[name][pooling]
        rows = np.array(api.post("/embeddings", content=content, embd_normalize=-1)[0]["embedding"])
        if pooling == "none":
            assert_close(project(rows), expected)
            continue
        assert_close(rows, [expected])
        reply = api.openai.embeddings.create(model="any", input=content)
        assert reply.usage.prompt_tokens == len(record[name]["none"])
        assert_close(reply.data[0].embedding, expected / np.linalg.norm(expected))


@pytest.mark.parametrize("pooling", POOLINGS)
@pytest.mark.parametrize("kind", [*FAMILIES, "docling"])
def test_tiny_checkpoint(start_server, kind, pooling, tmp_path):
    assert_parity(start_server, kind, pooling, tmp_path)


@pytest.mark.hub
@pytest.mark.parametrize("pooling", ["mean", "none"])
def test_real_weights(start_server, real_model, pooling, tmp_path):
    assert_parity(start_server, real_model, pooling, tmp_path)
