"""The speed targets, and what a set of benchmark files says of each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from serving.client import BenchError

PHOTO_TILES = 13


@dataclass(frozen=True)
class Work:
    title: str
    unit: str

    def lead(self, own: float, peer: float) -> float:
        return peer / own if self.unit == "s" else own / peer


FIRST_TOKEN = Work("First token, new 13-tile photo", "s")
TOWER = Work("The tower alone, one tile", "s")
GENERATION = Work("Generation, speculation off", "tokens/s")
PAGES = Work("Ten born-digital PDF pages", "s")
REPEAT = Work("Same photo, another system prompt", "s")


@dataclass(frozen=True)
class Target:
    work: Work
    precision: str
    program: str  # a peer is named PROGRAM:TYPE
    types: tuple[str, ...]  # empty for any
    with_vnni: float
    without_vnni: float

    def is_peer(self, name: str) -> bool:
        program, _, number_type = name.partition(":")
        return program == self.program and (not self.types or number_type in self.types)


TARGETS = [
    Target(FIRST_TOKEN, "exact", "llama.cpp", (), 2.5, 2),
    Target(FIRST_TOKEN, "fast", "llama.cpp", (), 3.8, 2.4),
    Target(TOWER, "exact", "OpenVINO", ("BF16", "float32"), 1, 1.4),
    Target(TOWER, "fast", "OpenVINO", ("int8",), 1, 1),
    Target(GENERATION, "exact", "llama.cpp", ("F16",), 1.5, 1.5),
    Target(GENERATION, "fast", "llama.cpp", ("Q8_0",), 1.8, 1.8),
    Target(GENERATION, "exact", "ik_llama.cpp", ("F16", "BF16"), 1, 1),
    Target(GENERATION, "fast", "ik_llama.cpp", ("Q8_0",), 1, 1),
    Target(PAGES, "exact", "llama.cpp", (), 3, 3),
    Target(PAGES, "fast", "llama.cpp", (), 4, 4),
    Target(REPEAT, "exact", "llama.cpp", (), 25, 25),
    Target(REPEAT, "fast", "llama.cpp", (), 25, 25),
]
BENCH_KEYS = {
    FIRST_TOKEN: "first_token_seconds",
    GENERATION: "tokens_per_second",
    REPEAT: "repeated_picture_seconds",
}
TOOL_WORKS = {"tower": TOWER, "pages": PAGES}


@dataclass(frozen=True)
class Outcome:
    """Two medians of one race."""

    lead: float
    own: float
    peer: float
    peer_name: str


@dataclass(frozen=True)
class Standing:
    target: Target
    wanted: float
    outcome: Outcome | None

    @property
    def falls_short(self) -> bool:
        return self.outcome is not None and self.outcome.lead < self.wanted


def photo_reports(files: list[Any]) -> list[Any]:
    """Those of `fovea bench` on the photo. A folder may hold others, of larger models."""
    return [file for file in files if "fovea" in file and file["fovea"]["tiles"] == PHOTO_TILES]


def machine_of(files: list[Any]) -> tuple[str, str]:
    """The processor, and fovea's words for its kernels and threads."""
    machines = {(file["machine"]["processor"], file["fovea"]["device"]) for file in photo_reports(files)}
    if len(machines) != 1:
        raise BenchError(f"`fovea bench` must have run the photo on one machine, not on {sorted(machines)}")
    return machines.pop()


def standings(files: list[Any]) -> list[Standing]:
    """Figures are compared only within one race, and a target takes the least lead over any of its peers."""
    has_vnni = re.search("avx512|vnni", machine_of(files)[1]) is not None
    races = list(_races(files))

    def outcomes(target: Target) -> Iterator[Outcome]:
        for work, medians in races:
            if work == target.work and (own := medians.get(target.precision)):
                for name in filter(target.is_peer, medians):
                    yield Outcome(work.lead(own, medians[name]), own, medians[name], name)

    return [
        Standing(
            target,
            target.with_vnni if has_vnni else target.without_vnni,
            min(outcomes(target), key=lambda outcome: outcome.lead, default=None),
        )
        for target in TARGETS
    ]


def _races(files: list[Any]) -> Iterator[tuple[Work, dict[str, float]]]:
    """Each side's median. fovea's sides are named by their precision."""
    for report in photo_reports(files):
        for peer in report["peers"]:
            if not peer["prompt_tokens_agree"]:
                raise BenchError(f"{peer['name']} read a prompt of another length than fovea's")
        own = report["fovea"]
        sides = {own["precision"]: own} | {peer["name"]: peer for peer in report["peers"]}
        for work, key in BENCH_KEYS.items():
            if key in own:
                yield work, {name: side[key]["median"] for name, side in sides.items()}
    for file in files:
        if file.get("work") in TOOL_WORKS:
            yield TOOL_WORKS[file["work"]], {name: side["median"] for name, side in file["seconds"].items()}
