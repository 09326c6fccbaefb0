"""`fovea ocr -o`: the journal, and runs that are broken off or repeated."""

import os
import re
import resource
import shutil
import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from ocr_support import (
    SCRIPT,
    WORDS,
    counts,
    make_pdf,
    prose,
    running,
    saved_pages,
    tree,
    visible_files,
    wait_until,
)

OUT = Path("out")
JOB = ("a.pdf", "-o", OUT)


def stamps(folder: Path) -> dict[Path, tuple[int, int]]:
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in folder.rglob("*")}


@pytest.mark.parametrize("interruption", [signal.SIGKILL, signal.SIGINT])
def test_a_broken_run_resumes_to_the_same_files(ocr, ocr_command, renderer, interruption):
    make_pdf("in/a.pdf", prose(1, "a"))
    make_pdf("in/sub/b.pdf", prose(4, "b"))
    ocr("in", "-o", "unbroken")

    command = [*ocr_command, "in", "-o", OUT, "-np", 1]
    with renderer.set_to("hold", 3), running(*command, env=renderer.env) as process:
        wait_until(lambda: len(saved_pages(OUT)) == 3 and (OUT / "a.md").exists(), process)
        process.send_signal(interruption)
        messages = process.communicate()[1]
    if interruption == signal.SIGINT:
        assert (process.returncode, "again to resume" in messages) == (130, True)
    else:
        assert process.returncode == -signal.SIGKILL
    assert visible_files(OUT) == {"a.md", "a.figures/page-1-1.png"}

    for name in ("page-1.tmp", "output.tmp"):  # as a kill at a worse moment leaves them
        (OUT / "sub/.fovea/documents/b.pdf.d" / name).write_text("half")
    assert counts(ocr("in", "-o", OUT)) == (2, 3, 0)
    assert tree(OUT) == tree(Path("unbroken"))


def test_an_unchanged_file_is_not_rendered_and_nothing_is_written(ocr, renderer, page_model):
    make_pdf("a.pdf", prose(2))
    ocr(*JOB, env=renderer.env)
    before = stamps(OUT)
    os.utime("a.pdf", (0, 0))
    moved = shutil.copytree(page_model, Path("moved", page_model.name))
    assert counts(ocr(*JOB, "-m", moved, "-t", 2, "-np", 1, env=renderer.env)) == (0, 2, 0)
    assert renderer.pages() == [1, 2]
    assert stamps(OUT) == before


def test_only_changed_pages_are_read_again(ocr):
    first, second, third, fourth = prose(4)
    make_pdf("a.pdf", [first, second, third, fourth])
    ocr(*JOB)
    written = os.stat("a.pdf")
    make_pdf("a.pdf", [first, fourth, ""])
    os.utime("a.pdf", ns=(written.st_atime_ns, written.st_mtime_ns))
    assert counts(ocr(*JOB)) == (1, 1, 1)
    ocr("a.pdf", "-o", "fresh")
    assert (OUT / "a.md").read_text().count("Hello") == 2
    assert [path.read_bytes() for path in saved_pages(OUT)] == [
        path.read_bytes() for path in saved_pages(Path("fresh"))
    ]


def test_more_pages_and_a_new_neighbour_cost_no_second_reading(ocr):
    make_pdf("a.pdf", prose(3))
    assert counts(ocr(*JOB, "--pages", 2)) == (1, 0, 0)
    assert counts(ocr(*JOB)) == (2, 1, 0)
    assert (OUT / "a.md").read_text().count("Hello") == 3
    make_pdf("a.ai", prose(1))
    assert counts(ocr("a.ai", *JOB)) == (1, 3, 0)


@pytest.mark.parametrize(
    "change",
    [
        ["--force"],
        ["-p", "Convert table to OTSL."],
        ["--quantize", "q8_0"],
        ["--precision", "fast"],
        ["-ctk", "q8_0"],
        ["-ctv", "q8_0"],
        ["--rope-scaling", "yarn", "--rope-scale", "2"],
    ],
)
def test_other_settings_read_again(ocr, change):
    make_pdf("a.pdf", prose(1))
    ocr(*JOB)
    assert counts(ocr(*JOB, *change)) == (1, 0, 0)
    assert counts(ocr(*JOB)) == ((0, 1, 0) if change == ["--force"] else (1, 0, 0))
    assert visible_files(OUT) == {"a.md", "a.figures/page-1-1.png"}


def test_other_weights_under_the_same_name_read_again(ocr, page_model, scripted_model):
    make_pdf("a.pdf", prose(1))
    shutil.copytree(page_model, "model")
    ocr(*JOB, "-m", "./model")
    shutil.copy(scripted_model(SCRIPT, doubtful=[WORDS]) / "model.safetensors", "model")
    assert counts(ocr(*JOB, "-m", "./model")) == (1, 0, 0)


def test_what_is_deleted_or_damaged_is_made_again(ocr):
    make_pdf("a.pdf", prose(4))
    ocr(*JOB)
    whole = tree(OUT)
    _, altered, cut, misplaced = saved_pages(OUT)
    shutil.copy(altered, misplaced)
    altered.write_bytes(altered.read_bytes().replace(b"Hello", b"Jello"))
    os.truncate(cut, 100)
    (OUT / "a.md").unlink()
    (OUT / "a.figures/page-1-1.png").unlink()
    assert counts(ocr(*JOB)) == (3, 1, 0)
    assert tree(OUT) == whole

    shutil.rmtree(OUT / ".fovea")
    assert counts(ocr(*JOB)) == (4, 0, 0)
    assert tree(OUT) == whole


def test_a_later_journal_is_replaced_only_by_force(ocr):
    make_pdf("a.pdf", prose(1))
    ocr(*JOB)
    (entry,) = saved_pages(OUT)
    entry.write_text("fovea-journal 2 of some other kind")
    before = tree(OUT)
    result = ocr(*JOB, check=False)
    assert (result.returncode, "version 2" in result.stderr, tree(OUT)) == (1, True, before)
    assert "; use --force" in result.stderr
    assert counts(ocr(*JOB, "--force")) == (1, 0, 0)


def test_corrections_are_replaced_only_by_force(ocr):
    make_pdf("a.pdf", prose(1))
    ocr(*JOB)
    (OUT / "a.md").write_text("corrected")
    ocr(*JOB)
    make_pdf("a.pdf", prose(2))
    result = ocr(*JOB, check=False)
    assert (result.returncode, "out/a.md was edited" in result.stderr) == (1, True)
    assert "which keeps a copy; use --force" in result.stderr
    assert (OUT / "a.md").read_text() == "corrected"
    ocr(*JOB, "--force")
    assert (OUT / "a.md").read_text().count("Hello") == 2
    assert (OUT / "a.md.old-1").read_text() == "corrected"


def test_figures_that_are_a_persons_are_replaced_only_by_force_and_never_removed(ocr):
    make_pdf("a.pdf", prose(2))
    figures = OUT / "a.figures"
    figures.mkdir(parents=True)
    for name in ("page-1-1.png", "page-1-2.png", "page-9-1.png"):
        (figures / name).write_text("mine")
    mine = tree(figures)
    result = ocr(*JOB, check=False)
    assert (result.returncode, "page-1-1.png was edited" in result.stderr, tree(figures)) == (1, True, mine)

    ocr(*JOB, "--force")
    assert (figures / "page-1-1.png").read_bytes().startswith(b"\x89PNG")
    (figures / "page-2-1.png").write_text("retouched")
    assert counts(ocr(*JOB)) == (0, 2, 0)
    make_pdf("a.pdf", [""])
    ocr(*JOB)
    (OUT / "a.md.old-1").unlink()  # it links the figures
    ocr(*JOB)
    mine["page-1-1.png.old-1"] = mine.pop("page-1-1.png")
    assert tree(figures) == mine | {"page-2-1.png": b"retouched"}


def test_reading_one_page_again_keeps_the_others(ocr, scripted_model):
    make_pdf("a.pdf", prose(3))
    ocr(*JOB)
    other = scripted_model(["<doctag>", "<text>", "Jello world"])
    assert counts(ocr(*JOB, "--pages", 2, "-m", other)) == (1, 0, 0)
    assert re.findall(".ello", (OUT / "a.md").read_text()) == ["Hello", "Jello", "Hello"]
    assert visible_files(OUT) == {"a.md", "a.figures/page-1-1.png", "a.figures/page-3-1.png"}


@pytest.mark.parametrize(
    ("action", "limit", "cause"), [("break", [], "damaged"), ("hold", ["--render-timeout", 2], "out of time")]
)
def test_a_failed_page_leaves_a_file_that_is_marked_incomplete(ocr, renderer, action, limit, cause):
    make_pdf("a.pdf", prose(3))
    with renderer.set_to(action, 2):
        result = ocr(*JOB, "--format", "txt", *limit, env=renderer.env, check=False)
    assert result.returncode == 1
    assert all(
        word in result.stderr.splitlines()[-1] for word in ("a.pdf: page 2", cause, "a.txt.incomplete")
    )
    assert visible_files(OUT) == {"a.txt.incomplete"}
    assert (OUT / "a.txt.incomplete").read_text().count(WORDS) == 2

    assert counts(ocr(*JOB, "--format", "txt")) == (1, 2, 0)
    assert visible_files(OUT) == {"a.txt"}


def test_a_full_disk_stops_the_run_and_keeps_finished_pages(ocr, ocr_command):
    make_pdf("a.pdf", ["", "", *prose(1)])  # only the last has a figure, which does not fit
    make_pdf("b.pdf", [""] * 3)
    result = subprocess.run(
        [str(word) for word in (*ocr_command, "b.pdf", *JOB, "-np", 1)],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 1
    assert "again to resume" in result.stderr
    assert result.stderr.endswith("cannot write out/.fovea/documents/a.pdf.d/page-3: File too large\n")
    assert (len(saved_pages(OUT)), list(OUT.rglob("*.tmp")), visible_files(OUT)) == (5, [], {"b.md"})
    ocr("b.pdf", *JOB)
    ocr("b.pdf", "a.pdf", "-o", "unbroken")
    assert tree(OUT) == tree(Path("unbroken"))


def test_two_runs_share_a_folder(ocr, ocr_command, renderer):
    make_pdf("a.pdf", prose(2, "a"))
    make_pdf("b.pdf", prose(1, "b"))
    ocr("a.pdf", "b.pdf", "-o", "alone")
    command = [*ocr_command, "a.pdf", "b.pdf", "-o", OUT, "-np", 1]
    with ExitStack() as processes:
        with renderer.set_to("hold", 2):
            first = processes.enter_context(running(*command, env=renderer.env))
            wait_until(lambda: 2 in renderer.pages(), first)
            second = processes.enter_context(running(*command, env=renderer.env))
            assert "waiting for another run to finish a.pdf\n" in second.stderr
            assert visible_files(OUT) == {"b.md", "b.figures/page-1-1.png"}
        assert (first.wait(), second.wait()) == (0, 0)
    assert renderer.pages() == [1, 1, 2]
    assert tree(OUT) == tree(Path("alone"))
