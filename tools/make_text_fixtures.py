#!/usr/bin/env python3
"""Write the expected values in tests/data/text with the tokenizers and transformers packages.

The tokenizers are trained here, one for each shape of pipeline. The templates are those in
tests/data/text/templates and snippets.txt. Nothing is downloaded.
"""

import json
from pathlib import Path
from typing import Any

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, processors, trainers
from tokenizers import pre_tokenizers as pre

from chat_cases import render, template_cases

DATA = Path(__file__).resolve().parent.parent / "tests" / "data" / "text"
MARK = "\u2581"
WORD_PATTERN = r"(?i:'s|'ll)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+|\s*[\r\n]+|\s+(?!\S)|\s+"
QWEN35_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|"
    r"\s*[\r\n]+|\s+(?!\S)|\s+"
)
MARKED_WORDS = "नमस्ते नमस्ते नमस्ते -ते"

CORPUS = [
    "the theory of the other thing is that it's there, and we'll see the sea",
    "The cat sat  on the mat...   then the cats -- all 12 of them -- sat on 1234 mats!\n\n",
    "aaaa aaaaaaaa aaa banana a-a a--a -a- 12 123 1234 3.14 $5 (a+b)=c",
    "café naïve 日本語 日本 한글 <s> <b>\t\t\r\n \u180e",
]
TEXTS = [
    *CORPUS,
    "",
    " ",
    "  the  cat \n\n  IT'S we'LL\t",
    "a  12345 ²½ ٣٤ the3rd",
    "-the--cat-...a -- -",
    "cafe\u0301 a\u0307\u0323 \ufb01 \uff21 \u1112\u1161\u11ab 가\u11a7",
    "😀😀 жж😀ж \x00\x04 \U0010ffff",
    f"a \u180ea\u00a0 \u3000a\x85 \x1c {MARK}{MARK}the",
    "whole whole wholes",
    "<s>the cat</s> the<s><s </s>\n",
    "the \n<left> <right>\u3000 \n\n the <right> <left>",
    "cat cats bobcat _cat cat. écat 日cat",
    "<b><b>bold<b>bol <s><b>",
    "<norm> the<norm>é <norm>",
]
MORE_TEXTS = {
    "qwen35": [MARKED_WORDS],
    "gemma4": ['<|turn>the\n\n<|tool_call>a{b:<|"|>  c<|"|>}<tool_call|>'],
}
ADDED_TOKENS = [
    AddedToken("<s>", special=True, normalized=False),
    AddedToken("</s>", special=True, normalized=False),
    AddedToken("<left>", special=True, normalized=False, lstrip=True),
    AddedToken("<right>", special=True, normalized=False, rstrip=True),
    AddedToken("<norm>", special=True, normalized=True),
    AddedToken("cat", normalized=False, single_word=True),
    AddedToken("<b>", normalized=False),
    AddedToken("<b>bold", normalized=False),
    AddedToken("\n\n", normalized=True),
]
# In Gemma's vocabulary, runs of white space and HTML tags, </s> among them, are added tokens but plain text.
GEMMA_ADDED_TOKENS = [
    AddedToken("<left>", special=True, normalized=False),
    *(
        AddedToken(text, normalized=False)
        for text in ("<s>", "</s>", "<b>", "</b>", "\n", "\n\n", "\t", MARK * 2)
    ),
]
GEMMA4_ADDED_TOKENS = [
    AddedToken(text, special=True, normalized=False)
    for text in ("<s>", "</s>", "<|turn>", "<|tool_call>", "<tool_call|>", '<|"|>')
]


def train(
    pre_tokenizer: Any,
    decoder: Any,
    normalizer: Any = None,
    extra: tuple[str, ...] = (),
    added: list[Any] = ADDED_TOKENS,
    corpus: list[str] = CORPUS,
    **options: Any,
) -> Any:
    """`extra` goes into the vocabulary, though no merge leads to it."""
    tokenizer = Tokenizer(models.BPE(**options))
    tokenizer.normalizer = normalizer
    tokenizer.decoder = decoder
    # Training on whole lines gives merges that cross words, so that a wrong split shows in the ids.
    is_byte_level = isinstance(decoder, decoders.ByteLevel)
    if is_byte_level:
        tokenizer.pre_tokenizer = pre.ByteLevel(add_prefix_space=False, use_regex=False)
    elif isinstance(pre_tokenizer, pre.Metaspace):
        tokenizer.pre_tokenizer = pre.Metaspace(split=False)
    # Byte 4 is left without a token, as in some published vocabularies.
    alphabet = [letter for letter in pre.ByteLevel.alphabet() if letter != "\u0104"] if is_byte_level else []
    trainer = trainers.BpeTrainer(
        vocab_size=330 if is_byte_level else 130, initial_alphabet=alphabet, show_progress=False
    )
    tokenizer.train_from_iterator(corpus, trainer)
    tokenizer.pre_tokenizer = pre_tokenizer

    document = json.loads(tokenizer.to_str())
    vocabulary = document["model"]["vocab"]
    for token in extra:
        vocabulary.setdefault(token, len(vocabulary))
    tokenizer = Tokenizer.from_str(json.dumps(document))
    tokenizer.add_tokens(added)
    return tokenizer


def with_template(tokenizer: Any, template: str) -> Any:
    markers = [(token, tokenizer.token_to_id(token)) for token in ("<s>", "</s>")]
    tokenizer.post_processor = processors.Sequence(
        [processors.ByteLevel(), processors.TemplateProcessing(single=template, special_tokens=markers)]
    )
    return tokenizer


def split_then_bytes(pattern: str) -> Any:
    to_bytes = pre.ByteLevel(add_prefix_space=False, use_regex=False)
    return pre.Sequence([pre.Split(Regex(pattern), "isolated"), to_bytes])


def make_tokenizers() -> dict[str, Any]:
    from_bytes = decoders.ByteLevel()
    join_pieces = [decoders.Replace(MARK, " "), decoders.ByteFallback(), decoders.Fuse()]
    from_pieces = decoders.Sequence([*join_pieces, decoders.Strip(" ", 1, 0)])
    digits_then_bytes = pre.Sequence([pre.Digits(True), pre.ByteLevel(add_prefix_space=False)])
    bytes_then_digits = pre.Sequence([pre.Punctuation("contiguous"), pre.ByteLevel(), pre.Digits(False)])
    mark_spaces = normalizers.Sequence([normalizers.Prepend(MARK), normalizers.Replace(" ", MARK)])
    squeeze = normalizers.Sequence([normalizers.NFKC(), normalizers.Replace(Regex(" {2,}"), " ")])
    # Without 0xF0, an emoji falls through to the unknown token.
    byte_pieces = ("<unk>", *(f"<0x{byte:02X}>" for byte in range(256) if byte != 0xF0))
    pieces: dict[str, Any] = {
        "extra": byte_pieces,
        "unk_token": "<unk>",
        "fuse_unk": True,
        "byte_fallback": True,
    }
    sentencepiece = train(None, from_pieces, mark_spaces, **pieces)
    mistral = train(pre.Metaspace(prepend_scheme="first", split=False), from_pieces, **pieces)
    gemma_steps = (
        pre.Split(" ", "merged_with_previous"),
        decoders.Sequence(join_pieces),
        normalizers.Replace(" ", MARK),
    )
    gemma = train(*gemma_steps, added=GEMMA_ADDED_TOKENS, **pieces)
    gemma4 = train(*gemma_steps, added=GEMMA4_ADDED_TOKENS, **pieces)
    split = train(
        split_then_bytes(WORD_PATTERN), from_bytes, normalizers.NFC(), ("\u0120whole",), ignore_merges=True
    )
    qwen35 = train(
        split_then_bytes(QWEN35_PATTERN),
        from_bytes,
        normalizers.NFC(),
        added=ADDED_TOKENS[:2],
        corpus=[*CORPUS, MARKED_WORDS],
    )
    return {
        "byte_level": train(digits_then_bytes, from_bytes),
        "split": with_template(split, "<s> $A </s>"),
        "punctuation": train(bytes_then_digits, from_bytes, normalizers.NFD()),
        "sentencepiece": with_template(sentencepiece, "<s> $A"),
        "metaspace": train(pre.Metaspace(), decoders.Metaspace(), squeeze, ("<unk>",), unk_token="<unk>"),
        "mistral": with_template(mistral, "<s> $A"),
        "gemma": gemma,
        "gemma4": with_template(gemma4, "<s> $A"),
        "qwen35": qwen35,
    }


def variant_sections() -> list[dict[str, Any]]:
    """Sections that replace those of the metaspace tokenizer."""
    behaviors = ("Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous")
    marks = {"type": "Metaspace", "replacement": MARK, "split": False}
    splits = [
        {"type": "Split", "pattern": pattern, "behavior": behavior, "invert": invert}
        for pattern in ({"String": "a"}, {"Regex": r"\w{2}|-*"})
        for behavior in behaviors
        for invert in (False, True)
    ]
    return [
        *({"pre_tokenizer": split} for split in splits),
        *({"normalizer": None, "pre_tokenizer": marks | {"prepend_scheme": s}} for s in ("first", "never")),
        {"normalizer": {"type": "NFKD"}},
    ]


def compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))


def write_rows(path: Path, rows: list[Any]) -> None:
    path.write_text("[\n" + ",\n".join(map(compact, rows)) + "\n]\n")


def write_tokenizer_fixtures() -> None:
    cases = []
    for name, trained in make_tokenizers().items():
        document = json.loads(trained.to_str())
        if name == "sentencepiece":
            document["model"]["merges"] = [" ".join(pair) for pair in document["model"]["merges"]]
        path = DATA / "tokenizers" / f"{name}.json"
        path.write_text(compact(document) + "\n")
        tokenizer = Tokenizer.from_file(str(path))
        literal = Tokenizer.from_file(str(path))
        literal.encode_special_tokens = True
        for text in [*TEXTS, *MORE_TEXTS.get(name, [])]:
            ids = tokenizer.encode(text).ids
            cases.append(
                {
                    "tokenizer": name,
                    "text": text,
                    "ids": ids,
                    "literal_ids": literal.encode(text, add_special_tokens=False).ids,
                    "decoded": tokenizer.decode(ids, skip_special_tokens=False),
                }
            )
    write_rows(DATA / "tokenizer_cases.json", cases)

    base = json.loads((DATA / "tokenizers" / "metaspace.json").read_text())
    text = "the aaa banana a--a<s>the cafe\u0301 \ufb01...-"
    variants = [
        {
            "sections": sections,
            "text": text,
            "ids": Tokenizer.from_str(compact(base | sections)).encode(text).ids,
        }
        for sections in variant_sections()
    ]
    write_rows(DATA / "tokenizer_variants.json", variants)


def write_template_fixtures() -> None:
    snippets = (DATA / "snippets.txt").read_text().split("\n----\n")
    write_rows(DATA / "snippet_cases.json", [{"source": s, "output": render(s, [])} for s in snippets])
    write_rows(DATA / "template_cases.json", template_cases(DATA / "templates"))


if __name__ == "__main__":
    write_tokenizer_fixtures()
    write_template_fixtures()
