"""Work as commands of fovea, and the other programs that some are compared with."""

import json
import os
import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from racing.races import output_of
from suite.rig import Rig, Setup, run_timed
from suite.work import Chat, Document, Sample


def _answer_flags(setup: Setup, chat: Chat) -> list[object]:
    return [*setup.model_flags, "-n", chat.tokens, "--temp", 0, "--ignore-eos", "--no-speculate"]


def run(rig: Rig, chat: Chat) -> Sample:
    (question,) = chat.turns
    flags = [*_answer_flags(rig.setup, chat), *(word for f in question.images for word in ("--image", f))]
    if chat.schema:
        flags += ["--json-schema", json.dumps(chat.schema)]
    seconds, output = run_timed(rig.setup.program, "run", *flags, "--json", "-f", "-", text=question.text)
    usage = json.loads(output)["usage"]
    return Sample(seconds, usage["prompt_tokens"], usage["completion_tokens"])


def converse(rig: Rig, chat: Chat) -> Sample:
    lines = "".join(f"{turn.text}\n" for turn in chat.turns[::2])
    return Sample(run_timed(rig.setup.program, "chat", *_answer_flags(rig.setup, chat), text=lines)[0])


def ocr(rig: Rig, document: Document, output_format: str = "md") -> Sample:
    flags = [*rig.setup.model_flags, "-n", document.tokens, "--no-loop-guard", "--no-speculate"]
    flags += ["--format", output_format, *(["-p", document.prompt] if document.prompt else [])]
    with TemporaryDirectory() as folder:
        return Sample(run_timed(rig.setup.program, "ocr", document.file, "-o", folder, *flags)[0])


def inspect(rig: Rig, file: Path) -> Sample:
    return Sample(run_timed(rig.setup.program, "inspect", file)[0])


def decode_with_pillow(_rig: Rig, file: Path) -> Sample:
    start = time.monotonic()
    with Image.open(file) as picture:
        picture.load()
        return Sample(time.monotonic() - start)


def pdftotext(_rig: Rig, document: Document) -> Sample:
    return Sample(run_timed("pdftotext", "-layout", document.file, "-")[0])


def _convert(setup: Setup, folder: Path, file_type: str) -> tuple[float, list[Path]]:
    flags = ["-o", folder, "--type", file_type, "--threads", setup.threads]
    seconds, output = run_timed(setup.program, "convert", setup.source, *flags)
    return seconds, [Path(line) for line in output.splitlines()]


def convert(rig: Rig, file_type: str) -> Sample:
    with TemporaryDirectory() as folder:
        return Sample(_convert(rig.setup, Path(folder), file_type)[0])


def _f16_files(rig: Rig) -> tuple[Path, list[Path]]:
    """In a folder that lasts as long as the rig."""
    folder = Path(rig.enter_context(TemporaryDirectory()))
    return folder, _convert(rig.setup, folder, "f16")[1]


def copy_f16_files(rig: Rig, _file_type: str) -> Sample:
    """`convert` too waits until its files are on the disk."""
    with Rig(rig.setup) as own:
        folder, files = _f16_files(own)
        start = time.monotonic()
        for number, file in enumerate(files):
            with shutil.copyfile(file, folder / str(number)).open("rb") as copy:
                os.fsync(copy.fileno())
        return Sample(time.monotonic() - start)


def quantize_f16_file(rig: Rig, file_type: str) -> Sample:
    """The peer has less to do: it starts from a GGUF file, and leaves the projector out."""
    with Rig(rig.setup) as own:
        folder, files = _f16_files(own)
        arguments = (files[0], folder / "out.gguf", file_type, rig.setup.threads)
        return Sample(run_timed(rig.setup.quantizer or "", *arguments)[0])


def read_model_files(rig: Rig, _work: object) -> Sample:
    """Into new memory, as any program must that does not compute on the files' own pages."""
    setup = rig.setup
    model = Path(
        setup.model if Path(setup.model).exists() else output_of(setup.program, "pull", setup.model).strip()
    )
    files = [*(model.glob("*.safetensors") if model.is_dir() else [model]), *filter(None, [setup.mmproj])]
    start = time.monotonic()
    contents = [Path(file).read_bytes() for file in files]
    seconds = time.monotonic() - start
    del contents
    return Sample(seconds)
