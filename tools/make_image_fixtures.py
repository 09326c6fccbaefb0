"""Writes tests/data/images: a small file of every form, and what Pillow makes of each.

Needs numpy, Pillow 13, pillow-heif, tifffile, imagecodecs and torchvision. Run it with no arguments.
"""

import hashlib
import io
import random
import struct
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import imagecodecs  # type: ignore[import-not-found, unused-ignore]
import numpy as np
import pillow_heif
import tifffile
from PIL import Image, ImageCms, ImageDraw, ImageOps
from torchvision.transforms.v2 import functional

import image_colours as colours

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
    yield Form("lab.tif", saved(gradient().convert("LAB"), "TIFF"), gradient(), tolerance=2)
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
    yield Form(
        "pages.heic",
        saved(gradient(64, 64), "HEIF", quality=90, save_all=True, append_images=[rgb]),
        tolerance=2,
    )
    deep = Image.fromarray(np.asarray(gradient(64, 64).convert("L"), np.uint16) * 257)
    yield Form("10-bit.heic", saved(deep, "HEIF", quality=90), gradient(64, 64).convert("L"), tolerance=2)


def bmp(size: tuple[int, int], bits: int, compression: int, tables: bytes, pixels: bytes) -> bytes:
    """`tables` is a palette or masks. Four masks belong inside the header, and three after it."""
    header_bytes = 56 if bits > 8 and len(tables) == 16 else 40
    entries = len(tables) // 4 if bits <= 8 else 0
    info = struct.pack("<IiiHHIIiiII", header_bytes, *size, 1, bits, compression, 0, 0, 0, entries, 0)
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


def with_png_chunk(png: bytes, kind: bytes, data: bytes) -> bytes:
    after_header = 33
    chunk = struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
    return png[:after_header] + chunk + png[after_header:]


def bmp_with_profile(image: Image.Image, profile: bytes) -> bytes:
    pixels = saved(image, "BMP")[54:]
    info = struct.pack(
        "<IiiHH40x4s52xII4x", 124, *image.size, 1, 24, b"DEBM", 124 + len(pixels), len(profile)
    )
    return struct.pack("<2sIII", b"BM", 0, 0, 138) + info + pixels + profile


def in_srgb(image: Image.Image, profile: bytes) -> Image.Image:
    result = ImageCms.profileToProfile(
        image,
        io.BytesIO(profile),
        ImageCms.createProfile("sRGB"),
        outputMode="RGBA" if image.mode == "RGBA" else "RGB",
    )
    assert result is not None
    return result


def profile_forms(rgb: Image.Image) -> Iterator[Form]:
    def converted(name: str, data: bytes, profile: bytes, tolerance: int = 1) -> Form:
        return Form(name, data, in_srgb(Image.open(io.BytesIO(data)), profile), tolerance)

    p3 = colours.rgb_profile(colours.DISPLAY_P3)
    romm = colours.rgb_profile(colours.ROMM, gamma=1.8)
    for kind, suffix in (("JPEG", "jpg"), ("PNG", "png"), ("WEBP", "webp"), ("TIFF", "tif")):
        yield converted(f"p3.{suffix}", saved(rgb, kind, icc_profile=p3), p3)
    yield converted("p3.bmp", bmp_with_profile(rgb, p3), p3)
    yield converted("p3-alpha.png", saved(with_alpha(rgb), "PNG", icc_profile=p3), p3)
    yield converted("p3-cicp.png", with_png_chunk(saved(rgb, "PNG"), b"cICP", bytes([12, 13, 0, 1])), p3)
    yield converted("romm-in-pieces.jpg", saved(rgb, "JPEG", icc_profile=romm + bytes(66_000)), romm)
    yield converted("romm-16.tif", tiff(np.asarray(rgb, np.uint16) * 256 + 99, iccprofile=romm), romm)
    grey = colours.grey_profile(gamma=1.8)
    yield converted("grey-gamma.png", saved(rgb.convert("L"), "PNG", icc_profile=grey), grey)
    ink = colours.cmyk_profile()
    cmyk = Image.frombytes("CMYK", rgb.size, with_alpha(rgb).tobytes())
    yield converted("cmyk-profile.jpg", saved(cmyk, "JPEG", icc_profile=ink), ink)

    smooth = gradient(64, 64)
    for kind, suffix in (("HEIF", "heic"), ("AVIF", "avif")):
        yield converted(f"p3.{suffix}", saved(smooth, kind, quality=90, icc_profile=p3), p3, tolerance=2)
    nclx = {"color_primaries": 12, "transfer_characteristics": 13, "matrix_coefficients": 6}
    yield converted("p3-nclx.heic", saved(smooth, "HEIF", quality=90, **nclx), p3, tolerance=2)

    # These must stay exactly as they are stored.
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    yield Form("srgb.jpg", saved(rgb, "JPEG", icc_profile=srgb))
    yield Form("srgb-coarse.png", saved(rgb, "PNG", icc_profile=colours.rgb_profile(colours.SRGB, points=26)))
    yield Form(
        "srgb-cicp.png", with_png_chunk(saved(rgb, "PNG", icc_profile=p3), b"cICP", bytes([1, 13, 0, 1]))
    )
    yield Form("wrong-profile.jpg", saved(rgb, "JPEG", icc_profile=ink))


def hdr_forms() -> Iterator[Form]:
    """An sRGB picture encoded as HDR. It is dim enough that tone mapping should give it back unchanged."""
    dim = gradient(64, 64).point(lambda level: 20 + level * 0.8)
    for name, transfer in (("pq", colours.PQ), ("hlg", colours.HLG)):
        signal = colours.hdr_signal(np.asarray(dim) / 255, transfer)
        deep = np.round(signal * 65535).astype(np.uint16)
        heic = io.BytesIO()
        pillow_heif.from_bytes("RGB;16", dim.size, deep.tobytes()).save(
            heic,
            quality=95,
            chroma=444,
            color_primaries=9,
            transfer_characteristics=transfer,
            matrix_coefficients=9,
        )
        yield Form(f"{name}.heic", heic.getvalue(), dim, tolerance=2)
        ten_bits = np.round(signal * 1023).astype(np.uint16)
        avif = imagecodecs.avif_encode(
            ten_bits, 95, bitspersample=10, primaries=9, transfer=transfer, matrix=9
        )
        yield Form(f"{name}.avif", bytes(avif), dim, tolerance=2)
    small = dim.resize((16, 16))
    deep = np.round(colours.hdr_signal(np.asarray(small) / 255, colours.PQ) * 65535).astype(np.uint16)
    yield Form(
        "pq.png", with_png_chunk(png_16(deep), b"cICP", bytes([9, colours.PQ, 0, 1])), small, tolerance=1
    )
    profile = colours.rgb_profile(colours.BT2020, cicp=bytes([9, colours.PQ, 0, 1]))
    yield Form("pq-profile.tif", tiff(deep, iccprofile=profile), small, tolerance=1)


def png_16(samples: Any) -> bytes:
    return bytes(imagecodecs.png_encode(np.ascontiguousarray(samples, np.uint16)))


def depth_forms(rgb: Image.Image) -> Iterator[Form]:
    grey = rgb.convert("L")
    levels, colour = np.asarray(grey, np.uint16), np.asarray(rgb, np.uint16)
    for bits in (8, 10, 12, 14):
        yield Form(f"{bits}-bits-in-16.png", png_16(levels << bits - 8), grey)
    hot = np.tile(levels, (8, 8)) * 16
    hot[0, 0] = 65535
    yield Form(
        "12-bits-hot-pixel.png", png_16(hot), Image.fromarray(np.minimum(hot // 16, 255).astype(np.uint8))
    )
    yield Form("12-bits-in-16.tif", tiff(colour * 16 + 7), rgb)
    yield Form("12-bits-inverted.tif", tiff((255 - levels) * 16, photometric="miniswhite"), grey)
    yield Form("12-bits-opaque.png", png_16(np.dstack([levels * 16, np.full_like(levels, 65535)])), grey)
    yield Form("12-bit.tif", tiff(levels * 16 + 7, bitspersample=12), grey, tolerance=1)
    yield Form(
        "4-bit.tif",
        tiff((levels // 16).astype(np.uint8), bitspersample=4),
        grey.point(lambda v: v // 16 * 17),
    )
    # These use their range, though they are dark.
    dark = grey.point(lambda level: level // 8)
    yield Form("dark-16.png", png_16(np.asarray(dark, np.uint16) * 257), dark)
    alpha = pattern(*rgb.size).getchannel(1)
    shape = np.dstack([np.asarray(dark, np.uint16) * 256 + 99, np.asarray(alpha, np.uint16) * 257])
    yield Form("dark-alpha-16.png", png_16(shape), Image.merge("LA", (dark, alpha)))


def lettering(*colours_of_lines: str) -> Image.Image:
    image = Image.new("RGBA", (90, 16 * len(colours_of_lines)))
    for line, colour in enumerate(colours_of_lines):
        mask = Image.new("L", image.size)
        ImageDraw.Draw(mask).text((4, 16 * line), "The ferry leaves", 255)
        layer = Image.new("RGBA", image.size, colour)
        layer.putalpha(mask)
        image.alpha_composite(layer)
    return image


def background_forms() -> Iterator[Form]:
    light = lettering("white", "yellow")
    on_black = flattened(light, "black")
    yield Form("light-on-clear.png", saved(light, "PNG"), on_black)
    yield Form("light-on-clear.webp", saved(light, "WEBP", lossless=True), on_black)
    yield Form("light-on-clear.tif", saved(light, "TIFF", compression="tiff_lzw"), on_black)
    yield Form(
        "light-on-clear.avif", saved(light, "AVIF", quality=100, subsampling="4:4:4"), on_black, tolerance=1
    )
    masks = struct.pack("<4I", 0xFF, 0xFF00, 0xFF0000, 0xFF000000)
    white = lettering("white")
    yield Form("light-on-clear.bmp", bmp((90, -16), 32, 3, masks, white.tobytes()), flattened(white, "black"))
    gif = saved(white, "GIF")
    yield Form("light-on-clear.gif", gif, flattened(Image.open(io.BytesIO(gif)), "black"))
    both = lettering("white", "black")
    yield Form("both-on-clear.png", saved(both, "PNG"), flattened(both, "#707070"))
    yield Form("dark-on-clear.png", saved(lettering("black", "navy"), "PNG"))
    grid = Image.new("RGBA", (400, 300))
    for x in range(5, 400, 10):
        ImageDraw.Draw(grid).line((x, 20, x, 299), "#ccc")
    grid.alpha_composite(lettering("black"))
    yield Form("dark-on-pale-grid.png", saved(grid, "PNG"))
    card = Image.new("RGBA", (90, 48))
    ImageDraw.Draw(card).rounded_rectangle((2, 2, 87, 45), 8, "white")
    card.alpha_composite(lettering("black"), (0, 16))
    yield Form("card-on-clear.png", saved(card, "PNG"))
    small = pattern(7, 5)
    yield Form(
        "unused-alpha.bmp",
        bmp((7, -5), 32, 3, masks, np.pad(np.asarray(small), ((0, 0), (0, 0), (0, 1))).tobytes()),
        small,
    )


def old_style_jpeg_tiff(image: Image.Image) -> bytes:
    """Compression 6: the tags point into a whole JPEG file."""
    jpeg = saved(image, "JPEG", quality=95).ljust(2000, b"\0")
    scan = jpeg.index(b"\xff\xda") + 14
    tags = {
        256: image.width,
        257: image.height,
        258: 8,
        259: 6,
        262: 6,
        273: 8 + scan,
        277: 3,
        278: image.height,
    }
    tags |= {279: len(jpeg) - scan, 512: 1, 513: 8, 514: len(jpeg)}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    return (
        b"II*\0" + struct.pack("<I", 8 + len(jpeg)) + jpeg + struct.pack("<H", len(tags)) + entries + bytes(4)
    )


def tiff_of(*pages: tuple[Image.Image, dict[str, Any]]) -> bytes:
    out = io.BytesIO()
    with tifffile.TiffWriter(out) as writer:
        for image, options in pages:
            writer.write(np.asarray(image), metadata=None, **options)
    return out.getvalue()


def tiff_layout_forms(rgb: Image.Image) -> Iterator[Form]:
    grey, rgba = rgb.convert("L"), with_alpha(rgb)
    spare = np.asarray(rgba)[..., 3]
    yield Form("spare.tif", tiff(rgba, photometric="rgb", extrasamples=[0]), rgb)
    wide = np.dstack([np.asarray(grey), spare]).astype(np.uint16) * 257
    yield Form("spare-grey-16.tif", tiff(wide, photometric="minisblack", extrasamples=[0]), grey)
    five = np.dstack([np.asarray(rgb), 255 - spare, spare])
    yield Form("spare-then-alpha.tif", tiff(five, photometric="rgb", extrasamples=[0, 2]), rgba)
    premultiplied = np.asarray(rgba.convert("RGBa"))
    yield Form(
        "premultiplied.tif", tiff(premultiplied, photometric="rgb", extrasamples=[1]), rgba, tolerance=1
    )

    planes = np.moveaxis(np.asarray(rgb), 2, 0)
    yield Form("planes.tif", tiff(planes, photometric="rgb", planarconfig="separate", rowsperstrip=5), rgb)
    tiled: dict[str, Any] = {"tile": (16, 16), "compression": "zlib"}
    yield Form("tiled-planes.tif", tiff(planes, photometric="rgb", planarconfig="separate", **tiled), rgb)
    tall = pattern(3, 200)
    yield Form("one-strip.tif", tiff(tall, rowsperstrip=200, compression="lzw"), tall)
    light = colours.linear_light(np.asarray(rgb) / 255).astype(np.float32)
    yield Form("float-rgb.tif", tiff(light, photometric="rgb", compression="zlib"), rgb, tolerance=1)
    yield Form("ycbcr.tif", saved(rgb.convert("YCbCr"), "TIFF"), rgb, tolerance=2)
    yield Form("old-style-jpeg.tif", old_style_jpeg_tiff(gradient()), tolerance=1)
    yield Form("tiled-jpeg.tif", tiff(gradient(), tile=(16, 16), compression="jpeg"), tolerance=1)

    page: tuple[Image.Image, dict[str, Any]] = (grey, {})
    thumbnail = (grey.reduce(4), {"subfiletype": 1})
    yield Form("thumbnail-first.tif", tiff_of(thumbnail, page), grey)
    yield Form("thumbnail-last.tif", tiff_of(page, thumbnail), grey)
    yield Form("thumbnail-above.tif", tiff_of((thumbnail[0], {"subfiletype": 1, "subifds": 1}), page), grey)
    yield Form("thumbnail-alone.tif", tiff_of(thumbnail))


def geometry_forms(rgb: Image.Image) -> Iterator[Form]:
    def doubled(image: Image.Image) -> Image.Image:
        return image.resize((WIDTH, 2 * HEIGHT), Image.Resampling.NEAREST)

    for kind, suffix in (("TIFF", "tif"), ("PNG", "png"), ("JPEG", "jpg"), ("BMP", "bmp")):
        data = saved(rgb.convert("L"), kind, dpi=(200, 100))
        yield Form(f"200x100-dpi.{suffix}", data, doubled(Image.open(io.BytesIO(data))))
    turned = tiff(rgb, resolution=(200, 100), bigtiff=True, extratags=[(274, "H", 1, 6, True)])
    yield Form("200x100-dpi-turned.tif", turned, doubled(rgb).transpose(Image.Transpose.ROTATE_270))
    yield Form("204x196-dpi.tif", saved(rgb.convert("1"), "TIFF", compression="group3", dpi=(204, 196)))
    xmp = b'<x:xmpmeta><rdf:Description tiff:Orientation="6"/></x:xmpmeta>'
    yield Form("xmp-6.jpg", saved(rgb, "JPEG", xmp=xmp))
    yield Form("xmp-6.png", with_png_chunk(saved(rgb, "PNG"), b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0" + xmp))
    yield Form("exif-over-xmp.jpg", saved(rgb, "JPEG", 1, xmp=xmp))


def flattened(image: Image.Image, background: str = "white") -> Image.Image:
    upright = ImageOps.exif_transpose(image).convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", upright.size, background), upright).convert("RGB")


def digest(image: Image.Image) -> str:
    return hashlib.sha256(image.tobytes()).hexdigest()[:16]


def write_forms() -> None:
    rgb = pattern(WIDTH, HEIGHT)
    forms = [*jpeg_forms(rgb), *png_forms(rgb), *webp_and_gif_forms(rgb), *tiff_forms(rgb), *bmp_forms(rgb)]
    forms += [*profile_forms(rgb), *hdr_forms(), *depth_forms(rgb), *background_forms()]
    forms += [*tiff_layout_forms(rgb), *geometry_forms(rgb)]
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
                expected = f"{form.name}.png" if page == 0 else f"{form.name}.{page}.png"
                Image.frombytes("RGB", pixels.size, pixels.tobytes()).save(
                    FOLDER / expected
                )  # with no profile
            fields = (form.name, kind, page, pages, *pixels.size, form.tolerance, expected)
            lines.append("\t".join(map(str, fields)))
    (FOLDER / "decoded.tsv").write_text("\n".join(lines) + "\n")
    (FOLDER / "float.tif").write_bytes(tiff(np.zeros((2, 2), np.float32)))
    (FOLDER / "jpeg-2000.tif").write_bytes(tiff(pattern(16, 16), compression="jpeg2000"))
    levels = np.array([[[1, 1, 1], [1, 0, 0], [1.25, 1.25, 1.25], [1.9, 1.9, 1.9]]])
    bright = png_16(np.round(colours.hdr_signal(levels, colours.PQ) * 65535))
    (FOLDER / "pq-bright.png").write_bytes(with_png_chunk(bright, b"cICP", bytes([9, colours.PQ, 0, 1])))


def resize_cases() -> Iterator[tuple[int, int, int, int]]:
    yield from [(640, 480, 2048, 1536), (2048, 1536, 512, 512), (50, 8000, 8, 1344), (4000, 3, 512, 1)]
    yield from [(1, 1, 40, 40), (40, 40, 1, 1), (33, 65, 33, 65), (33, 65, 33, 20), (33, 65, 90, 65)]
    # On both sides of the rule that orders the passes.
    yield from [(100, 300, 50, 200), (100, 300, 50, 199), (100, 300, 120, 299), (100, 300, 120, 301)]
    sides = random.Random(2)
    for _ in range(100):
        width, height, new_width, new_height = (round(2 ** sides.uniform(0, 8.5)) for _ in range(4))
        yield width, height, new_width, new_height


def resize_as_frame(image: Image.Image, size: tuple[int, int], resample: int) -> Image.Image:
    pixels = functional.resize(functional.pil_to_tensor(image), [size[1], size[0]], resample, antialias=True)
    return Image.fromarray(pixels.permute(1, 2, 0).numpy())


def write_resizes(name: str, resize: Callable[[Image.Image, tuple[int, int], int], Image.Image]) -> None:
    lines = ["width\theight\tnew_width\tnew_height\tlanczos\tbilinear\tbicubic"]
    for case in resize_cases():
        source = pattern(*case[:2])
        digests = [digest(resize(source, case[2:], resample)) for resample in (1, 2, 3)]
        lines.append("\t".join([*map(str, case), *digests]))
    (FOLDER / name).write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    pillow_heif.register_heif_opener()
    FOLDER.mkdir(parents=True, exist_ok=True)
    write_forms()
    write_resizes("resized.tsv", Image.Image.resize)
    write_resizes("resized-frames.tsv", resize_as_frame)
