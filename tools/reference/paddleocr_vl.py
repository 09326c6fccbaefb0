"""PaddleOCR-VL."""

from typing import Any

from transformers import PaddleOCRVLImageProcessorPil
from transformers.models.paddleocr_vl.image_processing_pil_paddleocr_vl import smart_resize

from reference.qwen_vl import QwenVL


class PaddleOcrVL(QwenVL):
    IMAGES_CLASS = PaddleOCRVLImageProcessorPil
    IMAGE_TOKEN = "<|IMAGE_PLACEHOLDER|>"

    def resized(self, height: int, width: int, fewest: int, most: int) -> Any:
        return smart_resize(height, width, self.unit, fewest, most)


REFERENCES = {"paddleocr_vl": PaddleOcrVL}
