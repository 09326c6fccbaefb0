"""Starts a server without -m, on models of the test's own."""

from collections.abc import Callable
from pathlib import Path

from server_process import Server

CACHE_VARIABLES = ("HF_HOME", "HF_HUB_CACHE", "LLAMA_CACHE")


def start_router(
    start_server: Callable[..., Server], root: Path, models: dict[str, Path], *flags: object, **env: object
) -> Server:
    """The models are linked into root/models, and root/cache stands for the caches."""
    folder = root / "models"
    folder.mkdir(exist_ok=True)
    for name, path in models.items():
        (folder / name).unlink(missing_ok=True)
        (folder / name).symlink_to(path)
    env = {**dict.fromkeys(CACHE_VARIABLES, root / "cache"), "HF_HUB_OFFLINE": 1, **env}
    return start_server("--models-dir", folder, "--metrics", "-t", 1, *flags, model=None, env=env)


def statuses(server: Server) -> dict[str, str]:
    return {model["id"]: model["status"]["value"] for model in server.http.get("/v1/models").json()["data"]}
