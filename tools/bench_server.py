#!/usr/bin/env python3
"""Measures `fovea serve` and llama-server in turn, and prints medians and the first server's lead.

It runs on Linux, and needs only numpy and Pillow.
"""

import argparse
import secrets
import sys
from contextlib import ExitStack
from statistics import median

from racing.races import positive
from serving.client import BenchError, post, story
from serving.memory import report_memory
from serving.server import Server, open_server
from serving.timings import TIMINGS, Sizes, Timing


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "servers",
        nargs="+",
        metavar="SERVER",
        help="NAME=COMMAND, to which --port is added, or NAME=URL[,PID]",
    )
    parser.add_argument(
        "-m",
        "--measure",
        action="append",
        choices=[*TIMINGS, "memory"],
        help="may be repeated (default: all but memory)",
    )
    for flag, kind, default, meaning in [
        ("--runs", positive, 5, "samples of each timing"),
        ("--stream-tokens", positive, 128, "length of each stream of `throughput`"),
        ("--long-tokens", positive, 4000, "length of the long prompt, and of the stream of `pause` at most"),
        ("--leave-after", float, 1.5, "seconds before a client disconnects"),
        ("--requests", positive, 1000, "for `memory`"),
    ]:
        parser.add_argument(flag, type=kind, default=default, help=f"{meaning} (default: {default})")
    return parser.parse_args()


def fresh_seed() -> int:
    """A server that was already running may have cached the pictures of an earlier benchmark."""
    return secrets.randbits(48)


def report_timing(timing: Timing, servers: list[Server], sizes: Sizes, runs: int) -> None:
    samples: dict[Server, list[float]] = {server: [] for server in servers}
    for run in range(runs):
        seed = fresh_seed()
        for server in servers[:: -1 if run % 2 else 1]:
            samples[server].append(timing.sample(server, sizes, seed))
            if server.pid is not None:
                server.seconds_until_idle()

    print(f"\n{timing.title}")
    first = median(samples[servers[0]])
    for server, values in samples.items():
        line = f"  {server.name:12} {median(values):10.1f}  ({min(values):.1f} to {max(values):.1f})"
        if server != servers[0]:
            above, below = (first, median(values)) if timing.more_is_better else (median(values), first)
            line += f"  {servers[0].name}'s lead: " + (f"{above / below:.2f}" if below else "not measurable")
        print(line, flush=True)


def main() -> None:
    arguments = parse_arguments()
    sizes = Sizes(arguments.stream_tokens, arguments.long_tokens, arguments.leave_after)
    with ExitStack() as stack:
        servers = [stack.enter_context(open_server(description)) for description in arguments.servers]
        for server in servers:
            post(server.url, story(0, 8))  # brings the weights into memory
        for measure in arguments.measure or TIMINGS:
            if measure == "memory":
                for server in servers:
                    report_memory(server, arguments.requests, fresh_seed())
            else:
                report_timing(TIMINGS[measure], servers, sizes, arguments.runs)


if __name__ == "__main__":
    try:
        main()
    except (BenchError, OSError) as error:
        sys.exit(f"bench_server.py: {error}")
