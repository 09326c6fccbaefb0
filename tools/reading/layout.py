"""How well Markdown has a born-digital page's words, numbers, table cells, reading order and headings."""

import json
import re
import unicodedata
from collections import Counter
from dataclasses import astuple, dataclass, field
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

Grid = list[list[str]]

UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Chinese and Japanese count by the character
WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
NUMBER = re.compile(r"\d+(?:[.,]\d+)*")


@dataclass
class Truth:
    """From a source other than the text layer. A paragraph is given by words that only it has."""

    paragraphs: list[str] = field(default_factory=list)
    headings: list[str] = field(default_factory=list)
    tables: list[Grid] = field(default_factory=list)


@dataclass(frozen=True)
class Share:
    part: int = 0
    whole: int = 0

    def __add__(self, other: "Share") -> "Share":
        return Share(self.part + other.part, self.whole + other.whole)

    def __str__(self) -> str:
        return "{:.2%} ({}/{})".format(self.part / self.whole, *astuple(self)) if self.whole else "-"


def icdar_tables(path: Path) -> list[Grid]:
    """From a structure file of the ICDAR 2013 table competition. A cell that spans columns is left out."""
    grids = []
    for region in ElementTree.parse(path).iter("region"):
        cells = {
            (int(cell.attrib["start-row"]), int(cell.attrib["start-col"])): cell.findtext("content", "")
            for cell in region.iter("cell")
            if cell.get("end-col", cell.get("start-col")) == cell.get("start-col")
        }
        rows, columns = (sorted({place[axis] for place in cells}) for axis in (0, 1))
        grids.append([[cells.get((row, column), "") for column in columns] for row in rows])
    return grids


def truth_of(pdf: Path) -> Truth:
    labels, structure = pdf.with_suffix(".truth.json"), pdf.with_name(f"{pdf.stem}-str.xml")
    if structure.exists():
        return Truth(tables=icdar_tables(structure))
    return Truth(**json.loads(labels.read_bytes())) if labels.exists() else Truth()


def without_markup(markdown: str) -> str:
    text = re.sub(
        r"<!--.*?-->|!\[[^]]*]\([^)]*\)|</?(sup|sub|u|mark)>|\\[a-zA-Z]{2,}(?=[ {_^])", "", markdown
    )
    return re.sub(r"\$[_^]\{(.*?)}\$", r"\1", text).replace("<br>", " ").replace("**", "")


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def key(text: str) -> str:
    return "".join(WORD.findall(folded(text)))


def missing(pattern: re.Pattern[str], layer: str, text: str) -> Counter[str]:
    """A word that a line's end divides may be read as one or as two."""
    layer = folded(layer)
    found = Counter(pattern.findall(folded(text)))
    layer = re.sub(r"(\w+)[-\u00ad]\n(\w+)", lambda m: m[1] + m[2] if m[1] + m[2] in found else m[0], layer)
    return Counter(pattern.findall(layer)) - found


def markdown_tables(markdown: str) -> list[Grid]:
    return [
        [[key(cell) for cell in re.split(r"(?<!\\)\|", row)[1:-1]] for row in table.splitlines()]
        for table in re.findall(r"(?:^\|.*\n?)+", markdown, re.MULTILINE)
    ]


def misplaced_cells(truth: Grid, tables: list[Grid]) -> tuple[list[str], int]:
    """A cell is in place if its column's first cell is above it, and its row's first cell is beside it."""
    rows = [[key(cell) for cell in row] for row in truth]
    headers: dict[int, str] = {}
    wrong, count = [], 0
    for row in rows:
        label = next(filter(None, row), "")
        for column, cell in enumerate(row):
            if not cell:
                continue
            if column not in headers:
                headers[column] = cell
                continue
            count += 1
            if not is_in_place(cell, label, headers[column], tables):
                wrong.append(cell)
    return wrong, count


def is_in_place(cell: str, label: str, header: str, tables: list[Grid]) -> bool:
    return any(
        header in "".join("".join(above[at : at + 1]) for above in table[:index])
        for table in tables
        for index, line in enumerate(table)
        if label in line
        for at, text in enumerate(line)
        if text == cell
    )


def ordered_pairs(paragraphs: list[str], text: str) -> Share:
    """Neighbours are in order if no other paragraph comes between them."""
    whole = key(text)
    places = [whole.find(key(paragraph)) for paragraph in paragraphs]
    following = dict(pairwise(sorted(place for place in places if place >= 0)))
    return Share(sum(following.get(a) == b for a, b in pairwise(places)), max(len(places) - 1, 0))


def score(layer: str, truth: Truth, markdown: str) -> dict[str, Share]:
    text = without_markup(markdown)
    tables = markdown_tables(text)
    cells = [misplaced_cells(table, tables) for table in truth.tables]
    headings = [key(line) for line in re.findall(r"^#+ (.*)", text, re.MULTILINE)]
    found = sum(key(heading) in headings for heading in truth.headings)
    words, numbers = (
        Share(missing(p, layer, text).total(), missing(p, layer, "").total()) for p in (WORD, NUMBER)
    )
    digits = re.sub(r"\D", "", folded(layer))
    invented = [
        number
        for number in missing(NUMBER, text, layer).elements()
        if re.sub(r"\D", "", number) not in digits
    ]
    return {
        "missing words": words,
        "missing numbers": numbers,
        "altered numbers": Share(len(invented), numbers.whole),
        "cells in place": sum((Share(count - len(wrong), count) for wrong, count in cells), Share()),
        "pairs in order": ordered_pairs(truth.paragraphs, text),
        "headings found": Share(found, len(truth.headings)),
        "headings that are true": Share(found, len(headings) if truth.paragraphs else 0),
    }
