"""The table of targets, as Markdown."""

import math
from typing import Any

from racing.targets import Standing, machine_of, photo_reports

HEADINGS = ["Work", "Precision", "fovea", "Peer", "Its figure", "Lead", "Target"]


def lead_text(lead: float) -> str:
    """Rounded down, so that a lead which falls short never reads as its target."""
    decimals = 2 if lead < 10 else 1
    return f"{math.floor(round(lead * 10**decimals, 6)) / 10**decimals:.{decimals}f}x"


def peer_text(standing: Standing) -> str:
    return standing.outcome.peer_name.replace(":", " ") if standing.outcome else standing.target.program


def markdown(standings: list[Standing], files: list[Any]) -> str:
    rows = [*map(_speed_row, standings), *(_kl_row(file) for file in files if file.get("work") == "parity")]
    lines = [HEADINGS, ["---"] * len(HEADINGS), *rows]
    processor, device = machine_of(files)
    table = "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
    return f"{table}\n{processor}: {device}. Versions: {', '.join(_versions(files))}.\n"


def _marked(text: str, falls_short: bool) -> str:
    return f"**{text}, short**" if falls_short else text


def _figure(value: float, unit: str) -> str:
    """To three digits, without an exponent."""
    return f"{value:.{max(0, 2 - math.floor(math.log10(value)))}f} {unit}"


def _speed_row(standing: Standing) -> list[str]:
    work, outcome = standing.target.work, standing.outcome
    own, peer, lead = "", "", "not measured"
    if outcome:
        own, peer = _figure(outcome.own, work.unit), _figure(outcome.peer, work.unit)
        lead = _marked(lead_text(outcome.lead), standing.falls_short)
    precision = f"`{standing.target.precision}`"
    return [work.title, precision, own, peer_text(standing), peer, lead, f"{standing.wanted:g}x"]


def _kl_row(parity: Any) -> list[str]:
    def short(value: float, digits: int) -> str:
        return f"{value:.{digits - 1}e}".replace("e-0", "e-")

    narrow = [name + "s" for name in ("key", "value") if parity[f"{name}_bits"] == 8]
    precision = f"`{parity['precision']}`" + (f", 8-bit {' and '.join(narrow)}" if narrow else "")
    title = f"Mean KL from float32, {parity['model'].rpartition('/')[2]}"
    kl = _marked(short(parity["mean_kl"], 2), parity["mean_kl"] > parity["limit"])
    return [title, precision, kl, "", "", "", f"at most {short(parity['limit'], 1)}"]


def _versions(files: list[Any]) -> list[str]:
    """Of each program, where it tells one."""
    pairs = {pair for file in files for pair in file.get("versions", {}).items()}
    for report in photo_reports(files):
        pairs.add(("fovea", report["fovea"]["version"]))
        pairs |= {(peer["name"], peer["version"]) for peer in report["peers"]}
    told = [(name, version) for name, version in pairs if version and name not in ("exact", "fast")]
    return sorted({f"{name.partition(':')[0]} {version}" for name, version in told}, key=str.casefold)
