"""A Hugging Face Hub and its CDN on two ports of 127.0.0.1, with faults to order."""

import contextlib
import hashlib
import json
import os
import ssl
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from time import monotonic
from urllib.parse import unquote, urlsplit

NAME = "acme/tiny"
EXPIRED = 'OAuth token has expired: "exp" claim timestamp check failed'


def is_lfs(file: str) -> bool:
    return file.endswith((".safetensors", ".bin", ".onnx", ".gguf"))


def git_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()


@dataclass
class Request:
    at_cdn: bool
    method: str
    path: str
    headers: dict[str, str]  # names in lower case
    time: float = field(default_factory=monotonic)

    @property
    def is_preview(self) -> bool:
        return not self.headers.get("range", "-").endswith("-")


@dataclass
class MockHub:
    """Serves one model, NAME.

    `faults` lists what goes wrong with a file's next downloads, in order: an HTTP status, "cut" (hang up
    halfway), "stall" (wait halfway until `resume` is set), "corrupt", "overlong", "ignore range",
    "short range" (honestly send half of it), "unframed" (state no length) or "unframed cut". A status comes
    with `fault_headers`. A look at a file's header, which asks for a range with an end, is no download.
    """

    files: dict[str, bytes]
    commit: str = "c0ffee" + "0" * 34
    revisions: tuple[str, ...] = ("main",)
    redirects: bool = True  # a mirror answers for itself instead
    gate_token: str | None = None
    expired_token: str | None = None  # refused whatever is asked for
    knows_ranges: bool = True
    faults: dict[str, list[int | str]] = field(default_factory=dict)
    fault_headers: dict[str, object] = field(default_factory=dict)
    listing_status: int = 200  # any other comes with `fault_headers` too
    false_etags: dict[str, str] = field(default_factory=dict)
    false_sizes: dict[str, int] = field(default_factory=dict)
    requests: list[Request] = field(default_factory=list)
    resume: threading.Event = field(default_factory=threading.Event)
    tls: ssl.SSLContext | None = None

    def __enter__(self) -> "MockHub":
        self._servers = [Server(self, at_cdn=False), Server(self, at_cdn=True)]
        self.url, self.cdn_url = (server.url for server in self._servers)
        return self

    def __exit__(self, *_: object) -> None:
        self.resume.set()
        for server in self._servers:
            server.shutdown()
            server.server_close()

    def environment(self, home: Path) -> dict[str, str | None]:
        """For someone with a home folder of their own, whose Hub this is. None removes a variable."""
        inherited = [
            name
            for name in os.environ
            if name.startswith(("HF_", "HUGGING", "TRANSFORMERS_", "LLAMA_", "XDG_"))
        ]
        own = {"HOME": str(home), "HF_ENDPOINT": self.url, "no_proxy": "127.0.0.1"}
        return {**dict.fromkeys(inherited), **own}

    def etag(self, file: str) -> str:
        data = self.files[file]
        return self.false_etags.get(file, hashlib.sha256(data).hexdigest() if is_lfs(file) else git_id(data))

    def downloads(self, file: str) -> list[Request]:
        """The requests that were answered with the file's bytes, or with a fault in their place."""
        return [
            request
            for request in self.requests
            if request.method == "GET"
            and not request.is_preview
            and request.path.endswith("/" + file)
            and not (self.redirects and "/resolve/" in request.path)
        ]


class Server(ThreadingHTTPServer):
    def __init__(self, hub: MockHub, at_cdn: bool) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.hub, self.at_cdn = hub, at_cdn
        if hub.tls:
            self.socket = hub.tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if hub.tls else 'http'}://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def log_message(self, *_: object) -> None:
        pass

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # tests stop their clients at any point
            super().handle()

    def do_GET(self) -> None:
        hub = self.server.hub
        path = urlsplit(self.path).path
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.asked = Request(self.server.at_cdn, self.command, path, headers)
        hub.requests.append(self.asked)
        if hub.expired_token and headers.get("authorization") == f"Bearer {hub.expired_token}":
            self.reply(401, {"X-Error-Message": EXPIRED})
            return
        match [unquote(part) for part in path.replace(NAME, "NAME", 1).split("/")[1:]]:
            case ["api", "models", "NAME", "revision", revision]:
                self.describe_model(revision)
            case ["api", "models", "NAME"]:
                self.describe_model("main")
            case ["api", "models", "NAME", "tree", _]:
                self.list_tree()
            case ["NAME", "resolve", _, *file]:
                self.resolve("/".join(file))
            case ["api", "resolve-cache", "models", "NAME", _, *file] | ["cdn", *file]:
                self.send_file("/".join(file))
            case _ if "authorization" in headers:
                self.reply(404, {"X-Error-Code": "RepoNotFound"})
            case _:
                self.reply(401, {"X-Error-Message": "Invalid username or password."})

    do_HEAD = do_GET

    def reply(self, status: int, headers: dict[str, object], body: bytes = b"") -> None:
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def describe_model(self, revision: str) -> None:
        hub = self.server.hub
        if hub.listing_status != 200:
            self.reply(hub.listing_status, hub.fault_headers)
            return
        if revision not in (*hub.revisions, hub.commit):
            self.reply(404, {"X-Error-Code": "RevisionNotFound"})
            return
        model = {"id": NAME, "sha": hub.commit, "siblings": [{"rfilename": file} for file in hub.files]}
        self.reply(200, {}, json.dumps(model).encode())

    def list_tree(self) -> None:
        files = self.server.hub.files.items()
        tree = [
            {"type": "file", "path": file, "size": len(data), "oid": git_id(data)} for file, data in files
        ]
        self.reply(200, {}, json.dumps(tree).encode())

    def resolve(self, file: str) -> None:
        hub = self.server.hub
        token = self.headers["Authorization"]
        if hub.gate_token and token != f"Bearer {hub.gate_token}":
            self.reply(403 if token else 401, {"X-Error-Code": "GatedRepo"})
        elif file not in hub.files:
            self.reply(404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": hub.commit})
        elif not hub.redirects:
            self.send_file(file)
        else:
            headers: dict[str, object] = {"X-Repo-Commit": hub.commit, "X-Linked-Etag": f'"{hub.etag(file)}"'}
            if is_lfs(file):
                headers["X-Linked-Size"] = hub.false_sizes.get(file, len(hub.files[file]))
                headers["Location"] = f"{hub.cdn_url}/cdn/{file}?signature=secret"
            else:
                headers["Location"] = f"/api/resolve-cache/models/{NAME}/{hub.commit}/{file}"
            self.reply(302 if is_lfs(file) else 307, headers, b"Redirecting")

    def send_preview(self, data: bytes, size: int) -> None:
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        if self.server.hub.knows_ranges:
            self.reply(206, {"Content-Range": f"bytes {first}-{last}/{size}"}, data[first : last + 1])
        else:
            self.reply(200, {}, data)

    def send_file(self, file: str) -> None:
        hub = self.server.hub
        data = hub.files[file]
        if self.asked.is_preview:
            self.send_preview(data, hub.false_sizes.get(file, len(data)))
            return
        fault = hub.faults[file].pop(0) if self.command == "GET" and hub.faults.get(file) else None
        if isinstance(fault, int):
            self.reply(fault, hub.fault_headers, b"<html>Something went wrong</html>")
            return

        status = 200
        etag = '"not-a-checksum"' if self.server.at_cdn else f'W/"{hub.etag(file)}"'
        headers: dict[str, object] = {"ETag": etag, "X-Repo-Commit": hub.commit}
        if self.headers["Range"] and fault != "ignore range":
            start = int(self.headers["Range"].removeprefix("bytes=").removesuffix("-"))
            end = (start + len(data)) // 2 if fault == "short range" else len(data)
            headers["Content-Range"] = f"bytes {start}-{end - 1}/{len(data)}"
            status, data = 206, data[start:end]
        if fault == "corrupt":
            data = data[:-1] + bytes([data[-1] ^ 1])
        if fault == "overlong":
            data += b"more"

        half = len(data) // 2
        length = None if fault in ("unframed", "unframed cut") else len(data)
        self.close_connection |= length is None
        self.reply(status, {**headers, "Content-Length": length}, data[:half])
        if fault == "stall":
            hub.resume.wait()
        if fault in ("cut", "unframed cut"):
            self.close_connection = True
        elif self.command == "GET":
            self.wfile.write(data[half:])
