"""What poppler's and qpdf's own programs find in a PDF."""

import html
import io
import re
import subprocess
from pathlib import Path

from PIL import Image

WORD = re.compile(r'<word xMin="(.*?)" yMin="(.*?)" xMax="(.*?)" yMax="(.*?)">(.*?)</word>')


def output_of(*command: object) -> bytes:
    """Fails on any complaint."""
    done = subprocess.run([str(word) for word in command], capture_output=True, check=True)
    assert done.stderr == b""
    return done.stdout


def page_texts(pdf: Path, *flags: object) -> list[str]:
    text = re.sub("[\u202a-\u202e]", "", output_of("pdftotext", *flags, pdf, "-").decode())
    return [" ".join(page.split()) for page in text.split("\f")[:-1]]


def word_boxes(pdf: Path) -> list[tuple[str, list[float]]]:
    """In points, from the top left of the page as it is shown."""
    found = WORD.findall(output_of("pdftotext", "-bbox", "-cropbox", pdf, "-").decode())
    return [(html.unescape(text), [float(side) for side in box]) for *box, text in found]


def rendered(pdf: Path, page: int = 1, dpi: int = 72) -> Image.Image:
    return Image.open(io.BytesIO(output_of("pdftoppm", "-cropbox", "-r", dpi, "-f", page, "-l", page, pdf)))


def expanded(pdf: Path) -> bytes:
    """With its streams decoded."""
    return output_of("qpdf", "--qdf", "--object-streams=disable", pdf, "-")
