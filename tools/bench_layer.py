#!/usr/bin/env python3
"""Compares programs on a folder of born-digital PDFs: words, numbers, tables, order, headings and CPU time.

Words and numbers are compared with `pdftotext -raw`. The truth for the rest lies beside NAME.pdf, either as
NAME-str.xml of the ICDAR 2013 table competition, or as NAME.truth.json with "paragraphs", "headings" and
"tables".
"""

import argparse
import contextlib
import importlib
import json
import os
import shlex
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from reading.layout import Share, score, truth_of

Convert = Callable[[Path], str]


def processor_seconds() -> float:
    return sum(os.times()[:4])


def converter(command: str, first: Path) -> Convert:
    """pymupdf4llm runs in this process, and its start and first page are not counted."""
    if command != "pymupdf4llm":
        words = shlex.split(command)
        return lambda pdf: subprocess.run([*words, pdf], capture_output=True, text=True, check=False).stdout
    library = importlib.import_module(command)

    def convert(pdf: Path) -> str:
        with contextlib.redirect_stdout(sys.stderr):
            return str(library.to_markdown(str(pdf)))

    convert(first)
    return convert


def measure(name: str, command: str, pdfs: list[Path], keep: Path | None) -> dict[str, object]:
    convert = converter(command, pdfs[0])
    totals: dict[str, Share] = {}
    seconds = {}
    for pdf in pdfs:
        start = processor_seconds()
        markdown = convert(pdf)
        seconds[pdf.stem] = round(processor_seconds() - start, 2)
        if keep:
            (keep / name).mkdir(parents=True, exist_ok=True)
            (keep / name / f"{pdf.stem}.md").write_text(markdown)
        layer = subprocess.run(
            ["pdftotext", "-raw", pdf, "-"], capture_output=True, text=True, check=True
        ).stdout
        for measured, share in score(layer, truth_of(pdf), markdown).items():
            totals[measured] = totals.get(measured, Share()) + share
    summary = {measured: str(share) for measured, share in totals.items()}
    return {**summary, "CPU seconds": round(sum(seconds.values()), 1), "CPU seconds of each": seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "sides", nargs="+", metavar="NAME=COMMAND", help="prints a PDF as Markdown; or just pymupdf4llm"
    )
    parser.add_argument("--keep", type=Path, help="leave the Markdown here, under each NAME")
    arguments = parser.parse_args()
    pdfs = sorted(arguments.folder.glob("*.pdf"))
    if not pdfs:
        parser.error(f"{arguments.folder} has no PDFs")
    for side in arguments.sides:
        name, _, command = side.partition("=")
        print(json.dumps({"name": name, **measure(name, command or name, pdfs, arguments.keep)}), flush=True)


if __name__ == "__main__":
    main()
