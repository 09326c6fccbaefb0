"""run and chat with a schema or a grammar."""

import json
import re

import jsonschema
import pytest

from cli_support import PHOTO, assert_refused

SCHEMA = {
    "type": "object",
    "properties": {"paid": {"type": "boolean"}, "total": {"type": "integer", "minimum": 3, "maximum": 250}},
    "required": ["paid", "total"],
}


@pytest.fixture
def run(fovea, tiny_model):
    return lambda *flags, **options: fovea("run", "-m", tiny_model, "-p", "Total?", *flags, **options)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_schema_file(run, tmp_path, encoding):
    file = tmp_path / "receipt.json"
    file.write_text(json.dumps(SCHEMA, indent=2), encoding=encoding, newline="\r\n")
    jsonschema.validate(json.loads(run("--image", PHOTO, "--schema", file).stdout), SCHEMA)


def test_a_grammar_keeps_its_leading_space(run):
    assert re.fullmatch(r" [ab]{5}\n", run("--grammar", 'root ::= " " [ab]{5}').stdout)


def test_every_turn_of_a_chat(fovea, tiny_model):
    result = fovea("chat", "-m", tiny_model, "-j", '{"enum": ["yes", "no"]}', stdin=b"One\nTwo\n")
    assert re.fullmatch(r'("(yes|no)"\n){2}', result.stdout)


def test_an_answer_may_end_on_the_last_token_allowed(run):
    assert run("-j", '{"const": 7}', "-n", 1).stdout == "7\n"


def test_an_answer_that_is_cut_short_fails(run):
    result = run("-j", json.dumps(SCHEMA), "-n", 3, check=False)
    assert result.returncode == 1
    assert "incomplete" in result.stderr


@pytest.mark.parametrize(
    ("saved", "word"),
    [(b'{"type": "array", "contains": {"const": 1}}', "contains"), (b"{", "JSON"), (b"\xff\xfe{", "UTF-16")],
)
def test_a_bad_schema_is_refused_before_the_model_loads(fovea, tmp_path, saved, word):
    file = tmp_path / "schema.json"
    file.write_bytes(saved)
    assert_refused(
        fovea("run", "-m", tmp_path / "absent", "-p", "Hi", "--schema", file, check=False), file, word
    )
