"""A fovea-pdf that is the real one, but keeps a record of the pages drawn and can be told to fail or to hang.

Run as a script, it stands between fovea and the real renderer. src/pdf/protocol.h has what they say.
"""

import os
import select
import signal
import socket
import struct
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

DRAW = 1
DOCUMENT = 3


class Renderer:
    """For a program that is started with `env`. A page can "hold", "break", or "crash" that program."""

    def __init__(self, folder: Path):
        folder.mkdir(exist_ok=True)
        self.folder = folder
        program = folder / "fovea-pdf"
        program.write_text(f"#!/bin/sh\nexec '{sys.executable}' -IS '{__file__}' '{folder}' \"$@\"\n")
        program.chmod(0o755)
        self.env = {"FOVEA_PDF_RENDERER": str(program)}

    def fail_at(self, page: int) -> None:
        (self.folder / f"break-{page}").touch()

    def hang_at(self, page: int) -> None:
        (self.folder / f"hold-{page}").touch()

    @contextmanager
    def set_to(self, action: str, page: int) -> Iterator[None]:
        flag = self.folder / f"{action}-{page}"
        flag.touch()
        try:
            yield
        finally:
            flag.unlink()

    def requests(self) -> list[tuple[int, int]]:
        """Each page that it has been asked to draw, with the process that asked."""
        return [(page, process) for page, process in self._log("pages")]

    def pages(self) -> list[int]:
        return sorted(page for page, _ in self.requests())

    def starts(self) -> int:
        return len(self._log("starts"))

    def hanging(self) -> list[int]:
        """Threads that have begun to hold a page and still exist."""
        return [thread for (thread,) in self._log("hanging") if Path(f"/proc/{thread}").exists()]

    def _log(self, name: str) -> list[list[int]]:
        path = self.folder / name
        return (
            [list(map(int, line.split())) for line in path.read_text().splitlines()] if path.exists() else []
        )


def stand_between(folder: Path, arguments: list[str]) -> None:
    fovea = os.getppid()
    from_fovea = socket.socket(fileno=1)
    to_real, far_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
    real = Path(f"/proc/{fovea}/exe").readlink().with_name("fovea-pdf")
    subprocess.Popen([real, *arguments], stdout=far_end, pass_fds=[DOCUMENT])
    far_end.close()

    def log(name: str, *numbers: int) -> None:
        with (folder / name).open("a") as file:
            file.write(" ".join(map(str, numbers)) + "\n")

    def is_let_through(page: int, reply: int) -> bool:
        if (folder / f"crash-{page}").exists():
            os.kill(fovea, signal.SIGKILL)
        if (folder / f"hold-{page}").exists():
            log("hanging", threading.get_native_id())
        cancellation = select.poll()
        cancellation.register(reply, 0)
        while (folder / f"hold-{page}").exists():
            if cancellation.poll(20):
                return False
        if (folder / f"break-{page}").exists():
            os.write(reply, b'{"error": "the PDF is damaged"}\n')
            return False
        return True

    def pass_on(request: bytes, reply: int) -> None:
        kind, page, _ = struct.unpack("3i", request)
        if kind == DRAW:
            log("pages", page, fovea)
        if kind != DRAW or is_let_through(page, reply):
            socket.send_fds(to_real, [request], [reply])
        os.close(reply)

    log("starts", fovea)
    while (message := socket.recv_fds(from_fovea, 64, 1))[0]:
        threading.Thread(target=pass_on, args=(message[0], *message[1]), daemon=True).start()


if __name__ == "__main__":
    stand_between(Path(sys.argv[1]), sys.argv[2:])
