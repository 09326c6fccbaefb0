"""PaddleOCR-VL."""

from typing import Any

from transformers import PaddleOCRVLImageProcessorPil
from transformers.models.paddleocr_vl.image_processing_pil_paddleocr_vl import smart_resize

from comparison.cases import PLACEMENTS
from comparison.questions import Question, Traits, filler, image, turn
from reference.qwen_vl import QwenVL

# The template puts a message's images first, so only an earlier message can move one to the end of a block.
ON_PAGE_END = Question(
    [turn("system", filler(215)), turn("user", image("pattern:300x280"), "Repeat this:")],
    12,
    prompt_tokens=506,
)


class PaddleOcrVL(QwenVL):
    traits = Traits(more_shapes=PLACEMENTS | {"image-on-page-end": ON_PAGE_END})
    IMAGES_CLASS = PaddleOCRVLImageProcessorPil
    IMAGE_TOKEN = "<|IMAGE_PLACEHOLDER|>"

    def resized(self, height: int, width: int, fewest: int, most: int) -> Any:
        return smart_resize(height, width, self.unit, fewest, most)


REFERENCES = {"paddleocr_vl": PaddleOcrVL}
