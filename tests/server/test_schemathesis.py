"""Requests made from the OpenAPI description, sound or not, get no 5xx, and replies fit the description."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

CHECKS = "not_a_server_error,content_type_conformance,response_schema_conformance"
ALIASES = "^/(chat/completions|responses|completions|embedding|health|models)$"


@pytest.fixture
def run_schemathesis(start_server, tmp_path):
    # No route is switched off, which would be a 501. No host has that name, so nothing is fetched.
    server = start_server("-n", 4, "--embeddings", "--metrics", "--allowed-media-domains", "nowhere.invalid")

    def run(*flags):
        command = [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            f"{server.url}/openapi.json",
            *flags,
        ]
        command += ["--checks", CHECKS, "--exclude-path-regex", ALIASES, "--seed", "1", "--no-color"]
        command += ["--generation-database", "none", "--suppress-health-check", "all", "--max-redirects", "0"]
        env = {"SCHEMATHESIS_HOOKS": "schemathesis_hooks", "PYTHONPATH": str(Path(__file__).parent)}
        env |= {"no_proxy": "127.0.0.1"}
        result = subprocess.run(command, cwd=tmp_path, env=os.environ | env, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        print(result.stdout)
        assert server.http.get("/health").is_success
        for path in ("/v1/chat/completions", "/v1/responses", "/v1/messages"):
            assert f"POST {path} 200" in server.log
            assert f"POST {path} 400" in server.log

    return run


def test_a_short_run(run_schemathesis):
    run_schemathesis("--phases", "examples,fuzzing", "--max-examples", "10")


@pytest.mark.slow
def test_a_long_run(run_schemathesis):
    run_schemathesis("--phases", "examples,coverage,fuzzing", "--max-examples", "300")
