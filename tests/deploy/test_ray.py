"""deploy/ray/fovea_ray.py, on a Ray cluster of two nodes on the loopback interface."""

import fcntl
import os
import secrets
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from mock_renderer import Renderer
from ocr_support import (
    QUICK,
    SCRIPT,
    counts,
    make_pdf,
    prose,
    running,
    saved_pages,
    tree,
    visible_files,
    wait_until,
)

DRIVER = Path(__file__).resolve().parents[2] / "deploy" / "ray" / "fovea_ray.py"
OUT = Path("out")
PAGES = 16
HELD_PAGE = 3  # only two documents have one, so holding it stops both workers midway


def write_script(path: Path, text: str) -> None:
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def kill_session(leader: subprocess.Popen[str]) -> None:
    """Ray's workers have process groups of their own."""
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(ProcessLookupError):
            if os.getsid(int(name)) == leader.pid:
                os.kill(int(name), signal.SIGKILL)
    leader.communicate()


def has_ended(pid: str) -> bool:
    try:
        return ") Z " in Path("/proc", pid, "stat").read_text()
    except OSError:
        return True


class Cluster:
    """Its nodes have one CPU each, and log the models that they load and the pages that they render."""

    def __init__(self, folder: Path, program: Path):
        self.folder = folder
        self.renderer = Renderer(folder / "renderer")
        write_script(
            folder / "fovea",
            f"""[ "$3" = read ] && echo "$NODE $$ $PPID" >> '{folder}/loads'
            [ "$3" = read ] && [ -e '{folder}/renderer/crash-0' ] && kill -KILL $$
            exec '{program}' "$@" """,
        )
        # Without this file the head asks the clouds' metadata servers where it is, even with usage stats off.
        (folder / "ray_bootstrap_config.yaml").write_text("{}")
        self.env = {
            **self.renderer.env,
            "HOME": str(folder),
            "PATH": f"{folder}:{os.environ['PATH']}",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(),
            "RAY_TMPDIR": str(folder),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "",  # or it reports that they are off
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # stay on loopback, and seek no route to 8.8.8.8
            "no_proxy": "127.0.0.1",
        }
        self.nodes: set[str] = set()
        self.process = subprocess.Popen(
            [sys.executable, Path(__file__).with_name("ray_nodes.py")],
            env=os.environ | self.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def add_or_kill(self, node: str) -> None:
        print(node, file=self.process.stdin, flush=True)
        echo, self.env["RAY_ADDRESS"] = self.process.stdout.readline().split()
        assert echo == node
        self.nodes ^= {node}

    def log(self, name: str) -> list[list[str]]:
        return [line.split() for line in (self.folder / name).read_text().splitlines()]

    def forget(self) -> None:
        for name in ("loads", "renderer/pages"):
            (self.folder / name).write_text("")


@pytest.fixture(scope="module")
def shared_cluster(program):
    # pytest's folders are too long for the names of Ray's sockets.
    with tempfile.TemporaryDirectory() as folder:
        cluster = Cluster(Path(folder), program)
        yield cluster
        kill_session(cluster.process)


@pytest.fixture
def cluster(shared_cluster):
    for node in ("head", "second"):
        if node not in shared_cluster.nodes:
            shared_cluster.add_or_kill(node)
    shared_cluster.forget()
    return shared_cluster


@pytest.fixture
def job(scripted_model, tmp_path, monkeypatch):
    """The arguments of fovea, up to the output folder, for twelve documents."""
    monkeypatch.chdir(tmp_path)
    names = ["a.ai", "a.pdf", "b.pdf", "c.pdf", "d.pdf", "e.pdf", "f.pdf", os.fsdecode(b"g\xff.pdf")]
    for number, name in enumerate([*names, "sub/a.pdf", "sub/b.pdf", "sub/c.pdf", "sub/é.pdf"]):
        made = make_pdf(
            f"in/sub/{number}", prose(HELD_PAGE if name in ("b.pdf", "e.pdf") else 1, str(number))
        )
        made.rename(Path("in", name))
    return ["ocr", "in", "-m", scripted_model(SCRIPT), *QUICK, "-np", 1, "-o"]


@pytest.fixture
def expected(fovea, job):
    assert counts(fovea(*job, "alone")) == (PAGES, 0, 0)
    return tree(Path("alone"))


def driving(cluster, *arguments):
    return running(sys.executable, DRIVER, "--cpus", 1, "--batch", 2, *arguments, env=cluster.env)


def finish(driver: subprocess.Popen[str], status: int = 0) -> subprocess.CompletedProcess[str]:
    output, messages = driver.communicate(timeout=300)
    assert driver.returncode == status, messages
    assert "Traceback" not in messages
    return subprocess.CompletedProcess(driver.args, status, output, messages)


def drive(cluster, *arguments, status=0):
    with driving(cluster, *arguments) as driver:
        return finish(driver, status)


@contextmanager
def midway(cluster, driver) -> Iterator[None]:
    """Until the end of the block, each node is two pages into a document, and half the documents wait."""

    def is_midway():
        readers = {reader for page, reader in cluster.renderer.requests() if page == HELD_PAGE}
        held = {node for node, reader, _ in cluster.log("loads") if int(reader) in readers}
        return held == {"head", "second"} and len(saved_pages(OUT)) == 7

    with cluster.renderer.set_to("hold", HELD_PAGE):
        wait_until(is_midway, driver)
        yield


def assert_each_document_once(cluster, result, expected):
    assert tree(OUT) == expected
    assert f"12 documents, {PAGES} pages" in result.stderr
    # Only a page that was held when its worker died is started twice.
    rendered = Counter(cluster.renderer.pages())
    assert (rendered[1], rendered[2]) == (12, 2)


def test_killing_a_worker_midway_gives_each_document_once_as_on_one_machine(cluster, job, expected):
    with driving(cluster, "fovea", *job, OUT) as driver:
        with midway(cluster, driver):
            workers = {node: int(worker) for node, _, worker in cluster.log("loads")}
            assert len(cluster.log("loads")) == 2
            os.kill(workers["second"], signal.SIGKILL)
            wait_until(lambda: len(cluster.log("loads")) == 3, driver)
        result = finish(driver)
    assert_each_document_once(cluster, result, expected)
    assert result.stderr.count("replacing a worker") == 1
    assert counts(result)[1] >= 2
    assert sorted(node for node, *_ in cluster.log("loads")) == ["head", "second", "second"]


@pytest.mark.slow
@pytest.mark.parametrize("interruption", [signal.SIGKILL, signal.SIGINT])
def test_a_broken_run_frees_its_documents_and_resumes(cluster, job, expected, interruption):
    with driving(cluster, "fovea", *job, OUT) as driver, midway(cluster, driver):
        driver.send_signal(interruption)
        result = finish(driver, 130 if interruption == signal.SIGINT else -interruption)
        assert "again to resume" in result.stderr
        for path in OUT.glob(".fovea/documents/*/lock"):
            with path.open() as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
    result = drive(cluster, "fovea", *job, OUT)
    assert counts(result) == (PAGES - 7, 7, 0)
    assert_each_document_once(cluster, result, expected)


@pytest.mark.slow
def test_a_cluster_and_one_machine_resume_each_other(cluster, fovea, job):
    fovea(*job, OUT, "--pages", 1)
    assert counts(drive(cluster, "fovea", *job, OUT, "--format", "json")) == (4, 12, 0)
    assert len(cluster.log("loads")) <= 2
    assert sum(name.endswith(".json") for name in visible_files(OUT)) == 12
    assert counts(fovea(*job, OUT)) == (0, PAGES, 0)


@pytest.mark.slow
def test_a_document_that_kills_its_reader_fails_alone(cluster, job, expected):
    make_pdf("in/a1é.pdf", prose(4))
    Path("in/empty.pdf").touch()
    with cluster.renderer.set_to("crash", 4):
        result = drive(cluster, "--batch", 4, "--retries", 2, "fovea", *job, OUT, status=1)
    assert "in/a1é.pdf: its worker died 3 times" in result.stderr
    assert "signal 9" in result.stderr
    assert result.stderr.endswith("2 of 14 documents failed: in/a1é.pdf, in/empty.pdf\n")
    assert cluster.renderer.pages().count(4) == 3
    assert {name: data for name, data in tree(OUT).items() if "a1é" not in name} == expected


@pytest.mark.slow
def test_workers_that_die_while_loading_end_the_run(cluster, job):
    with cluster.renderer.set_to("crash", 0):
        result = drive(cluster, "--retries", 1, "fovea", *job, OUT, status=1)
    assert "workers keep dying before they are ready" in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "flags", "status", "words"),
    [
        ([], ["-m", "./absent"], 1, "absent"),
        ([], ["--format", "doc"], 2, "--format"),
        ([], ["absent.pdf"], 1, "absent.pdf"),
        ([], ["--step=read"], 2, "without --step"),
        (["--cpus", 2], [], 1, "no node has room"),
        (["--retries", 0], [], 2, "--retries must be at least 1"),
        (["./absent", "ocr"], [], 1, "absent"),
    ],
)
def test_a_mistake_gets_one_error(cluster, job, options, flags, status, words):
    result = drive(cluster, *options, "fovea", *job, OUT, *flags, status=status)
    assert result.stderr.count("error: ") == 1
    assert words in result.stderr.partition("error: ")[2]
    assert not saved_pages(OUT)


@pytest.mark.slow
def test_the_node_that_is_left_finishes_the_run(cluster, job, expected):
    with driving(cluster, "fovea", *job, OUT) as driver:
        with midway(cluster, driver):
            (reader,) = (pid for node, pid, _ in cluster.log("loads") if node == "second")
            cluster.add_or_kill("second")
            # Only the node's daemon was killed, and its worker takes a moment to notice.
            wait_until(lambda: has_ended(reader), driver)
        result = finish(driver)
    assert_each_document_once(cluster, result, expected)
    assert len(cluster.log("loads")) == 2
