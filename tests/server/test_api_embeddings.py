"""Embeddings of text and images."""

import numpy as np
import pytest

from api_support import ask, encoded, image_part, picture

pytest_plugins = ["api_fixtures"]


def vector(api, **body):
    (result,) = api.post("/embeddings", **body)
    (row,) = result["embedding"]
    return np.array(row, dtype=np.float32)


def test_base64_and_floats_agree(each_api):
    texts = ["One", "Another"]
    packed = each_api.openai.embeddings.create(model="any", input=texts)
    plain = each_api.openai.embeddings.create(model="any", input=texts, encoding_format="float")
    assert [item.index for item in packed.data] == [0, 1]
    assert packed.usage.prompt_tokens == sum(each_api.complete(text)["tokens_evaluated"] for text in texts)
    for text, first, second in zip(texts, packed.data, plain.data, strict=True):
        expected = vector(each_api, content=text)
        assert len(expected) == each_api.openai.models.list().data[0].meta["n_embd"]
        assert np.array_equal(np.float32(first.embedding), expected)
        assert np.array_equal(np.float32(second.embedding), expected)


def test_images(each_api):
    def marked(seed):
        return {"prompt_string": "<__media__>A picture", "multimodal_data": [encoded(picture(seed))]}

    parts = [{"content": [image_part(picture(1)), {"type": "text", "text": "A picture"}]}]
    assert np.array_equal(vector(each_api, input=parts), vector(each_api, content=marked(1)))
    assert not np.array_equal(vector(each_api, content=marked(1)), vector(each_api, content=marked(2)))


def test_messages_go_through_the_template(api):
    messages = ask(picture(1), "A picture")
    text = api.post("/apply-template", messages=messages, add_generation_prompt=False)["prompt"]
    raw = {"prompt_string": text, "multimodal_data": [encoded(picture(1))]}
    assert np.array_equal(vector(api, messages=messages), vector(api, content=raw))


@pytest.mark.parametrize(
    ("setting", "order", "length"), [(None, 2, 1), (0, np.inf, 32760), (1, 1, 1), (2, 2, 1), (3, 3, 1)]
)
def test_norms(api, setting, order, length):
    raw = vector(api, content="Hi", embd_normalize=-1)
    expected = raw / np.linalg.norm(raw, order) * length
    assert vector(api, content="Hi", embd_normalize=setting) == pytest.approx(expected, rel=1e-5)


def test_without_pooling(api, family_api):
    unpooled = family_api("smolvlm", "--pooling", "none")
    (result,) = unpooled.post("/embedding", content=[70, 71, 72])
    assert len(result["embedding"]) == 3
    mean = vector(api, content=[70, 71, 72], embd_normalize=-1)
    assert np.mean(result["embedding"], axis=0) == pytest.approx(mean, abs=1e-5)
    assert "--pooling" in unpooled.refusal("/v1/embeddings", input="Hi")["message"]
