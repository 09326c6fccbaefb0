"""Pages of Debian's manuals, as they are and as a scanner might leave them."""

import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

SCAN_SIDE = 2339  # A4 at 200 dpi

# Package, and the file within it.
R_INTRO = ("r-doc-pdf", "usr/share/R/doc/manual/R-intro.pdf")
R_EXTENSIONS = ("r-doc-pdf", "usr/share/R/doc/manual/R-exts.pdf")
BASH = ("bash-doc", "usr/share/doc/bash/bashref.pdf")
REFERENCE = ("debian-reference-en", "usr/share/debian-reference/debian-reference.en.pdf")
DEVELOPERS = ("developers-reference", "usr/share/developers-reference/developers-reference.pdf")
MAINTAINERS = ("maint-guide", "usr/share/doc/maint-guide/maint-guide.en.pdf")
LATEX_NEWS = ("texlive-latex-base-doc", "usr/share/doc/texlive-doc/latex/base/ltnews28.pdf")


def soiled(page: Image.Image) -> Image.Image:
    """Grey paper, blur, noise and specks."""
    random = np.random.default_rng(0)
    pixels = 30 + 0.8 * np.asarray(page.convert("L").filter(ImageFilter.GaussianBlur(0.6)), np.float64)
    pixels += random.normal(0, 10, pixels.shape)
    pixels[random.random(pixels.shape) < 3e-4] = 40
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def skewed(page: Image.Image) -> Image.Image:
    return soiled(page.rotate(3, Image.Resampling.BICUBIC, fillcolor="white"))


def turned(page: Image.Image) -> Image.Image:
    return page.rotate(90, expand=True)


@dataclass(frozen=True)
class Page:
    kind: str
    most_errors: float
    source: tuple[str, str]
    number: int
    scan: Callable[[Image.Image], Image.Image] | None = None
    is_timed: bool = True

    @property
    def name(self) -> str:
        return f"{Path(self.source[1]).name.split('.')[0]}-{self.number}"

    def true_text(self, folder: Path) -> str:
        return self._poppler("pdftotext", folder, "-raw", output="-").decode()

    def render(self, folder: Path, side: int) -> bytes:
        """As a PNG file."""
        return self._poppler("pdftoppm", folder, "-png", "-scale-to", str(side))

    def write(self, folder: Path, output: Path) -> Path:
        """A PDF of this one page, or a JPEG of its scan."""
        if self.scan is None:
            path = output / f"{self.name}.pdf"
            self._poppler("pdfseparate", folder, output=str(path))
            return path
        path = output / f"{self.name}.jpg"
        path.write_bytes(self.render(folder, SCAN_SIDE))
        self.scan(Image.open(path).convert("RGB")).save(path, quality=75)
        return path

    def _poppler(self, program: str, folder: Path, *flags: str, output: str | None = None) -> bytes:
        pages = ["-f", str(self.number), "-l", str(self.number)]
        command = [program, *pages, *flags, str(_unpacked(folder, *self.source)), *filter(None, [output])]
        return subprocess.run(command, check=True, capture_output=True).stdout


def _unpacked(folder: Path, package: str, file: str) -> Path:
    if not (folder / file).is_file():
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["apt-get", "download", "-qq", package], cwd=folder, check=True)
        (archive,) = folder.glob(f"{package}_*.deb")
        subprocess.run(["dpkg", "--extract", archive, folder], check=True)
        archive.unlink()
    return folder / file


PAGES = [
    Page("prose", 0.03, R_INTRO, 9),
    Page("prose", 0.03, BASH, 11),
    Page("prose", 0.03, DEVELOPERS, 25),
    Page("table", 0.03, REFERENCE, 32),
    Page("table", 0.03, REFERENCE, 35),
    Page("code", 0.03, R_EXTENSIONS, 150),
    Page("code", 0.03, MAINTAINERS, 20),
    Page("two columns", 0.07, LATEX_NEWS, 2),
    Page("skewed noisy scan", 0.05, R_INTRO, 8, skewed, is_timed=False),
    Page("turned", 0.05, REFERENCE, 50, turned, is_timed=False),
    Page("contents", 0.05, R_INTRO, 3, is_timed=False),
    Page("contents", 0.05, REFERENCE, 5, is_timed=False),
    # Margins, leaders and retries were tuned on the pages above, and not on these.
    Page("prose", 0.03, BASH, 25),
    Page("table", 0.03, REFERENCE, 70, is_timed=False),
    Page("code", 0.03, R_EXTENSIONS, 160),
    Page("contents", 0.05, BASH, 3, is_timed=False),
]
