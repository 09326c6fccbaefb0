#!/usr/bin/env python3
"""Loads each family's tiny checkpoint with transformers, saves it as a fine-tune would be, and records the
settings files and tensor names that come out in tests/data/parity/saved.

It needs requirements-reference.txt. Run it after raising the version of transformers there.
"""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from safetensors.torch import load_file
from transformers import (
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoProcessor,
    AutoTokenizer,
    BaseImageProcessor,
    PreTrainedConfig,
    PreTrainedTokenizerFast,
    ProcessorMixin,
)

from comparison.pictures import ROOT
from tiny import KINDS, kinds_in
from tiny.kind import Role


class RemoteProcessor(ProcessorMixin):  # type: ignore[misc]
    """Classes that come with a model inherit their way of saving from transformers' base classes."""

    def __init__(self, image_processor: Any, tokenizer: Any) -> None:
        super().__init__(image_processor, tokenizer)


def read_tensors(folder: Path) -> dict[str, torch.Tensor]:
    return {name: values for file in folder.glob("*.safetensors") for name, values in load_file(file).items()}


def changes(before: Path, after: Path) -> dict[str, list[str]]:
    """The tensors that saving leaves out, and the stacks of experts that it transposes."""
    old, new = read_tensors(before), read_tensors(after)
    if new.keys() - old.keys():
        raise ValueError(f"transformers has renamed the tensors of {before}")
    transposed = [name for name in new if not torch.equal(old[name], new[name])]
    if not all(torch.equal(old[name].mT, new[name]) for name in transposed):
        raise ValueError(f"transformers has changed the values of {before}")
    return {"dropped": sorted(old.keys() - new.keys()), "transposed": sorted(transposed)}


def renamed_prefixes(before: Path, after: Path) -> dict[str, str]:
    """Tensors are matched by their values, so this fails if saving did more than rename them."""
    old, new = read_tensors(before), read_tensors(after)
    if len(old) != len(new):
        raise ValueError(f"{after} has {len(new)} tensors, not {len(old)}")
    prefixes = {}
    for name, values in old.items():
        first, rest = name.split(".", 1)
        starts = {f"{first}.{rest.split('.')[0]}.", f"{first}."}
        [(start, other)] = [
            (start, other)
            for start in sorted(filter(name.startswith, starts), key=len, reverse=True)
            for other in new
            if other.endswith(name.removeprefix(start)) and torch.equal(values, new[other])
        ][:1]
        if other != name:
            prefixes[start] = other.removesuffix(name.removeprefix(start))
    return prefixes


def save(kind: str, source: Path, saved: Path) -> dict[str, object]:
    """Returns how the tensors change. Their names do so only without `save_original_format`."""
    is_text = not KINDS[kind].reads_images
    preprocessor: Any = AutoTokenizer if is_text else AutoProcessor
    preprocessor.from_pretrained(source).save_pretrained(saved)
    model = (AutoModelForCausalLM if is_text else AutoModelForImageTextToText).from_pretrained(source)
    model.save_pretrained(saved)
    model.save_pretrained(saved / "renamed", save_original_format=False)
    return {"renamed": renamed_prefixes(saved, saved / "renamed"), **changes(source, saved)}


def save_with_base_classes(source: Path, saved: Path) -> None:
    settings = json.loads((source / "config.json").read_bytes())
    config = type("RemoteConfig", (PreTrainedConfig,), {"model_type": settings.pop("model_type")})()
    # Such a class sets its own attributes first, and then calls its base's constructor.
    for key, value in settings.items():
        setattr(config, key, value)
    PreTrainedConfig.__init__(config)
    config.save_pretrained(saved)
    tokenizer = PreTrainedTokenizerFast.from_pretrained(source)
    tokenizer.save_pretrained(saved)
    if (source / "preprocessor_config.json").exists():
        RemoteProcessor(BaseImageProcessor.from_pretrained(source), tokenizer).save_pretrained(saved)


def read_settings(folder: Path) -> dict[str, object]:
    files: dict[str, object] = {file.name: json.loads(file.read_bytes()) for file in folder.glob("*.json")}
    return files | {file.name: file.read_text("utf-8") for file in folder.glob("*.jinja")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help="default: every family and release")
    records = ROOT / "tests" / "data" / "parity" / "saved"
    records.mkdir(exist_ok=True)
    for kind in parser.parse_args().kinds or kinds_in(Role.FAMILY, Role.RELEASE):
        with TemporaryDirectory() as source, TemporaryDirectory() as saved:
            KINDS[kind](Path(source))
            tensors: dict[str, object] = {"renamed": {}, "dropped": [], "transposed": []}
            if KINDS[kind].has_remote_code:
                save_with_base_classes(Path(source), Path(saved))
            else:
                tensors = save(kind, Path(source), Path(saved))
            record = {"files": dict(sorted(read_settings(Path(saved)).items())), **tensors}
        (records / f"{kind}.json").write_text(json.dumps(record, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    main()
