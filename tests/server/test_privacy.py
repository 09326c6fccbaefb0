"""What one client can learn of another, or of the server's files."""

import shutil

import pytest

from api_support import CHAT, Api, ask, encoded, picture
from block_support import MESSAGES, RESPONSES, input_image, media_block, text_block, user

PHOTO = picture(31)
SECRET = "The code of the safe is 4821. " * 8
SHORT = {"max_tokens": 1}
BODIES = {
    CHAT: {"messages": ask(PHOTO, SECRET), **SHORT},
    RESPONSES: {"input": [user(input_image(PHOTO), text_block(SECRET, "input_text"))], **SHORT},
    MESSAGES: {"messages": [user(media_block(PHOTO), text_block(SECRET))], **SHORT},
    "/v1/completions": {"prompt": ask(PHOTO, SECRET)[0], **SHORT},
    "/completion": {"prompt": ask(PHOTO, SECRET)[0], **SHORT},
    "/v1/embeddings": {"messages": ask(PHOTO, SECRET)},
    "/v1/ocr": {"url": encoded(PHOTO), "prompt": SECRET, "straighten": False, **SHORT},
}


@pytest.fixture(scope="module")
def keyed(shared_server):
    """Its own requests come with the key `operator`."""
    api = Api(shared_server("--metrics", "--embeddings", "--api-key", "ann,bob,operator"))
    api.http.headers["X-Api-Key"] = "operator"
    return api


def send(api, key, path, **body):
    reply = api.http.request("POST" if body else "GET", path, json=body or None, headers={"X-Api-Key": key})
    return reply.raise_for_status().json()


@pytest.mark.parametrize("path", BODIES)
def test_each_key_and_each_salt_has_its_own_caches(keyed, path):
    def work(key, salt):
        with keyed.growth() as grown:
            send(keyed, key, path, **BODIES[path], cache_salt=path + salt)
        return grown["llamacpp:prompt_tokens_cached_total"], grown["fovea:tiles_encoded_total"]

    cold = work("ann", "")
    assert cold[1] > 0
    assert work("bob", "") == work("ann", "other") == cold
    cached, tiles = work("ann", "")
    assert tiles == 0
    assert cached > cold[0] or path == "/v1/embeddings"  # which reads only the tile cache


def test_keys_are_apart_without_a_salt_and_in_either_header(keyed):
    def cached(headers):
        body = {"prompt": "Only here. " * 9, **SHORT}
        return keyed.http.post("/completion", json=body, headers=headers).json()["tokens_cached"]

    assert cached({"X-Api-Key": "ann"}) == cached({"X-Api-Key": "bob"}) == 0
    assert cached({"X-Api-Key": "", "Authorization": "Bearer ann"}) > 0


def test_slots_show_only_ones_own_settings(keyed):
    slot = send(keyed, "ann", "/completion", prompt="Hi", seed=7, **SHORT)["id_slot"]
    assert send(keyed, "ann", "/slots")[slot]["params"]["seed"] == 7
    assert set(send(keyed, "bob", "/slots")[slot]) == {"id", "n_ctx", "speculative", "is_processing"}


def test_a_models_path_needs_a_key(start_server, fovea, tiny_model, tmp_path):
    folder = tmp_path / "private"
    shutil.copytree(tiny_model.parent / "qwen3-text", tmp_path / "source")
    folder.mkdir()
    assert fovea("convert", tmp_path / "source", "-o", folder).returncode == 0
    (file,) = folder.glob("*.gguf")

    keyless, with_key = start_server(model=file), start_server("--api-key", "ann", model=file)
    for server, path in ((keyless, "/v1/models"), (keyless, "/props"), (with_key, "/v1/models")):
        text = server.http.get(path).text
        assert f'"{file.name}"' in text
        assert "private" not in text
    assert send(Api(with_key), "ann", "/props")["model_path"] == str(file)
