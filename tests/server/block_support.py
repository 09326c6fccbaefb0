"""Clients for the Responses and Messages routes that hold every reply to the official types, and fixtures."""

import functools
import json
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import anthropic
import httpx2
import pytest
from anthropic.types import Message, RawMessageStreamEvent
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import TypeAdapter

from api_support import Api, encoded
from server_process import PATIENCE, data_url
from tiny.templates import hermes

RESPONSES, MESSAGES, COUNT = "/v1/responses", "/v1/messages", "/v1/messages/count_tokens"
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}

# Reasoning, a text and two calls. No piece may come twice, and a byte tokenizer decodes only ASCII ones.
THOUGHT = ["<think>\n", "Rain", " maybe.", "\n</think>\n\n"]
SCRIPT = [
    *THOUGHT,
    "Let me",
    " look.",
    '\n<tool_call>\n{"name": "weather", "arguments": {"city": ',
    r'"Z\u00fcr',
    'ich"}}\n</tool_call>',
    '\n<tool_call>\n{"name": "clock", "arguments": {"city": ',
    '"Oslo"}}\n</tool_call>',
]
INSIDE_FIRST_CALL = SCRIPT.index(r'"Z\u00fcr') + 1


@functools.cache
def adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def strictly(kind: Any, value: Any) -> Any:
    """The clients themselves take whatever comes."""
    adapter(kind).validate_json(json.dumps(value), strict=True)
    return value


def named_events(api: Api, path: str, **body: Any) -> list[Any]:
    response = api.http.post(path, json={"stream": True, **body})
    assert response.status_code == 200, response.text
    *texts, rest = response.content.decode().split("\n\n")
    assert rest == ""
    events = []
    for text in texts:
        name, data = text.split("\n")
        events.append(json.loads(data.removeprefix("data: ")))
        assert name == f"event: {events[-1]['type']}"
    return events


def respond(api: Api, **body: Any) -> Any:
    return strictly(Response, api.post(RESPONSES, **{"temperature": 0, **body}))


def response_events(api: Api, **body: Any) -> list[Any]:
    events = named_events(api, RESPONSES, **{"temperature": 0, **body})
    assert [event["sequence_number"] for event in events] == list(range(len(events)))
    return [strictly(ResponseStreamEvent, event) for event in events]


def send_message(api: Api, **body: Any) -> Any:
    return strictly(Message, api.post(MESSAGES, **{"temperature": 0, **body}))


def message_events(api: Api, **body: Any) -> list[Any]:
    events = named_events(api, MESSAGES, **{"temperature": 0, **body})
    return [e if e["type"] in ("ping", "error") else strictly(RawMessageStreamEvent, e) for e in events]


def outline(events: list[Any]) -> list[str]:
    """The types, of which a run counts once."""
    types = [event["type"].removeprefix("response.") for event in events]
    return [kind for before, kind in zip([None, *types], types, strict=False) if kind != before]


def input_image(data: bytes, **more: str) -> dict[str, Any]:
    return {"type": "input_image", "image_url": data_url(data), **more}


def media_block(data: bytes, kind: str = "image") -> dict[str, Any]:
    media_type = "image/png" if kind == "image" else "application/pdf"
    return {"type": kind, "source": {"type": "base64", "media_type": media_type, "data": encoded(data)}}


def text_block(text: str, kind: str = "text") -> dict[str, Any]:
    return {"type": kind, "text": text}


def user(*content: Any) -> dict[str, Any]:
    return {"role": "user", "content": content[0] if isinstance(content[0], str) else list(content)}


@pytest.fixture
def claude() -> Iterator[Callable[..., anthropic.Anthropic]]:
    """claude(api, key="none"): Anthropic's client."""
    with httpx2.Client(timeout=PATIENCE, trust_env=False, verify=False) as http:
        yield lambda api, key="none": anthropic.Anthropic(
            base_url=str(api.http.base_url), api_key=key, max_retries=0, http_client=http
        )


@pytest.fixture(scope="session")
def caller(family_api: Callable[..., Api], scripted_model: Callable[..., Path]) -> Api:
    """Writes SCRIPT."""
    model = scripted_model(SCRIPT, "smolvlm", ordinary=True, template=hermes(thinks=True))
    return family_api(model, "--temp", "0")


@pytest.fixture(scope="session")
def failing(family_api: Callable[..., Api], scripted_model: Callable[..., Path]) -> Api:
    """Writes "Fine so far", and then its numbers are not finite."""
    folder = scripted_model(["Fine", " so far", " never"], "smolvlm", ordinary=True)
    added = json.loads((folder / "tokenizer.json").read_text())["added_tokens"]
    (row,) = (token["id"] for token in added if token["content"] == " so far")
    weights = bytearray((folder / "model.safetensors").read_bytes())
    (length,) = struct.unpack_from("<Q", weights)
    table = json.loads(weights[8 : 8 + length])["model.text_model.embed_tokens.weight"]
    assert table["dtype"] == "BF16"
    struct.pack_into(
        "<H", weights, 8 + length + table["data_offsets"][0] + 2 * row * table["shape"][1], 0x7FC0
    )
    (folder / "model.safetensors").write_bytes(weights)
    return family_api(folder, "--temp", "0", "--no-speculate")
