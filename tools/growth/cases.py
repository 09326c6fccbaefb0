"""What is measured at two sizes, and what lies beyond the server's default limits."""

from collections.abc import Callable
from typing import NamedTuple

from growth import requests as make
from growth.requests import chat
from serving.client import Request
from tiny.templates import QWEN3

MIB = 1 << 20
RENDER = "/apply-template"  # a long prompt's attention would hide all else
# It takes as many steps as a request's `rounds` asks for.
BUSY_TEMPLATE = (
    "{% for a in range(rounds | default(0)) %}{% for b in range(rounds) %}{% endfor %}{% endfor %}"
    "{% for message in messages %}{{ message.role }}: {{ message.content }}\n{% endfor %}"
)
# It keeps the prompt short, however many tools the answer is held to.
FIRST_TOOL_TEMPLATE = QWEN3.replace("for tool in tools", "for tool in tools[:1]")


class Load(NamedTuple):
    name: str
    usual: int
    build: Callable[[int], Request]
    model: str = "smolvlm"  # a tiny model's kind, or "real"
    flags: tuple[str, ...] = ()


class Excess(NamedTuple):
    name: str
    build: Callable[[], Request]
    words: str  # of the refusal
    status: int = 400


def _forced_call(tools: int) -> Request:
    return chat(tools=make.tools(tools), tool_choice="required", max_tokens=40)


def _tokenizing(model: str) -> list[Load]:
    texts: dict[str, Callable[[int], str]] = {
        "prose": make.prose,
        "spaces": lambda size: " " * size,
        "digits": make.digits,
        "one word": make.one_word,
    }

    def load(name: str) -> Load:
        return Load(f"{name}, {model}", 100_000, lambda size: make.tokenize(texts[name](size)), model)

    return [load(name) for name in texts]


LOADS = [
    Load("body bytes", 5 * MIB, lambda n: chat(padding="x" * n)),
    Load("keys in an object", 5000, lambda n: chat(padding={f"key {i:08}": i for i in range(n)})),
    Load("messages", 1000, lambda n: chat(make.turns(n), RENDER), "qwen3-text"),
    Load("parts", 5000, lambda n: chat(make.parts(n), RENDER)),
    Load("images", 20, make.small_images),
    Load("megapixels", 12, make.photo),
    Load("PDF pages", 20, lambda n: make.ocr(make.blank_pdf(n))),
    Load("TIFF pages", 100, lambda n: make.ocr(make.blank_tiff(n))),
    Load("tools", 50, lambda n: chat(path=RENDER, tools=make.tools(n)), "qwen3-text"),
    Load("tools to call", 50, _forced_call, "qwen3-text", ("--chat-template", FIRST_TOOL_TEMPLATE)),
    Load("schema properties", 100, lambda n: make.with_schema(make.properties(n))),
    Load("enum values", 1000, lambda n: make.with_schema({"enum": [f"value {i}" for i in range(n)]})),
    Load("grammar rules", 500, make.grammar_rules),
    Load(
        "stop strings",
        25,
        lambda n: chat(stop=[f"stop {i}" for i in range(n)], max_tokens=200, ignore_eos=True),
    ),
    Load("logit_bias", 5000, lambda n: chat(logit_bias=[[100 + i % 100, 0.01] for i in range(n)])),
    Load(
        "detokenize", 50_000, lambda n: Request("/detokenize", {"tokens": [100 + i % 100 for i in range(n)]})
    ),
    *_tokenizing("real"),
    *_tokenizing("gemma3-text"),
]

# For the tiny SmolVLM with BUSY_TEMPLATE.
EXCESSES = [
    Excess("body", lambda: chat(padding="x" * 101 * MIB), "--max-body-size", 413),
    Excess("nesting", lambda: chat(padding=make.nested(200)), "64 levels"),
    Excess("values", lambda: chat(padding=[0] * 1_100_000), "1000000 values"),
    Excess("messages", lambda: chat([{"role": "user", "content": ""}] * 20_000), "more than 16384"),
    Excess("text", lambda: chat([{"role": "user", "content": "x" * 9 * MIB}]), "8 MiB of text"),
    Excess("context", lambda: chat([{"role": "user", "content": "1 " * (MIB // 2)}]), "context size"),
    Excess("pixels", lambda: make.about_images(make.png_claiming(100_000, 100_000)), "250 megapixels"),
    Excess("images", lambda: make.small_images(257), "--max-images allows 256"),
    Excess("pages", lambda: make.ocr(make.blank_pdf(2001)), "2000 that --max-pages"),
    Excess("schema size", lambda: make.with_schema({"const": "x" * MIB}), "the limit is 1048576"),
    Excess(
        "schema states", lambda: make.with_schema({"type": "string", "pattern": "a.{40}$"}), "20000 states"
    ),
    Excess("grammar size", lambda: make.grammar_rules(40_000), "over 1048576 bytes"),
    Excess("tools", lambda: chat(tools=make.tools(1025)), "more than 1024"),
    Excess("template steps", lambda: chat(chat_template_kwargs={"rounds": 99_999}), "5000000 steps"),
]
