"""The rows, in groups that each get new processes, so that no group finds another's KV cache in its way."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from serving.client import Request
from serving.server import Server
from suite import commands, interruptions, package, routes
from suite.inputs import Inputs
from suite.rig import MOST_STREAMS, Rig, Setup
from suite.work import Chat, Sample, Turn

Do = Callable[[Rig, Any], Sample]
Make = Callable[[int], Any]
Form = Callable[[Any], Request]


class Baseline(NamedTuple):
    name: str
    do: Do


@dataclass(frozen=True)
class Row:
    name: str
    make: Make  # the work, from a seed
    do: Do
    baseline: Baseline | None
    needs: str = ""  # a key of what fovea_timer says about the model


class Group(NamedTuple):
    rows: list[Row]
    embeds: bool = False


LIMIT = Baseline("the limit", Rig.limit)
READING = Baseline("reading the files", commands.read_model_files)
PILLOW = Baseline("Pillow's decoder", commands.decode_with_pillow)
IMAGES = "reads_images"


def _library(call: str) -> Baseline:
    return Baseline("the C++ call", lambda rig, work: rig.library.time(call, work))


def _cold(do: Do) -> Do:
    return lambda rig, work: rig.cold(lambda fresh: do(fresh, work))


def _at(path: str, form: Form) -> Form:
    return lambda work: Request(path, form(work).body)


def _changed(make: Make, **changes: Any) -> Make:
    return lambda seed: replace(make(seed), **changes)


@dataclass(frozen=True)
class Rows:
    setup: Setup
    inputs: Inputs

    def groups(self) -> list[Group]:
        usual = [self._commands, self._conversions, self._documents, self._chats, self._other_routes]
        usual += [self._large_chats, self._interruptions, self._library, self._package]
        return [*(Group(list(rows())) for rows in usual), Group(list(self._embeddings()), embeds=True)]

    def _peer_or(self, fallback: Baseline | None, do: Do) -> Baseline | None:
        return Baseline("llama-server", do) if self.setup.peer else fallback

    def _served(
        self, name: str, make: Make, ask: Callable[[Server, Any], Sample], call: str | None, needs: str = ""
    ) -> Row:
        baseline = self._peer_or(_library(call) if call else None, lambda rig, work: ask(rig.peer, work))
        return Row(name, make, lambda rig, work: ask(rig.fovea, work), baseline, needs)

    def _chat(
        self,
        name: str,
        make: Make,
        form: Form = routes.chat_completions,
        stream: bool = False,
        needs: str = "",
    ) -> Row:
        def ask(server: Server, chat: Chat) -> Sample:
            return routes.send_chat(server.url, chat, form, stream)

        return self._served(name, make, ask, "generate", needs)

    def _plain(self, name: str, make: Make, form: Form, call: str | None) -> Row:
        return self._served(name, make, lambda server, work: routes.send(server.url, form(work)), call)

    def _commands(self) -> Iterator[Row]:
        """The peer's time includes its start, as a command's does."""
        inputs = self.inputs

        def first_answer(open_server: Callable[[Rig], Server]) -> Do:
            return _cold(lambda rig, chat: routes.send(open_server(rig).url, routes.chat_completions(chat)))

        library = Baseline("the C++ call", _cold(_library("generate").do))
        baseline = self._peer_or(library, first_answer(Rig.open_peer))
        yield Row("serve: start to first token", inputs.short, first_answer(Rig.open_fovea), baseline)
        for name, make, needs in [
            ("start to first token", inputs.short, ""),
            ("photo", inputs.photo, IMAGES),
            ("large photo", inputs.large_photo, IMAGES),
            ("many images", inputs.many_photos, IMAGES),
            ("long text", inputs.long_text, ""),
            ("schema", inputs.small_schema, ""),
        ]:
            yield Row(f"run: {name}", make, commands.run, baseline, needs)
        peer = _cold(lambda rig, chat: routes.converse(rig.open_peer().url, chat))
        baseline = self._peer_or(Baseline("the C++ call", _cold(_library("converse").do)), peer)
        yield Row("chat: ten turns", inputs.dialogue, commands.converse, baseline)
        yield Row("inspect: large photo", lambda _: inputs.large_photo_file, commands.inspect, PILLOW)

    def _conversions(self) -> Iterator[Row]:
        if not self.setup.source:
            return
        copying = Baseline("copying the F16 files", commands.copy_f16_files)
        narrow = Baseline("llama-quantize", commands.quantize_f16_file) if self.setup.quantizer else copying
        for file_type, baseline in [("f16", copying), ("q8_0", narrow), ("q4_k_m", narrow)]:
            yield Row(f"convert: {file_type}", partial(lambda t, _: t, file_type), commands.convert, baseline)

    def _documents(self) -> Iterator[Row]:
        inputs, library = self.inputs, _library("read")
        cold = Baseline(library.name, _cold(library.do))

        def post(form: Form) -> Do:
            return lambda rig, work: routes.send(rig.fovea.url, form(work))

        def as_chat(seed: int) -> Chat:
            page = inputs.scan(seed)
            return Chat((Turn("user", page.prompt or "Read.", (page.file,)),), page.tokens)

        yield Row("ocr: text layer", inputs.born_digital, commands.ocr, cold)
        yield Row("ocr: scan", inputs.scan, commands.ocr, cold, IMAGES)
        yield Row("ocr: scan to PDF", inputs.scan, partial(commands.ocr, output_format="pdf"), cold, IMAGES)
        yield Row("ocr: blank pages", inputs.blank_pages, commands.ocr, cold, IMAGES)
        yield Row("/v1/ocr: text layer", inputs.born_digital, post(routes.ocr), library, "has_page_prompt")
        yield Row("/v1/ocr: scan", inputs.scan, post(routes.ocr), library, IMAGES)
        yield Row(
            "/v1/inspect: large photo",
            lambda _: inputs.large_photo_file,
            post(routes.inspect),
            PILLOW,
            IMAGES,
        )
        yield Row(
            "C++: text layer", inputs.born_digital, library.do, Baseline("pdftotext", commands.pdftotext)
        )
        model_alone = Baseline("the model alone", lambda rig, _: rig.library.time("generate", as_chat(0)))
        yield Row("C++: scan", inputs.scan, library.do, model_alone, IMAGES)

    def _chats(self) -> Iterator[Row]:
        inputs, route = self.inputs, "/v1/chat/completions"
        works: list[tuple[str, Make]] = [
            ("first token", inputs.short),
            ("answer", inputs.answer),
            ("sampled answer", _changed(inputs.answer, temperature=0.8)),
            ("4 choices", _changed(inputs.answer, temperature=0.8, choices=4)),
            ("logprobs", _changed(inputs.answer, logprobs=5)),
            ("schema", inputs.small_schema),
            ("new large schema", inputs.large_schema),
            ("1 tool", partial(inputs.tools, count=1)),
            ("20 tools", partial(inputs.tools, count=20)),
        ]
        for name, make in works:
            yield self._chat(f"{route}: {name}", make)
        yield self._chat(f"{route}: photo", inputs.photo, needs=IMAGES)
        yield self._chat(f"{route}: known photo", inputs.known_photo, needs=IMAGES)
        for streams in (1, 2, 4, 8, MOST_STREAMS):
            name = f"{route}: {streams} stream{'s' * (streams > 1)}"
            yield self._chat(name, _changed(inputs.answer, streams=streams), stream=True)

    def _other_routes(self) -> Iterator[Row]:
        inputs = self.inputs
        for route, form in [("/v1/responses", routes.responses), ("/v1/messages", routes.messages)]:
            yield self._chat(f"{route}: stream", inputs.answer, form, stream=True)
            yield self._chat(f"{route}: photo", inputs.photo, form, needs=IMAGES)
        for route in ("/v1/completions", "/completion"):
            raw = _changed(inputs.answer, raw=True)
            yield self._chat(f"{route}: stream", raw, _at(route, routes.completions), stream=True)
        for route, form in [
            ("/apply-template", routes.chat_completions),
            ("/v1/responses/input_tokens", routes.responses),
            ("/v1/messages/count_tokens", routes.messages),
        ]:
            yield self._plain(f"{route}: long chat", inputs.long_chat, _at(route, form), "prepare")
        long = partial(inputs.texts, count=1, tokens=inputs.sizes.chat_tokens)
        yield self._plain(
            "/tokenize: short", partial(inputs.texts, count=1, tokens=20), routes.tokenize, "tokenize"
        )
        yield self._plain("/tokenize: long", long, routes.tokenize, "tokenize")
        yield self._plain("/detokenize: long", long, routes.detokenize, None)

    def _large_chats(self) -> Iterator[Row]:
        inputs, route = self.inputs, "/v1/chat/completions"
        yield self._chat(f"{route}: large photo", inputs.large_photo, needs=IMAGES)
        yield self._chat(f"{route}: many images", inputs.many_photos, needs=IMAGES)
        yield self._chat(f"{route}: long chat", inputs.long_chat)
        yield self._chat(f"{route}: next turn of it", inputs.next_turn)

    def _interruptions(self) -> Iterator[Row]:
        def row(name: str, make: Make, measure: Callable[[Server, Request], Sample], needs: str = "") -> Row:
            return self._served(
                name, make, lambda s, chat: measure(s, routes.chat_completions(chat)), None, needs
            )

        inputs, leaving = self.inputs, interruptions.work_after_leaving
        yield row("serve: a stream's pause for a photo", inputs.photo, interruptions.longest_pause, IMAGES)
        yield row("serve: work after leaving images", inputs.many_photos, leaving, IMAGES)
        yield row("serve: work after leaving a prefill", inputs.long_chat, leaving)

    def _embeddings(self) -> Iterator[Row]:
        for route, count, tokens in [
            ("/v1/embeddings", 1, 20),
            ("/v1/embeddings", 256, 20),
            ("/v1/embeddings", 16, 400),
            ("/embeddings", 16, 20),
        ]:
            make = partial(self.inputs.texts, count=count, tokens=tokens)
            yield self._plain(
                f"{route}: {count} of {tokens} tokens", make, _at(route, routes.embeddings), "embed"
            )

    def _library(self) -> Iterator[Row]:
        inputs, generate, forward = self.inputs, _library("generate"), _library("forward")
        yield Row("C++: load", lambda _: None, _library("load").do, READING)
        for name, make, needs in [
            ("answer", inputs.answer, ""),
            (f"{MOST_STREAMS} streams", _changed(inputs.answer, streams=MOST_STREAMS), ""),
            ("photo", inputs.photo, IMAGES),
            ("large photo", inputs.large_photo, IMAGES),
            ("many images", inputs.many_photos, IMAGES),
            ("long chat", inputs.long_chat, ""),
        ]:
            yield Row(f"C++: {name}", make, generate.do, LIMIT, needs)
        batch = _changed(inputs.answer, streams=4, raw=True)
        yield Row("C++: forward", batch, forward.do, LIMIT)
        yield Row("C++: embeddings", partial(inputs.texts, count=256, tokens=20), _library("embed").do, LIMIT)
        for name, make, needs in [
            ("answer", inputs.answer, ""),
            ("photo", inputs.photo, IMAGES),
            ("schema", inputs.small_schema, ""),
        ]:
            # The C API has no switch for speculation.
            yield Row(
                f"C: {name}", _changed(make, speculates=True), _library("c_generate").do, generate, needs
            )
        yield Row("C: forward", batch, _library("c_forward").do, forward)

    def _package(self) -> Iterator[Row]:
        inputs, generate = self.inputs, _library("generate")
        yield Row("Python: first token", inputs.short, package.ask, generate)
        yield Row("Python: answer", inputs.answer, package.ask, generate)
        yield Row("Python: stream", inputs.answer, package.stream, generate)
        yield Row("Python: photo", inputs.photo, package.ask, generate, IMAGES)
