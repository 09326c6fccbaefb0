"""Progress bars, for a terminal and for a notebook."""

import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Any

DELAY_SECONDS = 0.5
COUNTS = "{desc}: {percentage:3.0f}%|{bar}| {n:.0f}/{total:.0f} [{elapsed}<{remaining}]"


def _is_in_notebook() -> bool:
    return "ipykernel" in sys.modules


class Progress:
    """`is_wanted=None` shows bars where a person is watching, and only for work that takes a while."""

    def __init__(self, is_wanted: bool | None) -> None:
        is_watched = _is_in_notebook() or bool(sys.stderr and sys.stderr.isatty())
        self.is_shown = is_watched if is_wanted is None else bool(is_wanted)
        self._delay = 0 if is_wanted else DELAY_SECONDS
        self._bars: dict[str, Any] = {}

    def show(self, label: str, done: float, total: float | None, unit: str) -> None:
        if not self.is_shown:
            return
        if label not in self._bars:
            has_widgets = _is_in_notebook() and find_spec("ipywidgets")
            self._bars[label] = import_module("tqdm.notebook" if has_widgets else "tqdm").tqdm(
                desc=label,
                total=total,
                unit=unit,
                unit_scale=unit == "B",
                bar_format=COUNTS if total and unit != "B" else None,
                leave=False,
                delay=self._delay,
                miniters=0,
            )
        bar = self._bars[label]
        bar.update(done - bar.n)
        if total is not None and done >= total:
            self._bars.pop(label).close()

    def close(self) -> None:
        while self._bars:
            self._bars.popitem()[1].close()
