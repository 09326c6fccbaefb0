"""Searchable PDFs from POST /v1/ocr. With known_pages, a test chooses the words and their places."""

import base64
import io
import json
import subprocess

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps
from reportlab.pdfgen.canvas import Canvas

from api_support import file_object
from document_files import page_picture, write_pdf
from pdf_probes import expanded, output_of, page_texts, rendered, word_boxes

pytest_plugins = ["api_fixtures"]

OCR = "/v1/ocr"
BOX = [0.1, 0.2, 0.4, 0.3]


@pytest.fixture(scope="module")
def reader(family_api, scripted_model):
    text = ["<text>", "<loc_0><loc_0><loc_500><loc_500>", "Hello", "</text>"]
    picture = ["<picture>", "<loc_0><loc_250><loc_500><loc_500>", "</picture>"]
    return family_api(scripted_model(["<doctag>", *text, *picture, "</doctag>"]))


@pytest.fixture
def searchable(reader, tmp_path):
    def make(source, *pages, **fields):
        fields |= {"known_pages": pages, "pages": str(pages[0]["number"]), "formats": ["pdf"]}
        result = reader.post(OCR, file=file_object(source.read_bytes()), **fields)
        assert result["usage"]["prompt_tokens"] == 0
        path = tmp_path / f"{source.name}.out.pdf"
        path.write_bytes(base64.b64decode(result["outputs"]["pdf"], validate=True))
        output_of("qpdf", "--check", f"--password={fields.get('password', '')}", path)
        return path

    return make


def word(text, box=BOX):
    left, top, right, bottom = box
    return {"text": text, "corners": [[left, bottom], [right, bottom], [right, top], [left, top]]}


def page(*words, number=1, **more):
    facts = {"width": 800, "height": 600, "turn": 0, "skew": 0, "blank": False, "attempts": 1}
    return {"number": number, **facts, "blocks": [], "concerns": [], "words": words, **more}


def block(text, box, source="model"):
    return {"kind": "text", "text": text, "box": box, "confidence": 1, "source": source}


def by_hand(path, content, entries="", catalog="", form=""):
    """One page of 400 by 300 points, with the font /F and the form /X."""
    resources = (
        "/Resources << /Font << /F 5 0 R >> /XObject << /X 6 0 R >> /ExtGState << /Clear << /ca 0 >> >> >>"
    )
    objects = [
        f"<< /Type /Catalog /Pages 2 0 R {catalog} >>",
        f"<< /Type /Pages /Kids [3 0 R] /Count 1 /MediaBox [0 0 400 300] {resources} >>",
        f"<< /Type /Page /Parent 2 0 R /Contents 4 0 R {entries} >>",
        f"<< /Length {len(content)} >>\nstream\n{content}\nendstream",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
        f"<< /Subtype /Form /BBox [0 0 400 300] /Length {len(form)} >>\nstream\n{form}\nendstream",
    ]
    text, table = "%PDF-1.6\n", "xref\n0 7\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{body}\nendobj\n"
    path.write_text(f"{text}{table}trailer\n<< /Size 7 /Root 1 0 R >>\nstartxref\n{len(text)}\n%%EOF\n")
    return path


def in_points(box, size):
    return pytest.approx([side * size[i % 2] for i, side in enumerate(box)], abs=0.6)


def noise(mode, size=(96, 64)):
    coarse = np.random.default_rng(1).integers(0, 256, (4, 6, 3), np.uint8)
    return Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC).convert(mode)


def difference(one, other):
    return np.abs(np.asarray(one.convert("RGB"), int) - np.asarray(other.convert("RGB"), int)).mean()


@pytest.mark.parametrize("rotate", [0, 90, 180, -90])
def test_a_word_lies_where_it_was_seen_and_the_page_looks_the_same(searchable, tmp_path, rotate):
    content = "1 0 0 rg 60 70 80 90 re f q 3 0 0 3 9 9 cm 0 0 1 1 re W n"  # it leaves its state behind
    entries = f"/CropBox [30 20 350 260] /Rotate {rotate} /UserUnit 2"
    source = by_hand(tmp_path / "a.pdf", content, entries)
    other = [0.45, 0.2, 0.9, 0.3]
    result = searchable(source, page(word("Größe"), word("(x)\\", other)))
    before = rendered(source)
    assert rendered(result).tobytes() == before.tobytes()
    assert word_boxes(result) == [
        ("Größe", in_points(BOX, before.size)),
        ("(x)\\", in_points(other, before.size)),
    ]
    assert b"/UserUnit 2" in expanded(result)


@pytest.mark.parametrize(
    "line",
    [
        "Привет мир",
        "שלום עולם",
        "مرحبا بالعالم",
        "नमस्ते दुनिया",
        "한국어 문서",
        "日本語|の|文書",
        "𠮷田|さん",
        "𝒳𝒴 ≤ 10",
    ],
)
def test_any_script_is_found(searchable, tmp_path, line):
    parts = line.replace("|", " ").split()
    lefts = [0.1 + 0.22 * index for index in range(len(parts))]
    if line[0] in "שم":
        lefts.reverse()
    words = [word(text, [left, 0.2, left + 0.2, 0.28]) for text, left in zip(parts, lefts, strict=True)]
    assert page_texts(searchable(by_hand(tmp_path / "a.pdf", ""), page(*words))) == [line.replace("|", "")]


def test_a_word_on_its_side_reads_upward(searchable, tmp_path):
    upward = {"text": "Upward", "corners": [[0.3, 0.8], [0.3, 0.2], [0.25, 0.2], [0.25, 0.8]]}
    result = searchable(by_hand(tmp_path / "a.pdf", ""), page(upward))
    assert word_boxes(result) == [("Upward", in_points([0.25, 0.2, 0.3, 0.8], (400, 300)))]


SHOWN = "BT /F 30 Tf 40 215 Td (Invoice) Tj ET"
HIDDEN = "BT 3 Tr /F 30 Tf 40 215 Td [(lnv) 5 <6f>] TJ (ice) Tj 0 -90 Td (stale) Tj ET"
STAMP = " BT 0 Tr /F 9 Tf 300 20 Td (Stamp) Tj ET"


@pytest.mark.parametrize(
    ("content", "form", "words", "text"),
    [
        (SHOWN, "", ["INVOICE:"], "Invoice"),
        (f"/Clear gs {SHOWN}", "", ["Invoice"], "Invoice"),
        (HIDDEN + STAMP, "", ["Invoice"], "Invoice Stamp"),
        ("/X Do" + STAMP, HIDDEN, ["Invoice"], "Invoice Stamp"),
        (f"q 3 Tr {SHOWN} Q {SHOWN.replace('215', '222')}", "", [], "Invoice"),
        (HIDDEN, "", [], "lnvoice stale"),
        ("BT 3 Tr /F 30 Tf 40 215 Td (Invoice ) Tj 0 Tr (due) Tj ET", "", ["Invoice"], "Invoice due"),
    ],
)
def test_no_word_is_found_twice(searchable, tmp_path, content, form, words, text):
    source = by_hand(tmp_path / "a.pdf", content, form=form)
    result = searchable(source, page(*map(word, words)))
    assert page_texts(result) == [text]
    assert rendered(result).tobytes() == rendered(source).tobytes()
    assert page_texts(searchable(result, page(*map(word, words)))) == [text]


@pytest.mark.parametrize(("turn", "box"), [(0, [0.1, 0.1, 0.7, 0.3]), (90, [0.1, 0.3, 0.3, 0.9])])
def test_a_page_without_words_is_searchable_within_its_blocks(searchable, tmp_path, turn, box):
    text = " ".join(f"word{number}" for number in range(24))
    blocks = [block(text, [0.1, 0.1, 0.7, 0.3]), block("Own", [0.1, 0.8, 0.7, 0.9], "text_layer")]
    result = searchable(by_hand(tmp_path / "a.pdf", ""), page(blocks=blocks, turn=turn))
    assert page_texts(result, "-raw") == [text]
    sides = np.array([sides for _, sides in word_boxes(result)]) / [400, 300, 400, 300]
    assert [*sides[:, :2].min(0), *sides[:, 2:].max(0)] == pytest.approx(box, abs=0.02)


def test_blocks_that_the_page_already_has_are_not_added(searchable, tmp_path):
    result = searchable(by_hand(tmp_path / "a.pdf", SHOWN), page(blocks=[block("Invoice 42", [0, 0, 1, 1])]))
    assert sorted(text for text, _ in word_boxes(result)) == ["42", "Invoice"]


@pytest.mark.parametrize(
    ("mode", "orientation"), [*(("RGB", number) for number in range(1, 9)), ("L", 1), ("CMYK", 1)]
)
def test_a_jpeg_is_embedded_as_it_is_and_shown_upright(searchable, tmp_path, mode, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    source = tmp_path / "a.jpg"
    noise(mode).save(source, exif=exif, dpi=(144, 144), icc_profile=profile)
    result = searchable(source, page(word("Photo")))
    assert source.read_bytes() in result.read_bytes()
    assert (b"/ICCBased" in expanded(result)) == (mode == "RGB")
    upright = ImageOps.exif_transpose(Image.open(source))
    assert difference(rendered(result, dpi=144), upright) < (25 if mode == "CMYK" else 6)
    assert word_boxes(result) == [("Photo", in_points(BOX, [side / 2 for side in upright.size]))]


def test_other_pictures_lose_no_pixel(searchable, tmp_path):
    pictures = [noise("RGB"), noise("L", (51, 70)), noise("1", (77, 40))]
    pictures[0].save(tmp_path / "a.tif", save_all=True, append_images=pictures[1:], dpi=(200, 200))
    result = searchable(
        tmp_path / "a.tif", *(page(word(f"p{number}"), number=number) for number in (1, 2, 3))
    )
    assert page_texts(result) == ["p1", "p2", "p3"]
    output_of("pdfimages", "-png", result, tmp_path / "found")
    for picture, path in zip(pictures, sorted(tmp_path.glob("found-*")), strict=True):
        assert (Image.open(path).mode, Image.open(path).tobytes()) == (picture.mode, picture.tobytes())
    assert b"34.56 x 23.04 pts" in output_of("pdfinfo", result)


def test_a_picture_without_a_true_resolution_is_at_most_as_wide_as_a4(searchable, tmp_path):
    noise("RGB", (1000, 2000)).save(tmp_path / "a.png")
    assert b"595.276 x 1190.55 pts" in output_of("pdfinfo", searchable(tmp_path / "a.png", page()))


def locked(source, *how):
    output_of(
        "qpdf", "--allow-weak-crypto", "--encrypt", "user", "owner", *how, "--", source, "--replace-input"
    )
    return source


def assert_locked(pdf, text):
    assert subprocess.run(["pdftotext", pdf, "-"], capture_output=True, check=False).returncode == 1
    assert page_texts(pdf, "-upw", "user")[-1] == page_texts(pdf, "-opw", "owner")[-1] == text


@pytest.mark.parametrize("password", ["user", "owner"])
@pytest.mark.parametrize(
    "how", [["40", "--print=n"], ["128", "--use-aes=y", "--print=none"], ["256", "--print=none"]]
)
def test_a_locked_pdf_stays_locked(searchable, tmp_path, how, password):
    source = locked(by_hand(tmp_path / "a.pdf", ""), *how)
    result = searchable(source, page(word("Secret")), password=password)
    assert_locked(result, "Secret")
    assert b"print:no" in output_of("pdfinfo", "-upw", "user", result)


def test_a_portfolio_becomes_one_pdf_that_is_locked_if_a_part_is(searchable, tmp_path):
    inner = locked(by_hand(tmp_path / "inner.pdf", STAMP), "256")
    cover = by_hand(tmp_path / "a.pdf", SHOWN, catalog="/Collection << >>")
    output_of("qpdf", cover, "--add-attachment", inner, "--", "--replace-input")
    result = searchable(cover, page(), page(word("Inner"), number=2), password="user")
    assert_locked(result, "Inner Stamp")


def test_other_pages_leave_no_trace_and_a_whole_copy_keeps_all(searchable, tmp_path):
    canvas = Canvas(str(tmp_path / "a.pdf"))
    for name in ("first", "second"):
        canvas.drawString(50, 50, f"{name}-text")
        canvas.bookmarkPage(name)
        canvas.addOutlineEntry(f"{name}-outline", name)
        canvas.linkAbsolute("", "first", (0, 0, 9, 9))
        canvas.acroForm.textfield(name=name, value=f"{name}-value")
        canvas.showPage()
    canvas.save()
    whole = expanded(searchable(tmp_path / "a.pdf", page(), page(number=2)))
    assert all(f"first-{part}".encode() in whole for part in ("text", "outline", "value"))
    part = expanded(searchable(tmp_path / "a.pdf", page(number=2)))
    assert (b"first" in part, b"second-value" in part, b"/St 2" in part) == (False, True, True)


def test_known_pages_give_the_same_files_and_join_those_that_are_read(reader, tmp_path):
    pictures = [page_picture("Hello hello. " * count).resize((496, 701)) for count in (20, 40)]
    pictures[0].save(tiff := io.BytesIO(), "TIFF", save_all=True, append_images=pictures[1:])
    fields = {
        "file": file_object(tiff.getvalue()),
        "formats": ["html", "json", "pdf"],
        "image_max_tokens": 64,
    }
    first = reader.post(OCR, **fields)
    assert "data:image/png" in first["outputs"]["html"]
    *_, done, _ = reader.events(OCR, pages="2", known_pages=[json.dumps(first["pages"][0])], **fields)
    assert done["outputs"] == first["outputs"]
    assert 0 < done["usage"]["prompt_tokens"] < first["usage"]["prompt_tokens"]


@pytest.mark.parametrize(
    ("known", "cause"),
    [
        ([page(number=2)], "has page 2"),
        ([page(), page()], "page 1 again"),
        ([{}], "not a page"),
        (["{"], "[0]"),
    ],
)
def test_bad_known_pages_are_refused(reader, tmp_path, known, cause):
    file = file_object(write_pdf(tmp_path / "a.pdf", ["Hello"]).read_bytes())
    assert cause in reader.refusal(OCR, file=file, known_pages=known)["message"]
