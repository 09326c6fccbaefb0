"""A server whose address space really runs out."""

import re
import resource
from pathlib import Path

import pytest

from api_support import CHAT, GREEDY, Api, ask, picture


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs prlimit")
def test_a_request_that_does_not_fit_gets_a_500_and_the_next_its_answer(start_server):
    # With one arena, the heap has no address space in hand beyond what it uses.
    server = start_server(env={"MALLOC_ARENA_MAX": 1})
    api, pid = Api(server), server.process.pid
    if "san.so" in Path(f"/proc/{pid}/maps").read_text():
        pytest.skip("a sanitizer ends the program when memory runs out")
    messages = ask(picture(1), "What is it?")
    usual = api.chat(messages).choices
    size = int(re.findall(r"VmSize:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) << 10
    unlimited = resource.prlimit(pid, resource.RLIMIT_AS)

    resource.prlimit(pid, resource.RLIMIT_AS, (size + (16 << 20), unlimited[1]))
    # 4 MB of text, and over 100 MB as a tree.
    error = api.refusal(CHAT, 500, messages=messages, padding=[{"a": "b"}] * 450_000, **GREEDY)
    assert (error["type"], error["message"]) == ("server_error", "out of memory")

    resource.prlimit(pid, resource.RLIMIT_AS, unlimited)
    assert api.chat(messages).choices == usual
