#!/usr/bin/env python3
"""Records what llama.cpp's converter writes for the tiny checkpoints, in tests/data/gguf/llama-cpp.

It needs a checkout of llama.cpp, requirements-reference.txt and sentencepiece.
"""

import argparse
import importlib
import json
import runpy
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from comparison.pictures import ROOT
from comparison.records import write_record
from tiny import KINDS, LLAMA_CPP_KINDS
from tiny.files import write_json

NORMAL, CONTROL, USER_DEFINED, BYTE = 1, 3, 4, 6


def pieces(folder: Path, size: int) -> tuple[list[bytes], list[float], list[int]]:
    """What the converter would read from a tokenizer.model and its added tokens."""
    file = json.loads((folder / "tokenizer.json").read_bytes())
    ids = file["model"]["vocab"] | {token["content"]: token["id"] for token in file["added_tokens"]}
    known = {id_: token for token, id_ in ids.items()}
    tokens = [known.get(id_, f"[PAD{id_}]") for id_ in range(size)]
    ranks = {"".join(pair): rank for rank, pair in reversed(list(enumerate(file["model"]["merges"])))}
    added = {
        token["content"]: CONTROL if token["special"] else USER_DEFINED for token in file["added_tokens"]
    }
    types = [added.get(token, BYTE if token.startswith("<0x") else NORMAL) for token in tokens]
    texts = [token.replace("▁", " ") if token in added else token for token in tokens]
    return [text.encode() for text in texts], [-float(ranks.get(token, 1000)) for token in tokens], types


def name_decoder(folder: Path) -> None:
    """The published SmolVLM names its decoder's class, and the converter needs that."""
    config = json.loads((folder / "config.json").read_bytes())
    config["text_config"]["architectures"] = ["LlamaForCausalLM"]
    write_json(folder / "config.json", config)


def convert(llama_cpp: Path, kind: str, folder: Path, output: Path, *flags: str) -> Path:
    text_model: Any = importlib.import_module("conversion.base").TextModel
    # The converter knows a tokenizer by a hash of its output, so it must be told of the tiny ones.
    text_model.get_vocab_base_pre = lambda *_: KINDS[kind].llama_cpp_pre
    if KINDS[kind].llama_cpp_pre == "default":
        (folder / "tokenizer.model").touch()
        text_model._create_vocab_sentencepiece = lambda model: pieces(folder, model.hparams["vocab_size"])
        phi3: Any = importlib.import_module("conversion.phi").Phi3MiniModel
        phi3.set_vocab = text_model._set_vocab_sentencepiece
    sys.argv = ["", str(folder), "--outtype", "f32", "--outfile", str(output), *flags]
    runpy.run_path(str(llama_cpp / "convert_hf_to_gguf.py"), run_name="__main__")
    return output


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("llama_cpp", type=Path)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=f"default: {', '.join(LLAMA_CPP_KINDS)}")
    parser.add_argument("--keep", type=Path, help="a folder for the GGUF files themselves")
    arguments = parser.parse_args()
    sys.path[:0] = [str(arguments.llama_cpp), str(arguments.llama_cpp / "gguf-py")]
    from comparison.gguf_summary import summarise  # with llama.cpp's own gguf package

    # It numbers a projector's layers as it does a tower's blocks, and the tiny towers have too few.
    package: Any = importlib.import_module("gguf")
    package.get_tensor_name_map = lambda architecture, blocks: package.TensorNameMap(architecture, blocks + 2)

    for kind in arguments.kinds or LLAMA_CPP_KINDS:
        with TemporaryDirectory() as scratch:
            folder, output = Path(scratch), arguments.keep or Path(scratch)
            KINDS[kind](folder)
            if kind == "smolvlm":
                name_decoder(folder)
            files = {"text": convert(arguments.llama_cpp, kind, folder, output / f"{kind}.gguf")}
            if KINDS[kind].reads_images:
                projector = output / f"mmproj-{kind}.gguf"
                files["projector"] = convert(arguments.llama_cpp, kind, folder, projector, "--mmproj")
            record = {role: summarise(path) for role, path in files.items()}
        write_record(ROOT / "tests" / "data" / "gguf" / "llama-cpp" / f"{kind}.json", record)


if __name__ == "__main__":
    main()
