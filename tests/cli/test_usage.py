"""Help, versions and wrong usage. No model is loaded."""

import re

import pytest

from cli_support import assert_refused

COMMANDS = ["run", "chat", "ocr", "batch", "serve", "inspect", "list", "pull", "convert", "bench"]
RUN = ["run", "-m", "model", "-p", "Hello"]


def test_help_lists_the_commands(fovea):
    result = fovea("--help")
    assert all(re.search(rf"^  {command} ", result.stdout, re.MULTILINE) for command in COMMANDS)
    assert result.stderr == ""


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(fovea, command):
    text = fovea(command, "--help").stdout
    assert f"Usage: fovea {command}" in text
    assert fovea("help", command).stdout == text
    assert set(re.findall(r"^  fovea (\w+)", text, re.MULTILINE)) == {command}
    assert not re.search(r"\{false\}|Needs:|Excludes:|REQUIRED", text)


@pytest.mark.parametrize(
    ("arguments", "meant"),
    [
        (["rnu", "Why?"], "run"),
        (["ls"], "list"),
        (["version"], "--version"),
        (["help", "orc"], "ocr"),
        ([*RUN, "--imgae", "a.png"], "--image"),
        (["run", "-model", "model"], "--model"),
        (["ocr", "--outptu=text"], "--output"),
        (["serve", "--prot", "1"], "--port"),
        ([*RUN, "--precision", "fsat"], "fast"),
        ([*RUN, "--quantize", "q4_km"], "q4_k_m"),
        ([*RUN, "-ngl", "al"], "all"),
        ([*RUN, "--reasoning", "atuo"], "auto"),
        (["ocr", "a.pdf", "--format", "JSON"], "json"),
    ],
)
def test_a_typo_gets_a_suggestion(fovea, arguments, meant):
    assert_refused(fovea(*arguments, check=False), f"did you mean {meant}?", status=2)


@pytest.mark.parametrize("arguments", [["paint"], [*RUN, "--colour"], [*RUN, "-x"]])
def test_a_word_unlike_any_other_gets_none(fovea, arguments):
    assert "did you mean" not in fovea(*arguments, check=False).stderr


@pytest.mark.parametrize("command", [[], ["run"]])
def test_version_and_devices_need_no_other_flag(fovea, command):
    assert re.fullmatch(r"fovea \d+\.\d+\.\d+\n", fovea(*command, "--version").stdout)
    assert re.search(r"^cpu ", fovea(*command, "--list-devices").stdout, re.MULTILINE)


@pytest.mark.parametrize(
    ("arguments", "word"),
    [
        ([], "command"),
        (["paint"], "paint"),
        (["run", "what", "is", "this"], "quotes"),
        (["run", "Why?", "absent.jpg"], "no file absent.jpg"),
        (["run", "owner/model", "Why?"], "-m"),
        (["run", "Why?", "."], "batch"),
        (["run", "-"], "--image"),
        (["chat", "model"], "-m"),
        (["-m", "model", "run"], "after a command"),
        (["ocr", "a.pdf", "-o", "a.md", "--format", "json"], "--format json"),
        (["run", "-m", "", "-p", "Hello"], "--model"),
        (["run", "-m", "model"], "-p"),
        (["run", "-m", "model", "-p", ""], "-p"),
        (["run", "-m", "model", "-f", "-", "--image", "-"], "standard input"),
        ([*RUN, "--colour"], "--colour"),
        ([*RUN, "-f", "question.txt"], "--file"),
        ([*RUN, "--image", "a.png", "b.png"], "b.png"),
        ([*RUN, "--raw", "--system", "Be brief."], "--raw"),
        ([*RUN, "--logprobs", "3"], "--json"),
        ([*RUN, "--stop", ""], "--stop"),
        ([*RUN, "--quantize", "f16"], "q4_k_m"),
        (["inspect", "a.png", "--mmproj", "mmproj.gguf"], "--model"),
        (["convert", "model"], "--output"),
        (["convert", "-o", "out"], "name a folder"),
        (["convert", "model", "-o", "out", "-t", "q2_k"], "q4_k_m"),
        ([*RUN, "--precision", "int4"], "exact or fast, not 'int4'"),
        ([*RUN, "-ctk", "q4_0"], "--cache-type-k takes f16, bf16, f32 or q8_0, not 'q4_0'"),
        (["ocr", "a.pdf", "-ctv", "iq4_nl"], "--cache-type-v takes f16, bf16, f32 or q8_0, not 'iq4_nl'"),
        ([*RUN, "--image-min-tokens", "100", "--image-max-tokens", "50"], "--image-min-tokens"),
        (["chat", "-m", "model", "--image", "-"], "standard input"),
        (["ocr"], "input"),
        (["ocr", ""], "empty"),
        (["ocr", "a.pdf", "-"], "standard input"),
        (["ocr", "a.pdf", "-o", ""], "--output"),
        (["ocr", "a.pdf", "-m", ""], "--model"),
        (["ocr", "a.pdf", "--format", "docx"], "html"),
        (["ocr", "a.pdf", "--pages", "3-1"], "--pages"),
        (["ocr", "a.pdf", "-np", "0"], "--parallel"),
        (["ocr", "a.pdf", "-n", "0"], "-n"),
        (["ocr", "a.pdf", "--render-timeout", "0"], "--render-timeout"),
        (["ocr", "a.pdf", "--render-memory", "much"], "--render-memory"),
        (["inspect"], "image"),
        (["inspect", "a.png", "--tiles", "tiles.png"], "--model"),
        (["pull"], "model"),
        (["bench", "--peer", "http://127.0.0.1:8080"], "--model"),
        (["bench", "-m", "model", "--peer", "8080"], "URL"),
        (["bench", "-m", "model", "--peer", "name=8080"], "NAME=URL"),
        (["bench", "-m", "model", "--peer", "=http://127.0.0.1:1"], "NAME=URL"),
        (
            ["bench", "-m", "model", "--peer", "a=http://127.0.0.1:1", "--peer", "a=http://127.0.0.1:2"],
            "same",
        ),
        (["bench", "--repeat-picture"], "--model"),
        (["bench", "-m", "model", "--size", "640"], "WIDTHxHEIGHT"),
        (["bench", "-m", "model", "--size", "0x480"], "WIDTHxHEIGHT"),
        (["bench", "-m", "model", "-n", "1"], "-n"),
        (["bench", "-m", "model", "--runs", "0"], "--runs"),
    ],
)
def test_wrong_usage(fovea, arguments, word):
    assert_refused(fovea(*arguments, check=False), word, status=2)


@pytest.mark.parametrize(
    ("flag", "value"),
    [
        ("-t", "-2"),
        ("-t", "two"),
        ("-c", "-1"),
        ("-c", "4294967296"),
        ("-b", "0"),
        ("-n", "-2"),
        ("-n", "1.5"),
        ("--temp", "-0.1"),
        ("--temp", "nan"),
        ("--temp", ""),
        ("--top-k", "-1"),
        ("--top-p", "1.01"),
        ("--min-p", "2"),
        ("--repeat-penalty", "0"),
        ("--repeat-last-n", "-2"),
        ("--presence-penalty", "inf"),
        ("--frequency-penalty", "1x"),
        ("--seed", "-2"),
        ("--image-max-tokens", "0"),
    ],
)
def test_a_number_out_of_range(fovea, flag, value):
    assert_refused(fovea(*RUN, flag, value, check=False), flag, f"'{value}'", status=2)
