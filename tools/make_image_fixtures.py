"""Writes tests/data/images: a small file of every form, and what Pillow makes of each.

Needs numpy, Pillow 13, pillow-heif and tifffile. Run it with no arguments.
"""

import hashlib
import io
import random
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pillow_heif
import tifffile
from PIL import Image, ImageOps

FOLDER = Path(__file__).resolve().parent.parent / "tests" / "data" / "images"
WIDTH, HEIGHT = 37, 22  # neither fills a JPEG block or a padded BMP row


@dataclass
class Form:
    name: str
    data: bytes
    expected: Image.Image | None = None  # for the forms that Pillow misreads or cannot read
    tolerance: int = 0  # in mean 8-bit levels, where decoders may differ


def pattern(width: int, height: int) -> Image.Image:
    """The same formula as in tests/image/pictures.h."""
    y, x, channel = np.indices((height, width, 3))
    return Image.fromarray(((7 * x + 13 * y + 71 * channel + x * y % 29) % 256).astype(np.uint8))


def gradient(width: int = WIDTH, height: int = HEIGHT) -> Image.Image:
    """Smooth enough for lossy formats, and different under every turn and flip."""
    y, x = np.indices((height, width))
    return Image.fromarray(np.dstack([x * 250 // width, y * 250 // height, 200 - x - y]).astype(np.uint8))


def saved(image: Image.Image, kind: str, orientation: int = 0, **options: Any) -> bytes:
    if orientation:
        exif = Image.Exif()
        exif[0x0112] = orientation
        options["exif"] = exif.tobytes()
    out = io.BytesIO()
    image.save(out, kind, **options)
    return out.getvalue()


def tiff(samples: Any, **options: Any) -> bytes:
    out = io.BytesIO()
    tifffile.imwrite(out, np.asarray(samples), metadata=None, **options)
    return out.getvalue()


def with_alpha(image: Image.Image) -> Image.Image:
    result = image.copy()
    result.putalpha(pattern(*image.size).getchannel(1))
    return result


def jpeg_forms(rgb: Image.Image) -> Iterator[Form]:
    plain = saved(rgb, "JPEG")
    yield Form("plain.jpg", plain)
    yield Form("full-chroma.jpg", saved(rgb, "JPEG", subsampling=0))
    yield Form("progressive.jpg", saved(rgb, "JPEG", progressive=True))
    yield Form("grey.jpg", saved(rgb.convert("L"), "JPEG"))
    yield Form("cmyk.jpg", saved(Image.frombytes("CMYK", rgb.size, with_alpha(rgb).tobytes()), "JPEG"))
    yield Form("trailer.jpg", plain + b"\0\0\0\x18ftypmp42" + bytes(range(256)))
    yield Form("stray-bytes.jpg", plain.replace(b"\xff\xda", b"\0\0\0\xff\xda", 1))
    yield Form("bad-exif.jpg", saved(rgb, "JPEG", exif=b"Exif\0\0nonsense"))
    yield Form("one-pixel.jpg", saved(pattern(1, 1), "JPEG"))
    for orientation in range(2, 9):
        yield Form(f"exif-{orientation}.jpg", saved(gradient(), "JPEG", orientation))


def png_forms(rgb: Image.Image) -> Iterator[Form]:
    grey = rgb.convert("L")
    level, alpha = np.indices((256, 256), np.uint8)
    yield Form("plain.png", saved(rgb, "PNG"))
    yield Form("every-alpha.png", saved(Image.fromarray(np.dstack([level, alpha])), "PNG"))
    yield Form("alpha.png", saved(with_alpha(rgb), "PNG"))
    yield Form("palette-trns.png", saved(rgb.quantize(16), "PNG", transparency=bytes(range(0, 256, 17))))
    yield Form("colour-key.png", saved(rgb, "PNG", transparency=rgb.getpixel((3, 3))))
    yield Form("bilevel.png", saved(rgb.convert("1"), "PNG"))
    yield Form("grey-16.png", saved(Image.fromarray(np.asarray(grey, np.uint16) * 257), "PNG"), grey)
    yield Form("bad-profile.png", saved(rgb, "PNG", icc_profile=bytes(range(200))))
    yield Form("exif-6.png", saved(pattern(70, 67), "PNG", 6))
    yield Form("one-pixel.png", saved(pattern(1, 1), "PNG"))
    yield Form("4000x3.png", saved(pattern(4000, 3), "PNG"))


def webp_and_gif_forms(rgb: Image.Image) -> Iterator[Form]:
    frames: dict[str, Any] = {"save_all": True, "append_images": [ImageOps.mirror(rgb)]}
    yield Form("lossy.webp", saved(rgb, "WEBP"))
    yield Form("alpha.webp", saved(with_alpha(rgb), "WEBP", lossless=True))
    yield Form("exif-6.webp", saved(rgb, "WEBP", 6, lossless=True))
    yield Form("animated.webp", saved(rgb, "WEBP", lossless=True, **frames))
    yield Form("animated.gif", saved(rgb, "GIF", **frames))
    yield Form("transparent.gif", saved(rgb.quantize(16), "GIF", transparency=3))


def tiff_forms(rgb: Image.Image) -> Iterator[Form]:
    yield Form("pages.tif", saved(rgb, "TIFF", save_all=True, append_images=[pattern(9, 14), pattern(5, 4)]))
    yield Form("fax.tif", saved(rgb.convert("1"), "TIFF", compression="group4"))
    yield Form("alpha-lzw.tif", saved(with_alpha(rgb), "TIFF", compression="tiff_lzw"))
    yield Form("palette.tif", saved(rgb.quantize(16), "TIFF"))
    yield Form("cmyk.tif", saved(Image.frombytes("CMYK", rgb.size, with_alpha(rgb).tobytes()), "TIFF"))
    yield Form("jpeg.tif", saved(rgb, "TIFF", compression="jpeg"))
    # Pillow writes Lab against a D50 white, and libvips reads it against D65.
    yield Form("lab.tif", saved(gradient().convert("LAB"), "TIFF"), gradient(), tolerance=8)
    yield Form("turned.tif", saved(rgb, "TIFF", 8), rgb.transpose(Image.Transpose.ROTATE_90))
    yield Form("big-endian-16.tif", tiff(np.asarray(rgb, np.uint16) * 256 + 99, byteorder=">"))
    yield Form("tiled-bigtiff.tif", tiff(rgb, bigtiff=True, tile=(16, 16), compression="zlib"))
    yield Form("private-tag.tif", tiff(rgb, extratags=[(65000, "s", 0, "scanner", True)]))


def heif_forms() -> Iterator[Form]:
    rgb = gradient(96, 64)
    for kind, suffix in (("HEIF", "heic"), ("AVIF", "avif")):
        yield Form(f"plain.{suffix}", saved(rgb, kind, quality=90), tolerance=2)
        yield Form(f"turned.{suffix}", saved(rgb, kind, 6, quality=90), tolerance=2)
    small = gradient(32, 16)
    yield Form("alpha.avif", saved(with_alpha(small), "AVIF", quality=90), tolerance=3)
    deep = Image.fromarray(np.asarray(gradient(64, 64).convert("L"), np.uint16) * 257)
    yield Form("10-bit.heic", saved(deep, "HEIF", quality=90), gradient(64, 64).convert("L"), tolerance=2)


def bmp(size: tuple[int, int], bits: int, compression: int, tables: bytes, pixels: bytes) -> bytes:
    """`tables` is a palette or masks. Four masks belong inside the header, and three after it."""
    header_bytes = 56 if bits > 8 and len(tables) == 16 else 40
    colours = len(tables) // 4 if bits <= 8 else 0
    info = struct.pack("<IiiHHIIiiII", header_bytes, *size, 1, bits, compression, 0, 0, 0, colours, 0)
    offset = 54 + len(tables)
    return struct.pack("<2sIII", b"BM", offset + len(pixels), 0, offset) + info + tables + pixels


def bmp_forms(rgb: Image.Image) -> Iterator[Form]:
    for mode, bits in (("1", 1), ("P", 8), ("RGB", 24), ("RGBA", 32)):
        yield Form(f"{bits}-bit.bmp", saved(rgb.convert(mode), "BMP"))
    noise = random.Random(1).randbytes(256)
    palette = noise[:64]
    yield Form("4-bit.bmp", bmp((7, 5), 4, 0, palette, noise[:20]))
    yield Form("555.bmp", bmp((7, 5), 16, 0, b"", noise[:80]))
    yield Form("565.bmp", bmp((7, 5), 16, 3, struct.pack("<3I", 0xF800, 0x7E0, 0x1F), noise[:80]))
    masks = struct.pack("<4I", 0xFF0000, 0xFF00, 0xFF, 0xFF000000)
    yield Form("alpha.bmp", bmp((7, 5), 32, 3, masks, noise[:140]))
    yield Form("top-down.bmp", bmp((7, -5), 24, 0, b"", noise[:120]))
    core = struct.pack("<2sIIIIHHHH", b"BM", 94, 0, 74, 12, 7, 5, 1, 4)
    yield Form("os2.bmp", core + noise[:68])

    # A run, literal pixels, the end of a row, a skip to the next row, a run and the end of the image.
    indices = bytes([0, 0, 4, 4, 4, 4, 0, 0, 0, 0, 0, 0, 1, 1, 1, 2, 3, 5])
    expected = Image.frombytes("P", (6, 3), indices)
    expected.putpalette(palette, "BGRX")
    runs8 = bytes.fromhex("0301 0003 02030500 0000 0002 0201 0404 0001")
    runs4 = bytes.fromhex("0311 0003 2350 0000 0002 0201 0444 0001")
    yield Form("rle8.bmp", bmp((6, 3), 8, 1, palette, runs8), expected)
    yield Form("rle4.bmp", bmp((6, 3), 4, 2, palette, runs4), expected)
    yield Form("rle4-pairs.bmp", bmp((5, 1), 4, 2, palette, bytes.fromhex("0512 0001")))


def flattened(image: Image.Image) -> Image.Image:
    upright = ImageOps.exif_transpose(image).convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")


def digest(image: Image.Image) -> str:
    return hashlib.sha256(image.tobytes()).hexdigest()[:16]


def write_forms() -> None:
    rgb = pattern(WIDTH, HEIGHT)
    forms = [*jpeg_forms(rgb), *png_forms(rgb), *webp_and_gif_forms(rgb), *tiff_forms(rgb), *bmp_forms(rgb)]
    lines = ["file\tformat\tpage\tpages\twidth\theight\ttolerance\texpected"]
    for form in [*forms, *heif_forms()]:
        (FOLDER / form.name).write_bytes(form.data)
        suffix = Path(form.name).suffix[1:]
        kind = {"jpg": "jpeg", "tif": "tiff"}.get(suffix, suffix)
        image = form.expected or Image.open(io.BytesIO(form.data))
        pages = getattr(image, "n_frames", 1)
        for page in range(pages):
            image.seek(page)
            pixels = flattened(image)
            expected = digest(pixels)
            if form.tolerance:
                expected = f"{form.name}.png"
                pixels.save(FOLDER / expected)
            fields = (form.name, kind, page, pages, *pixels.size, form.tolerance, expected)
            lines.append("\t".join(map(str, fields)))
    (FOLDER / "decoded.tsv").write_text("\n".join(lines) + "\n")
    (FOLDER / "float.tif").write_bytes(tiff(np.zeros((2, 2), np.float32)))
    (FOLDER / "ycbcr.tif").write_bytes(saved(pattern(2, 2).convert("YCbCr"), "TIFF"))


def resize_cases() -> Iterator[tuple[int, int, int, int]]:
    yield from [(640, 480, 2048, 1536), (2048, 1536, 512, 512), (50, 8000, 8, 1344), (4000, 3, 512, 1)]
    yield from [(1, 1, 40, 40), (40, 40, 1, 1), (33, 65, 33, 65), (33, 65, 33, 20), (33, 65, 90, 65)]
    # On both sides of the rule that orders the passes.
    yield from [(100, 300, 50, 200), (100, 300, 50, 199), (100, 300, 120, 299), (100, 300, 120, 301)]
    sides = random.Random(2)
    for _ in range(100):
        width, height, new_width, new_height = (round(2 ** sides.uniform(0, 8.5)) for _ in range(4))
        yield width, height, new_width, new_height


def write_resizes() -> None:
    lines = ["width\theight\tnew_width\tnew_height\tlanczos\tbilinear\tbicubic"]
    for case in resize_cases():
        source = pattern(*case[:2])
        digests = [digest(source.resize(case[2:], resample)) for resample in (1, 2, 3)]
        lines.append("\t".join([*map(str, case), *digests]))
    (FOLDER / "resized.tsv").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    pillow_heif.register_heif_opener()
    FOLDER.mkdir(parents=True, exist_ok=True)
    write_forms()
    write_resizes()
