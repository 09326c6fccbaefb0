"""Work as HTTP requests, which fovea and llama-server take alike."""

import base64
import json
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from serving.client import BenchError, Request, timed
from suite.work import Chat, Document, Sample, Texts

PROMPT_COUNT = re.compile(rb'"(?:prompt_tokens|input_tokens|tokens_evaluated)": ?(\d+)')
NEW_COUNT = re.compile(rb'"(?:completion_tokens|output_tokens|tokens_predicted)": ?(\d+)')
STREAM_ERROR = re.compile(rb'"error": ?(\{.*)')


def _base64(file: Path) -> str:
    return base64.b64encode(file.read_bytes()).decode()


def _url(file: Path) -> str:
    return "data:image/jpeg;base64," + _base64(file)


def _messages(chat: Chat, text_type: str, image_part: Callable[[Path], Any]) -> list[Any]:
    return [
        {
            "role": turn.role,
            "content": [*map(image_part, turn.images), {"type": text_type, "text": turn.text}]
            if turn.images
            else turn.text,
        }
        for turn in chat.turns
    ]


def _settings(chat: Chat) -> dict[str, Any]:
    ignores_eos = not (chat.schema or chat.tools)  # llama-server refuses that with a grammar
    return {
        "temperature": chat.temperature,
        "seed": 1,
        "ignore_eos": ignores_eos,
        "cache_prompt": chat.uses_cache,
    }


def chat_completions(chat: Chat) -> Request:
    messages = _messages(chat, "text", lambda file: {"type": "image_url", "image_url": {"url": _url(file)}})
    body = {"messages": messages, "max_tokens": chat.tokens, "n": chat.choices, **_settings(chat)}
    if chat.logprobs:
        body |= {"logprobs": True, "top_logprobs": chat.logprobs}
    if chat.schema:
        body["response_format"] = {"type": "json_schema", "json_schema": {"name": "s", "schema": chat.schema}}
    if chat.tools:
        body |= {"tools": chat.tools, "tool_choice": "required"}
    return Request("/v1/chat/completions", body)


def responses(chat: Chat) -> Request:
    items = _messages(chat, "input_text", lambda file: {"type": "input_image", "image_url": _url(file)})
    items = [item | {"type": "message"} for item in items]
    return Request("/v1/responses", {"input": items, "max_output_tokens": chat.tokens, **_settings(chat)})


def messages(chat: Chat) -> Request:
    def image(file: Path) -> Any:
        source = {"type": "base64", "media_type": "image/jpeg", "data": _base64(file)}
        return {"type": "image", "source": source}

    body = {"messages": _messages(chat, "text", image), "max_tokens": chat.tokens, **_settings(chat)}
    return Request("/v1/messages", body)


def completions(chat: Chat) -> Request:
    body = {"prompt": chat.turns[0].text, "max_tokens": chat.tokens, **_settings(chat)}
    return Request("/v1/completions", body)


def embeddings(texts: Texts) -> Request:
    return Request("/v1/embeddings", {"input": texts.texts})


def tokenize(texts: Texts) -> Request:
    return Request("/tokenize", {"content": texts.texts[0]})


def detokenize(texts: Texts) -> Request:
    """An id for each word. They are ordinary tokens in every vocabulary, the tiny ones included."""
    return Request("/detokenize", {"tokens": [100 + n % 100 for n in range(len(texts.texts[0].split()))]})


def ocr(document: Document) -> Request:
    body = {"url": _base64(document.file), "max_tokens": document.tokens, "repetition_detection": False}
    prompt = {"prompt": document.prompt} if document.prompt else {}
    return Request("/v1/ocr", body | prompt | {"cache_prompt": False})


def inspect(file: Path) -> Request:
    return Request("/v1/inspect", {"url": _url(file)})


def _last_count(pattern: re.Pattern[bytes], text: bytes) -> int:
    return int([0, *pattern.findall(text)][-1])


def send(url: str, request: Request, stream: bool = False, copies: int = 1) -> Sample:
    """Sends the copies at once. Replies are looked into only after the clock has stopped."""
    if stream:
        request = Request(request.path, request.body | {"stream_options": {"include_usage": True}})
    with ThreadPoolExecutor(copies) as pool:
        replies = list(pool.map(lambda _: timed(url, request, stream), range(copies)))
    for reply in replies:
        if error := STREAM_ERROR.search(reply.text):
            raise BenchError(f"{url} ended a stream with {error[1].decode(errors='replace')}")
    return Sample(
        max(reply.end for reply in replies) - min(reply.start for reply in replies),
        sum(_last_count(PROMPT_COUNT, reply.text) for reply in replies),
        sum(_last_count(NEW_COUNT, reply.text) for reply in replies),
    )


def send_chat(url: str, chat: Chat, form: Callable[[Chat], Request], stream: bool = False) -> Sample:
    if chat.earlier:
        send(url, form(chat.earlier))
    return send(url, form(chat), stream, chat.streams)


def converse(url: str, chat: Chat) -> Sample:
    """Asks the user's turns one by one, each after the model's own answers."""
    request, seconds = chat_completions(chat), 0.0
    history: list[Any] = []
    for question in request.body["messages"][::2]:
        history.append(question)
        reply = timed(url, Request(request.path, request.body | {"messages": history}))
        history.append(json.loads(reply.text)["choices"][0]["message"])
        seconds += reply.end - reply.start
    return Sample(seconds)
