"""Another kind's checkpoint with other settings."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from tiny.checkpoint import BaseCheckpoint
from tiny.files import write_json
from tiny.weights import Weights


@dataclass(frozen=True, kw_only=True)
class Variant(BaseCheckpoint):
    base: BaseCheckpoint
    settings: Mapping[str, object]  # of config.json; dots lead through nested objects

    def weights(self) -> Weights:
        return self.base.weights()

    def write_settings(self, folder: Path) -> None:
        self.base.write_settings(folder)
        self._change_config(folder)

    def write(self, folder: Path) -> None:
        self.base.write(folder)
        self._change_config(folder)

    def _change_config(self, folder: Path) -> None:
        config = json.loads((folder / "config.json").read_bytes())
        for path, value in self.settings.items():
            *parents, key = path.split(".")
            section = config
            for parent in parents:
                section = section[parent]
            section[key] = value
        write_json(folder / "config.json", config)
