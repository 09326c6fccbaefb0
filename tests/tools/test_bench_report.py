"""The table of targets and its chart, from small files whose ratios are plain to see."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from bench_report import END, START, reports
from serving.client import BenchError

DOCS = Path(__file__).parents[2] / "docs"


def side(first_token, speed, **more):
    return {"first_token_seconds": {"median": first_token}, "tokens_per_second": {"median": speed}, **more}


def bench_file(peers, device="cpu (avx2, 2 threads)", own=(10, 90), tiles=13, agree=True):
    return {
        "machine": {"processor": "A Processor"},
        "fovea": side(*own, precision="exact", tiles=tiles, device=device, version="1.0"),
        "peers": [
            side(*figures, name=name, version="b7", prompt_tokens_agree=agree)
            for name, figures in peers.items()
        ],
    }


def race_file(work, seconds):
    return {"work": work, "seconds": {name: {"median": value} for name, value in seconds.items()}}


PEERS = {
    "fast": (8, 144),
    "llama.cpp:F16": (30, 50),
    "llama.cpp:Q8_0": (24, 90),
    "ik_llama.cpp:Q8_0": (12, 160),
}


@pytest.fixture
def report(tmp_path: Path):
    """The page and the chart that these files give."""

    def write(*files):
        (tmp_path / "benchmarks").mkdir()
        for index, file in enumerate(files):
            (tmp_path / "benchmarks" / f"{index}.json").write_text(json.dumps(file))
        (tmp_path / "benchmarks" / "README.md").write_text(f"Before\n{START}\nstale\n{END}\nAfter\n")
        return reports(tmp_path).values()

    return write


def rows(page, work):
    return [
        line.split(" | ", 1)[1].removesuffix(" |")
        for line in page.splitlines()
        if line.startswith(f"| {work}")
    ]


def test_each_row_has_the_fastest_of_its_own_peers(report):
    tower = {"exact": 0.5, "fast": 0.4, "OpenVINO:float32": 0.6998, "OpenVINO:int8": 0.4}
    pages = {"exact": 100, "fast": 50, "llama.cpp:F16": 400, "llama.cpp:Q8_0": 350}
    kl = {"precision": "fast", "key_bits": 8, "value_bits": 16, "mean_kl": 3.2e-3, "limit": 3e-3}
    page, _ = report(
        bench_file(PEERS),
        bench_file({"llama.cpp:F16": (1, 1000)}, tiles=1),
        race_file("tower", tower),
        race_file("pages", pages),
        {"work": "parity", "model": "owner/Model", **kl},
    )
    assert rows(page, "First token") == [
        "`exact` | 10.0 s | llama.cpp Q8_0 | 24.0 s | 2.40x | 2x",
        "`fast` | 8.00 s | llama.cpp Q8_0 | 24.0 s | 3.00x | 2.4x",
    ]
    assert rows(page, "The tower") == [
        "`exact` | 0.500 s | OpenVINO float32 | 0.700 s | **1.39x, short** | 1.4x",
        "`fast` | 0.400 s | OpenVINO int8 | 0.400 s | 1.00x | 1x",
    ]
    assert rows(page, "Generation") == [
        "`exact` | 90.0 tokens/s | llama.cpp F16 | 50.0 tokens/s | 1.80x | 1.5x",
        "`fast` | 144 tokens/s | llama.cpp Q8_0 | 90.0 tokens/s | **1.60x, short** | 1.8x",
        "`exact` |  | ik_llama.cpp |  | not measured | 1x",
        "`fast` | 144 tokens/s | ik_llama.cpp Q8_0 | 160 tokens/s | **0.90x, short** | 1x",
    ]
    assert [row.split(" | ")[4] for row in rows(page, "Ten")] == ["3.50x", "7.00x"]
    assert rows(page, "Mean KL") == ["`fast`, 8-bit keys | **3.2e-3, short** |  |  |  | at most 3e-3"]
    assert page.startswith(f"Before\n{START}\n\n| Work |")
    assert page.endswith(f"2 threads). Versions: fovea 1.0, ik_llama.cpp b7, llama.cpp b7.\n\n{END}\nAfter\n")


def test_figures_are_compared_only_within_a_file(report):
    page, _ = report(bench_file(PEERS), bench_file({"llama.cpp:BF16": (44, 1)}, own=(20, 1)))
    assert rows(page, "First token")[0] == "`exact` | 20.0 s | llama.cpp BF16 | 44.0 s | 2.20x | 2x"


def test_vnni_has_its_own_targets(report):
    page, _ = report(bench_file(PEERS, device="cpu (avx512, 2 threads)"))
    assert rows(page, "First token")[0].endswith("**2.40x, short** | 2.5x")


def test_bars_grow_with_the_logarithm_of_the_lead(report):
    _, chart = report(bench_file({}), race_file("pages", {"exact": 40, "fast": 10, "llama.cpp:F16": 80}))
    boxes = list(ElementTree.fromstring(chart).iter("{http://www.w3.org/2000/svg}rect"))
    twice, eight_times = boxes[-2:]
    assert (twice.get("class"), eight_times.get("class")) == ("exact", "fast")
    assert twice.get("x") == eight_times.get("x")
    assert float(eight_times.get("width")) == pytest.approx(3 * float(twice.get("width")), abs=0.3)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ([], "one machine"),
        ([bench_file({}), bench_file({}, device="cpu (avx2, 4 threads)")], "one machine"),
        ([bench_file(PEERS, agree=False)], "another length"),
    ],
)
def test_files_that_cannot_make_a_table(report, files, cause):
    with pytest.raises(BenchError, match=cause):
        report(*files)


def test_the_records_hold_what_their_files_give():
    for path, text in reports(DOCS).items():
        assert path.read_text(encoding="utf-8") == text, "run tools/bench_report.py"


def test_the_manual_has_the_figures_of_the_records():
    page, _ = reports(DOCS).values()
    manual = (DOCS / "performance.md").read_text(encoding="utf-8")
    for row in rows(page, "")[2:]:
        precision, own, peer, figure, lead, _ = row.split(" | ")
        lead = lead.strip("*").removesuffix(", short")
        assert (f"{precision} | {own} | {peer} | {figure} | {lead} |" if peer else own) in manual
