#!/usr/bin/env python3
"""Records llama-server's MTP drafts for the tiny Qwen3.5 checkpoints, in tests/data/parity/drafts.

transformers ignores that layer. The GGUF files are those that `record_llama_cpp.py --keep` writes.
"""

import argparse
import base64
import io
import json
import re
import shlex
import time
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any
from urllib.request import Request, urlopen

import numpy as np
from PIL import Image

from comparison.pictures import ROOT
from comparison.records import write_record
from serving.server import open_server

KINDS = ("qwen35", "qwen35-moe")
QUESTION = "What is in this image?"
WIDTH, HEIGHT = 192, 128  # whole tokens, so that neither engine resamples it
DRAFTS, TOKENS = 3, 16
CANDIDATE = re.compile(r"draft candidate +([01]), pos +\d+: +(\d+) \( *([\d.]+)\)")
# A closer second could win through rounding alone.
LEAST_RATIO = 1.05


def picture() -> Image.Image:
    """As picture(1) in tests/engine/tiny.h."""
    index = np.arange(3 * WIDTH * HEIGHT)
    pixels = (index * 7 + index // 97 * (index % 89) + 31).astype(np.uint8).reshape(HEIGHT, WIDTH, 3)
    return Image.fromarray(pixels)


def picture_part() -> dict[str, object]:
    picture().save(file := io.BytesIO(), "PNG")
    url = "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
    return {"type": "image_url", "image_url": {"url": url}}


def record_case(command: list[object], with_picture: bool) -> dict[str, object]:
    content = [*([picture_part()] if with_picture else []), {"type": "text", "text": QUESTION}]
    body = {"messages": [{"role": "user", "content": content}], "max_tokens": TOKENS, "temperature": 0}
    body |= {"ignore_eos": True, "return_tokens": True, "verbose": True}
    body["chat_template_kwargs"] = {"enable_thinking": False}
    with NamedTemporaryFile() as log:
        with open_server(
            "llama.cpp=" + shlex.join(map(str, [*command, "-v", "--log-file", log.name]))
        ) as server:
            request = Request(f"{server.url}/v1/chat/completions", json.dumps(body).encode())
            with urlopen(request) as response:
                reply: Any = json.load(response)
            time.sleep(0.5)  # another thread writes the log
        candidates = CANDIDATE.findall(log.read().decode(errors="replace"))
    guesses = [
        int(token) if float(best) > LEAST_RATIO * float(second) else -1
        for (_, token, best), (_, _, second) in zip(candidates[::2], candidates[1::2], strict=True)
    ]
    answer, steps, at = reply["__verbose"]["tokens"], [], 1
    # The last steps have no room for all their drafts.
    while at + DRAFTS < TOKENS:
        drafts, guesses = guesses[:DRAFTS], guesses[DRAFTS:]
        steps.append({"after": at, "drafts": drafts[: [*drafts, -1].index(-1)]})
        at += 1 + next((i for i, draft in enumerate(drafts) if draft != answer[at + i]), DRAFTS)
    return {"prompt_tokens": reply["usage"]["prompt_tokens"], "answer": answer, "steps": steps}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("llama_server", type=Path)
    parser.add_argument("folder", type=Path, help="with the GGUF files")
    arguments = parser.parse_args()
    records = ROOT / "tests" / "data" / "parity" / "drafts"
    records.mkdir(exist_ok=True)
    for kind in KINDS:
        command: list[object] = [
            arguments.llama_server,
            "-m",
            arguments.folder / f"{kind}.gguf",
            "-np",
            1,
            "-c",
            512,
        ]
        command += ["--mmproj", arguments.folder / f"mmproj-{kind}.gguf", "--image-min-tokens", 16, "-t", 1]
        command += ["--spec-type", "draft-mtp", "--spec-draft-n-max", DRAFTS, "--spec-draft-p-min", 0]
        cases = {name: record_case(command, name == "image") for name in ("text", "image")}
        write_record(records / f"{kind}.json", cases)


if __name__ == "__main__":
    main()
