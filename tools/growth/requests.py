"""Each builder takes a count, and makes a request that does little besides handling that many."""

import base64
import io
import random
import struct
import zlib
from typing import Any

from PIL import Image

from comparison.cases import PHOTO
from comparison.pictures import ROOT
from serving.client import Request

WORDS = "the of a page model reads every table and figure with care, though some scans are faint.".split()  # noqa: SIM905
HELLO = [{"role": "user", "content": "Hi"}]


def chat(messages: list[Any] = HELLO, path: str = "/v1/chat/completions", **fields: Any) -> Request:
    return Request(path, {"messages": messages, "max_tokens": 1, "cache_prompt": False, **fields})


def prose(size: int) -> str:
    return " ".join(random.Random(size).choices(WORDS, k=size // 3 + 1))[:size]


def one_word(size: int) -> str:
    return prose(2 * size + 9).translate(dict.fromkeys(b" ,."))[:size]


def digits(size: int) -> str:
    return "".join(random.Random(size).choices("0123456789", k=size))


def tokenize(text: str) -> Request:
    return Request("/tokenize", {"content": text})


def url_of(file: bytes) -> str:
    return "data:;base64," + base64.b64encode(file).decode()


def about_images(*files: bytes) -> Request:
    parts = [{"type": "image_url", "image_url": {"url": url_of(file), "detail": "low"}} for file in files]
    return chat([{"role": "user", "content": parts}])


def saved(picture: Image.Image, kind: str, **options: Any) -> bytes:
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


def small_images(count: int) -> Request:
    return about_images(*(saved(Image.new("RGB", (64, 48), number), "PNG") for number in range(count)))


def photo(megapixels: int) -> Request:
    width = round((megapixels * 1e6 * 4 / 3) ** 0.5)
    picture = Image.open(ROOT / PHOTO).resize((width, width * 3 // 4), Image.Resampling.NEAREST)
    return about_images(saved(picture, "JPEG"))


def png_chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png_claiming(width: int, height: int, notes: bytes = b"") -> bytes:
    """It holds one black pixel. `notes` are further chunks."""
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    pixels = png_chunk(b"IDAT", zlib.compress(bytes(4)))
    return b"\x89PNG\r\n\x1a\n" + header + notes + pixels + png_chunk(b"IEND", b"")


def blank_pdf(pages: int) -> bytes:
    kids = " ".join(f"{3 + page} 0 R" for page in range(pages))
    objects = ["/Type /Catalog /Pages 2 0 R", f"/Type /Pages /Count {pages} /Kids [{kids}]"]
    objects += ["/Type /Page /Parent 2 0 R /MediaBox [0 0 595 842]"] * pages
    text, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, entries in enumerate(objects, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj << {entries} >> endobj\n"
    trailer = f"trailer << /Size {len(objects) + 1} /Root 1 0 R >>\nstartxref\n{len(text)}\n%%EOF\n"
    return (text + table + trailer).encode()


def blank_tiff(pages: int) -> bytes:
    page = Image.new("1", (200, 280), 1)
    return saved(page, "TIFF", save_all=True, append_images=[page] * (pages - 1))


def ocr(file: bytes) -> Request:
    return Request("/v1/ocr", {"url": url_of(file), "prompt": "Read", "max_tokens": 1})


def turns(count: int) -> list[Any]:
    roles = ("user", "assistant")
    return [{"role": roles[(count - 1 - turn) % 2], "content": prose(200)} for turn in range(count)]


def parts(count: int) -> list[Any]:
    return [{"role": "user", "content": [{"type": "text", "text": "A few words."}] * count}]


def properties(count: int) -> dict[str, Any]:
    kinds = ("string", "integer", "boolean")
    members = {f"field_{n}": {"type": kinds[n % 3], "description": prose(60)} for n in range(count)}
    return {"type": "object", "properties": members, "required": list(members)[::2]}


def tools(count: int) -> list[Any]:
    function = {"description": prose(200), "parameters": properties(6)}
    return [{"type": "function", "function": {"name": f"tool_{n}", **function}} for n in range(count)]


def with_schema(schema: dict[str, Any]) -> Request:
    return chat(json_schema=schema, max_tokens=8)


def grammar_rules(count: int) -> Request:
    rules = [f'r{n} ::= "w{n}" [a-z]+' for n in range(count)]
    root = "root ::= " + " | ".join(f"r{n}" for n in range(count))
    return chat(grammar="\n".join([root, *rules]), max_tokens=8)


def nested(levels: int) -> list[Any]:
    return [nested(levels - 1)] if levels > 1 else []
