"""A server under test, and what Linux says of its process."""

import os
import shlex
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryFile

from serving.client import PATIENCE, BenchError

SAMPLE_SECONDS = 0.01
BUSY_SHARE = 0.2  # of one core
QUIET_SECONDS = 0.5


@dataclass(frozen=True)
class Server:
    name: str
    url: str
    pid: int | None

    def resident_mib(self) -> float:
        pages = int(Path(f"/proc/{self._known_pid()}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 2**20

    def peak_mib(self) -> float:
        status = Path(f"/proc/{self._known_pid()}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024

    def reset_peak(self) -> None:
        Path(f"/proc/{self._known_pid()}/clear_refs").write_text("5")

    def cpu_seconds(self) -> float:
        """Its own, and that of the children that have ended."""
        fields = Path(f"/proc/{self._known_pid()}/stat").read_text().rpartition(")")[2].split()
        return self._own_cpu_seconds() + (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

    def is_busy(self, seconds: float = SAMPLE_SECONDS) -> bool:
        """Watches the process's CPU time for this long."""
        before = self._own_cpu_seconds()
        time.sleep(seconds)
        return self._own_cpu_seconds() - before > BUSY_SHARE * seconds

    def seconds_until_idle(self) -> float:
        start = last_busy = time.monotonic()
        while time.monotonic() - last_busy < QUIET_SECONDS:
            if self.is_busy():
                last_busy = time.monotonic()
            if last_busy - start > PATIENCE:
                raise BenchError(f"{self.name} is still busy after {PATIENCE} s")
        return last_busy - start

    def _own_cpu_seconds(self) -> float:
        # What clock_getcpuclockid returns; /proc counts only 10 ms ticks.
        return time.clock_gettime(~self._known_pid() << 3 | 2)

    def _known_pid(self) -> int:
        if self.pid is None:
            raise BenchError(
                f"this measure needs the process of {self.name}: write {self.name}={self.url},PID"
            )
        return self.pid


@contextmanager
def open_server(description: str) -> Iterator[Server]:
    """NAME=COMMAND starts one, on a free port. NAME=URL[,PID] is one that already runs."""
    name, _, target = description.partition("=")
    if not target or " " in name:
        raise BenchError(f"'{description}' is neither NAME=COMMAND nor NAME=URL[,PID]")
    if target.startswith("http://"):
        url, _, pid = target.partition(",")
        yield Server(name, url.rstrip("/"), int(pid) if pid else None)
        return

    port = _free_port()
    command = (*map(os.path.expanduser, shlex.split(target)), "--port", str(port))
    with TemporaryFile() as log:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            if not _becomes_ready(process, port):
                log.seek(0)
                raise BenchError(f"{name} did not start:\n{log.read().decode(errors='replace')[-2000:]}")
            yield Server(name, f"http://127.0.0.1:{port}", process.pid)
        finally:
            process.kill()
            process.wait()


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def _becomes_ready(process: subprocess.Popen[bytes], port: int) -> bool:
    deadline = time.monotonic() + PATIENCE
    while process.poll() is None and time.monotonic() < deadline:
        with closing(HTTPConnection("127.0.0.1", port, timeout=PATIENCE)) as connection, suppress(OSError):
            connection.request("GET", "/health")
            if connection.getresponse().status == 200:
                return True
        time.sleep(SAMPLE_SECONDS)
    return False
