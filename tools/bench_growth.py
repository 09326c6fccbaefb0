#!/usr/bin/env python3
"""Shows how a server's processor time and memory grow with a request, and what a refusal costs.

Each size gets a new server. Time is that of the server and its children, the least of several runs; memory
is the rise of its peak. Ten times the size should take at most ten times either.
"""

import argparse
import re
import shlex
import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

from growth.cases import BUSY_TEMPLATE, EXCESSES, LOADS, Load
from growth.memory import CACHE_MIB, report_memory
from racing.races import positive
from serving.client import BenchError, Request, sent
from serving.server import Server, open_server

FACTOR = 10
RUNS = 5
ENOUGH_SECONDS = 1.0  # to repeat a run no further


class Cost(NamedTuple):
    seconds: float
    mib: float


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--program", type=Path, default="build/fovea", help="with tiny-models beside it")
    parser.add_argument("--real", default="HuggingFaceTB/SmolVLM-256M-Instruct", help="for its tokenizer")
    parser.add_argument("--only", default="", metavar="REGEX", help="the rows to measure")
    parser.add_argument("--requests", type=positive, default=1000, help="of the row `resident memory`")
    return parser.parse_args()


def serve(program: Path, model: object, *flags: str) -> AbstractContextManager[Server]:
    # With one thread, none spins while it waits.
    command = [str(program), "serve", "-m", str(model), "-t", "1", "--device", "cpu", *flags]
    return open_server(f"fovea={shlex.join(command)}")


def cost_of(server: Server, request: Request, status: int = 200, words: str = "") -> Cost:
    times: list[float] = []
    server.reset_peak()
    resident = server.peak_mib()
    while len(times) < RUNS and sum(times) < ENOUGH_SECONDS:
        before = server.cpu_seconds()
        with sent(server.url, request, stream=False) as connection:
            reply = connection.getresponse()
            text = reply.read().decode()
        if reply.status != status or words not in text:
            raise BenchError(f"{request.path} answered {reply.status}: {text[:300]}")
        while server.is_busy():  # freeing the request is part of its cost
            pass
        times.append(server.cpu_seconds() - before)
        if len(times) == 1:
            mib = server.peak_mib() - resident
    return Cost(min(times), mib)


def measure(load: Load, size: int, arguments: argparse.Namespace) -> Cost:
    program = arguments.program
    model = arguments.real if load.model == "real" else program.parent / "tiny-models" / load.model
    with serve(program, model, *load.flags) as server:
        cost_of(server, load.build(1))  # starts whatever is started on first use
        return cost_of(server, load.build(size))


def main() -> None:
    arguments = parse_arguments()
    print(f"{'':24}{'usual':>10}{'ms':>9}{'MiB':>7}{'ten times: ms':>16}{'MiB':>7}{'time ratio':>12}")
    for load in (load for load in LOADS if re.search(arguments.only, load.name)):
        usual, large = (measure(load, factor * load.usual, arguments) for factor in (1, FACTOR))
        print(
            f"{load.name:24}{load.usual:10}{1000 * usual.seconds:9.1f}{usual.mib:7.1f}"
            f"{1000 * large.seconds:16.1f}{large.mib:7.1f}{large.seconds / usual.seconds:12.1f}",
            flush=True,
        )

    print(f"\n{'refusal':34}{'ms':>9}{'MiB':>7}")
    model = arguments.program.parent / "tiny-models" / "smolvlm"
    for excess in (excess for excess in EXCESSES if re.search(arguments.only, f"refusal {excess.name}")):
        with serve(arguments.program, model, "--chat-template", BUSY_TEMPLATE) as server:
            cost = cost_of(server, excess.build(), excess.status, excess.words)
        print(f"{excess.name:34}{1000 * cost.seconds:9.1f}{cost.mib:7.1f}", flush=True)

    if re.search(arguments.only, "resident memory"):
        with serve(
            arguments.program, model, *(str(word) for flag in CACHE_MIB.items() for word in flag)
        ) as server:
            report_memory(server, arguments.requests)


if __name__ == "__main__":
    try:
        main()
    except (BenchError, OSError) as error:
        sys.exit(f"bench_growth.py: {error}")
