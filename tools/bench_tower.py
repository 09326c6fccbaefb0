#!/usr/bin/env python3
"""Times the tower and projector on one tile: fovea in both precisions, and OpenVINO, in turn.

It takes Idefics3 and SmolVLM checkpoints, and needs requirements-reference.txt, openvino and nncf.
"""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from comparison.pictures import ROOT
from racing import openvino_tower
from racing.races import (
    PHOTO,
    bench_to_first_token,
    positive,
    print_seconds,
    take_turns,
    tokens_of_a_tile,
    version_of,
    write_json,
)
from serving.client import BenchError

TILES_IN_A_TURN = 3  # their median leaves out the first tile of a new process


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("model", help="a folder or a Hub name")
    parser.add_argument("-t", "--threads", type=positive, required=True, help="of every side")
    parser.add_argument("--runs", type=positive, default=5, help="turns of each side")
    parser.add_argument("--program", default="build/fovea", help="fovea")
    parser.add_argument(
        "--converted", type=Path, default="~/.cache/fovea-peers/openvino", help="keeps OpenVINO's models"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results here")
    return parser.parse_args()


def converted_folder(model: str, cache: Path) -> Path:
    folder = cache.expanduser() / model.strip("/").replace("/", "--")
    if not (folder / "int8.xml").is_file():
        print(f"converting the tower into {folder}", file=sys.stderr)
        openvino_tower.convert(model, [Image.open(PHOTO), Image.open(ROOT / "examples" / "page.png")], folder)
    return folder


def time_fovea(program: str, model: str, *flags: object) -> float:
    own = bench_to_first_token(program, model, "--runs", TILES_IN_A_TURN, *flags)["fovea"]
    if own["tiles"] != 1:
        raise BenchError(f"fovea cut the picture into {own['tiles']} tiles, not one")
    return float(own["stages"]["tower"]["seconds"]["median"])


def main() -> None:
    arguments = parse_arguments()
    program, model, threads = arguments.program, arguments.model, arguments.threads
    one_tile = ["--image-max-tokens", tokens_of_a_tile(program, model)]
    sides: dict[str, Callable[[], float]] = {
        precision: partial(time_fovea, program, model, *one_tile, "-t", threads, "--precision", precision)
        for precision in ("exact", "fast")
    }

    open_tower = partial(
        openvino_tower.OpenVinoTower,
        converted_folder(model, arguments.converted),
        threads=threads,
        picture=Image.open(PHOTO),
    )
    truth = open_tower("float32").features()
    errors = {}
    for number_type in (openvino_tower.float_type(), "int8"):
        name, tower = f"OpenVINO:{number_type}", open_tower(number_type)
        if tower.threads != threads:
            raise BenchError(f"OpenVINO takes {tower.threads} threads, not {threads}")
        errors[name] = float(np.linalg.norm(tower.features() - truth) / np.linalg.norm(truth))
        sides[name] = partial(tower.seconds, TILES_IN_A_TURN)

    seconds = take_turns(sides, arguments.runs)
    print_seconds(seconds)
    for name, error in errors.items():
        print(f"{name}: its features are {error:.1e} from float32's")
    versions = {"fovea": version_of(program), "OpenVINO": openvino_tower.VERSION}
    write_json(
        arguments.json,
        {
            "work": "tower",
            "model": model,
            "threads": threads,
            "versions": versions,
            "feature_errors": errors,
            "seconds": seconds,
        },
    )


if __name__ == "__main__":
    try:
        main()
    except (BenchError, OSError) as error:
        sys.exit(f"bench_tower.py: {error}")
