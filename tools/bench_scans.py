#!/usr/bin/env python3
"""Compares `fovea ocr` with Tesseract on a folder of scans and photos, by word errors, CPU time and flags.

Each page NAME.EXT has its true text in NAME.truth.txt and, unless it is English, Tesseract's languages in
NAME.languages. It needs Debian's tesseract-ocr and poppler-utils, and Pillow.
"""

import argparse
import json
import os
import re
import resource
import shlex
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image, ImageOps

from reading.errors import words

IDEOGRAPH_OR_KANA = re.compile("([\u3040-\u30ff\u3400-\u9fff])")
BROKEN_WORD = re.compile(r"(?<=[^\W\d_])-\n+(?=[^\W\d_A-Z])")


@dataclass(frozen=True)
class Result:
    words: int
    missing: int
    extra: int
    seconds: float
    is_flagged: bool

    def __str__(self) -> str:
        shares = f"{100 * self.missing / self.words:5.1f} /{100 * self.extra / self.words:5.1f}"
        return f"{shares} {self.seconds:6.1f} s {'!' if self.is_flagged else ' '}"


def bag_of_words(text: str) -> Counter[str]:
    """A word that is broken over two lines counts as one, and so does each character of Chinese."""
    return Counter(words(IDEOGRAPH_OR_KANA.sub(r" \1 ", BROKEN_WORD.sub("", text))))


def scored(page: Path, text: str, seconds: float, is_flagged: bool = False) -> Result:
    truth, read = bag_of_words(page.with_suffix(".truth.txt").read_text()), bag_of_words(text)
    return Result(truth.total(), (truth - read).total(), (read - truth).total(), seconds, is_flagged)


def timed(command: list[str]) -> tuple[str, float]:
    """What it prints, and its CPU seconds."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    environment = {**os.environ, "OMP_THREAD_LIMIT": "1"} if command[0] == "tesseract" else None
    output = subprocess.run(command, check=True, capture_output=True, text=True, env=environment).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return output, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def languages_of(page: Path) -> str:
    named = page.with_suffix(".languages")
    return named.read_text().strip() if named.exists() else "eng"


def run_tesseract(page: Path) -> Result:
    """At the page's full resolution, upright as its EXIF says, and with detection of the orientation."""
    with TemporaryDirectory() as folder:
        picture = Path(folder, "page.ppm")
        if page.suffix == ".pdf":
            subprocess.run(
                ["pdftoppm", "-r", "300", "-singlefile", page, picture.with_suffix("")], check=True
            )
        else:
            ImageOps.exif_transpose(Image.open(page)).convert("RGB").save(picture)
        return scored(page, *timed(["tesseract", str(picture), "-", "--psm", "1", "-l", languages_of(page)]))


def text_of_blocks(blocks: list[dict[str, str]]) -> str:
    """With the running headers and footers, and without the names of LaTeX's commands."""
    text = "\n".join(f"{block.get('number', '')} {block['text']}" for block in blocks)
    return re.sub(r"\\[a-zA-Z]+", " ", text)


def run_fovea(command: str, page: Path) -> Result:
    arguments = shlex.split(command.replace("{languages}", languages_of(page)))
    output, seconds = timed([*arguments, str(page), "--format", "json"])
    (read,) = json.loads(output)["pages"]
    return scored(page, text_of_blocks(read["blocks"]), seconds, bool(read["concerns"]))


def print_totals(name: str, results: list[Result]) -> None:
    total = Result(
        sum(result.words for result in results),
        sum(result.missing for result in results),
        sum(result.extra for result in results),
        sum(result.seconds for result in results),
        is_flagged=False,
    )
    bad = [result.is_flagged for result in results if result.missing > 0.05 * result.words]
    good = [result.is_flagged for result in results if result.missing + result.extra < 0.02 * result.words]
    print(
        f"{name:12}{total} flagged {sum(bad)} of {len(bad)} pages that lose over 5%,"
        f" and {sum(good)} of {len(good)} with under 2% of errors"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "commands",
        nargs="*",
        default=["fovea=build/fovea ocr -t 1 --languages {languages}"],
        metavar="NAME=COMMAND",
        help="default: %(default)s",
    )
    arguments = parser.parse_args()
    commands = dict(command.split("=", 1) for command in arguments.commands)
    pages = sorted(path for path in arguments.folder.iterdir() if path.suffix not in (".txt", ".languages"))
    results: dict[str, list[Result]] = {name: [] for name in ["Tesseract", *commands]}
    print(f"{'% missing / extra, CPU, flag':30}" + "".join(f"{name:26}" for name in results))
    for page in pages:
        results["Tesseract"].append(run_tesseract(page))
        for name, command in commands.items():
            results[name].append(run_fovea(command, page))
        print(f"{page.name:28}" + "".join(f"{column[-1]!s:26}" for column in results.values()), flush=True)
    for name, column in results.items():
        print_totals(name, column)


if __name__ == "__main__":
    try:
        main()
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"bench_scans.py: {error}")
