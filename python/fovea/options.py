"""The keyword arguments that go to the library as they are."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

#: One adapter's name, or names with scales. Those that it leaves out are off.
AdapterChoice = str | Mapping[str, float] | None


class ImageOptions(TypedDict, total=False):
    image_min_tokens: int | None
    image_max_tokens: int | None


class VideoOptions(TypedDict, total=False):
    video_fps: float | None
    video_max_frames: int | None
    video_max_tokens: int | None


class ModelOptions(ImageOptions, VideoOptions, total=False):
    threads: int
    context: int
    batch_size: int
    kv_tokens: int
    precision: Literal["exact", "fast"]
    quantize: Literal["q8_0", "q4_k_m"] | None
    rope_scaling: Literal["none", "linear", "yarn"] | None
    rope_scale: float | None
    yarn_original_context: int | None
    chat_template: str | None
    ocr_convention: str | None
    projector: str | os.PathLike[str] | None
    finds_projector: bool
    hub_file: str | None
    offline: bool
    token: str | None
    device: str
    gpu_layers: int | None
    cpu_moe_layers: int | None
    offloads_images: bool
    split_mode: Literal["layer", "none"]
    main_gpu: int
    tensor_split: Sequence[float]
    allow_private_urls: bool
    lora: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | Mapping[Any, float] | None
    apply_lora: bool


class Options(ImageOptions, VideoOptions, total=False):
    """All but `speculate` are fields of the server's chat completions."""

    max_tokens: int | None
    temperature: float | None
    top_k: int
    top_p: float
    min_p: float
    repeat_penalty: float
    repeat_last_n: int
    presence_penalty: float
    frequency_penalty: float
    seed: int | None
    logit_bias: Mapping[int, float] | Mapping[str, float]
    stop: str | Sequence[str] | None
    ignore_eos: bool
    logprobs: bool
    top_logprobs: int
    grammar: str | None
    reasoning_effort: str | None
    reasoning_budget_tokens: int | None
    chat_template_kwargs: Mapping[str, Any]
    cache_prompt: bool
    cache_salt: str
    speculate: bool
    lora: AdapterChoice


class ChatOptions(Options, total=False):
    tools: Sequence[Mapping[str, Any]] | None
    tool_choice: Literal["none", "auto", "required"] | Mapping[str, Any] | None
    parallel_tool_calls: bool
    response_format: Mapping[str, Any] | None


class OcrOptions(ImageOptions, total=False):
    pages: str | None
    password: str | None
    languages: str
    text_layer: bool
    turn: Literal[0, 90, 180, 270] | None
    prompt: str | None
    max_tokens: int | None
    lora: AdapterChoice


def refuse_unknown(options: Mapping[str, object], known: type) -> None:
    """The library would ignore a mistyped name."""
    for name in options.keys() - known.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {name!r}; fovea.{known.__name__} lists those there are")
