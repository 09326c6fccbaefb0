#!/usr/bin/env python3
"""Has PEFT save random adapters for tiny checkpoints, and records its logits in tests/data/adapters.

It needs requirements-reference.txt, and a checkout of llama.cpp, whose converter writes the GGUF adapters.
"""

import argparse
import runpy
import shutil
import sys
import zlib
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from peft.tuners.lora import LoraLayer
from transformers import AutoModelForCausalLM, AutoModelForImageTextToText

from comparison.pictures import ROOT
from comparison.questions import Question, about, turn, video
from comparison.records import write_record
from record_llama_cpp import name_decoder
from reference.fp8 import dequantised
from reference.recording import record_changed_model
from tiny import KINDS

DATA = ROOT / "tests" / "data" / "adapters"
QUESTIONS = {
    "image": Question(about("pattern:150x100", "What is this?"), 4),
    "text": Question([turn("user", "What is a prism?")], 4),
}
CLIP_QUESTIONS = {"clip": Question([turn("user", video("pattern:90x60", 4, 2), "What moves?")], 4)}
LINEAR = r"[qkvo]_proj|gate_proj|up_proj|down_proj"
DECODER = rf".*(text|language)_model\..*\.({LINEAR})"


@dataclass(frozen=True)
class Recipe:
    settings: dict[str, Any]
    dtype: torch.dtype = torch.float16
    as_gguf: bool = False


@dataclass(frozen=True)
class Study:
    adapters: dict[str, Recipe]
    mixtures: list[dict[str, float]] = field(default_factory=list)  # beside each adapter alone


ALL_LINEAR = {"target_modules": "all-linear"}
STUDIES = {
    "smolvlm": Study(
        {
            "both": Recipe(
                {
                    "target_modules": rf".*\.({LINEAR}|out_proj|fc1|fc2|proj|patch_embedding)",
                    "use_rslora": True,
                    "rank_pattern": {"k_proj": 1, r"layers\.1\.mlp\.up_proj": 5},
                    "alpha_pattern": {r"^model\.text_model\.layers\.0\..*_proj": 1, "v_proj": 6},
                },
                torch.float32,
            ),
            "decoder": Recipe({"target_modules": f"{DECODER}|lm_head|.*embed_tokens"}, as_gguf=True),
            "dora": Recipe({"target_modules": ["q_proj", "v_proj", "down_proj"], "use_dora": True}),
            "saved": Recipe(
                {"target_modules": ["v_proj"], "modules_to_save": ["lm_head", "embed_tokens"]}, torch.bfloat16
            ),
        },
        [{"decoder": 0.5}, {"both": 0.7, "decoder": -0.6}, {"both": 1, "dora": 1}],
    ),
    "gemma3": Study(
        {
            "both": Recipe({"target_modules": ["q_proj", "fc2", "embed_tokens", "lm_head"]}, torch.bfloat16),
            "tied": Recipe(
                {"target_modules": ["up_proj", "embed_tokens"], "ensure_weight_tying": True}, torch.bfloat16
            ),
        }
    ),
    "gemma4": Study({"both": Recipe(ALL_LINEAR)}),
    "glm-ocr": Study({"both": Recipe(ALL_LINEAR)}),
    "lightonocr": Study({"both": Recipe(ALL_LINEAR)}),
    "ministral3-fp8": Study({"both": Recipe(ALL_LINEAR)}),
    "mistral3": Study({"both": Recipe(ALL_LINEAR)}),
    "paddleocr-vl": Study({"both": Recipe(ALL_LINEAR)}),
    "phi3-text": Study({"decoder": Recipe(ALL_LINEAR, as_gguf=True)}),
    "pixtral": Study(
        {"saved": Recipe({"target_modules": ["k_proj"], "modules_to_save": ["linear_1"]}, torch.bfloat16)}
    ),
    "qwen25vl": Study({"both": Recipe(ALL_LINEAR)}),
    "qwen35": Study(
        {
            "both": Recipe(ALL_LINEAR),
            "decoder": Recipe({"target_modules": r".*language_model.*_proj(_\w+)?"}, as_gguf=True),
            "dora": Recipe({"target_modules": ["q_proj", "in_proj_z", "out_proj"], "use_dora": True}),
            "kernel": Recipe({"target_modules": ["patch_embed.proj"], "use_dora": True, "bias": "lora_only"}),
        }
    ),
    "qwen35-moe": Study(
        {"decoder": Recipe({"target_modules": r".*(shared_expert\.\w+_proj|shared_expert_gate|o_proj)"})}
    ),
    "qwen35-moe-fp8": Study(
        {"dora": Recipe({"target_modules": ["q_proj", "in_proj_qkv", "out_proj"], "use_dora": True})}
    ),
    "smolvlm2": Study({"both": Recipe({"target_modules": ["q_proj", "fc2", "proj"]})}),
}


def train_at_random(model: Any, name: str) -> None:
    """Moves each weight by about a fifth of its size."""
    torch.manual_seed(zlib.crc32(name.encode()))
    for layer in model.modules():
        if isinstance(layer, LoraLayer):
            size = 0.2 * layer.get_base_layer().weight.std() / layer.scaling["default"]
            for key, values in layer.named_parameters():
                if "lora_" in key and "magnitude" not in key:
                    values.normal_(0, (size / layer.r["default"] ** 0.5).sqrt().item())
    for key, values in model.named_parameters():
        if values.requires_grad and ("magnitude" in key or "lora_" not in key):
            values *= 1 + 0.2 * torch.randn_like(values)


def save_adapter(kind: str, base: Path, recipe: Recipe, folder: Path) -> None:
    loader = AutoModelForImageTextToText if KINDS[kind].reads_images else AutoModelForCausalLM
    with dequantised(base) as weights:
        plain = loader.from_pretrained(weights, dtype=torch.float32)
    settings = {"r": 2, "lora_alpha": 3} | recipe.settings
    model = get_peft_model(plain, LoraConfig(**settings))
    with torch.no_grad():
        train_at_random(model, f"{kind}/{folder.name}")
    model.peft_config["default"].base_model_name_or_path = f"tiny/{kind}"
    # A copy of the embeddings is most of a file, and one adapter with it is enough.
    saves_embeddings = kind == "gemma3" and folder.name == "both"
    model.to(recipe.dtype).save_pretrained(folder, save_embedding_layers=saves_embeddings)
    (folder / "README.md").unlink()


def convert_adapter(llama_cpp: Path, kind: str, base: Path, folder: Path) -> None:
    with TemporaryDirectory() as scratch:
        shutil.copytree(base, scratch, dirs_exist_ok=True)
        if kind == "smolvlm":
            name_decoder(Path(scratch))
        sys.argv = ["", str(folder), "--base", scratch, "--outtype", "f16", "--outfile", f"{folder}.gguf"]
        runpy.run_path(str(llama_cpp / "convert_lora_to_gguf.py"), run_name="__main__")


def apply_adapters(folder: Path, scales: dict[str, float], model: Any) -> None:
    first, *others = scales
    adapted = PeftModel.from_pretrained(model, folder / first, first)
    for name in others:
        adapted.load_adapter(folder / name, name)
    adapted.base_model.set_adapter(list(scales), inference_mode=True)
    for layer in adapted.modules():
        if isinstance(layer, LoraLayer):
            for name, scale in scales.items():
                layer.set_scale(name, scale)


def record_study(llama_cpp: Path, kind: str, base: Path) -> None:
    folder, study = DATA / kind, STUDIES[kind]
    shutil.rmtree(folder, ignore_errors=True)
    for name, recipe in study.adapters.items():
        save_adapter(kind, base, recipe, folder / name)
        if recipe.as_gguf:
            convert_adapter(llama_cpp, kind, base, folder / name)
    questions = QUESTIONS | (CLIP_QUESTIONS if KINDS[kind].in_video_tests else {})
    records = {}
    for scales in [*({name: 1.0} for name in study.adapters), *study.mixtures]:
        change = partial(apply_adapters, folder, scales)
        key = ",".join(f"{name}:{scale:g}" for name, scale in scales.items())
        records[key] = record_changed_model(str(base), questions, change)
    write_record(folder / "expected.json", records)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("llama_cpp", type=Path)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=f"default: {', '.join(STUDIES)}")
    arguments = parser.parse_args()
    sys.path[:0] = [str(arguments.llama_cpp), str(arguments.llama_cpp / "gguf-py")]
    for kind in arguments.kinds or STUDIES:
        with TemporaryDirectory() as base:
            KINDS[kind](Path(base))
            record_study(arguments.llama_cpp, kind, Path(base))


if __name__ == "__main__":
    main()
