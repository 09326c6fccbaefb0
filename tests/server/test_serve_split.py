"""A server whose model is split. `make test-gpu` names a device in FOVEA_TEST_GPU."""

import os

import pytest

GPU = os.environ.get("FOVEA_TEST_GPU", "")


@pytest.mark.skipif(not GPU, reason="make test-gpu runs it")
def test_the_server_keeps_experts_on_the_cpu(start_server, tiny_model):
    env = {"LLAMA_ARG_DEVICE": GPU, "LLAMA_ARG_N_GPU_LAYERS": "all", "LLAMA_ARG_CPU_MOE": 1}
    server = start_server("-c", 256, "-np", 1, model=tiny_model.with_name("qwen3vl-moe"), env=env)
    assert "experts of 2 layers on cpu" in server.log
    reply = server.http.post("/completion", json={"prompt": "Hi", "n_predict": 2, "ignore_eos": True})
    assert reply.json()["tokens_predicted"] == 2
