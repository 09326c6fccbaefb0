"""Judges fovea's record against the reference's."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

import numpy as np

from comparison.records import Record

MEAN_KL_LIMIT = 5e-5


@dataclass
class Verdict:
    divergences: dict[str, list[float]] = field(default_factory=dict)  # for each case and step
    problems: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        overall = [value for values in self.divergences.values() for value in values]
        lines = [f"{'case':<20}{'tokens':>8}{'mean KL':>11}{'worst KL':>11}"]
        for name, values in [*self.divergences.items(), ("all", overall)]:
            lines.append(f"{name:<20}{len(values):>8}{np.mean(values):>11.1e}{np.max(values):>11.1e}")
        agreement = f"Ids, tiles and plans are equal, and each mean KL is at most {MEAN_KL_LIMIT:g}."
        return "\n".join(lines + (self.problems or [agreement]))


def kl_divergence(reference: Sequence[float], other: Sequence[float]) -> float:
    """KL(reference || other) in nats, from log-probabilities."""
    # Without renormalising, rounding in the stored values would enter at first order.
    log_p, log_q = (row - np.logaddexp.reduce(row) for row in np.array([reference, other], np.float64))
    return float(np.sum(np.exp(log_p) * (log_p - log_q)))


def judge(expected: Record, actual: Record) -> Verdict:
    verdict = Verdict()
    for name, reference in expected["cases"].items():
        fovea = actual["cases"][name]
        verdict.problems += _differences(f"{name}: prompt ids", reference["prompt_ids"], fovea["prompt_ids"])
        floats = {index for index, digest in enumerate(reference["tiles"]) if digest is None}
        tiles = [None if index in floats else digest for index, digest in enumerate(fovea["tiles"])]
        verdict.problems += _differences(f"{name}: tiles", reference["tiles"], tiles)
        steps = zip(reference["steps"], fovea["steps"], strict=True)
        verdict.divergences[name] = [kl_divergence(p["logprobs"], q["logprobs"]) for p, q in steps]
        mean = np.mean(verdict.divergences[name])
        if not mean <= MEAN_KL_LIMIT:  # NaN fails too
            verdict.problems.append(f"{name}: the mean KL of {mean:.1e} is above {MEAN_KL_LIMIT:g}")
    verdict.problems += [
        f"{name}: the reference refuses this prompt and fovea does not"
        for name in expected.get("refused", {})
        if name not in actual["refused"]
    ]
    verdict.problems += _differences("stops [id, stops]", expected.get("stops", []), actual.get("stops", []))
    verdict.problems += _differences(
        "plans [width, height, tiles, tokens]", expected["plans"], actual["plans"]
    )
    return verdict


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
