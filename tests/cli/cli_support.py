"""Checks, a local HTTP server and a pseudo-terminal for the tests of the command line."""

import os
import pty
import select
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
PHOTO = EXAMPLES / "photo.jpg"
PAGE = EXAMPLES / "page.png"
NO_PROXY = {"no_proxy": "127.0.0.1"}

# Every token is about equally likely, so that the answer holds every kind of byte.
NOISE = ("--temp", "100", "--top-k", "0", "--top-p", "1", "--min-p", "0", "--seed", "1", "--ignore-eos")


def assert_refused(result: subprocess.CompletedProcess[str], *words: object, status: int = 1) -> None:
    """The program printed one error line that holds the words, and nothing else."""
    assert result.returncode == status, result.stderr
    assert not result.stdout
    assert result.stderr.startswith("fovea: error: "), result.stderr
    assert result.stderr.count("\n") == 1, result.stderr
    for word in words:
        assert str(word) in result.stderr


@contextmanager
def serve(respond: Callable[[str, bytes], tuple[int, bytes]]) -> Iterator[str]:
    """Yields the URL of a server that answers with respond(path, body)."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            status, body = respond(self.path, self.rfile.read(int(self.headers.get("Content-Length", 0))))
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Terminal:
    """A program with the named streams on a pseudo-terminal, and the others on the null device."""

    def __init__(self, *command: object, streams: tuple[str, ...], env: Mapping[str, str] | None = None):
        self.fd, program_fd = pty.openpty()
        self.process = subprocess.Popen(
            [str(word) for word in command],
            env={**os.environ, "TERM": "xterm", "NO_COLOR": "", **(env or {})},
            start_new_session=True,
            **{s: program_fd if s in streams else subprocess.DEVNULL for s in ("stdin", "stdout", "stderr")},
        )
        os.close(program_fd)

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self.fd)

    def type(self, keys: str) -> None:
        os.write(self.fd, keys.encode())

    def read(self, until: str | None = None) -> str:
        """What the program shows, up to the given text or until it exits."""
        shown = b""
        while until is None or not shown.endswith(until.encode()):
            assert select.select([self.fd], [], [], 120)[0], f"silent after {shown!r}"
            try:
                byte = os.read(self.fd, 1)
            except OSError:  # how Linux reports that the other end has closed
                byte = b""
            if not byte:
                assert until is None, f"{until!r} is not in {shown!r}"
                self.process.wait()
                break
            shown += byte
        return shown.decode()
