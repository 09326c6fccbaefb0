"""Reads PDFs, scans and photos of pages."""

import os
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Unpack

from fovea import _core
from fovea.calls import Call
from fovea.model import Model
from fovea.options import OcrOptions, refuse_unknown
from fovea.pictures import Picture, as_file


@dataclass(frozen=True)
class Document:
    markdown: str
    text: str = field(repr=False)
    html: str = field(repr=False)
    #: As `fovea ocr --format json` has them, with `blocks` and `concerns`.
    pages: list[dict[str, Any]] = field(repr=False)

    def __str__(self) -> str:
        return self.markdown


def ocr(
    source: Picture,
    *,
    model: Model | str | os.PathLike[str] | None = None,
    progress: bool | None = None,
    **options: Unpack[OcrOptions],
) -> Document:
    """Reads a PDF, a TIFF or a picture.

    A model that is given by name, like the default one, is loaded for this call if a page needs it.
    """
    refuse_unknown(options, OcrOptions)
    call = Call(progress)
    arguments = as_file(source, "source"), call.body(options)
    if isinstance(model, Model):
        return Document(**call.result(partial(model._native.ocr, *arguments)))
    if not isinstance(model, str | os.PathLike | None):
        raise TypeError(f"model must be a fovea.Model, a str or a path, not {type(model).__name__}")
    return Document(**call.result(partial(_core.ocr, model or _core.document_model(), *arguments)))
