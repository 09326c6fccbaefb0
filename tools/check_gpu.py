#!/usr/bin/env python3
"""Checks a GPU against the CPU, and times it, on random checkpoints of every family. It needs no network.

First the operations and tiny models are tested. Then each model is written at its published size, which
takes up to 17 GB of disk, and removed again.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from full_size_checkpoint import write_checkpoint
from tiny import FULL_SIZE

PHOTO = Path(__file__).resolve().parents[1] / "examples" / "photo.jpg"
COMPARED_TOKENS = 20
# F16 rounds to 2^-11. A thousand roundings add up to 32 of those, on logits whose spread is 3; that is
# allowed twice over.
MOST_DIFFERENCE = 2 * 3 * 32 * 2**-11


class CheckError(Exception):
    """fovea refused or failed."""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help=f"default: all of {', '.join(FULL_SIZE)}")
    parser.add_argument("--build", type=Path, default=Path("build-gpu"), help="default: %(default)s")
    parser.add_argument("--device", help="default: the first GPU")
    parser.add_argument("--image-max-tokens", help="for a slow device")
    parser.add_argument("--skip-tests", action="store_true", help="go straight to the full sizes")
    arguments = parser.parse_args()
    if unknown := set(arguments.models) - set(FULL_SIZE):
        parser.error(f"there is no model {', '.join(unknown)}")
    return arguments


def output_of(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise CheckError(done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}")
    return done.stdout


def first_gpu(fovea: Path) -> str:
    _cpu, *gpus = output_of(fovea, "--list-devices").splitlines()
    if not gpus:
        raise CheckError(f"{fovea} finds no GPU")
    return gpus[0].split()[0]


def first_logprobs(fovea: Path, flags: list[object], count: int) -> dict[int, float]:
    reply = json.loads(output_of(fovea, "run", *flags, "-n", 1, "--json", "--logprobs", count))
    return {
        top["id"]: top["logprob"] for top in reply["choices"][0]["logprobs"]["content"][0]["top_logprobs"]
    }


def check_model(fovea: Path, device: str, flags: list[object]) -> tuple[float, Any]:
    """The largest difference in the likeliest first tokens' log-probabilities, and the GPU's times."""
    expected = first_logprobs(fovea, [*flags, "--device", "cpu"], COMPARED_TOKENS)
    got = first_logprobs(fovea, [*flags, "--device", device], 10 * COMPARED_TOKENS)
    difference = max(abs(got.get(token, float("inf")) - logprob) for token, logprob in expected.items())
    times = output_of(fovea, "bench", *flags, "--device", device, "--runs", 3, "-n", 32, "--json")
    return difference, json.loads(times)["fovea"]


def main() -> None:
    arguments = parse_arguments()
    fovea = arguments.build / "fovea"
    device = arguments.device or first_gpu(fovea)
    passed = True
    if not arguments.skip_tests:
        tests = [arguments.build / "tests" / "gpu" / "gpu_test", "--gtest_brief"]
        passed = (
            subprocess.run(tests, env={**os.environ, "FOVEA_TEST_GPU": device}, check=False).returncode == 0
        )

    budget = ["--image-max-tokens", arguments.image_max_tokens] if arguments.image_max_tokens else []
    print(f"{'on ' + device:18} {'difference':>10} {'tokens':>7} {'first token':>12} {'tokens/s':>9}")
    for model in arguments.models or FULL_SIZE:
        with TemporaryDirectory(dir=arguments.build) as folder:
            write_checkpoint(model, Path(folder))
            try:
                flags: list[object] = ["-m", folder, "--image", PHOTO, "-p", "Describe", "-c", 4096, *budget]
                difference, times = check_model(fovea, device, flags)
            except CheckError as error:
                print(f"{model:18} failed: {error}", flush=True)
                passed = False
                continue
        passed &= difference <= MOST_DIFFERENCE
        print(
            f"{model:18} {difference:10.4f} {times['prompt_tokens']:7} "
            f"{times['first_token_seconds']['median']:10.3f} s {times['tokens_per_second']['median']:9.1f}"
            + ("" if difference <= MOST_DIFFERENCE else f"  differs by more than {MOST_DIFFERENCE:.3f}"),
            flush=True,
        )
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    try:
        main()
    except (CheckError, OSError) as error:
        sys.exit(f"check_gpu.py: {error}")
