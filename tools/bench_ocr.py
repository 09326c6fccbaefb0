#!/usr/bin/env python3
"""Measures `fovea ocr` on pages of Debian's manuals: its word error rate, or its time beside llama-server.

It needs Debian's apt-get and poppler-utils, numpy and Pillow.
"""

import argparse
import base64
import io
import json
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from racing.races import positive, print_seconds, take_turns, version_of, write_json
from reading.pages import PAGES, Page
from reading.scores import Score, problems, score
from serving.client import BenchError, Request, post, story
from serving.server import open_server

DEFAULT_COMMAND = "build/fovea ocr"
MODEL_SIDE = 2048
THREE_TILES = 1536
PROMPT = "Convert this page to docling."


def named_command(text: str) -> tuple[str, str]:
    match = re.fullmatch(r"([\w.:-]+)=(.+)", text)
    return (match[1], match[2]) if match else ("fovea", text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", nargs="*", metavar="NAME=COMMAND", help="time ten clean pages beside these")
    parser.add_argument(
        "--fovea",
        action="append",
        type=named_command,
        metavar="[NAME=]COMMAND",
        help=f"may be repeated; the others are compared with the first (default: {DEFAULT_COMMAND})",
    )
    parser.add_argument("--runs", type=positive, default=3, help="of each side (default: %(default)s)")
    parser.add_argument("--manuals", type=Path, default=Path("build/manuals"), help="where they are unpacked")
    parser.add_argument("--keep", type=Path, help="leave the pages and their text here, under each NAME")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results here")
    parser.add_argument(
        "--against", type=Path, metavar="FILE", help="compare word errors with the first in an earlier --json"
    )
    arguments = parser.parse_args()
    arguments.fovea = arguments.fovea or [named_command(DEFAULT_COMMAND)]
    names = [name for name, _ in [*arguments.fovea, *map(named_command, arguments.peers)]]
    if len(set(names)) < len(names):
        parser.error("each command needs a NAME of its own")
    if arguments.peers and (arguments.keep or arguments.against):
        parser.error("--keep and --against are for word errors, which take no peers")
    return arguments


def read_pages(fovea: str, pages: list[Page], manuals: Path, folder: Path) -> float:
    """Returns the seconds, from the program's start. The text is left in folder/text."""
    (folder / "pages").mkdir(parents=True, exist_ok=True)
    files = [page.write(manuals, folder / "pages") for page in pages]
    start = time.monotonic()
    flags = ["--format", "txt", "-o", str(folder / "text")]
    subprocess.run([*shlex.split(fovea), *map(str, files), *flags], check=True)
    return time.monotonic() - start


def score_pages(fovea: str, manuals: Path, folder: Path) -> Score:
    read_pages(fovea, PAGES, manuals, folder)
    return score(
        {page.name: page.true_text(manuals) for page in PAGES},
        {page.name: (folder / "text" / f"{page.name}.txt").read_text() for page in PAGES},
    )


def print_scores(scores: dict[str, Score]) -> None:
    print(f"{'':45}" + "".join(f"{name:>10}" for name in scores))
    for page in PAGES:
        rates = "".join(f"{one['pages'][page.name]:10.1%}" for one in scores.values())
        print(f"{page.kind:18} {page.name:26}{rates}")
    print(f"{'all words':45}" + "".join(f"{one['overall']:10.2%}" for one in scores.values()))


def earlier_score(path: Path) -> dict[str, Score]:
    scores = json.loads(path.read_bytes()).get("word_errors")
    if not scores:
        raise BenchError(f"{path} holds no word errors")
    name = next(iter(scores))
    return {name: scores[name]}


def measure_errors(arguments: argparse.Namespace) -> None:
    commands = dict(arguments.fovea)
    scores = earlier_score(arguments.against) if arguments.against else {}
    if scores.keys() & commands.keys():
        raise BenchError(f"{arguments.against} has used the name {next(iter(scores))}")
    with TemporaryDirectory() as scratch:
        for name, command in commands.items():
            scores[name] = score_pages(command, arguments.manuals, (arguments.keep or Path(scratch)) / name)
    print_scores(scores)
    write_json(arguments.json, {"work": "word errors", "commands": commands, "word_errors": scores})
    if found := problems(scores, {page.name: page.most_errors for page in PAGES}):
        sys.exit("\n".join(found))


def time_fovea(fovea: str, pages: list[Page], manuals: Path) -> float:
    with TemporaryDirectory() as folder:
        return read_pages(fovea, pages, manuals, Path(folder))


def page_request(png: bytes) -> Request:
    """A US Letter page is squeezed to three tiles across, so that the peer has as few tiles as fovea."""
    page, file = Image.open(io.BytesIO(png)), io.BytesIO()
    page.resize((min(page.width, THREE_TILES), page.height), Image.Resampling.LANCZOS).save(file, "PNG")
    url = "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
    parts = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": PROMPT}]
    body = {"messages": [{"role": "user", "content": parts}], "temperature": 0, "max_tokens": 2500}
    return Request("/v1/chat/completions", body)


def time_peer(peer: str, pages: list[Page], manuals: Path, versions: dict[str, str]) -> float:
    """All pages are sent at once to a new server. Its loading and the rendering are not counted."""
    requests = [page_request(page.render(manuals, MODEL_SIDE)) for page in pages]
    with open_server(peer) as server, ThreadPoolExecutor(len(pages)) as pool:
        post(server.url, story(0, 8))
        start = time.monotonic()
        replies = list(pool.map(partial(post, server.url), requests))
        seconds = time.monotonic() - start
    if any(reply["choices"][0]["finish_reason"] != "stop" for reply in replies):
        raise BenchError(f"{server.name} did not finish a page, so its time means nothing")
    versions[server.name] = replies[0].get("system_fingerprint", "")
    tokens = sum(reply["usage"]["completion_tokens"] for reply in replies)
    print(f"{server.name}: {tokens} tokens in {seconds:.1f} s", file=sys.stderr)
    return seconds


def measure_time(arguments: argparse.Namespace) -> None:
    pages, manuals = [page for page in PAGES if page.is_timed], arguments.manuals
    versions = {"fovea": version_of(arguments.fovea[0][1])}
    sides: dict[str, Callable[[], float]] = {
        name: partial(time_fovea, command, pages, manuals) for name, command in arguments.fovea
    }
    for peer in arguments.peers:
        sides[peer.partition("=")[0]] = partial(time_peer, peer, pages, manuals, versions)
    seconds = take_turns(sides, arguments.runs)
    print_seconds(seconds)
    write_json(
        arguments.json,
        {
            "work": "pages",
            "pages": [page.name for page in pages],
            "commands": dict([*arguments.fovea, *map(named_command, arguments.peers)]),
            "versions": versions,
            "seconds": seconds,
        },
    )


def main() -> None:
    arguments = parse_arguments()
    measure = measure_time if arguments.peers else measure_errors
    measure(arguments)


if __name__ == "__main__":
    try:
        main()
    except (BenchError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"bench_ocr.py: {error}")
