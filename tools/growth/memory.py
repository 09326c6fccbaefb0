"""Resident memory over many requests, each with an image that the server has not seen."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

from growth.requests import chat, saved, url_of
from serving.client import post, unseen_photo
from serving.server import Server

CLIENTS = 4
READINGS = 10
CACHE_MIB = {"--cache-ram": 64, "--tile-cache-ram": 32}


def report_memory(server: Server, requests: int) -> None:
    """The server has the bounds of CACHE_MIB."""

    def ask(number: int) -> None:
        url = url_of(saved(unseen_photo(number), "PNG", compress_level=1))
        parts = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": "What is this?"}]
        post(server.url, chat([{"role": "user", "content": parts}], cache_prompt=True))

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
    bound = sum(CACHE_MIB.values())
    print(f"  {' and '.join(CACHE_MIB)} allow {bound}; growth is {growth / bound:.2f} of that")
