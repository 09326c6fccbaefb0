"""Turns pictures into files, so that the library's decoders settle colour and transparency for all."""

import io
import os
from collections.abc import Iterable
from typing import Any, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from fovea.errors import InputError

Picture: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview | Image.Image | NDArray[Any]
File: TypeAlias = bytes | str  # its contents, or its path or URL


def is_picture(value: object) -> TypeGuard[Picture]:
    return isinstance(value, str | os.PathLike | bytes | bytearray | memoryview | Image.Image | np.ndarray)


def each_picture(images: Picture | Iterable[Picture]) -> Iterable[Picture]:
    """A lone picture stands for a list of one. An array of four dimensions is a stack of pictures."""
    if is_picture(images) and not (isinstance(images, np.ndarray) and images.ndim == 4):
        return [images]
    if not isinstance(images, Iterable):
        raise TypeError(f"images must be pictures, not {type(images).__name__}")
    return images  # type: ignore[return-value]


def as_file(picture: object, name: str) -> File:
    if isinstance(picture, str | os.PathLike):
        path = os.fsdecode(picture)
        if "\0" in path:
            raise InputError(f"{name} is not a path, since it holds a null character")
        return path
    if isinstance(picture, bytes | bytearray | memoryview):
        return bytes(picture)
    if not isinstance(picture, Image.Image | np.ndarray):
        kinds = "a path, bytes, a Pillow image or a NumPy array"
        raise TypeError(f"{name} must be {kinds}, not {type(picture).__name__}")
    try:
        return _encoded(picture if isinstance(picture, Image.Image) else _from_array(picture))
    except (OSError, ValueError) as error:
        raise InputError(f"{name}: {error}") from error


def _from_array(array: NDArray[Any]) -> Image.Image:
    has_channels = array.ndim == 3 and array.shape[2] <= 4
    if array.dtype != np.uint8 or not (array.ndim == 2 or has_channels):
        raise ValueError(
            f"an array must be uint8 of shape (height, width) or (height, width, 1 to 4), "
            f"not {array.dtype} of shape {array.shape}"
        )
    return Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array)


def _encoded(image: Image.Image) -> bytes:
    if 0 in image.size:
        raise ValueError("it has no pixels")
    image = ImageOps.exif_transpose(image)
    file = io.BytesIO()
    if image.mode == "I;16" and "transparency" in image.info:  # converting it would clip the greys to white
        image.save(file, "PNG", compress_level=0)
        return file.getvalue()
    if image.mode in ("P", "PA", "RGBa", "HSV", "YCbCr") or "transparency" in image.info:
        image = image.convert("RGBA")
    image.save(file, "TIFF", compression="raw")
    return file.getvalue()
