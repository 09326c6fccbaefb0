"""`fovea ocr --step`: a run that a scheduler divides."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from cli_support import assert_refused
from document_files import write_pdf
from ocr_support import SLIP, counts, make_pdf, prose, saved_pages, tree, visible_files, wait_until

OUT = Path("out")
JOB = ("in", "-o", OUT)


@pytest.fixture
def step(ocr):
    def run(name, lines=(), *flags, **options):
        return ocr(*JOB, "--step", name, *flags, stdin="".join(lines).encode(), **options)

    return run


def lines_of(result: subprocess.CompletedProcess[str]) -> list[str]:
    return [line for line in result.stdout.splitlines(keepends=True) if line != "\n"]


def summary(result: subprocess.CompletedProcess[str]) -> str:
    """From the counts on, without the time."""
    return re.sub(r"\) in .*", ")", result.stderr[re.search(r"\d+ documents, ", result.stderr).start() :])


@pytest.fixture
def listed(step):
    make_pdf("in/a.pdf", prose(1, "a"))
    make_pdf("in/b.pdf", prose(2, "b"))
    return lines_of(step("list"))


def test_the_steps_in_a_pipe_equal_an_undivided_run(ocr, ocr_command):
    make_pdf("in/a.pdf", [*prose(2), ""])
    Path("in/sub").mkdir()
    write_pdf(Path("in/sub/b.pdf"), prose(1), size=SLIP, loses_picture_on=1)
    Path("in/0-empty.pdf").touch()
    Path("in/sub/damaged.pdf").write_text("%PDF-1.4")
    whole = ocr("in", "-o", "whole", check=False)

    pipe = '"$@" --step list | "$@" --step read | "$@" --step report'
    command = ["sh", "-c", pipe, "sh", *map(str, [*ocr_command, *JOB])]
    divided = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert tree(OUT) == tree(Path("whole"))
    assert (divided.returncode, divided.stdout, summary(divided)) == (1, "", summary(whole))
    for words in ("taken as blank", "to check", "2 of 4 documents failed"):
        assert words in summary(divided)


def test_names_that_clash_or_are_not_utf8_hold_across_readers(ocr, step):
    for number, name in enumerate([b"a.pdf", b"a.ai", b"\xff\n.pdf", "é€.pdf".encode()]):
        make_pdf("in/new", prose(1, str(number))).rename(Path("in", os.fsdecode(name)))
    outcomes = [step("read", [line]).stdout for line in reversed(lines_of(step("list")))]
    assert counts(step("report", outcomes)) == (4, 0, 0)
    assert {"a.pdf.md", "a.ai.md", os.fsdecode(b"\xff\n.md"), "é€.md"} <= visible_files(OUT)
    ocr("in", "-o", "whole")
    assert tree(OUT) == tree(Path("whole"))


def test_listing_needs_no_model_and_reads_nothing(step, listed):
    assert lines_of(step("list", [], "-m", "./absent")) == listed
    assert [(line["index"], line["total"], line["path"]) for line in map(json.loads, listed)] == [
        (0, 2, "in/a.pdf"),
        (1, 2, "in/b.pdf"),
    ]
    assert tree(OUT) == {}


@pytest.fixture
def reader(ocr_command, renderer, listed):
    command = map(str, [*ocr_command, *JOB, "-np", 1, "--step", "read"])
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(list(command), env=os.environ | renderer.env, bufsize=0, **pipes) as process:
        try:
            assert process.stdout.readline() == b"\n"
            yield process
        finally:
            process.kill()


def test_a_reader_answers_each_batch_before_the_next(reader, listed):
    for line, resumed in [(listed[1], [False, False]), (listed[0], [False]), (listed[1], [True, True])]:
        reader.stdin.write(f"{line}\n".encode())
        assert [page["resumed"] for page in json.loads(reader.stdout.readline())["pages"]] == resumed
        assert reader.stdout.readline() == b"\n"
    reader.stdin.close()
    assert reader.wait(120) == 0


def test_a_reader_stops_when_nobody_listens(reader, renderer, listed):
    with renderer.set_to("hold", 2):
        reader.stdin.write(f"{listed[1]}\n".encode())
        wait_until(lambda: saved_pages(OUT), reader)
        reader.stdout.close()
        assert reader.wait(120) == 130
    assert not visible_files(OUT)


def test_a_reader_does_not_make_the_output_folder(step, listed):
    OUT.rmdir()
    result = step("read", listed, check=False)
    assert (result.returncode, "the same file system" in result.stderr) == (1, True)
    assert not OUT.exists()


def test_a_report_needs_one_outcome_for_each_document(step, listed):
    first, second = lines_of(step("read", listed))
    for lines, words in [
        ([], "no document was reported"),
        ([second], "only 1 of 2 documents"),
        ([first, first], "in/a.pdf was reported twice"),
        ([second, second], "in/b.pdf was reported twice"),
        ([first, listed[1]], "in/b.pdf was not read"),
        ([first, json.dumps(json.loads(second) | {"total": 3})], "in/b.pdf is from another list"),
    ]:
        result = step("report", lines, check=False)
        assert (result.returncode, words in result.stderr) == (1, True), result.stderr


@pytest.mark.parametrize("name", ["read", "report"])
def test_a_line_that_no_step_wrote_is_refused(step, listed, name):
    changes = [{"index": 2}, {"index": -1}, {"total": -1}, {"path": 1}, {"path": "€"}, {"pages": [{}]}]
    changes += [{"place": "../a.pdf"}, {"place": f"{Path.cwd()}/a.pdf"}, {"stem": "../a"}, {"journal": ".."}]
    changed = [json.dumps(json.loads(listed[0]) | change) for change in changes]
    for line in ["in/a.pdf", "[]", "{}", listed[0][:-9], *changed]:
        result = step(name, [line], check=False)
        assert (result.returncode, "no step of fovea ocr wrote" in result.stderr) == (1, True), line
    assert tree(OUT) == {}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([*JOB, "--step", "all"], "list, read or report"),
        (["in", "--step", "list"], "needs --output"),
        (["-", "-o", OUT, "--step", "read"], "standard input"),
    ],
)
def test_wrong_usage(ocr, arguments, words):
    assert_refused(ocr(*arguments, check=False), words, status=2)
