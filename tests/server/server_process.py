"""A running `fovea serve`, and clients for it."""

import base64
import os
import re
import socket
import subprocess
import threading
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import httpx
import openai

PATIENCE = 120


def data_url(data: bytes, media_type: str = "image/png") -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def question(image_url: str | None = None, **fields: Any) -> dict[str, Any]:
    """The body of a short greedy chat completion."""
    parts: list[Any] = (
        [{"type": "image_url", "image_url": {"url": image_url}}] if image_url is not None else []
    )
    parts.append({"type": "text", "text": "What is this?"})
    return {"messages": [{"role": "user", "content": parts}], "max_tokens": 2, "temperature": 0, **fields}


class Server:
    """Listens on a free port. With `wait`, its model has been loaded. It must end with `exit_status`."""

    def __init__(
        self, program: Path, *flags: object, env: Mapping[str, object] | None = None, wait: bool = True
    ):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("LLAMA_")}
        device = os.environ.get("FOVEA_TEST_GPU", "cpu")
        added = {
            "LLAMA_ARG_PORT": 0,
            "LLAMA_ARG_DEVICE": device,
            "no_proxy": "127.0.0.1,localhost",
            **(env or {}),
        }
        self.process = subprocess.Popen(
            [program, "serve", *map(str, flags)],
            env=inherited | {name: str(value) for name, value in added.items()},
            stdin=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )
        self.exit_status = 0
        self.log = ""
        self._log_ended = False
        self._news = threading.Condition()
        self._reader = threading.Thread(target=self._read_log)
        self._reader.start()
        try:
            self.url = self.wait_for_log(r"listening on (\S+)")[1]
            if wait:
                self.wait_for_log(r"info: ready")
        except BaseException:
            self.process.kill()
            raise

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        for client in ("http", "openai"):
            if client in vars(self):
                getattr(self, client).close()
        self.process.terminate()
        try:
            assert self.wait() == self.exit_status, self.log
        finally:
            self.process.kill()

    @cached_property
    def http(self) -> httpx.Client:
        return httpx.Client(base_url=self.url, timeout=PATIENCE, trust_env=False, verify=False)

    @cached_property
    def openai(self) -> openai.OpenAI:
        return openai.OpenAI(base_url=f"{self.url}/v1", api_key="none", max_retries=0, http_client=self.http)

    def chat(self, body: Any, **options: Any) -> httpx.Response:
        return self.http.post("/v1/chat/completions", json=body, **options)

    def connect(self) -> socket.socket:
        url = httpx.URL(self.url)
        return socket.create_connection((url.host, url.port), timeout=PATIENCE)

    def wait(self) -> int:
        status = self.process.wait(PATIENCE)
        self._reader.join()
        return status

    def wait_for_log(self, pattern: str) -> re.Match[str]:
        with self._news:
            self._news.wait_for(lambda: self._log_ended or re.search(pattern, self.log), 5 * PATIENCE)
            match = re.search(pattern, self.log)
        assert match, f"{pattern} is not in the log:\n{self.log}"
        return match

    def _read_log(self) -> None:
        assert self.process.stderr
        with self.process.stderr as lines:
            for line in lines:
                with self._news:
                    self.log += line.decode(errors="replace")
                    self._news.notify_all()
        with self._news:
            self._log_ended = True
            self._news.notify_all()
