"""The requests that the measures send. fovea and llama-server take them alike."""

import json
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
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


class Reply(NamedTuple):
    start: float  # of the request, by time.monotonic
    end: float
    text: bytes


@cache
def example_photo() -> Image.Image:
    return Image.open(ROOT / PHOTO).convert("RGB")


def unseen_photo(seed: int) -> Image.Image:
    """The example photo, with faint noise that makes every tile new."""
    pixels = np.asarray(example_photo())
    return Image.fromarray(pixels ^ np.random.default_rng(seed).integers(0, 8, pixels.shape, np.uint8))


def story(number: int, tokens: int) -> Request:
    body = {"prompt": f"Story {number}. Once upon a time there was", "n_predict": tokens, "temperature": 0}
    return Request("/completion", body | {"ignore_eos": True, "cache_prompt": False})


def _body(request: Request, stream: bool) -> bytes:
    return json.dumps(request.body | {"stream": stream}).encode()


@contextmanager
def _posted(url: str, path: str, body: bytes) -> Iterator[HTTPConnection]:
    address = urlsplit(url)
    with closing(HTTPConnection(address.netloc, timeout=PATIENCE)) as connection:
        connection.request("POST", address.path + path, body, {"Content-Type": "application/json"})
        yield connection


def sent(url: str, request: Request, stream: bool) -> AbstractContextManager[HTTPConnection]:
    """The client leaves at the end of the block, whether or not it has read the reply."""
    return _posted(url, request.path, _body(request, stream))


def reply_of(url: str, connection: HTTPConnection) -> HTTPResponse:
    response = connection.getresponse()
    if response.status != 200:
        raise BenchError(f"{url} answered {response.status}: {response.read().decode(errors='replace')}")
    return response


def timed(url: str, request: Request, stream: bool = False) -> Reply:
    """The times leave out the client's work on JSON."""
    body = _body(request, stream)
    start = time.monotonic()
    with _posted(url, request.path, body) as connection:
        text = reply_of(url, connection).read()
        return Reply(start, time.monotonic(), text)


def post(url: str, request: Request) -> Any:
    return json.loads(timed(url, request).text)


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
    with sent(url, request, stream=True) as connection, reply_of(url, connection) as response:
        yield _events(url, response)
