"""Runs vision-language models on your own machine.

model = fovea.Model("HuggingFaceTB/SmolVLM-256M-Instruct")
model.ask("What is this?", images=["photo.jpg"]).text
fovea.ocr("report.pdf").markdown
"""

from fovea import _core
from fovea.answers import Answer, Stream, ToolCall
from fovea.documents import Document, ocr
from fovea.errors import ContextError, EngineError, Error, InputError
from fovea.model import Model, ModelInfo
from fovea.options import ChatOptions, ModelOptions, OcrOptions, Options
from fovea.pictures import Picture
from fovea.videos import Frames, Video

__version__ = _core.version()
__all__ = [
    "Answer",
    "ChatOptions",
    "ContextError",
    "Document",
    "EngineError",
    "Error",
    "Frames",
    "InputError",
    "Model",
    "ModelInfo",
    "ModelOptions",
    "OcrOptions",
    "Options",
    "Picture",
    "Stream",
    "ToolCall",
    "Video",
    "ocr",
]
