"""Resident memory over many requests, each with an image that the server has not seen."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

from serving.client import about_picture, post, unseen_picture
from serving.server import Server

CLIENTS = 4
READINGS = 10
BOUND_FLAGS = ("--cache-ram", "--tile-cache-ram")


def configured_mib(server: Server) -> float | None:
    """None unless the server's command gives both caches a bound."""
    following = dict(pairwise(server.command))
    bounds = [float(following.get(flag, -1)) for flag in BOUND_FLAGS]
    return sum(bounds) if min(bounds) >= 0 else None


def report_memory(server: Server, requests: int, seed: int) -> None:
    def ask(number: int) -> None:
        post(server.url, about_picture(unseen_picture(seed + number)))

    # The first requests bring in working memory, which no cache's bound covers.
    first = min(CLIENTS, requests)
    counts = sorted({0, first, *(max(first, requests * step // READINGS) for step in range(READINGS + 1))})
    readings = {}
    print(f"\nResident memory of {server.name}, MiB")
    with ThreadPoolExecutor(CLIENTS) as pool:
        for done, count in pairwise(counts):
            list(pool.map(ask, range(done, count)))
            readings[count] = server.resident_mib()
            print(f"  after {count:5} requests  {readings[count]:8.1f}", flush=True)

    growth = max(readings.values()) - readings[first]
    half = min(count for count in readings if 2 * count >= requests)
    late_growth = readings[requests] - readings[half]
    print(f"  growth after the first {first}: {growth:.1f}; after {half}: {late_growth:.1f}")
    if bound := configured_mib(server):
        print(f"  {' and '.join(BOUND_FLAGS)} allow {bound:.0f}; growth is {growth / bound:.2f} of that")
