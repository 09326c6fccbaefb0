"""Terminals, pipes and Ctrl-C."""

import os
import re
import signal
import subprocess
import termios
import threading
from pathlib import Path

import pytest

from cli_support import NO_PROXY, NOISE, PHOTO, Terminal, serve

ALL_STREAMS = ("stdin", "stdout", "stderr")
CONTROLS = "[\x00-\x08\x0b-\x1f\x7f-\x9f]"


@pytest.fixture
def run(program, tiny_model):
    return [str(program), "run", "-m", str(tiny_model), "-p", "Hi"]


def interrupt_an_answer(command, stdin=b""):
    """The answer is longer than the pipe, so it cannot end before the signal arrives."""
    pipes = dict.fromkeys(ALL_STREAMS, subprocess.PIPE)
    with subprocess.Popen([*command, *NOISE], **pipes, bufsize=0, pipesize=4096) as process:
        process.stdin.write(stdin)
        assert process.stdout.read(1)
        process.send_signal(signal.SIGINT)
        stdout, stderr = process.communicate(timeout=120)
    assert stdout.endswith(b"\n")
    return process.returncode, stderr.decode()


def test_ctrl_c_ends_run(run):
    status, stderr = interrupt_an_answer(run)
    assert status == 130
    assert stderr.endswith("fovea: interrupted\n")


def test_ctrl_c_ends_an_answer_but_not_the_chat(program, tiny_model):
    status, stderr = interrupt_an_answer([program, "chat", "-m", tiny_model], stdin=b"Hi\n/clear\n")
    assert status == 0
    assert stderr.splitlines()[-2:] == ["interrupted", "conversation cleared"]


def test_ctrl_c_ends_a_stalled_download(program):
    asked, released = threading.Event(), threading.Event()

    def stall(*_):
        asked.set()
        released.wait()
        return 404, b""

    with (
        serve(stall) as url,
        subprocess.Popen([program, "inspect", url], env=os.environ | NO_PROXY) as process,
    ):
        try:
            assert asked.wait(120)
            process.send_signal(signal.SIGINT)
            assert process.wait(120) == 130
        finally:
            released.set()


@pytest.mark.parametrize(("redirection", "cause"), [(">/dev/full", "No space"), (">&-", "Bad file")])
def test_an_output_that_takes_nothing(run, redirection, cause):
    if "/dev/full" in redirection and not Path("/dev/full").exists():
        pytest.skip("this system has no /dev/full")
    result = subprocess.run(["sh", "-c", f'"$@" {redirection}', "sh", *run], capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1].startswith(
        f"fovea: error: cannot write to standard output: {cause}"
    )


def test_a_reader_that_left_ends_the_chat(program, tiny_model):
    reader, writer = os.pipe()
    os.close(reader)
    command = [program, "chat", "-m", tiny_model]
    result = subprocess.run(command, input="One\nTwo\n", stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert result.returncode == 1
    assert result.stderr.count("cannot write to standard output: Broken pipe") == 1


@pytest.mark.parametrize("form", [(), ("--json",)])
def test_an_answer_cannot_control_the_terminal(run, form):
    command = [*run, *NOISE, "-n", "3000", *form]
    piped = subprocess.run(command, capture_output=True, check=True).stdout.decode()
    assert re.search("[\x7f-\x9f]", piped)
    assert form or "\x1b" in piped
    with Terminal(*command, streams=("stdout",)) as terminal:
        shown = terminal.read().replace("\r\n", "\n")
    assert len(shown) > 1000
    assert not re.search(CONTROLS, shown)


@pytest.mark.parametrize(
    ("env", "bar", "colour"),
    [({}, True, True), ({"NO_COLOR": "1"}, True, False), ({"TERM": "dumb"}, False, False)],
)
def test_bars_and_colour_on_a_terminal(run, env, bar, colour):
    with Terminal(*run, "--image", PHOTO, "-n", 1, streams=("stderr",), env=env) as terminal:
        shown = terminal.read()
    assert "13/13" in shown
    assert ("####" in shown) == bar
    assert bool(re.search(r"\x1b\[[\d;]+m", shown)) == colour


def wait_for_the_editor(terminal):
    """libedit prints its prompt before it takes over the keyboard."""
    terminal.read(until="> ")
    while termios.tcgetattr(terminal.fd)[3] & termios.ICANON:
        assert terminal.process.poll() is None
        os.sched_yield()


def test_chat_edits_lines_and_recalls_them(program, tiny_model):
    up, backspace, end_of_input = "\x1b[A", "\x7f", "\x04"
    with Terminal(program, "chat", "-m", tiny_model, streams=ALL_STREAMS, env={"LC_ALL": "C"}) as terminal:
        for keys in (f"/image 写真é{backspace}.png\r", f"{up}\r"):
            wait_for_the_editor(terminal)
            terminal.type(keys)
            terminal.read(until="error:")
            assert "写真.png" in terminal.read(until="\n")
        wait_for_the_editor(terminal)
        terminal.type(end_of_input)
        terminal.read()
        assert terminal.process.returncode == 0


def test_ctrl_c_at_the_prompt_leaves_the_terminal_as_it_was(program, tiny_model):
    with Terminal(program, "chat", "-m", tiny_model, streams=ALL_STREAMS) as terminal:
        wait_for_the_editor(terminal)
        terminal.process.send_signal(signal.SIGINT)
        terminal.read()
        assert terminal.process.returncode == 130
        assert termios.tcgetattr(terminal.fd)[3] & termios.ECHO
