"""Writes a call's arguments as JSON for the library, and follows the call's events."""

import atexit
import json
import logging
import os
from collections.abc import Callable, Generator, Mapping
from contextlib import closing
from typing import Any

import numpy as np

from fovea import _core
from fovea.errors import BY_NAME, EngineError, Error, InputError
from fovea.pictures import File, as_file, is_picture
from fovea.progress import Progress

LOG = logging.getLogger("fovea")

# The server's code names its own fields and flags.
WORDING = {
    "json_schema and grammar": "schema and grammar",
    "file:// URLs need a server started with --media-path": "give a file as a pathlib.Path",
    "nor a data, http, https or file URL": "nor a data, http or https URL; give a file as a pathlib.Path",
    "see --allowed-media-domains and --media-allow-private-urls": "see the model's allow_private_urls",
}

_process: int | None = None  # the one that has the library's threads


@atexit.register
def _shut_down() -> None:
    if _process == os.getpid():
        _core.shut_down()


class Call:
    """`names` has the argument's name for each field of the body that is called otherwise."""

    def __init__(self, progress: bool | None, names: Mapping[str, str] | None = None) -> None:
        self.progress = Progress(progress)
        self.files: list[File] = []
        self._names = {"json_schema": "schema", **(names or {})}

    def attach(self, picture: object, name: str) -> str:
        """Returns the URL that stands for the picture in the body."""
        if isinstance(picture, str) and picture.startswith("data:"):
            return picture
        self.files.append(as_file(picture, name))
        return f"attachment:{len(self.files) - 1}"

    def body(self, fields: Mapping[str, object]) -> str:
        """Attaches whatever pictures the fields hold."""
        plain = {name: self._plain(value, name) for name, value in fields.items()}
        return json.dumps(plain | {"return_progress": self.progress.is_shown})

    def _plain(self, value: Any, name: str) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not np.isfinite(value):
            raise InputError(self._reworded(f"{name} must be finite, not {value}"))
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, Mapping):
            return {str(key): self._plain(item, f"{name}.{key}") for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._plain(item, f"{name}[{index}]") for index, item in enumerate(value)]
        is_video = name.endswith(("video", "input_video.data")) or ".video[" in name
        if is_picture(value) and (is_video or name.endswith(("url", "file_data"))) or ".images[" in name:
            return self.attach(value, name)
        if hasattr(value, "model_dump"):  # such as a message of the openai package
            return self._plain(value.model_dump(exclude_none=True), name)
        raise TypeError(self._reworded(f"{name} cannot be of the type {type(value).__name__}"))

    def _reworded(self, message: str) -> str:
        for field, name in self._names.items():
            if message.startswith(field):
                message = name + message.removeprefix(field)
                break
        for words, own in WORDING.items():
            message = message.replace(words, own)
        return message

    def error(self, kind: str, message: str) -> Error:
        return BY_NAME[kind](self._reworded(message))

    def events(
        self, start: Callable[[], _core.Task], feed: Callable[[_core.Task], None] | None = None
    ) -> Generator[tuple[str, Any], None, None]:
        """Yields the call's items and then its result. Closing the generator cancels the call."""
        global _process
        _process = _process or os.getpid()
        if _process != os.getpid():
            raise EngineError("fovea's threads do not survive a fork; start processes by the method 'spawn'")
        task = start()
        self.files.clear()
        try:
            while True:
                os.read(task.fileno(), 8)
                for kind, value in map(json.loads, task.take()):
                    if kind == "progress":
                        self.progress.show(*value)
                    elif kind == "notice":
                        LOG.warning("%s", self._reworded(value))
                    elif kind == "error":
                        raise self.error(*value)
                    elif kind == "need" and feed:
                        feed(task)
                    else:
                        yield kind, value
                    if kind == "result":
                        return
        finally:
            task.cancel()
            self.progress.close()

    def result(self, start: Callable[[], _core.Task]) -> Any:
        with closing(self.events(start)) as events:
            return dict(events)["result"]
