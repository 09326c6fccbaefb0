"""BPE vocabularies of a few hundred tokens: one byte-level, one with byte fallback."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

# Each becomes one token, merged from left to right.
WORDS = ("\n\n", " the", " this", " is", " image", " in", " and", " of", " a", "What", "User", "Assistant")
BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True}
DIGITS_FIRST = {
    "type": "Sequence",
    "pretokenizers": [{"type": "Digits", "individual_digits": True}, BYTE_LEVEL],
}
SPACE_MARK = "\u2581"
MARK_SPACES = {"type": "Replace", "pattern": {"String": " "}, "content": SPACE_MARK}
FALLBACK_DECODERS = (
    {"type": "Replace", "pattern": {"String": SPACE_MARK}, "content": " "},
    {"type": "ByteFallback"},
    {"type": "Fuse"},
)


def split_by(pattern: str) -> dict[str, object]:
    """A byte-level pre-tokenizer with a pattern of its own."""
    split = {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False}
    return {"type": "Sequence", "pretokenizers": [split, {**BYTE_LEVEL, "use_regex": False}]}


def starting_with(token: str, ids: Mapping[str, int]) -> dict[str, object]:
    """A post-processor that adds a start token."""
    start = {"SpecialToken": {"id": token, "type_id": 0}}
    first, second = ({"Sequence": {"id": name, "type_id": 0}} for name in "AB")
    return {
        "type": "TemplateProcessing",
        "single": [start, first],
        "pair": [start, first, start, second],
        "special_tokens": {token: {"id": token, "ids": [ids[token]], "tokens": [token]}},
    }


def _byte_characters() -> list[str]:
    """The character that spells each byte: itself if it is visible in Latin-1, else one from U+0100 on."""
    hidden = [*range(0x21), *range(0x7F, 0xA1), 0xAD]
    return [chr(0x100 + hidden.index(byte) if byte in hidden else byte) for byte in range(256)]


def _merges(words: Iterable[str]) -> dict[str, tuple[str, str]]:
    return {word[: end + 1]: (word[:end], word[end]) for word in words for end in range(1, len(word))}


def added_token(id_: int, token: str, rstrip: bool, special: bool = True) -> dict[str, object]:
    flags = {"single_word": False, "lstrip": False, "rstrip": rstrip, "normalized": False, "special": special}
    return {"id": id_, "content": token, **flags}


class ByteTokenizer:
    """The bytes come first. Merged tokens follow, then the control tokens, of which `ordinary` are text."""

    def __init__(
        self,
        control_tokens: Sequence[str],
        rstrip: Collection[str] = (),
        missing_bytes: Collection[int] = (),
        ordinary: Collection[str] = (),
    ) -> None:
        characters = _byte_characters()
        self.merges = _merges("".join(characters[byte] for byte in word.encode()) for word in WORDS)
        self.control_tokens = control_tokens
        self.rstrip = rstrip
        self.ordinary = ordinary
        present = [character for byte, character in enumerate(characters) if byte not in missing_bytes]
        self.ids = {token: index for index, token in enumerate([*present, *self.merges, *control_tokens])}

    def to_json(self, pre_tokenizer: Mapping[str, object]) -> dict[str, Any]:
        return {
            "version": "1.0",
            "truncation": None,
            "padding": None,
            "added_tokens": [
                added_token(self.ids[token], token, token in self.rstrip, special=token not in self.ordinary)
                for token in self.control_tokens
            ],
            "normalizer": None,
            "pre_tokenizer": pre_tokenizer,
            "post_processor": None,
            "decoder": BYTE_LEVEL,
            "model": {
                "type": "BPE",
                "unk_token": None,
                "byte_fallback": False,
                "vocab": {token: id_ for token, id_ in self.ids.items() if token not in self.control_tokens},
                "merges": list(self.merges.values()),
            },
        }


class FallbackTokenizer:
    """Llama 2's kind: a mark before every stretch of text, bytes for rare characters, and a start token."""

    FIRST_TOKENS = ("<unk>", "<s>", "</s>")

    def __init__(self, control_tokens: Sequence[str], rstrip: Collection[str]) -> None:
        self.merges = _merges(word.replace(" ", SPACE_MARK) for word in WORDS if "\n" not in word)
        self.control_tokens = control_tokens
        self.rstrip = rstrip
        fallback = [f"<0x{byte:02X}>" for byte in range(256)]
        characters = [SPACE_MARK, *map(chr, range(0x21, 0x7F))]
        tokens = [*self.FIRST_TOKENS, *fallback, *characters, *self.merges, *control_tokens]
        self.ids = {token: index for index, token in enumerate(tokens)}

    def to_json(self) -> dict[str, Any]:
        return {
            "version": "1.0",
            "truncation": None,
            "padding": None,
            "added_tokens": [
                added_token(self.ids[token], token, token in self.rstrip, special=token != "</s>")
                for token in (*self.FIRST_TOKENS, *self.control_tokens)
            ],
            "normalizer": {
                "type": "Sequence",
                "normalizers": [
                    {"type": "Prepend", "prepend": SPACE_MARK},
                    MARK_SPACES,
                ],
            },
            "pre_tokenizer": None,
            "post_processor": starting_with("<s>", self.ids),
            "decoder": {
                "type": "Sequence",
                "decoders": [*FALLBACK_DECODERS, {"type": "Strip", "content": " ", "start": 1, "stop": 0}],
            },
            "model": {
                "type": "BPE",
                "unk_token": "<unk>",
                "fuse_unk": True,
                "byte_fallback": True,
                "vocab": {token: id_ for token, id_ in self.ids.items() if token not in self.control_tokens},
                "merges": [" ".join(pair) for pair in self.merges.values()],
            },
        }
