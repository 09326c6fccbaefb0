"""A loaded model."""

import base64
import os
from collections.abc import Generator, Iterable, Mapping, Sequence, Sized
from contextlib import closing
from functools import partial
from typing import Any, Literal, NamedTuple, Self, Unpack

import numpy as np
from numpy.typing import NDArray

from fovea import _core
from fovea.answers import Answer, Parsed, Schema, Stream, json_schema_of
from fovea.calls import Call
from fovea.errors import Error, InputError
from fovea.options import AdapterChoice, ChatOptions, ModelOptions, Options, refuse_unknown
from fovea.pictures import Picture, as_file, each_picture
from fovea.progress import Progress
from fovea.videos import Video, each_video, video_part


class ModelInfo(NamedTuple):
    family: str
    device: str
    context: int
    embedding_width: int
    reads_images: bool
    adapters: Sequence[str]
    reads_video: bool


def _require_text(value: object, name: str) -> None:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a str, not {type(value).__name__}")


def _question(
    prompt: str,
    images: Picture | Iterable[Picture],
    videos: Video | Iterable[Video],
    system: str,
    progress: bool | None,
) -> tuple[Call, list[dict[str, Any]]]:
    _require_text(prompt, "prompt")
    _require_text(system, "system")
    messages: list[dict[str, Any]] = [{"role": "system", "content": system}] if system else []
    user = f"messages[{len(messages)}]"
    clips = each_video(videos)
    names = {}
    for index in range(len(clips)):
        names[f"{user}.content[{index}].video"] = f"videos[{index}]"
        names[f"{user}.content[{index}]"] = f"videos[{index}]"
    names |= {f"{user}.images": "images", f"{user}.content": "prompt", "messages": "prompt"}
    call = Call(progress, names)
    urls = [call.attach(picture, f"images[{index}]") for index, picture in enumerate(each_picture(images))]
    content: object = prompt or (None if urls else "")
    if clips:
        parts = [video_part(clip, f"videos[{index}]", call) for index, clip in enumerate(clips)]
        content = [*parts, {"type": "text", "text": prompt}] if prompt else parts
    return call, [*messages, {"role": "user", "images": urls, "content": content}]


class Model:
    """Any thread may call it, and concurrent calls are batched together."""

    def __init__(
        self, name: str | os.PathLike[str], *, progress: bool | None = None, **options: Unpack[ModelOptions]
    ) -> None:
        """`name` is a folder, a GGUF file or a Hub name: OWNER/NAME[@REVISION][:QUANT]."""
        refuse_unknown(options, ModelOptions)
        if not isinstance(name, str | os.PathLike):
            raise TypeError(f"name must be a str or a path, not {type(name).__name__}")
        if isinstance(projector := options.get("projector"), os.PathLike):
            options["projector"] = os.fspath(projector)
        if isinstance(lora := options.get("lora"), Mapping):
            options["lora"] = {os.fspath(source): scale for source, scale in lora.items()}
        elif lora is not None:
            options["lora"] = [
                os.fspath(one) for one in ([lora] if isinstance(lora, str | os.PathLike) else lora)
            ]
        call, handle = Call(progress), _core.Model()
        self.name = os.fspath(name)
        self.info = ModelInfo(**call.result(partial(handle.load, name, call.body(options))))
        self._handle: _core.Model | None = handle

    def __repr__(self) -> str:
        return f"fovea.Model({self.name!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Frees the model's memory, once the calls that are under way have ended."""
        self._handle = None

    @property
    def _native(self) -> _core.Model:
        if self._handle is None:
            raise Error("the model is closed")
        return self._handle

    def _chat(
        self, call: Call, messages: object, schema: Schema[Parsed] | None, options: ChatOptions, stream: bool
    ) -> Stream[Parsed]:
        refuse_unknown(options, ChatOptions)
        fields = {"messages": messages, "json_schema": json_schema_of(schema), "stream": stream}
        return Stream(
            call.events(partial(self._native.chat, call.body({**options, **fields}), call.files)), schema
        )

    def ask(
        self,
        prompt: str,
        images: Picture | Iterable[Picture] = (),
        *,
        videos: Video | Iterable[Video] = (),
        system: str = "",
        schema: Schema[Parsed] | None = None,
        progress: bool | None = None,
        **options: Unpack[ChatOptions],
    ) -> Answer[Parsed]:
        """Answers one question. Every page of a PDF or a TIFF is a picture."""
        with self._chat(
            *_question(prompt, images, videos, system, progress), schema, options, False
        ) as stream:
            return stream.answer

    def chat(
        self,
        messages: Sequence[Mapping[str, Any]],
        *,
        schema: Schema[Parsed] | None = None,
        progress: bool | None = None,
        **options: Unpack[ChatOptions],
    ) -> Answer[Parsed]:
        """Answers OpenAI-style messages. A picture other than a str may stand in the place of a URL."""
        with self._chat(Call(progress), messages, schema, options, False) as stream:
            return stream.answer

    def stream(
        self,
        prompt: str | Sequence[Mapping[str, Any]],
        images: Picture | Iterable[Picture] = (),
        *,
        videos: Video | Iterable[Video] = (),
        system: str = "",
        schema: Schema[Parsed] | None = None,
        progress: bool | None = None,
        **options: Unpack[ChatOptions],
    ) -> Stream[Parsed]:
        """As `ask`, or as `chat` if the prompt is a list of messages, but yields the text as it comes."""
        if isinstance(prompt, str):
            return self._chat(*_question(prompt, images, videos, system, progress), schema, options, True)
        if system or list(each_picture(images)) or each_video(videos):
            raise InputError(
                "videos, images and system go with a str prompt; with messages, put them in those"
            )
        return self._chat(Call(progress), prompt, schema, options, True)

    def map(
        self,
        prompt: str,
        images: Picture | Iterable[Picture],
        *,
        system: str = "",
        schema: Schema[Parsed] | None = None,
        parallel: int | None = None,
        errors: Literal["raise", "return"] = "raise",
        progress: bool | None = None,
        **options: Unpack[Options],
    ) -> Generator[Answer[Parsed], None, None]:
        """Yields an answer for each picture or clip, in order. `parallel` at a time share their batches.

        With errors="return", a picture that fails gives an answer whose `error` is set.
        """
        refuse_unknown(options, Options)
        if errors not in ("raise", "return"):
            raise InputError(f"errors must be raise or return, not {errors!r}")
        call, pictures = Call(progress), each_picture(images)
        fields = {"prompt": prompt, "system": system, "json_schema": json_schema_of(schema)}
        start = partial(self._native.map, call.body({**options, **fields, "parallel": parallel}))
        total = len(pictures) if isinstance(pictures, Sized) else None
        numbered = enumerate(pictures)
        unreadable: dict[int, Error] = {}

        def feed(task: _core.Task) -> None:
            if (item := next(numbered, None)) is None:
                return task.end_files()
            try:
                return task.give(as_file(item[1], f"images[{item[0]}]"))
            except InputError as error:
                unreadable[item[0]] = error
                return task.give(b"")  # keeps its place among the answers

        def answers() -> Generator[Answer[Parsed], None, None]:
            with closing(call.events(start, feed)) as events:
                call.progress.show("answering", 0, total, "picture")
                for index, row in enumerate(value for kind, value in events if kind == "item"):
                    error = unreadable.pop(index, call.error(*row.pop("error"))) if "error" in row else None
                    if error and errors == "raise":
                        raise error
                    call.progress.show("answering", index + 1, total, "picture")
                    yield Answer(**row, schema=schema, error=error)

        return answers()

    def embed(
        self,
        texts: str | Iterable[str] = (),
        images: Picture | Iterable[Picture] = (),
        *,
        pooling: Literal["mean", "first", "last"] = "mean",
        normalize: bool = True,
        lora: AdapterChoice = None,
        progress: bool | None = None,
    ) -> NDArray[np.float32]:
        """The decoder's pooled hidden states: a row for each text, and then for each picture."""
        settings = {"pooling": pooling, "embd_normalize": 2 if normalize else -1, "encoding_format": "base64"}

        def row(name: str, item: object, is_text: bool) -> bytes:
            call = Call(False, {"input.content[0].image_url": name, "input": name})
            if is_text:
                _require_text(item, name)
            else:
                item = {"content": [{"type": "image_url", "image_url": call.attach(item, name)}]}
            reply = call.result(
                partial(self._native.embed, call.body({**settings, "input": item, "lora": lora}), call.files)
            )
            return base64.b64decode(reply["data"][0]["embedding"])

        rows = bytearray()
        groups = {"texts": [texts] if isinstance(texts, str) else texts, "images": each_picture(images)}
        with closing(Progress(progress)) as bars:
            for name, items in groups.items():
                total = len(items) if isinstance(items, Sized) else None
                for index, item in enumerate(items):
                    rows += row(f"{name}[{index}]", item, name == "texts")
                    bars.show(f"embedding {name}", index + 1, total, "row")
        return np.frombuffer(rows, np.float32).reshape(-1, self.info.embedding_width)
