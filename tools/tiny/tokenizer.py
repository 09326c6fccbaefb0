"""A byte-level BPE vocabulary of a few hundred tokens."""

from collections.abc import Sequence

# Each becomes one token, merged from left to right.
WORDS = ("\n\n", " the", " this", " is", " image", " in", " and", " of", " a", "What", "User", "Assistant")
BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True}
ADDED_TOKEN_FLAGS = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False}


def _byte_characters() -> list[str]:
    """The character that spells each byte: itself if it is visible in Latin-1, else one from U+0100 on."""
    hidden = [*range(0x21), *range(0x7F, 0xA1), 0xAD]
    return [chr(0x100 + hidden.index(byte) if byte in hidden else byte) for byte in range(256)]


class ByteTokenizer:
    """Ids 0 to 255 are the bytes. Merged tokens follow, then the control tokens."""

    def __init__(self, control_tokens: Sequence[str]) -> None:
        characters = _byte_characters()
        self.merges: dict[str, tuple[str, str]] = {}
        for word in WORDS:
            spelled = "".join(characters[byte] for byte in word.encode())
            for end in range(1, len(spelled)):
                self.merges[spelled[: end + 1]] = (spelled[:end], spelled[end])
        self.control_tokens = control_tokens
        self.ids = {token: index for index, token in enumerate([*characters, *self.merges, *control_tokens])}

    def to_json(self, split_digits: bool) -> dict[str, object]:
        digits = {"type": "Digits", "individual_digits": True}
        digits_first = {"type": "Sequence", "pretokenizers": [digits, BYTE_LEVEL]}
        return {
            "version": "1.0",
            "truncation": None,
            "padding": None,
            "added_tokens": [
                {"id": self.ids[token], "content": token, **ADDED_TOKEN_FLAGS, "special": True}
                for token in self.control_tokens
            ],
            "normalizer": None,
            "pre_tokenizer": digits_first if split_digits else BYTE_LEVEL,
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
