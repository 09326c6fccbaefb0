"""Judges fovea's record against the reference's."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

import numpy as np

from comparison.records import Record

MEAN_KL_LIMIT = 5e-5
# What rounding both sides of every matmul to Q8_0 costs on real weights, as a mean over all tokens.
Q8_0_MEAN_KL = {"SmolVLM-256M": 3e-3, "granite-docling": 5e-3}


def q8_0_mean_kl(model: str) -> float:
    """For a model that has not been measured, the largest figure."""
    return next((kl for name, kl in Q8_0_MEAN_KL.items() if name in model), max(Q8_0_MEAN_KL.values()))


@dataclass
class Verdict:
    divergences: dict[str, list[float]] = field(default_factory=dict)  # for each case and step
    problems: list[str] = field(default_factory=list)
    overall_limit: float | None = None

    @property
    def overall(self) -> list[float]:
        return [value for values in self.divergences.values() for value in values]

    @property
    def limit(self) -> float:
        return self.overall_limit or MEAN_KL_LIMIT

    def __str__(self) -> str:
        lines = [f"{'case':<20}{'tokens':>8}{'mean KL':>11}{'worst KL':>11}"]
        for name, values in [*self.divergences.items(), ("all", self.overall)]:
            lines.append(f"{name:<20}{len(values):>8}{np.mean(values):>11.1e}{np.max(values):>11.1e}")
        means = "the mean KL of all tokens" if self.overall_limit else "each mean KL"
        agreement = f"Ids, tiles and plans are equal, and {means} is at most {self.limit:g}."
        return "\n".join(lines + (self.problems or [agreement]))


def kl_divergence(reference: Sequence[float], other: Sequence[float]) -> float:
    """KL(reference || other) in nats, from log-probabilities."""
    # Without renormalising, rounding in the stored values would enter at first order.
    log_p, log_q = (row - np.logaddexp.reduce(row) for row in np.array([reference, other], np.float64))
    return float(np.sum(np.exp(log_p) * (log_p - log_q)))


def judge(expected: Record, actual: Record, overall_limit: float | None = None) -> Verdict:
    """`overall_limit` bounds the mean KL of all tokens, in place of MEAN_KL_LIMIT for each case."""
    verdict = Verdict(overall_limit=overall_limit)
    for name, reference in expected["cases"].items():
        fovea = actual["cases"][name]
        verdict.problems += _differences(f"{name}: prompt ids", reference["prompt_ids"], fovea["prompt_ids"])
        floats = {index for index, digest in enumerate(reference["tiles"]) if digest is None}
        tiles = [None if index in floats else digest for index, digest in enumerate(fovea["tiles"])]
        verdict.problems += _differences(f"{name}: tiles", reference["tiles"], tiles)
        verdict.problems += _differences(
            f"{name}: frames", reference.get("frames", []), fovea.get("frames", [])
        )
        steps = zip(reference["steps"], fovea["steps"], strict=True)
        verdict.divergences[name] = [kl_divergence(p["logprobs"], q["logprobs"]) for p, q in steps]
        if not overall_limit:
            verdict.problems += _excess(name, verdict.divergences[name], MEAN_KL_LIMIT)
    if overall_limit:
        verdict.problems += _excess("all", verdict.overall, overall_limit)
    verdict.problems += [
        f"{name}: the reference refuses this prompt and fovea does not"
        for name in expected.get("refused", {})
        if name not in actual["refused"]
    ]
    verdict.problems += _differences("stops [id, stops]", expected.get("stops", []), actual.get("stops", []))
    verdict.problems += _differences(
        "plans [width, height, tiles, tokens]", expected["plans"], actual["plans"]
    )
    verdict.problems += _differences(
        "plans of clips", expected.get("clip_plans", []), actual.get("clip_plans", [])
    )
    return verdict


def _excess(name: str, divergences: list[float], limit: float) -> list[str]:
    mean = np.mean(divergences)  # a NaN fails too
    return [] if mean <= limit else [f"{name}: the mean KL of {mean:.1e} is above {limit:g}"]


def _differences(what: str, expected: Sequence[object], actual: Sequence[object]) -> list[str]:
    pairs = list(zip_longest(expected, actual))
    wrong = [index for index, (reference, fovea) in enumerate(pairs) if reference != fovea]
    if not wrong:
        return []
    reference, fovea = pairs[wrong[0]]
    return [
        f"{what}: {len(wrong)} of {len(pairs)} differ; "
        f"at {wrong[0]} the reference has {reference} and fovea has {fovea}"
    ]
