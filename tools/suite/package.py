"""Times the Python package on one question."""

import time
from collections.abc import Callable
from typing import Any

from suite.rig import Rig
from suite.work import Chat, Sample


def _timed(answer: Callable[..., Any], chat: Chat) -> Sample:
    (turn,) = chat.turns
    options = {"max_tokens": chat.tokens, "temperature": chat.temperature, "ignore_eos": True}
    options |= {"cache_prompt": chat.uses_cache, "speculate": chat.speculates, "progress": False}
    start = time.monotonic()
    usage = answer(turn.text, turn.images, **options).reply["usage"]
    return Sample(time.monotonic() - start, usage["prompt_tokens"], usage["completion_tokens"])


def ask(rig: Rig, chat: Chat) -> Sample:
    return _timed(rig.python.ask, chat)


def stream(rig: Rig, chat: Chat) -> Sample:
    model = rig.python
    return _timed(lambda *question, **options: model.stream(*question, **options).answer, chat)
