"""`fovea ocr -o` loses no text: not a person's, nor another file's, and it shows none to more people."""

import json
import os
import re
import shutil
import stat
import subprocess
import tarfile
from pathlib import Path
from urllib.parse import unquote

import pytest

from ocr_support import PICTURE, TRANSCRIBE, counts, make_pdf, prose, saved_pages, tree, visible_files

OUT = Path("out")
JOB = ("a.pdf", "-o", OUT)
FORMATS = ["md", "txt", "html", "json"]


@pytest.fixture(scope="module")
def jello(scripted_model):
    return ("-m", scripted_model(["<doctag>", "<text>", "Jello world", "</text>", *PICTURE]))


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def greetings(path: Path) -> list[str]:
    return re.findall(r"[A-Z]ello|CORRECTED", path.read_text())


def edit(path: Path, old: str = "Hello", new: str = "CORRECTED") -> None:
    path.write_text(path.read_text().replace(old, new, 1))


def texts(folder: Path = OUT) -> set[str]:
    return {name for name in visible_files(folder) if ".figures/" not in name}


def linked_figures(text: Path) -> list[bytes]:
    return [
        (text.parent / unquote(link)).read_bytes()
        for link in re.findall(r"[\w.%]+/page-[\w-]+\.png", text.read_text())
    ]


def modes(folder: Path) -> set[int]:
    return {stat.S_IMODE(p.stat().st_mode) for p in folder.rglob("*") if p.is_file() and p.name != "lock"}


def test_files_of_one_name_each_get_a_text_and_resume(ocr):
    years = {"2023": ("scan.md", 3), "2024": ("scan~2.md", 1), "2025": ("scan~3.md", 2)}
    for year, (name, pages) in years.items():
        make_pdf(f"{year}/scan.pdf", prose(pages, year))
        result = ocr(year, "-o", OUT, "--force")
        assert (f"its text is out/{name}" in result.stderr) == (year != "2023")
    before = tree(OUT)
    for year, (name, pages) in years.items():
        assert counts(ocr(year, "-o", OUT)) == (0, pages, 0)
        assert len(greetings(OUT / name)) == len(linked_figures(OUT / name)) == pages
    assert tree(OUT) == before

    os.rename("2024", "moved")
    assert counts(ocr("moved", "-o", OUT)) == (0, 1, 0)
    make_pdf("moved/scan.pdf", prose(2, "2024"))
    assert counts(ocr("moved", "-o", OUT)) == (1, 1, 0)
    assert (texts(), len(greetings(OUT / "scan~2.md"))) == ({"scan.md", "scan~2.md", "scan~3.md"}, 2)


def test_files_of_one_name_in_runs_at_once_and_in_divided_ones(ocr_command):
    pipe = '"$@" --step list | "$@" --step read | "$@" --step report'
    runs = []
    for pages in (1, 2, 3):
        make_pdf(f"{pages}/a.pdf", prose(pages, str(pages)))
        command = ["sh", "-c", pipe, "sh", *map(str, [*ocr_command, pages, "-o", OUT])]
        runs.append(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
    messages = "".join(run.communicate()[1] for run in runs)
    assert [run.returncode for run in runs] == [0, 0, 0]
    assert sorted(len(greetings(OUT / name)) for name in texts()) == [1, 2, 3]
    assert sorted(re.findall(r"its text is (\S+),", messages)) == ["out/a~2.md", "out/a~3.md"]


def test_another_kind_of_file_and_standard_input_take_other_names(ocr):
    for name, pages in (("a.pdf", 1), ("a.ai", 2)):
        ocr(make_pdf(name, prose(pages, name)), "-o", OUT, "--force")
        ocr("-", "-o", OUT, stdin=Path(name).read_bytes())
    assert counts(ocr("a.ai", "-o", OUT)) == (0, 2, 0)
    found = {name: len(greetings(OUT / name)) for name in texts()}
    assert found == {"a.md": 1, "a.ai.md": 2, "stdin.md": 1, "stdin~2.md": 2}


def test_the_text_of_a_replaced_file_is_kept_with_its_figures(ocr):
    for version, pages in enumerate((3, 2, 1)):
        make_pdf("a.pdf", prose(pages, "word " * version))
        before = ((OUT / "a.md").read_text(), linked_figures(OUT / "a.md")) if version else None
        result = ocr(*JOB)
        if version:
            copy = OUT / f"a.md.old-{version}"
            assert (copy.read_text(), linked_figures(copy)) == before
            assert f"kept as {copy}" in result.stderr
    ocr("a.pdf", "-o", "fresh")
    assert linked_figures(OUT / "a.md") == linked_figures(Path("fresh/a.md")) != before[1][:1]


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("force", [[], ["--force"]])
def test_redoing_a_page_keeps_corrections_on_the_others(ocr, jello, name, force):
    make_pdf("a.pdf", prose(3))
    job, text = (*JOB, "--format", name), OUT / f"a.{name}"
    ocr(*job)
    edit(text)
    ocr(*job, "--pages", 2, *jello, *force)
    assert (greetings(text), texts()) == (["CORRECTED", "Jello", "Hello"], {text.name})
    if name == "json":
        assert len(json.loads(text.read_text())["pages"]) == 3
    ocr(*job, "--pages", 3, *jello, *force)
    assert (greetings(text), texts()) == (["CORRECTED", "Jello", "Jello"], {text.name})


def test_redoing_a_corrected_page_needs_force_and_keeps_a_copy(ocr, jello):
    make_pdf("a.pdf", prose(3))
    ocr(*JOB)
    edit(OUT / "a.md")
    edit(OUT / "a.md")
    (OUT / "a.figures/page-1-1.png").write_text("retouched")
    edited = (OUT / "a.md").read_text()
    assert ocr(*JOB, "--pages", 2, *jello, check=False).returncode == 1
    assert (OUT / "a.md").read_text() == edited
    ocr(*JOB, "--pages", 2, *jello, "--force")
    assert greetings(OUT / "a.md") == ["CORRECTED", "Jello", "Hello"]
    assert (OUT / "a.md.old-1").read_text() == edited
    assert linked_figures(OUT / "a.md")[0] == b"retouched"


@pytest.mark.parametrize("marker", ["<!-- page 2 -->", "<!-- page 3 -->"])
def test_without_its_markers_a_text_is_written_whole_and_kept_as_a_copy(ocr, jello, marker):
    make_pdf("a.pdf", prose(3))
    ocr(*JOB)
    edit(OUT / "a.md", marker, "CORRECTED")
    edited = (OUT / "a.md").read_text()
    ocr(*JOB, "--pages", 2, *jello, "--force")
    assert (greetings(OUT / "a.md"), (OUT / "a.md.old-1").read_text()) == (
        ["Hello", "Jello", "Hello"],
        edited,
    )


def test_one_changed_page_is_redone_among_the_others(ocr, jello):
    make_pdf("a.pdf", prose(3))
    ocr(*JOB)
    edit(OUT / "a.md")
    make_pdf("a.pdf", [*prose(2), "a mended hello world"])
    assert counts(ocr(*JOB, "--pages", 3, *jello)) == (1, 0, 0)
    assert greetings(OUT / "a.md") == ["CORRECTED", "Hello", "Jello"]


@pytest.mark.parametrize(
    "change",
    [
        lambda: make_pdf("a.pdf", prose(3, "changed")),
        lambda: saved_pages(OUT)[0].unlink(),
        lambda: shutil.rmtree(OUT / ".fovea"),
    ],
)
def test_a_part_never_replaces_a_whole_text(ocr, change):
    make_pdf("a.pdf", prose(3))
    ocr(*JOB)
    whole = ((OUT / "a.md").read_text(), linked_figures(OUT / "a.md"))
    change()
    result = ocr(*JOB, "--pages", 3, "--force", check=False)
    assert (result.returncode, "a.md.incomplete" in result.stderr) == (1, True)
    assert ((OUT / "a.md").read_text(), linked_figures(OUT / "a.md")) == whole
    assert "<!-- page 3 -->" in (OUT / "a.md.incomplete").read_text()
    ocr(*JOB)
    assert (len(greetings(OUT / "a.md")), (OUT / "a.md.incomplete").exists()) == (3, False)


@pytest.mark.parametrize("notes", ["", "My notes\n"])
def test_another_format_leaves_the_figures_that_a_text_links(ocr, notes):
    make_pdf("a.pdf", prose(3))
    ocr(*JOB)
    (OUT / "a.md").write_text((OUT / "a.md").read_text() + notes)
    before = linked_figures(OUT / "a.md")
    make_pdf("a.pdf", prose(1, "quite new"))
    for folder in (OUT, "fresh"):
        ocr("a.pdf", "-o", folder, "--format", "json")
    assert linked_figures(OUT / "a.md") == before
    assert linked_figures(OUT / "a.json") == linked_figures(Path("fresh/a.json")) != before[:1]


@pytest.mark.parametrize("make", [lambda path: path.symlink_to("../unmounted/a.md"), os.mkfifo])
def test_a_link_or_a_pipe_is_a_persons(ocr, make):
    make_pdf("a.pdf", prose(1))
    OUT.mkdir()
    make(OUT / "a.md")
    inode = (OUT / "a.md").lstat().st_ino
    assert (ocr(*JOB, check=False).returncode, (OUT / "a.md").lstat().st_ino) == (1, inode)
    ocr(*JOB, "--force")
    assert (greetings(OUT / "a.md"), (OUT / "a.md.old-1").lstat().st_ino) == (["Hello"], inode)


def test_documents_in_the_output_folder_are_read_but_its_texts_are_not(ocr):
    make_pdf("in/a.pdf", prose(1, "a"))
    make_pdf("in/2024/b.pdf", prose(1, "b"))
    assert counts(ocr("in", "-o", "in/2024")) == (2, 0, 0)
    assert texts(Path("in/2024")) == {"a.md", "b.pdf", "2024/b.md"}
    shutil.rmtree("in/2024/.fovea")
    assert counts(ocr("in", "-o", "in/2024")) == (1, 1, 0)


def test_a_copy_is_not_read_as_input(ocr):
    make_pdf("in/a.pdf", prose(1))
    ocr("in", "-o", "in")
    edit(Path("in/a.md"))
    ocr("in", "-o", "in", "--force")
    assert (counts(ocr("in", "-o", "in")), greetings(Path("in/a.md.old-1"))) == ((0, 1, 0), ["CORRECTED"])


@pytest.mark.parametrize(
    ("file", "folder", "password", "expected"),
    [
        (0o644, 0o755, None, 0o644),
        (0o640, 0o755, None, 0o640),
        (0o600, 0o755, None, 0o600),
        (0o644, 0o700, None, 0o600),
        (0o644, 0o755, "secret", 0o600),
    ],
)
def test_nothing_is_more_readable_than_its_source(ocr, file, folder, password, expected):
    make_pdf("in/a.pdf", prose(1), password=password).chmod(file)
    os.chmod("in", folder)
    ocr("in", "-o", OUT, "--password", "secret")
    assert modes(OUT) == {expected}


def test_texts_follow_a_source_that_becomes_private(ocr):
    make_pdf("a.pdf", prose(1))
    ocr(*JOB)
    os.chmod("a.pdf", 0o600)
    ocr(*JOB)
    assert modes(OUT) == {0o600}
    (OUT / "a.md").chmod(0o644)
    ocr(*JOB)
    assert modes(OUT) == {0o600, 0o644}, "a person may share a text on purpose"


def test_a_text_keeps_its_name_when_a_file_of_the_same_stem_appears(ocr):
    make_pdf("in/a.pdf", prose(1))
    ocr("in", "-o", OUT)
    (OUT / "a.md").write_text("corrected")
    make_pdf("in/a.ai", prose(1, "other"))
    assert "belongs to another file" not in ocr("in", "-o", OUT).stderr
    assert ({path.name for path in OUT.glob("*.md")}, (OUT / "a.md").read_text()) == (
        {"a.md", "a.ai.md"},
        "corrected",
    )


def test_piped_text_is_private_and_a_private_text_stays_so(ocr, jello):
    ocr("-", "-o", "piped", stdin=make_pdf("a.pdf", prose(1)).read_bytes())
    assert modes(Path("piped")) == {0o600}
    ocr(*JOB)
    (OUT / "a.md").chmod(0o600)
    ocr(*JOB, *jello)
    assert (greetings(OUT / "a.md"), stat.S_IMODE((OUT / "a.md").stat().st_mode)) == (["Jello"], 0o600)


@pytest.fixture
def earlier(ocr):
    """Unpacks `out`, which commit 41f7f86 wrote from `in` with `model`, as Markdown and as JSON.

    Afterwards page 1 of edited.md was corrected, its figure was retouched, and gone.pdf was deleted.
    """
    with tarfile.open(Path(__file__).parents[1] / "data/documents/folder-layout-1.tar.xz") as archive:
        archive.extractall(filter="data")
    return lambda *flags, **options: ocr(
        *flags, "-o", OUT, "-m", "./model", *TRANSCRIBE, "--password", "secret", **options
    )


def test_a_folder_of_layout_1_resumes_and_migrates(earlier):
    before = {name: (OUT / name).read_bytes() for name in visible_files(OUT)}
    for name in ("md", "json", "md"):
        assert counts(earlier("in", "--format", name)) == (0, 6, 0)
    # JSON now says where each block's text came from.
    added = b',"source":"model"'
    assert {name: (OUT / name).read_bytes().replace(added, b"") for name in visible_files(OUT)} == before
    endings = {path.suffix for path in OUT.glob("**/.fovea/**/*")}
    assert endings == {"", ".d"}
    assert modes(OUT / "sub") == {0o600}

    make_pdf("in/edited.pdf", prose(4, "edited"))
    result = earlier("in", check=False)
    assert (result.returncode, "edited.md was edited" in result.stderr) == (1, True)
    assert (OUT / "edited.md").read_bytes() == before["edited.md"]


def test_a_page_is_redone_in_a_folder_of_layout_1(earlier):
    assert counts(earlier("in/edited.pdf", "--pages", 3, "--force")) == (1, 0, 0)
    assert greetings(OUT / "edited.md") == ["CORRECTED", "Hello", "Hello"]
    assert linked_figures(OUT / "edited.md")[0] == b"retouched"


def test_another_file_does_not_take_a_name_in_a_folder_of_layout_1(earlier):
    make_pdf("new/plain.pdf", prose(1, "another"))
    earlier("new")
    assert [len(greetings(OUT / name)) for name in ("plain.md", "plain~2.md")] == [2, 1]
    assert counts(earlier("in/plain.pdf")) == (0, 2, 0)


def test_a_journal_without_a_path_knows_a_later_version_by_its_pages(ocr):
    make_pdf("a.pdf", prose(2))
    ocr(*JOB)
    (OUT / ".fovea/documents/a.pdf.d/source").unlink()
    make_pdf("a.pdf", prose(3))
    assert (counts(ocr(*JOB)), texts()) == ((1, 2, 0), {"a.md"})
