"""The timed measures. Each takes one sample, with pictures and prompts that follow from its seed."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice

from serving.client import (
    BenchError,
    Request,
    about_picture,
    long_prompt,
    post,
    sent,
    story,
    streamed,
    unseen_picture,
)
from serving.server import Server

STREAMS = 8
SETTLING_TOKENS = 8


@dataclass(frozen=True)
class Sizes:
    stream_tokens: int
    long_tokens: int
    leave_after: float


@dataclass(frozen=True)
class Timing:
    title: str
    sample: Callable[[Server, Sizes, int], float]
    more_is_better: bool = False


def reused_image(server: Server, _sizes: Sizes, seed: int) -> float:
    picture = unseen_picture(seed)
    post(server.url, about_picture(picture, "Be brief."))
    start = time.monotonic()
    post(server.url, about_picture(picture, "Answer as a museum guide would."))
    return 1000 * (time.monotonic() - start)


def longest_pause(server: Server, sizes: Sizes, seed: int) -> float:
    question = about_picture(unseen_picture(seed))
    with ThreadPoolExecutor() as pool, streamed(server.url, story(0, sizes.long_tokens)) as events:
        for _ in islice(events, SETTLING_TOKENS):
            pass
        last, longest = time.monotonic(), 0.0
        answer = pool.submit(post, server.url, question)
        for _ in events:
            now = time.monotonic()
            last, longest = now, max(longest, now - last)
            if answer.done():
                answer.result()
                return 1000 * longest
    raise BenchError(f"the stream of {server.name} ended before the image was read; raise --long-tokens")


def _work_after_leaving(server: Server, request: Request, leave_after: float) -> float:
    with sent(server.url, request, stream=True):
        time.sleep(0.8 * leave_after)
        was_busy = server.is_busy(0.2 * leave_after)
    if not was_busy:
        raise BenchError(
            f"{server.name} refused the request, or was done before the client left; lower --leave-after"
        )
    return 1000 * server.seconds_until_idle()


def leave_in_image(server: Server, sizes: Sizes, seed: int) -> float:
    return _work_after_leaving(server, about_picture(unseen_picture(seed)), sizes.leave_after)


def leave_in_prefill(server: Server, sizes: Sizes, seed: int) -> float:
    return _work_after_leaving(server, long_prompt(seed, sizes.long_tokens), sizes.leave_after)


def throughput(server: Server, sizes: Sizes, _seed: int) -> float:
    def generated(number: int) -> int:
        with streamed(server.url, story(number, sizes.stream_tokens)) as events:
            return max((int(event["tokens_predicted"]) for event in events), default=0)

    start = time.monotonic()
    with ThreadPoolExecutor(STREAMS) as pool:
        counts = list(pool.map(generated, range(STREAMS)))
    seconds = time.monotonic() - start
    if counts != [sizes.stream_tokens] * STREAMS:
        raise BenchError(f"{server.name} generated {counts} tokens, not {sizes.stream_tokens} each")
    return sum(counts) / seconds


TIMINGS = {
    "reuse": Timing("First token for a known image under another system prompt, ms", reused_image),
    "pause": Timing("A stream's longest pause while a new image is read, ms", longest_pause),
    "leave-image": Timing("Work after a disconnect in an image, ms", leave_in_image),
    "leave-prefill": Timing("Work after a disconnect in a long prefill, ms", leave_in_prefill),
    "throughput": Timing(f"{STREAMS} text streams together, tokens/s", throughput, more_is_better=True),
}
