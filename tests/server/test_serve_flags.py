"""llama-server's flags and variables."""

import json
import re
import shlex
from pathlib import Path

import pytest

from cli_support import assert_refused
from server_process import question


def settings(server):
    props = server.http.get("/props").json()
    return props | props["default_generation_settings"] | props["default_generation_settings"]["params"]


def test_the_defaults(server):
    found = settings(server)
    assert server.url.startswith("http://127.0.0.1:")
    assert (found["model_alias"], found["total_slots"], found["temperature"]) == (
        "smolvlm",
        16,
        pytest.approx(0.8),
    )
    assert re.fullmatch(r"<__media_[0-9A-Za-z]{32}__>", found["media_marker"])


def test_a_llama_server_command_line(start_server):
    meaningful = "-c 512 -np 3 -t 1 -b 2048 -ub 64 -cram -1 -dev none -a one,two --top_k 7 -n 3 --ignore-eos"
    ignored = [
        "-ngl 99",
        "-cmoe",
        "-mg 1",
        "-fa",
        "--no-mmap",
        "--mlock",
        "--fit off",
        "-sm none",
        "-ts 1",
        "-kvu",
        "-sps 0.5",
        "--keep -1",
        "--slot-save-path slots",
        "--jinja",
        "--mirostat 0",
        "--sleep-idle-seconds 5",
        "--spec-type none",
        "-v",
        "--log-timestamps",
        "--typical 1.0",
        "-tb 2",
        "--cache-reuse 256",
    ]
    server = start_server(
        *" ".join(
            [*ignored, meaningful, "-ctk f16 -ctv q8_0 --no-context-shift --metrics --no-slots --no-warmup"]
        ).split()
    )
    assert server.log.count("has no effect") == len(ignored)
    assert "--no-mmap has no effect" in server.log
    found = settings(server)
    assert (found["n_ctx"], found["total_slots"], found["model_alias"], found["top_k"]) == (512, 3, "one", 7)
    assert (found["endpoint_metrics"], found["endpoint_slots"]) == (True, False)
    assert server.chat(question(max_tokens=None)).json()["usage"]["completion_tokens"] == 3


def test_a_variable_may_be_named_after_its_flag(start_server):
    found = settings(start_server(env={"LLAMA_ARG_PARALLEL": 2, "LLAMA_ARG_SLOTS": "off"}))
    assert (found["total_slots"], found["endpoint_slots"]) == (2, False)


def test_variables_count_unless_a_flag_is_given(start_server, tiny_model):
    env = {
        "LLAMA_ARG_MODEL": tiny_model,
        "LLAMA_ARG_CTX_SIZE": 512,
        "LLAMA_ARG_N_PARALLEL": 2,
        "LLAMA_ARG_ALIAS": "variable",
        "LLAMA_ARG_ENDPOINT_METRICS": "enabled",
        "LLAMA_ARG_ENDPOINT_SLOTS": "off",
        "LLAMA_ARG_N_GPU_LAYERS": 99,
        "LLAMA_ARG_JINJA": 1,
        "LLAMA_MEDIA_MARKER": "<picture>",
        "LLAMA_API_KEY": "key",
    }
    server = start_server("-np", 5, "-a", "flag", model=None, env=env)
    assert server.http.get("/props").status_code == 401
    server.http.headers["X-Api-Key"] = "key"
    found = settings(server)
    assert (found["n_ctx"], found["total_slots"], found["model_alias"]) == (512, 5, "flag")
    assert (found["endpoint_metrics"], found["endpoint_slots"], found["media_marker"]) == (
        True,
        False,
        "<picture>",
    )
    assert "--gpu-layers has no effect" in server.log


def test_a_gguf_pair_from_variables(start_server, fovea, tiny_model, tmp_path):
    model, projector = fovea("convert", tiny_model, "-o", tmp_path).stdout.splitlines()
    server = start_server(model=None, env={"LLAMA_ARG_MODEL": model, "LLAMA_ARG_MMPROJ": projector})
    found = settings(server)
    assert (found["model_alias"], found["modalities"]["vision"]) == (Path(model).name, True)
    server = start_server(model=tmp_path, env={"LLAMA_ARG_MMPROJ_AUTO": "disabled"})
    assert not settings(server)["modalities"]["vision"]


def test_variables_reach_no_other_command(ask):
    assert ask("-p", "Hello", env={"LLAMA_ARG_PORT": "none", "LLAMA_ARG_MMPROJ": "a.gguf"})["choices"]


def test_a_template_file_and_its_variables(start_server, tmp_path):
    file = tmp_path / "chat.jinja"
    file.write_text("{{ greeting }}, {{ messages[0].role }}")
    server = start_server("--chat-template-file", file, "--chat-template-kwargs", '{"greeting": "Hello"}')
    assert server.http.post("/apply-template", json=question()).json()["prompt"].endswith("Hello, user")


def test_thinking_is_a_variable_of_the_template(start_server):
    server = start_server(
        "--chat-template", "{{ enable_thinking }}{{ messages[0].role }}", "--reasoning", "off"
    )

    def prompt(**fields):
        return server.http.post("/apply-template", json=question(**fields)).json()["prompt"]

    assert prompt().endswith("Falseuser")
    assert prompt(reasoning_effort="low").endswith("Trueuser")
    assert prompt(reasoning_effort="low", chat_template_kwargs={"enable_thinking": 7}).endswith("7user")


def test_files_saved_on_windows(start_server, tmp_path):
    texts = {
        "keys": "one\ntwo\n",
        "template": "A\n{{ messages[0].role }}",
        "grammar": 'root ::= a\na ::= "x"\n',
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text, encoding="utf-8-sig", newline="\r\n")
    flags = ("--api-key-file", "--chat-template-file", "--grammar-file")
    server = start_server(*(f"{flag}={tmp_path / name}" for flag, name in zip(flags, texts, strict=True)))
    server.http.headers["X-Api-Key"] = "one"
    assert settings(server)["chat_template"] == texts["template"]
    body = json.dumps(question(), indent=1).replace("\n", "\r\n").encode("utf-8-sig")
    assert (
        server.http.post("/chat/completions", content=body).json()["choices"][0]["message"]["content"] == "x"
    )


@pytest.mark.parametrize(
    ("flags", "word"),
    [
        ("-ctk q4_0", "--cache-type-k takes f16, bf16, f32 or q8_0, not 'q4_0'"),
        ("--control-vector a.gguf", "--control-vector"),
        ("--mirostat 2", "--mirostat 2"),
        ("--grammar root -j {}", "excludes"),
        ("--reasoning perhaps", "--reasoning"),
        ("--rope-scaling ntk", "--rope-scaling"),
        ("--rope-freq-base 1000", "--rope-freq-base"),
        ("--no-jinja", "--no-jinja"),
        ("--pooling rank", "rank"),
        ("-mu http://127.0.0.1/a.gguf", "--model-url"),
        ("--quantize q2_k", "q4_k_m"),
        ("--colour", "--colour"),
        ("-np 0", "--parallel"),
        ("--port 65536", "--port"),
        ("--host ''", "--host"),
        ("--api-key ''", "--api-key"),
        ("--api-key-file ''", "--api-key-file"),
        ("--api-prefix v1", "--api-prefix"),
        ("--cors-origins page.example", "--cors-origins"),
        ("--allowed-media-domains https://images.example", "--allowed-media-domains"),
        ("--media-path absent", "--media-path"),
        ("--chat-template-kwargs [1]", "JSON object"),
        ("--chat-template chatml --chat-template-file a", "not both"),
        ("-c 512 --kv-tokens 256", "--kv-tokens"),
        ("--max-body-size 2000", "--max-total-body-size"),
    ],
)
def test_wrong_usage(fovea, flags, word):
    assert_refused(
        fovea("serve", "-m", "model", "--port", 0, *shlex.split(flags), check=False), word, status=2
    )


@pytest.mark.parametrize(
    ("variable", "value", "word"),
    [
        ("LLAMA_ARG_CACHE_TYPE_V", "q4_0", "--cache-type-v"),
        ("LLAMA_ARG_EMBEDDINGS", "perhaps", "--embeddings"),
    ],
)
def test_a_wrong_variable(fovea, variable, value, word):
    assert_refused(
        fovea("serve", "-m", "model", "--port", 0, env={variable: value}, check=False), word, status=2
    )


def test_a_key_file_with_no_key_is_an_error(fovea, tmp_path):
    file = tmp_path / "keys.txt"
    file.write_text("\n")
    assert_refused(
        fovea("serve", "-m", "model", "--port", 0, "--api-key-file", file, check=False), "no API key"
    )
