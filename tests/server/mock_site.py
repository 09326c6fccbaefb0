"""A web site on loopback that serves a picture, well or badly."""

import gzip
import io
import select
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import numpy as np
from PIL import Image


def noise_png(side: int = 24) -> bytes:
    file = io.BytesIO()
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (side, side, 3), np.uint8)).save(file, "PNG")
    return file.getvalue()


PICTURE = noise_png()


class Handler(BaseHTTPRequestHandler):
    server: "Site"

    def do_GET(self) -> None:
        self.server.visits.append((self.path, self.headers["User-Agent"]))
        path, _, query = self.path.partition("?")
        if path == "/redirect":
            self.answer(302, b"", Location=unquote(query))
        elif path == "/wordy-redirect":
            self.answer(302, bytes(2**19), Location="/a.png")
        elif path == "/gzip":
            self.answer(
                200, gzip.compress(bytes(2**21) if query else PICTURE), **{"Content-Encoding": "gzip"}
            )
        elif path == "/unfinished":
            self.answer(200, bytes(2**21), **{"Content-Length": str(2**22)})
            self.hold()
        elif path == "/loop":
            self.answer(302, b"", Location="/loop")
        elif path == "/large":
            self.answer(200, bytes(2**20 + 1))
        elif path == "/missing":
            self.answer(404, b"")
        elif not path.startswith("/held") or self.hold():
            self.answer(200, PICTURE)

    do_HEAD = do_GET

    def answer(self, status: int, body: bytes, **headers: str) -> None:
        self.send_response(status)
        for name, value in {"Content-Length": str(len(body)), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def hold(self) -> bool:
        """Waits to be released. False if the visitor leaves first."""
        self.server.holding.set()
        while not self.server.release.is_set():
            if select.select([self.connection], [], [], 0.01)[0]:
                self.server.abandoned.set()
                return False
        return True

    def log_message(self, *_: object) -> None:
        pass


class Site(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.visits: list[tuple[str, str]] = []
        self.holding = threading.Event()
        self.release = threading.Event()
        self.abandoned = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.release.set()
        self.shutdown()
        self.server_close()
