"""fovea's leads as an SVG bar chart, on a logarithmic axis. Each bar starts where the peer stands."""

import math
from collections.abc import Callable, Iterator
from html import escape

from racing.table import lead_text, peer_text
from racing.targets import Standing

WIDTH, MARGIN, TOP = 840, 16, 64
PEERS_X, AXIS_LEFT, AXIS_RIGHT = 384, 400, 730
ROW, BAR, GROUP_GAP = 22, 16, 10

# The chart paints its own ground, since a page's theme need not be the system's.
STYLE = """
text { font: 13px system-ui, sans-serif; fill: #1f2328; dominant-baseline: central }
.ground { fill: #fff } .title { font-weight: 600 } .quiet { fill: #59636e; font-size: 12px }
.grid { stroke: #d1d9e0 } .target { stroke: #1f2328; stroke-width: 2 }
.exact { fill: #3b82d6 } .fast { fill: #e08a1e }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 } .ground { fill: #0d1117 } .quiet { fill: #9198a1 }
  .grid { stroke: #3d444d } .target { stroke: #e6edf3 }
}
"""
TITLE = "fovea's speed, as a multiple of its peer's"


def svg(standings: list[Standing]) -> str:
    factors = [1, *(s.wanted for s in standings), *(s.outcome.lead for s in standings if s.outcome)]
    low, high = math.floor(math.log2(min(factors))), math.ceil(math.log2(max(factors)))

    def x_of(factor: float) -> float:
        return AXIS_LEFT + (AXIS_RIGHT - AXIS_LEFT) * (math.log2(factor) - low) / (high - low)

    rows: list[str] = []
    y, work = TOP - GROUP_GAP, None
    for standing in standings:
        if standing.target.work != work:
            y, work = y + GROUP_GAP, standing.target.work
            rows.append(_text(MARGIN, y, work.title))
        rows += _row(standing, y, x_of)
        y += ROW

    grid = []
    for factor in (2.0**power for power in range(low, high + 1)):
        grid.append(_line(x_of(factor), TOP - ROW / 2, y - ROW / 2, "grid"))
        grid.append(_text(x_of(factor), y + 2, f"{factor:g}x", "quiet", "middle"))

    height = y + ROW
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" viewBox="0 0 {WIDTH} {height}">',
            f"<title>{TITLE}</title>",
            f"<style>{STYLE}</style>",
            f'<rect class="ground" width="{WIDTH}" height="{height}" rx="6"/>',
            *_heading(),
            *grid,
            *rows,
            "</svg>\n",
        ]
    )


def _heading() -> Iterator[str]:
    y, step = 24, 80
    yield _text(MARGIN, y, TITLE, "title")
    for index, precision in enumerate(("exact", "fast")):
        yield _bar(AXIS_LEFT + index * step, AXIS_LEFT + index * step + BAR, y, precision)
        yield _text(AXIS_LEFT + index * step + BAR + 6, y, precision)
    yield _line(AXIS_LEFT + 2 * step, y - BAR / 2, y + BAR / 2, "target")
    yield _text(AXIS_LEFT + 2 * step + 8, y, "target")


def _row(standing: Standing, y: float, x_of: Callable[[float], float]) -> Iterator[str]:
    yield _text(PEERS_X, y, peer_text(standing), "quiet", "end")
    lead, label = 1.0, "not measured"
    if standing.outcome:
        lead = standing.outcome.lead
        label = lead_text(lead) + (", short" if standing.falls_short else "")
        yield _bar(x_of(min(1, lead)), x_of(max(1, lead)), y, standing.target.precision)
    yield _line(x_of(standing.wanted), y - ROW / 2 + 1, y + ROW / 2 - 1, "target")
    yield _text(x_of(max(lead, standing.wanted)) + 8, y, label)


def _text(x: float, y: float, words: str, style: str = "plain", anchor: str = "start") -> str:
    return f'<text class="{style}" x="{x:.1f}" y="{y:g}" text-anchor="{anchor}">{escape(words)}</text>'


def _bar(left: float, right: float, y: float, style: str) -> str:
    box = f'x="{left:.1f}" y="{y - BAR / 2:g}" width="{right - left:.1f}" height="{BAR}"'
    return f'<rect class="{style}" {box}/>'


def _line(x: float, top: float, bottom: float, style: str) -> str:
    return f'<line class="{style}" x1="{x:.1f}" x2="{x:.1f}" y1="{top:g}" y2="{bottom:g}"/>'
