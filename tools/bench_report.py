#!/usr/bin/env python3
"""Writes the manual's table of targets and its chart from the JSON files in docs/benchmarks.

fovea's sides must be named exact and fast, and a peer PROGRAM:TYPE, such as llama.cpp:Q8_0.
"""

import argparse
import json
import sys
from pathlib import Path

from comparison.pictures import ROOT
from racing.chart import svg
from racing.table import markdown
from racing.targets import standings
from serving.client import BenchError

START = "<!-- tools/bench_report.py writes from here -->"
END = "<!-- to here -->"


def reports(docs: Path) -> dict[Path, str]:
    """What the page and the chart should hold."""
    files = [json.loads(path.read_bytes()) for path in sorted((docs / "benchmarks").glob("*.json"))]
    rows = standings(files)
    page = docs / "benchmarks" / "README.md"
    before, _, rest = page.read_text(encoding="utf-8").partition(START)
    _, end, after = rest.partition(END)
    if not end:
        raise BenchError(f"{page} needs the line {START} and, after it, the line {END}")
    return {
        page: f"{before}{START}\n\n{markdown(rows, files)}\n{END}{after}",
        docs / "images" / "speed.svg": svg(rows),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--docs", type=Path, default=ROOT / "docs", help="default: %(default)s")
    for path, text in reports(parser.parse_args().docs).items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
        print(path)


if __name__ == "__main__":
    try:
        main()
    except (BenchError, OSError, json.JSONDecodeError) as error:
        sys.exit(f"bench_report.py: {error}")
