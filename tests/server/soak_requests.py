"""The requests of the soak, and what counts as their answers."""

import json
import random
from dataclasses import dataclass
from typing import Any

from api_support import CHAT, ask, message, picture
from server_process import data_url

CONTEXT = 768
SCHEMA = {
    "type": "object",
    "properties": {"n": {"type": "integer", "maximum": 99}, "s": {"type": "string", "maxLength": 9}},
    "required": ["n", "s"],
}
TOOL = {"type": "function", "function": {"name": "f", "parameters": {"type": "object"}}}
# What differs between two runs of one request.
PASSING = {"id", "item_id", "call_id", "created", "created_at", "completed_at", "timings", "id_slot"}
PASSING |= {"tokens_cached", "prompt_tokens_details", "input_tokens_details"}
# Drafts depend on the load, and Anthropic's input_tokens leaves out those from the cache.
PASSING |= {
    "accepted_prediction_tokens",
    "rejected_prediction_tokens",
    "cache_read_input_tokens",
    "input_tokens",
}


@dataclass(frozen=True)
class Case:
    kind: str
    path: str
    body: bytes
    status: int = 200


def lasting_part(value: Any) -> Any:
    if isinstance(value, list):
        return [lasting_part(item) for item in value]
    if isinstance(value, dict):
        return {key: lasting_part(item) for key, item in value.items() if key not in PASSING}
    return value


def answer_in(body: bytes, is_stream: bool) -> Any:
    if not is_stream:
        return lasting_part(json.loads(body))
    data = [line.removeprefix(b"data: ") for line in body.split(b"\n") if line.startswith(b"data: ")]
    return [item if item == b"[DONE]" else lasting_part(json.loads(item)) for item in data]


def make_cases(count: int) -> list[Case]:
    """They share pictures and beginnings, so that the caches are hit in whole and in part."""
    rng = random.Random(0)
    pictures = [
        picture(seed, (rng.randint(20, 160), rng.randint(20, 160)), rng.choice(["PNG", "JPEG"]))
        for seed in range(count // 4)
    ]

    def words(most: int) -> str:
        return " ".join(rng.choices(["the", "page", "of", "a", "total", "7", "é"], k=rng.randint(1, most)))

    systems = [message("system", words(90)) for _ in range(4)]

    def case(kind: str, path: str, status: int = 200, **body: Any) -> Case:
        return Case(kind, path, json.dumps(body).encode(), status)

    def sampled(**more: Any) -> dict[str, Any]:
        sampling = {
            "temperature": rng.choice([0, 1]),
            "seed": rng.randrange(1000),
            "stream": rng.random() < 0.5,
        }
        return {"max_tokens": rng.randint(1, 24), **sampling, **more}

    def chat(kind: str, *parts: Any, status: int = 200, **more: Any) -> Case:
        messages = [rng.choice(systems), *ask(*parts)]
        return case(kind, CHAT, status, messages=messages, **sampled(logprobs=True, **more))

    def turn() -> list[dict[str, Any]]:
        return [message("user", words(20))]

    def cut(data: bytes) -> bytes:
        return data[: rng.randrange(len(data) // 4, len(data) * 3 // 4)]

    makers = [
        lambda: chat("text", words(20), ignore_eos=True),
        lambda: chat("image", rng.choice(pictures), words(8), ignore_eos=True),
        lambda: chat("image", *rng.sample(pictures, 2), words(8), image_max_tokens=64),
        lambda: chat("long", words(20), ignore_eos=True, max_tokens=rng.randint(100, 280)),
        lambda: chat("choices", rng.choice(pictures), words(8), n=3, stream=False),
        lambda: case("raw", "/v1/completions", prompt=words(120), **sampled(logprobs=1)),
        lambda: case("embedding", "/v1/embeddings", input=[words(60), words(10)]),
        lambda: case("embedding", "/v1/embeddings", messages=ask(rng.choice(pictures), words(8))),
        lambda: chat("schema", rng.choice(pictures), words(8), json_schema=SCHEMA),
        lambda: chat("grammar", words(20), grammar='root ::= ("the " | [0-9])+'),
        lambda: case(
            "tool", CHAT, messages=turn(), tools=[TOOL], tool_choice="required", **sampled(max_tokens=60)
        ),
        lambda: chat("prediction", words(20), prediction={"type": "content", "content": words(40)}),
        lambda: case("response", "/v1/responses", input=words(20), **sampled()),
        lambda: case("message", "/v1/messages", messages=turn(), **sampled()),
        lambda: case("page", "/v1/ocr", url=data_url(rng.choice(pictures)), prompt=words(8), max_tokens=8),
        lambda: chat("bad image", rng.choice([cut(picture(0)), b"no picture"]), words(8), status=400),
        lambda: Case("bad JSON", CHAT, cut(chat("", rng.choice(pictures)).body), 400),
        lambda: chat("too long", "7 é " * CONTEXT, status=400),
    ]
    return [makers[index % len(makers)]() for index in range(count)]
