"""run and chat with a model that reasons."""

import json

import pytest

from tiny.templates import hermes


@pytest.fixture(scope="module")
def thinker(scripted_model):
    return scripted_model(
        ["<think>", "Hm", " so.", "</think>", "Yes"], ordinary=True, template=hermes(thinks=True)
    )


@pytest.fixture
def run(fovea, thinker):
    return lambda *flags: fovea("run", "-m", thinker, "-p", "Well?", *flags)


def test_reasoning_goes_to_standard_error(run):
    result = run()
    assert result.stdout == "Yes\n"
    assert "reasoning: Hm so.\n" in result.stderr


def test_json_sets_it_apart(run):
    said = json.loads(run("--json").stdout)["choices"][0]["message"]
    assert (said["reasoning_content"], said["content"]) == ("Hm so.", "Yes")


def test_it_may_stay_in_the_text(run):
    assert run("--reasoning-format", "none").stdout == "<think>Hm so.</think>Yes\n"


def test_a_budget_closes_it(run):
    result = run("--reasoning-budget", 1)
    assert result.stdout == "Yes\n"
    assert "reasoning: Hm\n" in result.stderr


@pytest.mark.parametrize("flags", ["--reasoning off", "--reasoning-effort none", "--reasoning-budget 0"])
def test_it_can_be_turned_off(run, flags):
    result = run("--grammar", 'root ::= "b"', *flags.split())
    assert result.stdout == "b\n"
    assert "reasoning:" not in result.stderr


def test_a_chat_sends_it_back(fovea, thinker):
    source = (
        "{% for turn in messages %}{{ raise_exception('Seen: ' + turn.reasoning_content) "
        "if turn.reasoning_content }}{{ turn.content }}{% endfor %}"
    )
    result = fovea("chat", "-m", thinker, "--chat-template", source, stdin=b"One\nTwo\n", check=False)
    assert result.stdout == "Yes\n"
    assert "Seen: Hm so." in result.stderr
