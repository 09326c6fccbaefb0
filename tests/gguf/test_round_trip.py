"""A folder and the files that fovea writes from it are one model."""

import lzma
import resource
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from gguf import GGUFReader, dequantize

from cli_support import PHOTO, assert_refused
from comparison.driver import run_fovea
from comparison.records import read_record
from gguf_support import DATA, Pair, assert_matches_reference, edited, first_case, read_types
from parity_support import BUILD, DRIVER, tiny_folder, tiny_record
from tiny import FAMILIES, KINDS, kinds_in
from tiny.kind import Role

LAYOUTS = kinds_in(Role.FAMILY, Role.RELEASE, Role.LAYOUT)
IN_F32 = [kind for kind in [*LAYOUTS, *kinds_in(Role.SIZING)] if KINDS[kind].checkpoint.dtype == "F32"]


@pytest.mark.parametrize("kind", [kind for kind in LAYOUTS if kind not in IN_F32])
def test_a_type_that_holds_the_weights_gives_the_same_bits(converted, kind):
    pair = converted(kind, KINDS[kind].checkpoint.dtype.lower())
    assert (pair.projector is not None) == KINDS[kind].reads_images
    questions = tiny_record(kind)
    assert pair.answer(questions) == run_fovea(DRIVER, tiny_folder(kind), questions)


@pytest.mark.parametrize("kind", IN_F32)
def test_weights_rounded_to_f16_match_the_reference(converted, kind):
    assert_matches_reference(converted(kind, "f16"), tiny_record(kind))


@pytest.mark.parametrize("file_type", ["q8_0", "q4_k_m"])
@pytest.mark.parametrize("kind", FAMILIES)
def test_quantising_at_load_equals_the_quantised_file(converted, kind, file_type):
    questions = first_case(kind)
    from_file = converted(kind, file_type).answer(questions)
    assert from_file == run_fovea(DRIVER, tiny_folder(kind), questions, quantize=file_type)
    assert from_file != converted(kind).answer(questions)


def test_a_wide_file_is_quantised_at_load_and_a_narrow_one_stays(converted):
    questions = first_case("qwen25vl")
    narrow = converted("qwen25vl", "q4_k_m")
    for pair, file_type in [(converted("qwen25vl"), "q4_k_m"), (narrow, "q8_0")]:
        answer = run_fovea(DRIVER, str(pair.text), questions, str(pair.projector), file_type)
        assert answer == narrow.answer(questions)


@pytest.mark.parametrize("kind", FAMILIES)
def test_the_gguf_package_decodes_every_tensor_to_about_its_values(converted, kind):
    for narrow, wide in zip(
        filter(None, converted(kind, "q4_k_m")), filter(None, converted(kind)), strict=True
    ):
        for tensors in zip(GGUFReader(narrow).tensors, GGUFReader(wide).tensors, strict=True):
            rounded, exact = (dequantize(tensor.data, tensor.tensor_type).astype(float) for tensor in tensors)
            # Sixteen even steps over uniform values leave a fifteenth of their size.
            assert np.linalg.norm(rounded - exact) <= 0.1 * np.linalg.norm(exact), tensors[0].name


@pytest.mark.parametrize(
    ("kind", "role", "types"),
    [
        (
            "smolvlm",
            0,
            {"token_embd": "Q4_K", "output": "Q6_K", "blk.0.attn_v": "Q4_K", "blk.1.attn_v": "Q6_K"},
        ),
        ("smolvlm", 0, {"blk.0.ffn_down": "Q5_0", "blk.1.ffn_down": "Q8_0", "output_norm": "F32"}),
        ("gemma3", 0, {"token_embd": "Q8_0", "blk.1.ffn_down": "Q4_K", "blk.2.ffn_down": "Q6_K"}),
        ("gemma3", 1, {"v.blk.0.ffn_down": "F16", "v.patch_embd": "F32", "v.position_embd": "F32"}),
        ("phi3v", 0, {"blk.0.attn_qkv": "Q5_1"}),
        ("phi3v", 1, {"v.blk.0.attn_q": "Q8_0", "mm.0": "Q8_0"}),
        ("falcon", 0, {"blk.0.ffn_down": "F16", "rope_golden": "F32", "blk.0.attn_sinks": "F32"}),
    ],
)
def test_the_four_bit_mix(converted, kind, role, types):
    written = read_types(converted(kind, "q4_k_m")[role])
    assert {name: written[f"{name}.weight"] for name in types} == types


@pytest.mark.parametrize("foreign", [False, True])
def test_sampling_defaults_are_kept(fovea, converted, tmp_path, foreign):
    def answer(*flags):
        return fovea("run", *flags, "-p", "Hi", "-n", 32, "--seed", 1, "--ignore-eos").stdout

    text = edited(
        converted("gemma3").text, tmp_path, foreign=foreign, keys={"fovea.attention.query_scalar": 256.0}
    )
    assert answer("-m", text) == answer("-m", tiny_folder("gemma3")) != answer("-m", text, "--temp", 0)


@pytest.mark.parametrize("name", sorted(folder.name for folder in (DATA / "frozen").iterdir()))
def test_files_of_earlier_releases_still_match_the_reference(name, tmp_path):
    for packed in (DATA / "frozen" / name).glob("*.xz"):
        role = "projector" if packed.name.startswith("mmproj-") else "text"
        (tmp_path / role).write_bytes(lzma.decompress(packed.read_bytes()))
    expected = read_record(DATA / "frozen" / name / "reference.json")
    assert_matches_reference(Pair(tmp_path / "text", tmp_path / "projector"), expected)


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_conversion_that_ends_in_the_second_file_leaves_no_half_pair(
    program, converted, tmp_path, is_killed
):
    text, projector = (path.stat().st_size for path in converted("phi3v", "q4_k_m"))
    assert text < projector

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (text, text))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if is_killed else signal.SIG_IGN)

    command = [program, "convert", tiny_folder("phi3v"), "-t", "q4_k_m", "-o", tmp_path]
    result = subprocess.run(command, preexec_fn=limit_file_size, capture_output=True, text=True, check=False)
    assert result.returncode != 0
    assert list(tmp_path.glob("*.gguf" if is_killed else "*")) == []
    assert is_killed or "mmproj-phi3v" in result.stderr


def test_the_benchmarks_random_pair_has_the_converted_types_and_runs(fovea, converted, tmp_path):
    real = converted("qwen35-moe", "q4_k_m")
    command = [BUILD / "random_gguf", tiny_folder("qwen35-moe"), tmp_path, "q4_k_m", real.text]
    written = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    pair = Pair(*map(Path, written.splitlines()))
    assert read_types(pair.text) == read_types(real.text)
    assert fovea("run", *pair.flags, "--image", PHOTO, "-p", "Hi", "-n", 8, "--ignore-eos").stdout


def test_a_folder_that_cannot_run_is_not_converted(fovea, tmp_path):
    source = tmp_path / "model"
    source.mkdir()
    for path in Path(tiny_folder("llama-text")).iterdir():
        (source / path.name).write_bytes(path.read_bytes().replace(b'"llama3"', b'"dynamic"'))
    assert_refused(fovea("convert", source, "-o", tmp_path, check=False), "'dynamic' is not supported")
    assert list(tmp_path.iterdir()) == [source]
