"""A client for the tests of the routes, and the requests that they share."""

import base64
import io
import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from typing import Any

import httpx
import numpy as np
from PIL import Image

from server_process import PATIENCE, Server, data_url
from tiny import VISION_FAMILIES

# A software GPU driver is slow, and tests/gpu has the other families.
FAMILIES = ["smolvlm"] if "FOVEA_TEST_GPU" in os.environ else VISION_FAMILIES

GREEDY = {"temperature": 0, "max_tokens": 8, "ignore_eos": True}
# Every token is about equally likely, so that the answer holds every kind of byte.
NOISE = {"temperature": 100, "top_k": 0, "top_p": 1, "min_p": 0, "seed": 1, "ignore_eos": True}
# A pass for each token.
NO_DRAFTS = {"speculative.n_max": 0}
CHAT = "/v1/chat/completions"


def picture(seed: int, size: tuple[int, int] = (90, 60), kind: str = "PNG") -> bytes:
    pixels = np.random.default_rng(seed).integers(0, 256, (size[1], size[0], 3), dtype=np.uint8)
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind)
    return file.getvalue()


def encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()


def image_part(data: bytes, **more: str) -> dict[str, Any]:
    return {"type": "image_url", "image_url": {"url": data_url(data), **more}}


def file_object(data: bytes, name: str = "a.pdf") -> dict[str, str]:
    return {"filename": name, "file_data": data_url(data, "application/pdf")}


def opened(url: str) -> Image.Image:
    """The picture in a data URL."""
    label, data = url.split(";base64,")
    image = Image.open(io.BytesIO(base64.b64decode(data, validate=True)))
    assert label == f"data:{Image.MIME[image.format or '']}"
    return image


def message(role: str, *parts: str | bytes | dict[str, Any]) -> dict[str, Any]:
    """Bytes are an image."""

    def part(value: str | bytes | dict[str, Any]) -> dict[str, Any]:
        if isinstance(value, str):
            return {"type": "text", "text": value}
        return image_part(value) if isinstance(value, bytes) else value

    return {"role": role, "content": [part(value) for value in parts]}


def ask(*parts: str | bytes | dict[str, Any]) -> list[dict[str, Any]]:
    return [message("user", *parts)]


def trace(reply: Any, choice: int = 0) -> list[tuple[int, float]]:
    """A chat answer's tokens and their log-probabilities."""
    return [(token.id, token.logprob) for token in reply.choices[choice].logprobs.content]


def wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the server never got there"
        time.sleep(0.01)


class Api:
    """A running server, through the openai client or plain HTTP."""

    def __init__(self, server: Server):
        self.http = server.http
        self.openai = server.openai

    def get(self, path: str) -> Any:
        return self._json(self.http.get(path))

    def post(self, path: str, **body: Any) -> Any:
        return self._json(self.http.post(path, json=body))

    def chat(self, messages: Any, stream: bool = False, **fields: Any) -> Any:
        """Eight greedy tokens with their log-probabilities, unless the fields say otherwise."""
        extra = {**GREEDY, "logprobs": True, "top_logprobs": 0, **fields}
        return self.openai.chat.completions.create(
            model="any", messages=messages, stream=stream, extra_body=extra
        )

    def complete(self, prompt: Any, **fields: Any) -> Any:
        return self.post("/completion", prompt=prompt, **{**GREEDY, "return_tokens": True, **fields})

    def events(self, path: str, **body: Any) -> list[Any]:
        """A whole stream, in which [DONE] stays a string."""
        response = self.http.post(path, json={"stream": True, **body})
        assert response.status_code == 200, response.text
        assert response.headers["content-type"].startswith("text/event-stream")
        *events, rest = response.content.decode().split("\n\n")
        assert rest == ""
        data = [event.removeprefix("data: ") for event in events if not event.startswith(":")]
        return [text if text == "[DONE]" else json.loads(text) for text in data]

    def send(self, path: str, **body: Any) -> closing[HTTPConnection]:
        """A request whose reply is not read yet."""
        connection = HTTPConnection(self.http.base_url.host, self.http.base_url.port, timeout=PATIENCE)
        connection.request("POST", path, json.dumps(body))
        return closing(connection)

    def refusal(self, path: str, status: int = 400, **body: Any) -> Any:
        response = self.http.post(path, json=body)
        assert response.status_code == status, response.text
        error = response.json()["error"]
        assert error["code"] == status
        return error

    def metrics(self) -> dict[str, float]:
        lines = self.http.get("/metrics").raise_for_status().text.splitlines()
        return {name: float(value) for name, value in (x.split() for x in lines if not x.startswith("#"))}

    def wait_for_load(self, working: int, waiting: int) -> None:
        def load() -> tuple[float, float]:
            metrics = self.metrics()
            return metrics["llamacpp:requests_processing"], metrics["llamacpp:requests_deferred"]

        wait_until(lambda: load() == (working, waiting))

    @contextmanager
    def growth(self) -> Iterator[dict[str, float]]:
        """Afterwards holds how much each metric grew during the block."""
        before = self.metrics()
        grown: dict[str, float] = {}
        yield grown
        grown.update({name: value - before.get(name, 0) for name, value in self.metrics().items()})

    @staticmethod
    def _json(response: httpx.Response) -> Any:
        assert response.status_code == 200, response.text
        return json.loads(response.content.decode())
