"""Whose sampling settings hold: the request's, the flags', the model's or the server's."""

import json
import shutil

import pytest

from api_support import Api
from block_support import CITY, RESPONSES

pytest_plugins = ["api_fixtures"]

SCHEMA = {"type": "json_schema", "name": "place", "schema": CITY}


def used(api, **fields):
    return api.post("/completion", prompt="Hi", max_tokens=1, **fields)["generation_settings"]


@pytest.fixture
def model_with(tiny_model, tmp_path):
    def make(**settings):
        folder = shutil.copytree(tiny_model.parent / "smolvlm", tmp_path / "model")
        file = folder / "generation_config.json"
        file.write_text(json.dumps((json.loads(file.read_text()) if file.exists() else {}) | settings))
        return folder

    return make


def test_the_models_own_settings_under_flags_and_fields(start_server, model_with):
    model = model_with(do_sample=True, temperature=0.5, top_k=20, top_p=0.75, repetition_penalty=1.25)
    api = Api(start_server("--top-k", 7, model=model))
    names = ("temperature", "top_k", "top_p", "min_p", "repeat_penalty")
    assert [used(api)[name] for name in names] == [0.5, 7, 0.75, 0, 1.25]
    assert used(api, temperature=1)["temperature"] == 1
    assert used(api, json_schema=CITY)["temperature"] == 0


def test_a_model_that_asks_for_greedy_decoding(start_server, model_with):
    assert used(Api(start_server(model=model_with(do_sample=False))))["temperature"] == 0


def test_an_ocr_model_is_greedy(family_api):
    assert used(family_api("falcon"))["temperature"] == 0


def test_an_ocr_model_samples_if_its_makers_advise_it(family_api):
    settings = used(family_api("smolvlm", "--ocr-convention", "lightonocr-3"))
    assert settings["temperature"] == 0.1


def test_a_schema_is_greedy_unless_a_temperature_is_chosen(api, family_api):
    assert used(api)["temperature"] == 0.8
    assert used(api, response_format={"type": "json_object"})["temperature"] == 0
    assert api.post(RESPONSES, input="Hi", max_tokens=1, text={"format": SCHEMA})["temperature"] == 0
    assert used(api, json_schema=CITY, temperature=0.8)["temperature"] == 0.8
    assert used(family_api("smolvlm", "--temp", 0.5), json_schema=CITY)["temperature"] == 0.5


def test_plain_text_is_sampled_on_a_server_with_a_schema(family_api):
    api = family_api("smolvlm", "--json-schema", json.dumps(CITY))
    assert used(api)["temperature"] == 0
    assert used(api, response_format={"type": "text"})["temperature"] == 0.8
