"""The routes on real weights."""

from typing import Literal

import numpy as np
import openai
import pytest
from pydantic import BaseModel, Field

from api_support import ask, encoded, trace
from cli_support import PHOTO

pytest_plugins = ["api_fixtures"]

pytestmark = pytest.mark.hub

QUESTION = ask(PHOTO.read_bytes(), "What is this?")


@pytest.fixture
def real(family_api, real_model):
    return family_api(real_model, "--image-max-tokens", "64")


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


class Scene(BaseModel):
    drink: Literal["beer", "coffee", "wine"]
    cups: int = Field(ge=0, le=9)
    things: list[Literal["spoon", "saucer", "bicycle"]] = Field(max_length=2)


DESCRIBE = ask(
    PHOTO.read_bytes(), "Say as JSON which drink this is, in how many cups, and what else is there."
)


def test_parse_with_a_pydantic_model(real):
    reply = real.openai.chat.completions.parse(
        model="any", messages=DESCRIBE, response_format=Scene, temperature=0
    )
    assert reply.choices[0].message.parsed.drink == "coffee"


def test_langchain(real):
    from langchain_openai import ChatOpenAI  # slow to import

    chat = ChatOpenAI(model="any", base_url=str(real.openai.base_url), api_key="none", temperature=0)
    assert chat.with_structured_output(Scene).invoke(DESCRIBE).drink == "coffee"
    # So small a model copies the first value that a tool's description lists.
    assert isinstance(chat.with_structured_output(Scene, method="function_calling").invoke(DESCRIBE), Scene)


def test_a_tool_calling_loop(real):
    class Price(BaseModel):
        """The price of a drink."""

        drink: Literal["beer", "coffee", "wine"]

    def turn(choice):
        tools = [openai.pydantic_function_tool(Price)]
        settings = {"temperature": 0, "max_tokens": 60, "parallel_tool_calls": False}
        return real.openai.chat.completions.create(
            model="any", messages=messages, tools=tools, tool_choice=choice, **settings
        ).choices[0]

    messages = ask(PHOTO.read_bytes(), "What does this drink cost?")
    first = turn("required")
    (call,) = first.message.tool_calls
    assert (first.finish_reason, call.function.name) == ("tool_calls", "Price")
    Price.model_validate_json(call.function.arguments)
    messages += [first.message, {"role": "tool", "tool_call_id": call.id, "content": "It costs 4.75 euros."}]
    assert "4.75" in turn("none").message.content


def test_a_responses_stream(real):
    parts = [
        {"type": "input_image", "image_url": DESCRIBE[0]["content"][0]["image_url"]["url"]},
        {"type": "input_text", "text": DESCRIBE[0]["content"][1]["text"]},
    ]
    with real.openai.responses.stream(
        model="any", input=[{"role": "user", "content": parts}], text_format=Scene, temperature=0
    ) as stream:
        text = "".join(event.delta for event in stream if event.type == "response.output_text.delta")
        response = stream.get_final_response()
    assert response.output_parsed == Scene.model_validate_json(text)
    assert response.output_parsed.drink == "coffee"
