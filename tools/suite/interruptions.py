"""How a server takes an image that comes during a stream, and a client that leaves."""

import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from select import select

from serving.client import Request, post, reply_of, sent, story, streamed
from serving.server import SAMPLE_SECONDS, Server
from suite.work import Sample

SETTLING_TOKENS = 8
STREAM_TOKENS = 4000
LEAVE_AFTER_SECONDS = 0.3


def longest_pause(server: Server, request: Request) -> Sample:
    """Between two tokens of a stream, while the server answers `request`."""
    with ThreadPoolExecutor() as pool, streamed(server.url, story(0, STREAM_TOKENS)) as events:
        for _ in islice(events, SETTLING_TOKENS):
            pass
        last, longest = time.monotonic(), 0.0
        answer = pool.submit(post, server.url, request)
        for _ in events:
            now = time.monotonic()
            last, longest = now, max(longest, now - last)
            if answer.done():
                break
        answer.result()
    return Sample(longest)


def work_after_leaving(server: Server, request: Request) -> Sample:
    """At least one step of the clock that watches the server."""
    with sent(server.url, request, stream=True) as connection:
        time.sleep(LEAVE_AFTER_SECONDS)
        if select([connection.sock], [], [], 0)[0]:
            reply_of(server.url, connection).close()  # a refusal must not pass for a quick stop
    return Sample(max(server.seconds_until_idle(), SAMPLE_SECONDS))
