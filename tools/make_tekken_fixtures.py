#!/usr/bin/env python3
"""Write a small tekken.json into tests/data/text, and what the mistral-common package makes of it."""

import base64
import json
import random
import tempfile
from pathlib import Path
from typing import Any

from mistral_common.tokens.tokenizers.tekken import Tekkenizer

DATA = Path(__file__).resolve().parent.parent / "tests" / "data" / "text"
SPECIAL_COUNT = 24
RANKS_USED = 400
RANKS_LISTED = 440

PREFIX = r"[^\r\n\p{L}\p{N}]?"
UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
NOT_WORDS = r"\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
PATTERN = f"{PREFIX}{UPPER}*{LOWER}+|{PREFIX}{UPPER}+{LOWER}*|{NOT_WORDS}"

TEXTS = [
    "the theory of the other thing is that it's there",
    "aaaaaaa banana bananas abab",
    "camelCase HTTPServer ÉCOLE École e\u0301cole",
    "a://b.c/\n/d 12345 ²٣",
    "  the \t\r\n\n  cat \u00a0\u180e ",
    "日本語の日本 привет नमस्ते 😀\x00",
    "<s>[INST][THINK]<SPECIAL_23></s>",
    "",
]


def ranked_tokens() -> list[bytes]:
    """Pieces of the texts in random order: many cross a split, or outrank the pieces that they join."""
    chance = random.Random(0)
    tokens = dict.fromkeys([*(bytes([byte]) for byte in range(256)), b" banana", b"aaa", b"aa"])
    while len(tokens) < RANKS_LISTED:
        text = chance.choice(TEXTS[:-1]).encode()
        start = chance.randrange(len(text))
        tokens.setdefault(text[start : start + chance.choice((2, 2, 2, 3, 3, 4))])
    return list(tokens)


def load(document: dict[str, Any]) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "tekken.json"
        path.write_text(json.dumps(document))
        return Tekkenizer.from_file(path)


def special_tokens(tokenizer: Any) -> list[str]:
    return [tokenizer.id_to_piece(token) for token in range(SPECIAL_COUNT)]


def main() -> None:
    older = {
        "config": {
            "pattern": PATTERN,
            "num_vocab_tokens": RANKS_LISTED,
            "default_vocab_size": SPECIAL_COUNT + RANKS_USED,
            "default_num_special_tokens": SPECIAL_COUNT,
            "version": "v7",
        },
        "vocab": [
            {"rank": rank, "token_bytes": base64.b64encode(token).decode(), "token_str": None}
            for rank, token in enumerate(ranked_tokens())
        ],
    }
    listed = [
        {"rank": rank, "token_str": name, "is_control": name != "[THINK]"}
        for rank, name in enumerate(["<unk>", "<s>", "</s>", "[THINK]", "[INST]"])
    ]
    document = older | {"special_tokens": listed}
    tokenizer = load(document)
    cases = {
        "texts": [{"text": text, "ids": tokenizer.encode(text, bos=True, eos=False)} for text in TEXTS],
        "listed_special_tokens": special_tokens(tokenizer),
        "default_special_tokens": special_tokens(load(older)),
    }
    for name, value in (("tokenizers/tekken.json", document), ("tekken_cases.json", cases)):
        (DATA / name).write_text(json.dumps(value, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
