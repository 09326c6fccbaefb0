"""Whatever a model with random weights writes under a schema, independent validators accept it."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jsonschema
import pytest
from pydantic import BaseModel

from api_support import CHAT, Api, ask
from library_schemas import PYDANTIC_MODELS, ZOD_SCHEMAS
from random_schemas import FORMATS, RandomSchema

pytest_plugins = ["api_fixtures"]

# Left alone, a random model would close a string once in hundreds of tokens.
CLOSERS = [['"', 6], ["]", 6], ["}", 6], [",", 3], ["\\", 3]]
SAMPLING = {"temperature": 1, "top_k": 0, "top_p": 1, "min_p": 0, "logit_bias": CLOSERS, "max_tokens": 3000}


def request_for(schema: Any) -> dict[str, Any]:
    response_format = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
    return {"messages": ask("Go"), "response_format": response_format}


def not_json(word: str) -> None:
    raise ValueError(f"{word} is not JSON")


def check_format(validator: Any, name: str, value: Any, schema: Any) -> Iterator[Exception]:
    """Zod and Pydantic also call a time without a zone by these names, and then the pattern decides."""
    if name not in ("time", "date-time") or "pattern" not in schema:
        yield from jsonschema.Draft202012Validator.VALIDATORS["format"](validator, name, value, schema)


def valid_answer(api: Api, schema: Any, seed: int) -> str:
    (choice,) = api.post(CHAT, **request_for(schema), **SAMPLING, seed=seed)["choices"]
    if choice["finish_reason"] == "length":  # now and then, a random model recurses without end
        (choice,) = api.post(CHAT, **request_for(schema), **SAMPLING, seed=seed + 1)["choices"]
    text = choice["message"]["content"]
    assert choice["finish_reason"] == "stop", (seed, schema, text)
    kind = jsonschema.validators.extend(jsonschema.validators.validator_for(schema), {"format": check_format})
    kind(schema, format_checker=kind.FORMAT_CHECKER).validate(json.loads(text, parse_constant=not_json))
    return text


def valid_answers(api: Api, schemas: dict[int, Any]) -> list[str]:
    """Each schema's key is its answer's seed."""
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(lambda seed: valid_answer(api, schemas[seed], seed), schemas))


def test_jsonschema_has_a_checker_for_each_format() -> None:
    assert set(FORMATS) <= set(jsonschema.Draft202012Validator.FORMAT_CHECKER.checkers)


@pytest.mark.parametrize(
    "seeds", [range(200), pytest.param(range(200, 2000), marks=pytest.mark.slow)], ids=str
)
def test_random_schemas(api: Api, seeds: range) -> None:
    answers = valid_answers(api, {seed: RandomSchema(seed).whole() for seed in seeds})
    assert len(set(answers)) > len(seeds) / 2, "most answers are trivial"


@pytest.mark.parametrize("model", PYDANTIC_MODELS)
def test_pydantic_reads_the_answers(api: Api, model: type[BaseModel]) -> None:
    for text in valid_answers(api, dict.fromkeys(range(4), model.model_json_schema())):
        model.model_validate_json(text)


@pytest.mark.parametrize("name", ZOD_SCHEMAS)
def test_schemas_in_the_style_of_zod(api: Api, name: str) -> None:
    assert len(set(valid_answers(api, dict.fromkeys(range(4), ZOD_SCHEMAS[name])))) > 1


def test_a_keyword_that_cannot_be_enforced_is_named(api: Api) -> None:
    class Tagged(BaseModel):
        tags: set[str]

    error = api.refusal(CHAT, **request_for(Tagged.model_json_schema()))
    assert "'uniqueItems' at #/properties/tags" in error["message"]
