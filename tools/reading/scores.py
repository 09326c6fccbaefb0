"""Word error rates over a set of pages, and how those of several commands compare."""

from collections.abc import Mapping
from typing import TypedDict

from reading.errors import word_error_rate, words

MOST_EXTRA_ERRORS = 0.005  # half a point


class Score(TypedDict):
    pages: dict[str, float]
    overall: float  # each page counts by its words


def score(truths: Mapping[str, str], readings: Mapping[str, str]) -> Score:
    rates = {name: word_error_rate(truth, readings[name]) for name, truth in truths.items()}
    counts = {name: len(words(truth)) for name, truth in truths.items()}
    overall = sum(rates[name] * count for name, count in counts.items()) / sum(counts.values())
    return {"pages": rates, "overall": overall}


def problems(scores: Mapping[str, Score], limits: Mapping[str, float]) -> list[str]:
    """Each page has its limit, and overall no command may do much worse than the first."""
    found = [
        f"{name}: {page} is over {limits[page]:.0%}"
        for name, one in scores.items()
        for page, rate in one["pages"].items()
        if rate > limits[page]
    ]
    first_name, first = next(iter(scores.items()))
    for name, one in scores.items():
        if (extra := one["overall"] - first["overall"]) > MOST_EXTRA_ERRORS:
            found.append(f"{name} is {100 * extra:.2f} points above {first_name}")
    return found
