"""PDFs, TIFFs and pictures of pages, written by reportlab and Pillow."""

import textwrap
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.pdfgen.canvas import Canvas


def wrapped(text: str) -> list[str]:
    return [part for line in text.splitlines() for part in textwrap.wrap(line, 70) or [""]]


def write_pdf(
    path: Path,
    pages: list[str],
    *,
    size: tuple[float, float] = (595, 842),
    rotate: int = 0,
    password: str | StandardEncryption | None = None,
    loses_picture_on: int | None = None,
    is_garbled: bool = False,
) -> Path:
    """Each string is a page's text, and an empty one is a blank page. A viewer turns them by `rotate`.

    A garbled PDF looks the same, but its text does not decode, so a model must read it.
    """
    # reportlab swaps the sides of a page that lies on its side.
    shown = size[::-1] if rotate % 180 else size
    canvas = Canvas(str(path), pagesize=shown, encrypt=password, invariant=True)
    for number, text in enumerate(pages, 1):
        canvas.setPageRotation(rotate)
        canvas.setFont("Helvetica", 12)
        for row, line in enumerate(wrapped(text)):
            if is_garbled:
                canvas.addLiteral("/Span << /ActualText <FEFFFFFD> >> BDC")
            canvas.drawString(size[0] * 0.12, size[1] * 0.88 - 16 * row, line)
            if is_garbled:
                canvas.addLiteral("EMC")
        if number == loses_picture_on:
            canvas.addLiteral("/Lost Do")
        canvas.showPage()
    canvas.save()
    return path


def page_picture(text: str) -> Image.Image:
    """An A4 page at 120 dpi."""
    picture = Image.new("RGB", (992, 1403), "white")
    font = ImageFont.load_default(20)
    ImageDraw.Draw(picture).multiline_text((120, 150), "\n".join(wrapped(text)), "black", font, spacing=8)
    return picture


def write_tiff(path: Path, pages: list[str]) -> Path:
    first, *rest = (page_picture(text).convert("L") for text in pages)
    first.save(path, "TIFF", save_all=True, append_images=rest, compression="tiff_lzw")
    return path
