#!/usr/bin/env python3
"""Measures `fovea ocr` on pages of Debian's manuals: its word error rate, or its time beside llama-server.

It needs Debian's apt-get and poppler-utils, numpy and Pillow.
"""

import argparse
import base64
import io
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from PIL import Image

from reading.errors import word_error_rate
from reading.pages import PAGES, Page
from serving.client import BenchError, Request, post, story
from serving.server import open_server

MODEL_SIDE = 2048
THREE_TILES = 1536
PROMPT = "Convert this page to docling."


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", nargs="*", metavar="NAME=COMMAND", help="time the clean pages beside these")
    parser.add_argument("--fovea", default="build/fovea ocr", help="the command (default: %(default)s)")
    parser.add_argument("--runs", type=int, default=3, help="of each side (default: %(default)s)")
    parser.add_argument("--manuals", type=Path, default=Path("build/manuals"), help="where they are unpacked")
    parser.add_argument("--keep", type=Path, help="a folder to leave the pages and their text in")
    return parser.parse_args()


def read_pages(fovea: str, pages: list[Page], manuals: Path, folder: Path) -> float:
    """Returns the seconds, from the program's start. The text is left in folder/text."""
    (folder / "pages").mkdir(parents=True, exist_ok=True)
    files = [page.write(manuals, folder / "pages") for page in pages]
    start = time.monotonic()
    flags = ["--format", "txt", "-o", str(folder / "text")]
    subprocess.run([*shlex.split(fovea), *map(str, files), *flags], check=True)
    return time.monotonic() - start


def report_errors(pages: list[Page], manuals: Path, folder: Path) -> bool:
    """Returns whether every page is within its limit."""
    passed = True
    for page in pages:
        rate = word_error_rate(page.true_text(manuals), (folder / "text" / f"{page.name}.txt").read_text())
        passed &= rate <= page.most_errors
        verdict = "" if rate <= page.most_errors else f"  over {page.most_errors:.0%}"
        print(f"{page.kind:18} {page.name:26} {rate:6.1%}{verdict}")
    return passed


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


def time_peer(peer: str, pages: list[Page], manuals: Path) -> float:
    """All pages are sent at once to a new server. Its loading and the rendering are not counted."""
    requests = [page_request(page.render(manuals, MODEL_SIDE)) for page in pages]
    with open_server(peer) as server, ThreadPoolExecutor(len(pages)) as pool:
        post(server.url, story(0, 8))
        start = time.monotonic()
        replies = list(pool.map(partial(post, server.url), requests))
        seconds = time.monotonic() - start
    if any(reply["choices"][0]["finish_reason"] != "stop" for reply in replies):
        raise BenchError(f"{server.name} did not finish a page, so its time means nothing")
    tokens = sum(reply["usage"]["completion_tokens"] for reply in replies)
    print(f"{server.name}: {tokens} tokens in {seconds:.1f} s", file=sys.stderr)
    return seconds


def report_times(sides: dict[str, Callable[[], float]], runs: int) -> None:
    samples: dict[str, list[float]] = {name: [] for name in sides}
    for run in range(runs):
        for name in list(sides)[:: -1 if run % 2 else 1]:
            samples[name].append(sides[name]())
    for name, values in samples.items():
        lead = median(values) / median(samples["fovea"])
        print(f"{name:12} {median(values):7.1f} s  ({min(values):.1f} to {max(values):.1f})  {lead:.2f}")


def main() -> None:
    arguments = parse_arguments()
    if arguments.peers:
        clean = [page for page in PAGES if page.is_timed]
        sides: dict[str, Callable[[], float]] = {
            "fovea": partial(time_fovea, arguments.fovea, clean, arguments.manuals)
        }
        for peer in arguments.peers:
            sides[peer.partition("=")[0]] = partial(time_peer, peer, clean, arguments.manuals)
        report_times(sides, arguments.runs)
        return
    with TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        read_pages(arguments.fovea, PAGES, arguments.manuals, folder)
        if not report_errors(PAGES, arguments.manuals, folder):
            sys.exit(1)


if __name__ == "__main__":
    try:
        main()
    except (BenchError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"bench_ocr.py: {error}")
