"""`fovea batch`: its rows, its journal and the files that it must leave alone."""

import csv
import hashlib
import io
import json
import math
import os
import random
import re
import signal
import stat
from pathlib import Path

import jsonschema
import pytest
from PIL import Image

from cli_support import Terminal, assert_refused
from ocr_support import make_pdf, prose, running, wait_until
from tiny.scripted import DOUBTFUL, STOP

QUICK = ("--image-max-tokens", 64, "-t", 1)
JOB = ("in", "-p", "Describe it.", "-n", 6, "--ignore-eos")
OUT = Path("out.jsonl")
RECEIPT = {
    "properties": {"shop": {"type": "string"}, "total": {"type": "number"}},
    "required": ["shop", "total"],
}


def make_pictures(count: int, first: int = 0) -> list[str]:
    Path("in").mkdir(exist_ok=True)
    names = [f"in/{number:03}.png" for number in range(first, first + count)]
    for name in names:
        Image.frombytes("RGB", (4, 4), random.Random(name).randbytes(48)).resize((32, 24)).save(name)
    return names


def json_rows(text: str) -> list[dict]:
    return [json.loads(line) for line in text.split("\n")[:-1]]


def csv_rows(text: str) -> list[list[str]]:
    return list(csv.reader(io.StringIO(text, newline=""), strict=True))


def counts(result) -> tuple[int, ...]:
    match = re.search(r"\((\d+) answered, (\d+) resumed, (\d+) failed\)", result.stderr)
    assert match, result.stderr
    return tuple(map(int, match.groups()))


def saved_rows() -> list[Path]:
    return sorted(path for path in Path().glob(".fovea/documents/out.rows.d/row-*") if not path.suffix)


@pytest.fixture
def batch(fovea, tiny_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *flags, **options: fovea("batch", "-m", tiny_model, *QUICK, *flags, **options)


@pytest.fixture(scope="session")
def receipt_model(scripted_model):
    """Sure of the shop, and torn between one token of the total and stopping."""
    pieces = ['{"shop', '":"Caf', 'é \\"A\\", {1}","total":', "-12", ".5", "0}"]
    return scripted_model(pieces, "smolvlm", doubtful=[".5"], ordinary=True)


def test_a_killed_run_resumes_to_the_file_of_an_unbroken_one(batch, program, tiny_model):
    names = make_pictures(200)
    assert counts(batch(*JOB, "-o", "unbroken.jsonl")) == (200, 0, 0)
    rows = json_rows(Path("unbroken.jsonl").read_text())
    assert [row["file"] for row in rows] == names
    assert len({row["answer"] for row in rows}) > 10  # or rows could be mixed up unseen

    with running(program, "batch", "-m", tiny_model, *QUICK, *JOB, "-o", OUT, "-np", 3, env={}) as process:
        wait_until(lambda: len(saved_rows()) >= 80, process)
        process.send_signal(signal.SIGSTOP)
        assert_refused(batch(*JOB, "-o", OUT, check=False), "another run")
        process.kill()
        assert process.wait() == -signal.SIGKILL
    saved = len(saved_rows())
    assert saved < 200
    assert not OUT.exists()
    saved_rows()[0].write_text("damaged")
    assert counts(batch(*JOB, "-o", OUT)) == (201 - saved, saved - 1, 0)
    assert OUT.read_bytes() == Path("unbroken.jsonl").read_bytes()


def test_each_answer_is_that_of_run(batch, fovea, tiny_model):
    make_pictures(3)
    flags = (*JOB[1:], "--system", "Be brief.")
    for row in json_rows(batch("in", *flags).stdout):
        alone = fovea("run", "-m", tiny_model, *QUICK, *flags, "--image", row["file"]).stdout
        assert row["answer"].removesuffix("\n") == alone.removesuffix("\n")
        assert row["warning"] == "cut short after 6 tokens"
    assert not Path(".fovea").exists()


def test_pages_get_rows_and_a_bad_file_costs_only_its_own(batch):
    Path("in/000.png").write_bytes(Path(make_pictures(2)[1]).read_bytes()[:-40])
    make_pdf("in/b.pdf", prose(2))
    Image.new("RGB", (9, 9)).save("in/c.tif", save_all=True, append_images=[Image.new("RGB", (9, 9), "red")])
    Path("in/d.txt").write_text("notes")
    Path("in/e.png").symlink_to("absent")
    result = batch(*JOB, "-o", OUT, check=False)
    rows = json_rows(OUT.read_text())
    assert [(row["file"][3:], row.get("page"), "answer" in row, "error" in row) for row in rows] == [
        ("000.png", None, False, True),
        ("001.png", None, True, False),
        *((name, page, True, False) for name in ("b.pdf", "c.tif") for page in (1, 2)),
        ("d.txt", None, False, True),
        ("e.png", None, False, True),
    ]
    assert rows[-2]["error"] == "not a PDF or a picture"
    assert (result.returncode, counts(result)) == (1, (5, 0, 3))
    assert "3 of 8 rows failed: in/000.png; in/d.txt; in/e.png" in result.stderr
    assert [row["page"] for row in json_rows(batch("in/b.pdf", *JOB[1:], "--pages", 2).stdout)] == [2]


def test_only_the_same_question_model_and_picture_are_resumed(batch, receipt_model):
    names = make_pictures(2)
    batch(*JOB, "-o", OUT)
    for change in [
        ("-p", "Name it."),
        ("--system", "Be brief."),
        ("-j", '{"enum": [1, 2]}'),
        ("-j", '{"enum": [1, 3]}'),
        ("--grammar", 'root ::= "a"'),
        ("-m", receipt_model),
        ("--precision", "fast"),
        ("-n", 5),
        ("--temp", 1),
        ("--force",),
    ]:
        assert counts(batch(*JOB, "-o", OUT, *change)) == (2, 0, 0), change
    assert counts(batch(*JOB, "-o", "out.csv", "-np", 1)) == (0, 2, 0)
    assert not list(Path().glob("*.old-*"))

    earlier = OUT.read_bytes()
    Image.new("RGB", (9, 9)).save(names[0])
    result = batch(*JOB, "-o", OUT)
    assert counts(result) == (1, 1, 0)
    assert "out.jsonl.old-1" in result.stderr
    assert Path("out.jsonl.old-1").read_bytes() == earlier  # it had the row of a picture that is gone


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_users_file_is_never_lost(batch, is_edited):
    make_pictures(1)
    out = Path("in/out.csv")
    if is_edited:
        batch(*JOB, "-o", out)
    out.write_text("mine")
    assert_refused(batch(*JOB, "-o", out, "-m", "absent", check=False), out, "--force")
    assert out.read_text() == "mine"
    assert counts(batch(*JOB, "-o", out, "--force")) == (1, 0, 0)
    assert Path("in/out.csv.old-1").read_text() == "mine"
    assert counts(batch(*JOB, "-o", out)) == (0, 1, 0)


def test_a_row_of_version_1_is_read_and_a_later_one_refused(batch):
    make_pictures(1)
    batch(*JOB, "-o", OUT)
    body = '{"answer":"stored","fields":[],"warning":""}\n'
    entry = f"fovea-row 1 {hashlib.sha256(body.encode()).hexdigest()}\n{body}"
    saved_rows()[0].write_text(entry)
    batch(*JOB, "-o", OUT)
    assert json_rows(OUT.read_text()) == [{"file": "in/000.png", "answer": "stored"}]
    saved_rows()[0].write_text(entry.replace("row 1", "row 2"))
    assert "later fovea" in batch(*JOB, "-o", OUT, check=False).stderr


def test_rows_are_as_private_as_their_pictures(batch):
    Path(make_pictures(2)[1]).chmod(0o600)
    batch(*JOB, "-o", OUT)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (OUT, *saved_rows())] == [0o600] * 3


def test_each_field_has_a_confidence(batch, fovea, receipt_model):
    picture = make_pictures(1)[0]
    flags = ("-m", receipt_model, "-p", "Read it.", "-j", json.dumps(RECEIPT))
    torn = 1 / (1 + math.exp(STOP - DOUBTFUL))
    result = batch("in", *flags)
    assert json_rows(result.stdout) == [
        {
            "file": picture,
            "answer": {"shop": 'Café "A", {1}', "total": -12.5},
            "confidence": {"shop": 1, "total": pytest.approx(torn, abs=0.01)},
        }
    ]
    assert "to check" not in result.stderr
    assert "warning" not in fovea("run", *flags).stderr

    result = batch("in", *flags, "--min-confidence", 0.9, "--format", "csv")
    header, row = csv_rows(result.stdout)
    assert header == [
        "file",
        "page",
        "shop",
        "total",
        "confidence.shop",
        "confidence.total",
        "warning",
        "error",
    ]
    assert row[:5] == [picture, "", 'Café "A", {1}', "-12.50", "1"]
    assert row[6].startswith("low confidence in total (0.5")
    assert f"1 row to check:\n  {picture}: {row[6]}\n" in result.stderr


def test_a_strings_quotes_do_not_count(batch, scripted_model):
    make_pictures(1)
    model = scripted_model(['["', "sure", '"]'], "smolvlm", doubtful=['["', '"]'], ordinary=True)
    result = batch("in", "-m", model, "-j", '{"items": {"type": "string"}}')
    assert json_rows(result.stdout)[0]["confidence"] == {"0": 1}


def test_a_forced_answer_is_doubted_and_an_incomplete_one_fails(batch, fovea, receipt_model):
    make_pictures(1)
    flags = ("-m", receipt_model, "-p", "Read it.", "-j", '{"enum": [7]}')
    assert json_rows(batch("in", *flags).stdout)[0]["warning"].startswith("low confidence in answer (")
    result = fovea("run", *flags, "--json")
    assert "warning: low confidence in answer (" in result.stderr
    assert not json.loads(result.stdout)["choices"][0].get("logprobs")
    cut = batch("in", *flags, "-j", json.dumps(RECEIPT), "-n", 2, check=False)
    assert "incomplete" in json_rows(cut.stdout)[0]["error"]


def test_the_model_sees_the_schema_unless_the_prompt_shows_it(ask):
    schema = {"properties": {"total": {"const": 1}}}

    def tokens(prompt, *flags):
        return ask("-p", prompt, *flags)["usage"]["prompt_tokens"]

    flags = ("-j", json.dumps(schema))
    assert tokens("The total?", *flags) > tokens("The total?" + json.dumps(schema, separators=(",", ":")))
    for prompt in ('Fill in {"total": ...}', json.dumps(schema, indent=2)):
        assert tokens(prompt, *flags) == tokens(prompt)


def test_a_schemas_fields_become_columns(batch):
    make_pictures(1)
    properties = {
        "file": {"const": "mine"},
        "at": {"$ref": "#/$defs/place"},
        "items": {"const": [1, {"a": "b"}]},
        "none": {"type": "null"},
    }
    place = {"properties": {"city": {"const": "Oslo"}}, "required": ["city"]}
    schema = {"properties": properties, "required": list(properties), "$defs": {"place": place}}
    flags = ("in", "-j", json.dumps(schema))
    batch(*flags, "-o", OUT)
    row = json_rows(OUT.read_text())[0]
    jsonschema.validate(row["answer"], schema)
    assert list(row["confidence"]) == ["file", "at.city", "items.0", "items.1.a", "none"]

    batch(*flags, "-o", "out.csv")
    header, cells = csv_rows(Path("out.csv").read_text())
    assert header[:6] == ["file", "page", "answer.file", "at.city", "items", "none"]
    assert cells[:6] == ["in/000.png", "", "mine", "Oslo", '[1,{"a":"b"}]', ""]
    least = min(row["confidence"][name] for name in ("items.0", "items.1.a"))
    assert float(cells[header.index("confidence.items")]) == least

    # Keys that the schema does not name must have a place too.
    opened = batch(
        "in", "-j", json.dumps({**place, "additionalProperties": True, "maxProperties": 1}), "--format", "csv"
    )
    assert csv_rows(opened.stdout)[0][2:4] == ["city", "answer"]
    assert csv_rows(opened.stdout)[1][2:4] == ["Oslo", '{"city":"Oslo"}']


def test_no_cell_is_a_formula_and_every_name_is_utf8(batch):
    texts = ["=1+1", "+1", "-1", "@A1", "\t1", " =1", "\uff1d1"]
    schema = {"properties": {text: {"const": text} for text in texts}, "required": texts}
    picture = Path(make_pictures(1)[0]).read_bytes()
    names = ['=HYPERLINK("a"),\n.png', os.fsdecode(b"caf\xe9.png"), os.fsdecode(b"caf\xe8.png")]
    for name in names:
        Path(name).write_bytes(picture)
    flags = (*names, "-j", json.dumps(schema))
    header, *rows = csv_rows(batch(*flags, "--format", "csv").stdout)
    assert header[2:9] == rows[0][2:9] == ["'" + text for text in texts]
    assert [row[0] for row in rows] == ["'" + names[0], r"caf\xE9.png", r"caf\xE8.png"]
    rows = json_rows(batch(*flags).stdout)
    assert [row["file"] for row in rows] == [names[0], r"caf\xE9.png", r"caf\xE8.png"]
    assert list(rows[0]["answer"].values()) == texts


def test_a_terminal_shows_progress(batch, program, tiny_model):
    make_pictures(2)
    with Terminal(program, "batch", "-m", tiny_model, *QUICK, *JOB, streams=("stderr",)) as terminal:
        assert re.search(r"answering \[.*\] \d/\d\+? rows", terminal.read())


def test_mistakes_are_refused_before_the_model_loads(batch):
    def refusal(*flags):
        return batch(*flags, "-m", "absent", check=False)

    Path("in").mkdir()
    assert_refused(refusal(*JOB, "-o", OUT), "holds no documents")
    make_pictures(1)
    assert_refused(refusal("in"), "-p", status=2)
    assert_refused(refusal(*JOB, "-o", "out.xlsx"), ".csv", status=2)
    assert_refused(refusal(*JOB, "-o", "in", "--format", "csv", "--force"), "regular file")
    assert_refused(refusal(*JOB, "-j", '{"contains": {}}'), "contains")
    assert not Path(".fovea").exists()
