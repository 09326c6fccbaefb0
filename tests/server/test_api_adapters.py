"""How a request chooses its LoRA adapters. tests/parity holds their results to PEFT's."""

import pytest

from adapter_support import BOTH, DECODER
from api_support import CHAT, GREEDY, Api, ask, encoded, picture
from cli_support import assert_refused
from router_support import start_router

pytestmark = pytest.mark.cpu_only

FLAGS = ("--lora", BOTH, "--lora-scaled", f"mine={DECODER}:0.5", "--embeddings")
MESSAGES = ask(picture(1), "Hi")


def answer(server, key=None, **fields):
    body = {"messages": MESSAGES, **GREEDY, "max_tokens": 3, "logprobs": True, "top_logprobs": 0, **fields}
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    return server.chat(body, headers=headers).raise_for_status().json()["choices"]


@pytest.fixture(scope="module")
def adapted(shared_server):
    return shared_server(*FLAGS)


def test_each_way_to_choose(adapted, server):
    usual, mine = answer(adapted), answer(adapted, lora=[{"id": 1, "scale": 0.5}])
    assert answer(server) != usual != mine != answer(server)
    for fields in [{"lora": []}, {"lora": {"both": 1, "mine": 0.5}}, {"model": "any"}]:
        assert answer(adapted, **fields) == usual
    for fields in [{"model": "mine"}, {"lora": "mine"}, {"model": "both", "lora": {"mine": 0.5}}]:
        assert answer(adapted, **fields) == mine
    for off in [[{"id": 0, "scale": 0}], {}]:
        assert answer(adapted, lora=off) == answer(server)


@pytest.mark.parametrize(
    "lora",
    [
        "other",
        {"other": 1},
        {"mine": 101},
        [{"id": 2, "scale": 1}],
        [{"id": 0}],
        [{"id": 0, "scale": 1}, {"id": 0, "scale": 2}],
        1,
    ],
)
def test_a_bad_choice_is_refused(adapted, lora):
    assert Api(adapted).refusal(CHAT, messages=ask("Hi"), lora=lora)["param"].startswith("lora")


def test_adapters_are_listed_without_their_paths(adapted):
    api = Api(adapted)
    models = api.get("/v1/models")["data"]
    assert [(one["id"], one["parent"]) for one in models] == [
        ("smolvlm", None),
        ("both", "smolvlm"),
        ("mine", "smolvlm"),
    ]
    assert api.get("/v1/models/mine")["id"] == "mine"
    assert api.get("/props")["adapters"] == ["both", "mine"]
    assert api.get("/lora-adapters") == [
        {"id": 0, "path": "both", "scale": 1, "name": "both"},
        {"id": 1, "path": "mine", "scale": 0.5, "name": "mine"},
    ]


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/messages", {"messages": ask("Hi"), "max_tokens": 1}),
        ("/v1/responses", {"input": "Hi", "max_output_tokens": 1}),
        ("/api/generate", {"prompt": "Hi", "stream": False, "options": {"num_predict": 1}}),
        ("/completion", {"prompt": "Hi", "n_predict": 1}),
        ("/v1/embeddings", {"input": "Hi"}),
        ("/v1/ocr", {"url": encoded(picture(1)), "prompt": "Read", "max_tokens": 1}),
    ],
)
def test_every_api_takes_the_name(adapted, path, body):
    assert Api(adapted).post(path, model="mine", **body)["model"] == "mine"


def test_the_name_reaches_the_model_in_another_api(adapted):
    def vector(**fields):
        return Api(adapted).post("/api/embed", input="Hi", **fields)["embeddings"]

    assert vector(model="both") != vector(model="mine") == vector(model="mine:latest")


def test_a_key_sets_only_its_own_scales(start_server):
    server = start_server(*FLAGS, "--lora-init-without-apply", "--api-key", "one,two")
    one, two = ({"Authorization": f"Bearer {key}"} for key in ("one", "two"))
    plain = answer(server, "one")
    assert server.http.post("/lora-adapters", json=[]).status_code == 401
    server.http.post("/lora-adapters", json=[{"id": 0, "scale": 1}], headers=one).raise_for_status()
    assert answer(server, "two") == plain != answer(server, "one") == answer(server, "two", model="both")
    lists = [server.http.get("/lora-adapters", headers=key).json() for key in (one, two)]
    assert [[adapter["scale"] for adapter in listed] for listed in lists] == [[1, 0], [0, 0]]
    assert lists[0][0]["path"] == str(BOTH)


def test_the_router_has_none(fovea, start_server, tiny_model, tmp_path):
    assert_refused(fovea("serve", "--lora", BOTH, check=False), "--lora needs -m", status=2)
    router = start_router(start_server, tmp_path, {"tiny": tiny_model})
    assert Api(router).get("/lora-adapters") == []
    assert router.http.post("/lora-adapters", json=[{"id": 0, "scale": 1}]).status_code == 400
    assert Api(router).refusal(CHAT, model="tiny", messages=ask("Hi"), lora="both")["param"] == "lora"
