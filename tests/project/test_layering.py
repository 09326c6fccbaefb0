"""Includes point only downward."""

import posixpath
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

# From the bottom up. Folders on one level know nothing of each other.
LEVELS = [
    ["types"],
    ["base"],
    ["quant", "tokenizer", "image", "net"],
    ["chat", "checkpoint", "video"],
    ["constraints", "hub", "device"],
    ["nn"],
    ["models"],
    ["engine"],
    ["public"],
    ["api"],
]
LEVEL_OF = {layer: level for level, layers in enumerate(LEVELS) for layer in layers}
# Above those, also from the bottom up. They reach the engine only through the public API.
CLIENTS = ["server", "cli"]
# The part of the library that reads documents also reaches the engine only through the public API.
BELOW_DOCUMENTS = ("types", "base", "image", "public")
# The benchmark talks to its peer over HTTP, and an attachment may be a URL.
CLI_EXCEPTIONS = {"src/net/http.h"}
# The PDF renderer is linked to poppler, which is under the GPL, so it shares nothing else with the rest.
PDF_PROTOCOL = "src/pdf/protocol.h"
CHILD_LIMITS = "src/base/child_limits.h"


def layer_of(path: str) -> str:
    if path.startswith("include/"):
        return "types" if path.startswith("include/fovea/types/") else "public"
    return path.split("/")[1]


def may_include(source: str, header: str) -> bool:
    upper, lower = layer_of(source), layer_of(header)
    if upper == lower:
        return True
    if "pdf" in (upper, lower):
        return (upper, header) in {("documents", PDF_PROTOCOL), ("pdf", CHILD_LIMITS)}
    if upper == "documents":
        return lower in BELOW_DOCUMENTS
    if upper in CLIENTS:
        allowed = ("types", "base", "public", *CLIENTS[: CLIENTS.index(upper)])
        return lower in allowed or (upper == "cli" and header in CLI_EXCEPTIONS)
    if upper == "public":
        return lower == "types"
    return lower in LEVEL_OF and LEVEL_OF[lower] < LEVEL_OF[upper]


def project_includes() -> list[tuple[str, str]]:
    """Every (file, header of ours that it includes), as paths from the root."""
    files = {
        path.relative_to(ROOT).as_posix()
        for folder in ("include", "src")
        for path in (ROOT / folder).rglob("*")
        if path.is_file()
    }
    return [
        (source, header)
        for source in sorted(files)
        for name in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', (ROOT / source).read_text("utf-8"), re.M)
        for folder in (posixpath.dirname(source), "include", "src")
        if (header := posixpath.normpath(f"{folder}/{name}")) in files
    ]


def test_includes_point_downward() -> None:
    includes = project_includes()
    assert ("include/fovea/fovea.h", "include/fovea/model.h") in includes
    assert [
        f"{source} includes {header}" for source, header in includes if not may_include(source, header)
    ] == []


@pytest.mark.parametrize(
    ("source", "header"),
    [
        ("src/nn/a.cpp", "src/models/b.h"),
        ("src/tokenizer/a.cpp", "src/image/b.h"),
        ("src/engine/a.cpp", "include/fovea/model.h"),
        ("src/api/a.cpp", "src/cli/b.h"),
        ("src/cli/a.cpp", "src/engine/engine.h"),
        ("src/server/a.cpp", "src/net/http.h"),
        ("src/server/a.cpp", "src/cli/b.h"),
        ("src/api/a.cpp", "src/server/b.h"),
        ("src/documents/a.cpp", "src/engine/b.h"),
        ("src/documents/a.cpp", "src/server/b.h"),
        ("src/documents/a.cpp", "src/pdf/drawing.h"),
        ("src/cli/a.cpp", "src/documents/folder/journal.h"),
        ("src/server/a.cpp", "src/documents/markup/markup.h"),
        ("src/pdf/a.cpp", "src/base/error.h"),
        ("include/fovea/model.h", "src/engine/b.h"),
        ("include/fovea/types/a.h", "include/fovea/model.h"),
    ],
)
def test_the_rule_refuses(source: str, header: str) -> None:
    assert not may_include(source, header)
