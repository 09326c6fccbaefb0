"""Other projects use the installed library, or build it from a git URL."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cli_support import PHOTO
from ocr_support import QUICK, SCRIPT, WORDS, counts, make_pdf, prose
from server_process import Server

ROOT = Path(__file__).resolve().parents[2]
QUESTION = "What is this?"
WARNINGS = "-Wall -Wextra -Wpedantic -Werror -Wno-missing-field-initializers"


def output_of(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, check=False, **options)
    assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")
    return done.stdout.decode()


@pytest.fixture(scope="module")
def flags(program):
    sanitizers = re.search(
        r"^FOVEA_SANITIZE:\w+=(.*)", (program.parent / "CMakeCache.txt").read_text(), re.M
    )[1]
    return WARNINGS + (f" -fsanitize={sanitizers}" if sanitizers else "")


@pytest.fixture(scope="module")
def prefix(program, tmp_path_factory):
    """Moved after the installation, so that no file may hold its own path."""
    folder = tmp_path_factory.mktemp("installed")
    output_of("cmake", "--install", program.parent, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def build_examples(folder, *options):
    shutil.copytree(ROOT / "examples", folder / "source")
    output_of("cmake", "-S", folder / "source", "-B", folder / "build", "-G", "Ninja", *options)
    output_of("cmake", "--build", folder / "build", "-j", output_of(ROOT / "scripts/count-jobs").strip())
    return folder / "build"


@pytest.fixture(scope="module")
def examples(prefix, flags, tmp_path_factory):
    options = f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_C_FLAGS={flags}", f"-DCMAKE_CXX_FLAGS={flags}"
    return build_examples(tmp_path_factory.mktemp("examples"), *options)


@pytest.fixture(scope="module")
def answer(fovea, tiny_model):
    def run(tokens):
        asked = fovea("run", "-m", tiny_model, "--image", PHOTO, "-p", QUESTION, "-n", tokens, "--json")
        return json.loads(asked.stdout)["choices"][0]["message"]["content"].strip()

    return run


def test_the_installed_program_runs(prefix, fovea):
    assert output_of(prefix / "bin/fovea", "--version") == fovea("--version").stdout


def test_the_installed_program_finds_its_pdf_renderer(prefix, scripted_model, tmp_path):
    link = tmp_path / "fovea"
    link.symlink_to(prefix / "bin/fovea")
    pdf = make_pdf(str(tmp_path / "a.pdf"), prose(1))
    assert WORDS in output_of(link, "ocr", pdf, "-m", scripted_model(SCRIPT), *QUICK, "--format", "txt")


def test_only_the_pdf_renderer_is_linked_to_poppler(prefix):
    def needs_poppler(path):
        return "libpoppler" in output_of("readelf", "--dynamic", path)

    assert needs_poppler(prefix / "bin/fovea-pdf")
    assert not needs_poppler(prefix / "bin/fovea")
    assert not needs_poppler(next(prefix.glob("**/libfovea.so")))
    assert "General Public License" in (prefix / "share/doc/fovea/licences/fovea-pdf").read_text()


def test_only_the_video_decoder_is_linked_to_ffmpeg(prefix):
    def needs_ffmpeg(path):
        return "libavcodec" in output_of("readelf", "--dynamic", path)

    assert needs_ffmpeg(prefix / "bin/fovea-video")
    assert not needs_ffmpeg(prefix / "bin/fovea")
    assert not needs_ffmpeg(next(prefix.glob("**/libfovea.so")))
    assert "FFmpeg" in (prefix / "share/doc/fovea/licences/fovea-video").read_text()


@pytest.mark.parametrize("example", ["ask", "ask_c"])
def test_an_example_answers_as_the_program_does(examples, example, tiny_model, answer):
    assert output_of(examples / example, tiny_model, PHOTO, QUESTION).strip() == answer(64) != ""


def test_the_batch_example_begins_the_same_answer(examples, tiny_model, answer):
    both = output_of(examples / "batch", tiny_model, PHOTO, QUESTION).strip()
    assert both.startswith(answer(5))
    other = output_of(examples / "batch", tiny_model, ROOT / "examples/page.png", "Why?").strip()
    assert other != both
    assert other.endswith(second := both.removeprefix(answer(5)))
    assert second != ""


@pytest.mark.parametrize("example", ["ask", "ask_c", "batch"])
def test_an_error_reaches_the_example(examples, example, tiny_model):
    done = subprocess.run([examples / example, tiny_model, "none.png", "?"], capture_output=True, text=True)
    assert done.returncode == 1
    assert "none.png" in done.stderr


def test_the_document_example_reads_as_the_program_does(examples, fovea, scripted_model, tmp_path):
    """The example lies outside the prefix, so it is the library that finds the PDF renderer."""
    model, pdf = scripted_model(SCRIPT), make_pdf(str(tmp_path / "a.pdf"), prose(1))
    text = output_of(examples / "read_document", model, pdf)
    assert "hello world" in text

    output_of(examples / "read_document", model, pdf, tmp_path / "out")
    assert (tmp_path / "out/a.md").read_text().splitlines()[:3] == text.splitlines()[:3]
    assert counts(fovea("ocr", pdf, "-m", model, "-o", tmp_path / "out")) == (0, 1, 0)


def test_the_openai_example(program, tiny_model, answer):
    with Server(program, "-m", tiny_model) as server:
        script = ROOT / "examples/openai_client.py"
        assert output_of(
            sys.executable, script, PHOTO, QUESTION, "--url", f"{server.url}/v1"
        ).strip() == answer(64)


def test_pkg_config_builds_a_c_program(prefix, flags, tiny_model, answer, tmp_path):
    library = next(prefix.glob("**/libfovea.so")).parent
    env = {**os.environ, "PKG_CONFIG_PATH": str(library / "pkgconfig"), "LD_LIBRARY_PATH": str(library)}
    found = output_of("pkg-config", "--cflags", "--libs", "fovea", env=env).split()
    output_of("cc", "-std=c99", *flags.split(), ROOT / "examples/ask.c", *found, "-o", tmp_path / "ask")
    assert output_of(tmp_path / "ask", tiny_model, PHOTO, QUESTION, env=env).strip() == answer(64)


def declared_functions(folder):
    """The qualified names of the public functions that the headers do not define themselves."""
    names = set()
    for header in folder.rglob("*.h"):
        namespaces = re.findall(r"^namespace (fovea\S*) \{", header.read_text(), re.M)
        scope = outside = f"{namespaces[-1]}::" if namespaces else ""
        text = re.sub(r"//.*| private:[^}]*(\{\}[^}]*)*", "", header.read_text())
        pattern = (
            r"^class (\w+)|^(\};)|^ {0,2}(?![ }]|using|typedef)[^=(){};\n]*?(~?\w+|operator=)\((?!\*)[^;]*;"
        )
        for found in re.finditer(pattern, text, re.M):
            if found[1] or found[2]:
                scope = f"{outside}{found[1]}::" if found[1] else outside
            elif not re.search(r"^\s*std::function|\{\s+return|\)\s+: ", found[0]):
                names.add(scope + found[3])
    return names


def test_exactly_the_public_api_is_exported(prefix):
    symbols = output_of(
        "nm", "--dynamic", "--defined-only", "--demangle", next(prefix.glob("**/libfovea.so"))
    )
    # Weak methods of the public classes are those that the headers define, or imply.
    symbols = re.sub(
        r".* W fovea::(Grammar|Image|Model|Preprocessor|Video|documents::\w+)::[~\w=]+\(.*\n", "", symbols
    )
    exported = {re.sub(r"[\[(].*", "", line.split(" ", 2)[2]) for line in symbols.splitlines()}
    headers = prefix / "include/fovea"
    errors = re.findall(r"class (\w+) : public", "".join(path.read_text() for path in headers.rglob("*.h")))
    types = {f"typeinfo {kind}for fovea::{error}" for error in errors for kind in ("", "name ")}
    assert {"fovea_generate", "fovea::Model::load", "fovea::version"} < exported
    assert exported == declared_functions(headers) | types


@pytest.mark.hub
@pytest.mark.slow
@pytest.mark.parametrize("example", ["ask", "ask_c", "batch"])
def test_an_example_knows_the_photo(examples, example, real_model):
    assert "coffee" in output_of(examples / example, real_model, PHOTO, QUESTION).splitlines()[0]


@pytest.mark.hub
@pytest.mark.slow
def test_fetch_content_builds_only_the_library(real_model, tmp_path):
    build = build_examples(tmp_path, f"-DFOVEA_GIT_URL={ROOT.as_uri()}")
    assert "coffee" in output_of(build / "ask", real_model, PHOTO, QUESTION)
    assert not list(build.rglob("libfovea_server.a"))
