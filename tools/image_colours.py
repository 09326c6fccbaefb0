"""ICC profiles and HDR signals for the image fixtures, built from the standards' own numbers."""

import itertools
import struct
from typing import Any

import numpy as np

# The chromaticities of red, green, blue and white.
Gamut = tuple[tuple[float, float], ...]
SRGB: Gamut = ((0.64, 0.33), (0.30, 0.60), (0.15, 0.06), (0.3127, 0.3290))
DISPLAY_P3: Gamut = ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060), (0.3127, 0.3290))
BT2020: Gamut = ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046), (0.3127, 0.3290))
ROMM: Gamut = ((0.7347, 0.2653), (0.1596, 0.8404), (0.0366, 0.0001), (0.3457, 0.3585))
D50 = np.array([0.9642, 1, 0.8249])
BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])
PQ, HLG = 16, 18  # as numbered in ITU-T H.273


def to_xyz(gamut: Gamut) -> Any:
    """The matrix from linear RGB to XYZ, adapted to D50."""
    *primaries, white = (np.array([x / y, 1, (1 - x - y) / y]) for x, y in gamut)
    columns = np.transpose(primaries)
    adaptation = np.linalg.inv(BRADFORD) @ np.diag(BRADFORD @ D50 / (BRADFORD @ white)) @ BRADFORD
    return adaptation @ (columns * np.linalg.solve(columns, white))


def linear_light(srgb: Any) -> Any:
    return np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


def hdr_signal(srgb: Any, transfer: int) -> Any:
    """BT.2100 signals for sRGB values, with white at 203 nits."""
    nits = 203 * np.maximum(linear_light(srgb) @ (np.linalg.inv(to_xyz(BT2020)) @ to_xyz(SRGB)).T, 0)
    if transfer == PQ:
        power = (nits / 10_000) ** (2610 / 16384)
        return ((3424 / 4096 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)
    luminance = nits @ [0.2627, 0.6780, 0.0593] / 1000
    scene = nits / 1000 * luminance[..., None] ** (-0.2 / 1.2)
    logarithmic = 0.17883277 * np.log(np.maximum(12 * scene, 1) - 0.28466892) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), logarithmic)


def fixed(values: Any) -> bytes:
    return b"".join(struct.pack(">i", round(value * 65536)) for value in values)


def profile(kind: bytes, tags: dict[bytes, bytes]) -> bytes:
    """`kind` is the class, the colour space and the connection space."""
    tags = {b"wtpt": b"XYZ \0\0\0\0" + fixed(D50), **tags}
    table, data = struct.pack(">I", len(tags)), b""
    start = 132 + 12 * len(tags)
    for name, content in tags.items():
        table += struct.pack(">4sII", name, start + len(data), len(content))
        data += content + bytes(-len(content) % 4)
    header = struct.pack(">I4xI12s12x4s28x12s48x", start + len(data), 0x02100000, kind, b"acsp", fixed(D50))
    return header + table + data


def curve(gamma: float | None, points: int = 256) -> bytes:
    """Without a gamma, it is sRGB's."""
    values = [gamma * 256] if gamma else linear_light(np.linspace(0, 1, points)) * 65535
    return struct.pack(f">4s4xI{len(values)}H", b"curv", len(values), *map(round, values))


def rgb_profile(gamut: Gamut, gamma: float | None = None, points: int = 256, cicp: bytes = b"") -> bytes:
    tags = {b"cicp": b"cicp\0\0\0\0" + cicp} if cicp else {}
    for letter, column in zip((b"r", b"g", b"b"), to_xyz(gamut).T, strict=True):
        tags |= {letter + b"XYZ": b"XYZ \0\0\0\0" + fixed(column), letter + b"TRC": curve(gamma, points)}
    return profile(b"mntrRGB XYZ ", tags)


def grey_profile(gamma: float) -> bytes:
    return profile(b"mntrGRAYXYZ ", {b"kTRC": curve(gamma)})


def cmyk_profile() -> bytes:
    """A made-up press, as a table of Lab for each mixture of whole inks."""
    ramp = bytes(range(256))
    corners = b"".join(
        bytes([30 - 10 * (c + m + y), 128, 128])
        if k
        else bytes([255 - 80 * c - 90 * m - 20 * y, 128 - 35 * c + 60 * m, 128 - 45 * c + 70 * y])
        for c, m, y, k in itertools.product((0, 1), repeat=4)
    )
    table = b"mft1\0\0\0\0" + bytes([4, 3, 2, 0]) + fixed(np.eye(3).flat) + ramp * 4 + corners + ramp * 3
    return profile(b"prtrCMYKLab ", {b"A2B0": table})
