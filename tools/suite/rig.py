"""The programs under test. Each is started when a row first needs it."""

import json
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

from racing.races import output_of
from serving.client import BenchError, post, story
from serving.server import Server, open_server
from suite.work import Chat, Document, Sample, Texts

MOST_STREAMS = 16


@dataclass(frozen=True)
class Setup:
    build: Path
    model: str
    mmproj: str | None
    threads: int
    context: int
    precision: str
    peer: str | None
    quantizer: str | None
    source: str | None  # for `convert`

    @property
    def program(self) -> str:
        return shlex.quote(str(self.build / "fovea"))

    @property
    def shared_flags(self) -> dict[str, object]:
        """Both servers spell them alike."""
        projector = {"--mmproj": self.mmproj} if self.mmproj else {}
        return {"-m": self.model, **projector, "-t": self.threads, "-c": self.context}

    @property
    def model_flags(self) -> list[str]:
        return _listed(self.shared_flags | {"--device": "cpu", "--precision": self.precision})

    @cached_property
    def machine(self) -> dict[str, Any]:
        return dict(json.loads(output_of(self.program, "bench", "--json", "-t", self.threads))["machine"])


def _listed(flags: dict[str, object]) -> list[str]:
    return [str(word) for flag in flags.items() for word in flag if word is not None]


def run_timed(command: str, *arguments: object, text: str = "") -> tuple[float, str]:
    """The seconds from a program's start to its end, and its output."""
    start = time.monotonic()
    output = output_of(command, *arguments, text=text)
    return time.monotonic() - start, output


class Library:
    """A process of fovea_timer, which times calls of libfovea."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._process = process

    def ask(self, call: str, work: Chat | Texts | Document | None = None) -> Any:
        assert self._process.stdin
        assert self._process.stdout
        order = {"call": call, **(asdict(work) if work else {})}
        print(json.dumps(order, default=str), file=self._process.stdin, flush=True)
        reply = json.loads(self._process.stdout.readline() or '{"error": "it has ended"}')
        if "error" in reply:
            raise BenchError(f"fovea_timer: {reply['error']}")
        return reply

    def time(self, call: str, work: Chat | Texts | Document | None = None) -> Sample:
        if isinstance(work, Chat) and work.earlier:
            self.ask(call, work.earlier)
        return Sample(**self.ask(call, work))


class Rig(ExitStack):
    def __init__(self, setup: Setup, embeds: bool = False) -> None:
        super().__init__()
        self.setup = setup
        self._serving_flags: dict[str, object] = {"-np": MOST_STREAMS}
        if embeds:
            self._serving_flags |= {"--embeddings": None, "--pooling": "mean"}

    def _open(self, name: str, command: Sequence[str]) -> Server:
        return self.enter_context(open_server(f"{name}={shlex.join(command)}"))

    def open_fovea(self) -> Server:
        # A random model repeats itself, so its drafts would pay far too well.
        flags = [*self.setup.model_flags, *_listed(self._serving_flags), "--no-speculate"]
        return self._open("fovea", [*shlex.split(self.setup.program), "serve", *flags])

    def open_peer(self) -> Server:
        """A flag in the user's command replaces the one here."""
        own = shlex.split(self.setup.peer or "")
        flags = self.setup.shared_flags | self._serving_flags | {"-tb": self.setup.threads, "-kvu": None}
        return self._open("peer", own + _listed({f: value for f, value in flags.items() if f not in own}))

    @cached_property
    def fovea(self) -> Server:
        return _warmed(self.open_fovea())

    @cached_property
    def peer(self) -> Server:
        return _warmed(self.open_peer())

    @cached_property
    def library(self) -> Library:
        return self.enter_context(_open_library(self.setup))

    @cached_property
    def python(self) -> Any:
        """The model in the build's Python package, in this process."""
        setup = self.setup
        sys.path.insert(0, str(setup.build / "python"))
        sizes = {"threads": setup.threads, "context": setup.context, "precision": setup.precision}
        model = import_module("fovea").Model(setup.model, projector=setup.mmproj, device="cpu", **sizes)
        return self.enter_context(model)

    def cold(self, work: Callable[["Rig"], Sample]) -> Sample:
        """Times the work together with the start of whatever it uses."""
        with Rig(self.setup) as rig:
            start = time.monotonic()
            return work(rig)._replace(seconds=time.monotonic() - start)

    def limit(self, work: Chat | Texts) -> Sample:
        """Arithmetic at the int16 limit. A decode step also cannot beat the memory's bandwidth."""
        cost, machine = self.library.ask("cost", work), self.setup.machine
        rate = machine["int16_operations_per_second"]
        if isinstance(work, Texts):
            return Sample(cost["operations"] / rate)
        reading = cost["bytes_per_token"] / machine["memory_bytes_per_second"]
        step = max(reading, work.streams * cost["operations_per_token"] / rate)
        return Sample(work.streams * cost["operations"] / rate + (work.tokens - 1) * step)


def _warmed(server: Server) -> Server:
    post(server.url, story(0, 8))  # brings mapped weights into memory
    return server


@contextmanager
def _open_library(setup: Setup) -> Iterator[Library]:
    settings = json.dumps(asdict(setup) | {"mmproj": setup.mmproj or ""}, default=str)
    command = [str(setup.build / "fovea_timer"), settings]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Library(process)
        finally:
            process.kill()
