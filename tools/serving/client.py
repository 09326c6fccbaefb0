"""The requests that the measures send. fovea and llama-server take them alike."""

import base64
import io
import json
import random
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from http.client import HTTPConnection, HTTPResponse
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import numpy as np
from PIL import Image

from comparison.cases import PHOTO
from comparison.pictures import ROOT

PATIENCE = 1800  # a peer on two cores works for many minutes on ten pages


class BenchError(Exception):
    """A measure cannot be taken."""


class Request(NamedTuple):
    path: str
    body: dict[str, Any]


@cache
def _photo() -> Image.Image:
    return Image.open(ROOT / PHOTO).convert("RGB")


def unseen_picture(seed: int) -> str:
    """A data URL of the example photo, with faint noise that makes every tile new."""
    pixels = np.asarray(_photo())
    file = io.BytesIO()
    noise = np.random.default_rng(seed).integers(0, 8, pixels.shape, np.uint8)
    Image.fromarray(pixels ^ noise).save(file, "PNG", compress_level=1)
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()


def about_picture(url: str, system: str = "Be brief.") -> Request:
    """Asks for one token."""
    parts = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": "What is this?"}]
    messages = [{"role": "system", "content": system}, {"role": "user", "content": parts}]
    return Request("/v1/chat/completions", {"messages": messages, "max_tokens": 1, "temperature": 0})


def _completion(prompt: str | list[int], tokens: int) -> Request:
    body = {
        "prompt": prompt,
        "n_predict": tokens,
        "temperature": 0,
        "ignore_eos": True,
        "cache_prompt": False,
    }
    return Request("/completion", body)


def story(number: int, tokens: int) -> Request:
    return _completion(f"Story {number}. Once upon a time there was", tokens)


def long_prompt(seed: int, tokens: int) -> Request:
    """The ids are ordinary tokens in every vocabulary, the tiny ones included."""
    return _completion(random.Random(seed).choices(range(100, 250), k=tokens), 1)


@contextmanager
def sent(url: str, request: Request, stream: bool) -> Iterator[HTTPConnection]:
    """The client leaves at the end of the block, whether or not it has read the reply."""
    address = urlsplit(url)
    body = json.dumps(request.body | {"stream": stream}).encode()
    with closing(HTTPConnection(address.netloc, timeout=PATIENCE)) as connection:
        connection.request("POST", address.path + request.path, body, {"Content-Type": "application/json"})
        yield connection


def _reply(url: str, connection: HTTPConnection) -> HTTPResponse:
    response = connection.getresponse()
    if response.status != 200:
        raise BenchError(f"{url} answered {response.status}: {response.read().decode(errors='replace')}")
    return response


def post(url: str, request: Request) -> Any:
    with sent(url, request, stream=False) as connection:
        return json.load(_reply(url, connection))


def _events(url: str, response: HTTPResponse) -> Iterator[Any]:
    for line in response:
        if line.startswith(b"data: "):
            event = json.loads(line.removeprefix(b"data: "))
            if "error" in event:
                raise BenchError(f"{url} ended a stream with {event['error']}")
            yield event


@contextmanager
def streamed(url: str, request: Request) -> Iterator[Iterator[Any]]:
    """The events of a raw completion."""
    with sent(url, request, stream=True) as connection, _reply(url, connection) as response:
        yield _events(url, response)
