"""A pdftoppm that is the real one, but keeps a record and can be told to fail or to hang."""

import os
import shutil
from pathlib import Path

SCRIPT = """#!/bin/sh
for word; do [ "$previous" = -f ] && page=$word; previous=$word; done
echo "$page" >> '{folder}/pages'
[ -e "{folder}/fail-$page" ] && exit 1
[ -e "{folder}/hang-$page" ] && echo $$ >> '{folder}/hanging' && exec sleep 600
exec {real} "$@"
"""


class Renderer:
    def __init__(self, folder: Path):
        self.folder = folder
        program = folder / "pdftoppm"
        program.write_text(SCRIPT.format(folder=folder, real=shutil.which("pdftoppm")))
        program.chmod(0o755)
        self.env = {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}

    def fail_at(self, page: int) -> None:
        (self.folder / f"fail-{page}").touch()

    def hang_at(self, page: int) -> None:
        (self.folder / f"hang-{page}").touch()

    def pages(self) -> list[int]:
        """That it has been asked for."""
        return self._numbers("pages")

    def hanging(self) -> list[int]:
        """Processes that have begun to hang and still exist."""
        return [process for process in self._numbers("hanging") if Path(f"/proc/{process}").exists()]

    def _numbers(self, name: str) -> list[int]:
        path = self.folder / name
        return [int(word) for word in path.read_text().split()] if path.exists() else []
