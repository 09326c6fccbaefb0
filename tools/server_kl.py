#!/usr/bin/env python3
"""Measures how far running servers are from float32 transformers, token by token along one text.

Give fovea and llama-server the same GGUF file to compare their arithmetic. Needs requirements-reference.txt.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForImageTextToText, AutoTokenizer

from comparison.verdict import kl_divergence
from serving.client import BenchError, Request, post

REFERENCE_TOP = 32
SERVER_TOP = 100
SMALLEST_REMAINDER = 1e-7  # servers report float32, so less than this is rounding

Logprobs = dict[int, float]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="the folder or Hub name that the servers' weights were made from")
    parser.add_argument("text", type=Path, help="a UTF-8 file")
    parser.add_argument("urls", nargs="+", metavar="url", help="such as http://127.0.0.1:8080")
    parser.add_argument("--positions", type=int, default=512, help="default: %(default)s")
    return parser.parse_args()


def run_reference(model: str, text: str, positions: int) -> tuple[list[int], NDArray[np.float32]]:
    """The text's ids, and the log-probabilities of what follows each."""
    ids = AutoTokenizer.from_pretrained(model)(text)["input_ids"][:positions]
    has_tower = hasattr(AutoConfig.from_pretrained(model), "vision_config")
    model_class = AutoModelForImageTextToText if has_tower else AutoModelForCausalLM
    with torch.inference_mode():
        logits = model_class.from_pretrained(model, dtype=torch.float32)(torch.tensor([ids])).logits
    return ids, logits[0].log_softmax(-1).numpy()


def next_token_logprobs(url: str, ids: list[int]) -> Logprobs:
    """Empty where llama-server holds back a token that is only part of a character."""
    body = {"prompt": ids, "n_predict": 1, "n_probs": SERVER_TOP, "temperature": 0, "cache_prompt": True}
    reply = post(url, Request("/completion", body))
    if reply["tokens_evaluated"] != len(ids):
        raise BenchError(f"{url} read {reply['tokens_evaluated']} tokens of a prompt of {len(ids)}")
    steps = reply.get("completion_probabilities")
    return {entry["id"]: entry["logprob"] for entry in steps[0]["top_logprobs"]} if steps else {}


def with_remainder(logprobs: list[float]) -> list[float]:
    return [*logprobs, np.log(max(1 - np.exp(logprobs).sum(), SMALLEST_REMAINDER))]


def divergences(reference: NDArray[np.float32], answers: tuple[Logprobs, ...]) -> list[float]:
    """For each server, over those of the reference's top tokens that all of them report, and the rest."""
    top = np.argpartition(reference, -REFERENCE_TOP)[-REFERENCE_TOP:].tolist()
    shared = [token for token in top if all(token in answer for answer in answers)]
    expected = with_remainder(reference[shared].tolist())
    return [kl_divergence(expected, with_remainder([answer[t] for t in shared])) for answer in answers]


def main() -> None:
    arguments = parse_arguments()
    ids, reference = run_reference(arguments.model, arguments.text.read_text(), arguments.positions)
    # One server at a time, or an idle one's spinning threads would slow the other.
    replies = [[next_token_logprobs(url, ids[: i + 1]) for i in range(len(ids))] for url in arguments.urls]
    positions = zip(reference, zip(*replies, strict=True), strict=True)
    table = np.array([divergences(expected, answers) for expected, answers in positions if all(answers)])
    if len(table) < 2:
        raise BenchError("fewer than two positions could be compared")
    print(f"{'server':<28}{'positions':>10}{'mean KL':>11}{'std. error':>11}{'median':>11}{'worst':>11}")
    for url, column in zip(arguments.urls, table.T, strict=True):
        figures = column.mean(), column.std(ddof=1) / np.sqrt(len(column)), np.median(column), column.max()
        print(f"{url:<28}{len(column):>10}" + "".join(f"{figure:>11.2e}" for figure in figures))


if __name__ == "__main__":
    try:
        main()
    except (BenchError, OSError) as error:
        sys.exit(f"server_kl.py: {error}")
