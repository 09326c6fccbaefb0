"""Several models in one server."""

import math
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from jsonschema import validate

from api_support import CHAT, GREEDY, Api, ask, encoded, picture, wait_until
from cli_support import assert_refused
from mock_hub import NAME, MockHub
from ocr_support import SCRIPT
from router_support import start_router, statuses
from server_process import question

KINDS = {"a": "smolvlm", "b": "qwen25vl", "text": "gemma3-text"}
MEMORY = "fovea:models_memory_bytes"


@pytest.fixture
def router(start_server, tiny_model, tmp_path):
    def start(*flags, more=None, **env):
        models = {name: tiny_model.parent / kind for name, kind in KINDS.items()}
        return start_router(start_server, tmp_path, models | (more or {}), *flags, **env)

    return start


@pytest.fixture
def threads(site):
    with ThreadPoolExecutor(8) as pool:
        yield pool
        site.release.set()


def answer(server, model):
    """The tokens and their log-probabilities."""
    reply = Api(server).post(CHAT, model=model, messages=ask(picture(1), "Hi"), logprobs=True, **GREEDY)
    return [(token["id"], token["logprob"]) for token in reply["choices"][0]["logprobs"]["content"]]


@pytest.fixture(scope="module")
def alone(shared_server):
    answers = {name: answer(shared_server(model=KINDS[name]), "any") for name in "ab"}
    assert answers["a"] != answers["b"]
    return answers


def loaded(server):
    return {name for name, status in statuses(server).items() if status == "loaded"}


def loads(server, model):
    return Api(server).metrics()[f'fovea:model_loads_total{{model="{model}"}}']


def hold(server, site, threads, model):
    """A request that keeps its model until the site is released."""
    request = threads.submit(server.chat, question(f"{site.url}/held", model=model))
    wait_until(site.holding.is_set)
    return request


def test_two_models_at_once_answer_as_each_does_alone(router, alone, threads):
    server = router()
    assert statuses(server) == dict.fromkeys(KINDS, "unloaded")
    names = "ab" * 8
    assert list(threads.map(lambda name: answer(server, name), names)) == [alone[name] for name in names]
    assert loaded(server) == {"a", "b"}
    assert (loads(server, "a"), loads(server, "b")) == (1, 1)


def test_200_swaps_leak_nothing_and_fail_no_request(router, alone, threads):
    def size(name):
        Api(roomy).post("/models/load", model=name)
        held = Api(roomy).metrics()[MEMORY]
        Api(roomy).post("/models/unload", model=name)
        return held

    roomy = router()
    sizes = [size(name) for name in "ab"]
    budget = math.ceil(max(sizes) / 2**20)
    assert budget * 2**20 < sum(sizes)
    server = router("--models-memory", budget)
    process = Path(f"/proc/{server.process.pid}")

    def swap(times):
        for name in "ab" * (times // 2):
            assert list(threads.map(answer, [server] * 2, [name] * 2)) == [alone[name]] * 2
        Api(server).post("/models/unload", model="b")
        assert Api(server).metrics()[MEMORY] == 0
        assert "safetensors" not in (process / "maps").read_text()
        resident = int(re.findall(r"RssAnon:\s*(\d+)", (process / "status").read_text())[0]) << 10
        return resident, sum(link.is_file() for link in (process / "fd").iterdir())

    memory, files = swap(20)
    memory_after, files_after = swap(180)
    assert loads(server, "a") + loads(server, "b") == 200
    assert files_after == files
    if "san.so" not in (process / "maps").read_text():  # a sanitizer keeps freed memory
        assert memory_after - memory < sum(sizes)


def test_requests_that_compete_for_one_place_all_succeed(router, alone, threads):
    server = router("--models-max", 1)
    names = "abbaab" * 5
    assert list(threads.map(lambda name: answer(server, name), names)) == [alone[name] for name in names]
    assert len(loaded(server)) == 1


def test_a_busy_model_stays_and_its_new_requests_queue_behind_a_waiting_one(router, site, threads):
    server = router("--models-max", 1, "--media-allow-private-urls")
    running = hold(server, site, threads, "a")
    waiting = threads.submit(server.chat, question(model="b"))
    wait_until(lambda: statuses(server)["b"] == "loading")
    wait_until(lambda: server.http.get("/props?model=a&autoload=false").status_code == 400)
    later = threads.submit(server.chat, question(model="a"))
    assert loaded(server) == {"a"}
    assert not waiting.done()
    site.release.set()
    assert [request.result().json()["model"] for request in (running, waiting, later)] == ["a", "b", "a"]
    assert (loads(server, "a"), loads(server, "b"), loaded(server)) == (2, 1, {"a"})


def test_a_client_that_leaves_the_queue_costs_no_swap(router, site, threads):
    server = router("--models-max", 1, "--media-allow-private-urls", "-np", 2, "--max-queue", 0)
    running = hold(server, site, threads, "a")
    with Api(server).send(CHAT, **question(model="b")), Api(server).send(CHAT, **question(model="text")):
        wait_until(lambda: list(statuses(server).values()) == ["loaded", "loading", "loading"])
        assert server.chat(question(model="b")).status_code == 429
    assert server.http.get("/health").is_success
    wait_until(lambda: "loading" not in statuses(server).values())
    assert server.chat(question(model="a")).is_success
    site.release.set()
    assert running.result().is_success
    assert loads(server, "a") == 1


def test_the_least_recently_used_model_leaves(router):
    server = router("--models-max", 2)
    for name in ("a", "b", "a", "text"):
        assert server.chat(question(model=name)).is_success
    assert loaded(server) == {"a", "text"}


def test_an_idle_model_leaves_unless_it_was_loaded_by_hand(router):
    server = router("--sleep-idle-seconds", 1)
    assert Api(server).post("/models/load", model="b") == {"success": True}
    assert server.chat(question(model="a")).is_success
    server.wait_for_log("unloaded a")
    assert loaded(server) == {"b"}


def test_unloading_waits_for_running_requests(router, site, threads):
    server = router("--no-models-autoload", "--media-allow-private-urls")
    api = Api(server)
    assert "not loaded" in api.refusal(CHAT, **question(model="a"))["message"]
    api.post("/models/load", model="a")
    running = hold(server, site, threads, "a")
    unloading = threads.submit(api.post, "/models/unload", model="a")
    wait_until(lambda: server.chat(question(model="a")).status_code == 400)
    assert (loaded(server), unloading.done()) == ({"a"}, False)
    site.release.set()
    assert (running.result().status_code, unloading.result()) == (200, {"success": True})
    assert loaded(server) == set()
    assert api.post(f"{CHAT}?autoload=true", **question(model="a"))["model"] == "a"


def test_names(router, tiny_model, tmp_path):
    server = router()
    api = Api(server)
    assert api.post(CHAT, **question(model="A:latest"))["model"] == "a"
    assert api.post("/v1/messages", model="b", messages=ask("Hi"), max_tokens=1)["model"] == "b"
    assert api.refusal(CHAT, **question())["param"] == api.refusal(CHAT, model=1)["param"] == "model"
    for name in ("other", str(tiny_model), "../models/a"):
        assert "not found" in api.refusal(CHAT, 404, **question(model=name))["message"]
    (tmp_path / "models" / "new").symlink_to(tiny_model)
    assert api.post(CHAT, **question(model="new"))["model"] == "new"


def test_with_one_model_any_name_means_it(server):
    assert server.chat(question(model="/no/such/model")).json()["model"] == "smolvlm"
    assert statuses(server) == {"smolvlm": "loaded"}
    assert "-m" in Api(server).refusal("/models/unload", model="smolvlm")["message"]


def test_a_gguf_file_is_served_with_its_projector(router, fovea, tiny_model, tmp_path):
    file = Path(fovea("convert", tiny_model, "-o", tmp_path / "models").stdout.splitlines()[0])
    assert len(answer(router(), file.stem)) == GREEDY["max_tokens"]


def test_a_path_needs_a_flag(router, alone, tiny_model):
    server = router("--models-allow-paths")
    assert answer(server, str(tiny_model)) == answer(server, f"{tiny_model}/") == alone["a"]
    (name,) = loaded(server)
    assert name.startswith("smolvlm~")
    assert str(tiny_model.parent) not in server.http.get("/v1/models").text


def test_a_download_needs_a_flag_and_joins_the_cache(router, alone, tiny_model):
    with MockHub({file.name: file.read_bytes() for file in tiny_model.iterdir()}) as hub:
        online = {"HF_ENDPOINT": hub.url, "HF_HUB_OFFLINE": 0}
        closed = router(**online)
        Api(closed).refusal(CHAT, 404, **question(model=NAME))
        assert hub.requests == []
        allowing = router("--models-allow-download", **online)
        Api(allowing).refusal(CHAT, 404, **question(model=str(tiny_model)))
        assert answer(allowing, NAME) == alone["a"]
        hub.requests.clear()
        assert answer(closed, NAME) == alone["a"]
        assert (loaded(closed), hub.requests) == ({NAME}, [])


def test_a_damaged_model_fails_alone_and_shows_no_path(router, tiny_model, tmp_path):
    early, late = (shutil.copytree(tiny_model, tmp_path / "models" / name) for name in ("early", "late"))
    (early / "model.safetensors").write_bytes(b"torn")
    server = router()
    api = Api(server)
    (late / "tokenizer.json").write_text("{")
    errors = [
        api.refusal(CHAT, 500, **question(model="late")),
        api.refusal(CHAT, 400, **question(model="early")),
    ]
    assert "late/tokenizer.json" in errors[0]["message"]
    assert "early/model.safetensors" in errors[1]["message"]
    assert "early" not in statuses(server)
    assert str(tmp_path) not in str([errors, api.get("/v1/models"), api.get("/props?model=a")])
    assert server.chat(question(model="a")).is_success
    assert api.get("/health") == {"status": "ok"}


def test_ocr_picks_a_document_model(router, scripted_model):
    server = router(more={"reader": scripted_model(SCRIPT)})
    api, page = Api(server), picture(1, (300, 400))
    fields = {"image_max_tokens": 64, "max_tokens": 16, "turn": 0, "prompt": "Convert."}
    assert api.get("/props")["ocr_model"] == "reader"
    assert api.post("/v1/ocr", url=encoded(page), **fields)["model"] == "reader"
    assert api.post("/v1/ocr", url=encoded(page), model="a", **fields)["model"] == "a"
    assert server.http.post("/v1/ocr", content=page, params=fields).json()["model"] == "reader"
    assert server.http.post("/v1/ocr", content=page, params={"model": "a", **fields}).json()["model"] == "a"
    assert api.post(CHAT, **question(model="b"))["model"] == "b"


def test_the_status_routes(router):
    server = router("-np", 2)
    api = Api(server)
    assert (api.get("/health"), api.get("/slots"), api.get("/slots?model=a")) == ({"status": "ok"}, [], [])
    assert (api.get("/props")["role"], api.get("/props")["ocr_model"]) == ("router", "a")
    assert api.get("/v1/models/text")["architecture"]["input_modalities"] == ["text"]
    assert (api.metrics()[MEMORY], loaded(server)) == (0, set())

    assert api.get("/props?model=text")["model_alias"] == "text"
    api.post(CHAT, **question(model="a", ignore_eos=True))
    assert [slot["model"] for slot in api.get("/slots")] == ["a", "a", "text", "text"]
    assert len(api.get("/slots?model=a")) == 2
    components = api.get("/openapi.json")["components"]
    for path, item in (("/props", "Props"), ("/models", "Models"), ("/slots", "Slots")):
        content = components["pathItems"][item]["get"]["responses"]["200"]["content"]
        validate(api.get(path), {**content["application/json"]["schema"], "components": components})

    api.post("/models/unload", model="a")
    metrics = api.metrics()
    assert [metrics[f'fovea:model_loaded{{model="{name}"}}'] for name in ("a", "text")] == [0, 1]
    assert metrics['llamacpp:tokens_predicted_total{model="a"}'] == 2
    assert server.http.get("/metrics").text.count("# TYPE fovea:model_loaded ") == 1
    assert "\nllamacpp:tokens_predicted_total 2\n" in server.http.get("/metrics?model=a").text


@pytest.mark.parametrize(
    ("flags", "word"),
    [
        (["-m", ""], "--model"),
        (["-m", "model", "--models-dir", "."], "--models-dir"),
        (["--models-dir", "absent"], "--models-dir"),
        (["--alias", "name"], "--alias"),
    ],
)
def test_wrong_usage(fovea, flags, word):
    assert_refused(fovea("serve", "--port", 0, *flags, check=False), word, status=2)
