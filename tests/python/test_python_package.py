"""Loading, embeddings, documents, and how the package behaves in its process."""

import ast
import json
import subprocess
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from nanobind.stubgen import StubGen
from PIL import Image

import fovea
from api_support import encoded, picture
from cli_support import Terminal
from mock_hub import NAME, MockHub
from ocr_support import SCRIPT, WORDS, make_pdf, prose
from server_process import Server

ROOT = Path(__file__).resolve().parents[2]


def signatures(stub):
    tree = ast.parse(stub.replace("[Any]", ""))
    scopes = [tree, *(node for node in tree.body if isinstance(node, ast.ClassDef))]
    return {
        (getattr(scope, "name", ""), ast.unparse(node))
        for scope in scopes
        for node in scope.body
        if isinstance(node, ast.FunctionDef)
    }


def test_the_stub_describes_the_module():
    generator = StubGen(fovea._core, include_docstrings=False)
    generator.put(fovea._core)
    expected = signatures(generator.get())
    assert ("Task", "def cancel(self) -> None:\n    ...") in expected
    assert signatures((ROOT / "python/fovea/_core.pyi").read_text()) == expected


def test_the_wheel_has_the_version_of_the_library():
    assert tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"] == fovea.__version__


def test_options_reach_the_model(tiny_model):
    with fovea.Model(tiny_model, context=np.int64(512), threads=1, device="cpu") as model:
        assert (model.info.context, model.info.reads_images) == (512, True)
    with pytest.raises(fovea.Error, match="closed"):
        model.ask("Hi")


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"precision": "best"}, fovea.InputError, "^precision must be exact or fast"),
        ({"threads": "2"}, fovea.InputError, "^threads must be a whole number"),
        ({"n_ctx": 2}, TypeError, "'n_ctx'"),
        ({"image_max_tokens": 1}, fovea.Error, "raise image_max_tokens$"),
    ],
)
def test_an_error_in_loading_names_the_argument(tiny_model, options, kind, message):
    with pytest.raises(kind, match=message):
        fovea.Model(tiny_model, **options)


def test_a_download_shows_its_progress(python, tiny_model, tmp_path):
    with MockHub({file.name: file.read_bytes() for file in tiny_model.iterdir()}) as hub:
        done = python(f"print(fovea.Model({NAME!r}, progress=True).info.family)", hub.environment(tmp_path))
    assert done.stdout.strip()
    assert "downloading model.safetensors" in done.stderr


def test_embeddings_are_the_servers(model, program, tiny_model):
    from openai import OpenAI

    part = {"type": "image_url", "image_url": "data:;base64," + encoded(picture(0))}
    with Server(program, "-m", tiny_model, "--embeddings") as server:
        client = OpenAI(base_url=f"{server.url}/v1", api_key="none")
        data = client.embeddings.create(model="any", input=["one", "two", {"content": [part]}]).data
    rows = model.embed(["one", "two"], [picture(0)])
    assert rows.dtype == np.float32
    assert rows.flags.writeable
    np.testing.assert_array_equal(rows, np.float32([row.embedding for row in data]))

    raw = model.embed("one", normalize=False)
    np.testing.assert_allclose(raw / np.linalg.norm(raw), rows[:1], atol=1e-6)
    assert not np.allclose(model.embed("one", pooling="last"), rows[:1])
    assert model.embed([]).shape == (0, model.info.embedding_width)
    with pytest.raises(fovea.InputError, match=r"^images\[1\]: "):
        model.embed(images=[picture(0), b"junk"])


def test_a_pdf_is_read_as_the_program_reads_it(program, tmp_path):
    pdf = make_pdf(str(tmp_path / "a.pdf"), prose(3), password="secret")
    options = {"pages": "2-", "password": "secret", "model": tmp_path / "never-loaded"}

    def printed(kind):
        command = [program, "ocr", pdf, "--pages", "2-", "--password", "secret", "--format", kind]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    document = fovea.ocr(pdf, **options)
    assert "hello world" in document.markdown
    assert [document.markdown, document.text] == [printed("md"), printed("txt")]
    assert document.html.partition("<body")[2] == printed("html").partition("<body")[2] != ""
    assert document.pages == json.loads(printed("json"))["pages"]
    assert fovea.ocr(pdf.read_bytes(), **options).markdown == document.markdown
    for change, message in [
        ({"password": None}, "^source: .*password"),
        ({"pages": "x"}, "^pages: "),
        ({"turn": 45}, "^turn must be"),
    ]:
        with pytest.raises(fovea.InputError, match=message):
            fovea.ocr(pdf, **options | change)
    with pytest.raises(fovea.InputError, match=r"^source: .*none\.pdf"):
        fovea.ocr("none.pdf")


def test_a_picture_is_read_by_a_model(scripted_model):
    folder = scripted_model(SCRIPT)
    with Image.open(ROOT / "examples/page.png") as page:
        page.thumbnail((300, 300))
        for model in [folder, fovea.Model(folder, threads=1)]:
            assert WORDS in fovea.ocr(page, model=model, prompt="Convert.", image_max_tokens=64, turn=0).text


def test_threads_get_the_answers_that_they_get_alone(model):
    def answer(seed):
        return model.ask("Hi", [picture(seed)], max_tokens=20, temperature=5, seed=seed).text

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(answer, range(8))) == list(map(answer, range(8)))


@pytest.mark.parametrize(
    "call", ["model.ask('Hi', [SITE])", "list(model.map('Hi', [SITE]))", "fovea.ocr(SITE)"]
)
def test_a_call_lets_other_threads_run_and_stops_on_ctrl_c(python, call):
    """A thread of the same interpreter accepts the download, presses Ctrl-C and waits for the hang-up."""
    script = f"""
import os, signal, socket, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
listener = socket.create_server(("127.0.0.1", 0))
SITE = f"http://127.0.0.1:{{listener.getsockname()[1]}}/a.png"

def interrupt():
    connection = listener.accept()[0]
    connection.settimeout(20)
    os.kill(os.getpid(), signal.SIGINT)
    while connection.recv(4096):
        pass
    print("stopped")

model = fovea.Model(MODEL, threads=1)
thread = threading.Thread(target=interrupt)
thread.start()
try:
    {call}
except KeyboardInterrupt:
    thread.join()
    print(model.ask("Hi", max_tokens=1, ignore_eos=True).finish_reason)
"""
    assert python(script, {"no_proxy": "127.0.0.1"}).stdout.split() == ["stopped", "length"]


def test_python_exits_cleanly_in_mid_answer(python):
    script = """
model = fovea.Model(MODEL, threads=1)
stream = model.stream("Hi", ignore_eos=True, temperature=5)
next(stream)
answers = model.map("Hi", [b""] * 50, errors="return")
next(answers)
"""
    done = python(script)
    assert done.stdout + done.stderr == ""


def test_a_forked_process_is_refused_and_does_not_hang(python):
    script = """
import os
model = fovea.Model(MODEL, threads=2)
if os.fork() == 0:
    try:
        model.ask("Hi")
    except fovea.EngineError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
"""
    assert "spawn" in python(script).stdout


def test_progress_shows_only_where_someone_watches(python):
    script = """
import numpy
fovea.progress.DELAY_SECONDS = 0
model = fovea.Model(MODEL, threads=1)
pictures = numpy.zeros((2, 8, 8, 3), numpy.uint8)
model.ask("Hi", pictures, max_tokens=1)
list(model.map("Hi", pictures, max_tokens=1))
"""
    assert python(script).stderr == ""
    in_notebook = python("sys.modules['ipykernel'] = sys; sys.modules['ipywidgets'] = None" + script).stderr
    command = python.command("import termios; termios.tcsetwinsize(2, (24, 80))" + script)
    with Terminal(*command, streams=("stderr",)) as terminal:
        for shown in [terminal.read(), in_notebook]:
            assert "encoding tiles" in shown
            assert "answering" in shown
