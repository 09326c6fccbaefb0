#!/usr/bin/env python3
"""Runs a `fovea ocr` command on a Ray cluster whose machines share a file system.

fovea lists the documents, reads them and sums up (`--step`). This only distributes them.
"""

import argparse
import itertools
import json
import logging
import os
import socket
import sys
import tempfile
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from subprocess import PIPE, Popen
from typing import Any

import ray
from ray.actor import ActorProxy
from ray.exceptions import RayError, RayTaskError


class RunError(Exception):
    """Another try would not help, as with a wrong model or a full disk."""


@dataclass
class Batch:
    lines: list[bytes]  # one for each document
    deaths: int = 0


def step(options: argparse.Namespace, name: str) -> list[str]:
    program, ocr, *flags = options.command
    return [program, ocr, "--step", name, "--threads", str(options.cpus), *flags]


class Reader:
    """A worker: one fovea process, which keeps its model and ends when this does."""

    def __init__(self, command: list[str], folder: str) -> None:
        self.command, self.folder = command, folder
        self.process: Popen[bytes] | None = None
        self.log = tempfile.TemporaryFile()  # noqa: SIM115

    @ray.method
    def read(self, lines: list[bytes]) -> list[bytes]:
        """The documents' outcomes. Without any, it only shows that the model is loaded."""
        if not self.process:
            try:
                self.process = Popen(self.command, cwd=self.folder, stdin=PIPE, stdout=PIPE, stderr=self.log)
            except OSError as error:
                raise RunError(f"on {socket.gethostname()}: {error}") from None
            self.answer()
        if not lines and self.process.poll() is None:
            return []
        assert self.process.stdin
        with suppress(BrokenPipeError):  # fovea's output will say why
            self.process.stdin.write(b"".join(lines) + b"\n")
            self.process.stdin.flush()
        return self.answer()

    def answer(self) -> list[bytes]:
        assert self.process
        assert self.process.stdout
        lines: list[bytes] = []
        for line in self.process.stdout:
            if line == b"\n":
                return lines
            lines.append(line)
        status = self.process.wait()
        self.log.seek(0)
        message = self.log.read().decode(errors="replace").rpartition("fovea: error: ")[2].strip()
        if status in (1, 2) and message != "out of memory":
            raise RunError(f"on {socket.gethostname()}: {message}")
        ending = f"signal {-status}" if status < 0 else message if status == 1 else f"status {status}"
        raise ChildProcessError(f"fovea ended on {socket.gethostname()}: {ending}")


def cause_of_death(error: RayError) -> str:
    cause = error.cause if isinstance(error, RayTaskError) else error
    if isinstance(cause, RunError):
        raise cause
    return str(cause).strip().partition("\n")[0]


def given_up(line: bytes, reason: str) -> bytes:
    document = json.loads(line)
    # A line has a character for each byte.
    document["failure"] = f"{document['path']}: {reason.encode().decode('latin-1')}"
    return json.dumps(document).encode() + b"\n"


def count_workers(options: argparse.Namespace) -> int:
    needs = {name: amount for name, amount in (("CPU", options.cpus), ("GPU", options.gpus)) if amount}
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
    count = sum(min(int(node.get(name, 0) / amount) for name, amount in needs.items()) for node in nodes)
    if not count:
        raise RunError(f"no node has room for a worker with --cpus {options.cpus} and --gpus {options.gpus}")
    return count


def read_all(lines: Iterator[bytes], total: int, options: argparse.Namespace) -> Iterator[bytes]:
    """Yields one outcome for each line. A worker holds one batch at a time."""
    workers = min(options.workers or count_workers(options), total)
    readers = ray.remote(Reader).options(num_cpus=options.cpus, num_gpus=options.gpus)
    busy: dict[Any, tuple[ActorProxy[Reader], Batch]] = {}
    idle: list[ActorProxy[Reader]] = []
    again: deque[Batch] = deque()
    undealt, failed_starts = total, 0

    def give(reader: ActorProxy[Reader], batch: Batch) -> None:
        busy[reader.read.remote(batch.lines)] = reader, batch

    def start() -> None:
        # No documents yet: the cluster may never have room for it.
        give(readers.remote(step(options, "read"), os.getcwd()), Batch([]))

    for _ in range(workers):
        start()
    while undealt or again or any(batch.lines for _, batch in busy.values()):
        while not (ready := ray.wait(list(busy), timeout=60)[0]):
            if not any(batch.lines for _, batch in busy.values()):
                print("fovea_ray: waiting for a worker to find room and load its model", file=sys.stderr)
        reader, batch = busy.pop(ready[0])
        try:
            yield from ray.get(ready[0])
        except RayError as error:
            cause = cause_of_death(error)
            print(f"fovea_ray: replacing a worker: {cause}", file=sys.stderr)
            failed_starts += not batch.lines
            if failed_starts > workers * options.retries:
                raise RunError(f"workers keep dying before they are ready: {cause}") from None
            if batch.deaths < options.retries:
                # Retry each alone, so that a document that kills its worker fails no others.
                again.extend(Batch([line], batch.deaths + 1) for line in batch.lines)
            else:
                yield given_up(batch.lines[0], f"its worker died {batch.deaths + 1} times; {cause}")
            ray.kill(reader)  # type: ignore[arg-type]
            start()
            while idle:  # they may have died too, which must not count against a document
                give(idle.pop(), Batch([]))
            continue
        failed_starts = 0
        if again:
            give(reader, again.popleft())
        elif undealt:
            size = max(1, min(options.batch, undealt // workers))  # so that the workers end together
            give(reader, Batch(list(itertools.islice(lines, size))))
            undealt -= size
        else:
            idle.append(reader)


def run(options: argparse.Namespace) -> int:
    with Popen(step(options, "list"), stdout=PIPE) as listing:
        assert listing.stdout
        first = listing.stdout.readline()
        if not first.startswith(b"{"):  # an error, or --help
            sys.stdout.buffer.write(first + listing.stdout.read())
            return listing.wait()
        lines = itertools.chain([first], listing.stdout)
        with Popen(step(options, "report"), stdin=PIPE, bufsize=0) as report:
            assert report.stdin
            try:
                ray.init(options.address, logging_level=logging.ERROR, log_to_driver=False)
                report.stdin.writelines(read_all(lines, json.loads(first)["total"], options))
            except BaseException:
                listing.kill()  # their errors would hide the cause
                report.kill()
                raise
    return report.returncode


def parse_options() -> argparse.Namespace:
    usage = "%(prog)s [OPTION...] fovea ocr INPUT... -o FOLDER [FLAG...]"
    parser = argparse.ArgumentParser("fovea_ray", usage, __doc__, allow_abbrev=False)
    address = os.environ.get("RAY_ADDRESS") or "auto"
    parser.add_argument("--address", default=address, help="cluster address (default: this machine's)")
    parser.add_argument("--cpus", type=int, default=4, help="CPUs and threads per worker (default: 4)")
    parser.add_argument("--gpus", type=float, default=0, help="GPUs per worker (default: 0)")
    parser.add_argument("--workers", type=int, default=0, help="(default: as many as the cluster holds)")
    parser.add_argument("--batch", type=int, default=16, help="most documents per batch (default: 16)")
    parser.add_argument("--retries", type=int, default=3, help="if a document's worker dies (default: 3)")
    parser.add_argument("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    options = parser.parse_args()
    for name, least in {"cpus": 1, "gpus": 0, "workers": 0, "batch": 1, "retries": 1}.items():
        if getattr(options, name) < least:
            parser.error(f"--{name} must be at least {least}")
    if options.command[1:2] != ["ocr"] or any(word.split("=")[0] == "--step" for word in options.command):
        parser.error("the options must be followed by a fovea ocr command, without --step")
    return options


if __name__ == "__main__":
    try:
        sys.exit(run(parse_options()))
    except (RunError, RayError, OSError) as error:
        sys.exit(f"fovea_ray: error: {error}")
    except KeyboardInterrupt:
        print("fovea_ray: interrupted; run the command again to resume", file=sys.stderr)
        sys.exit(130)
