"""LightOnOCR's 1B models."""

from pathlib import Path

from tokenizers import Tokenizer
from transformers import LightOnOcrForConditionalGeneration, LightOnOcrProcessor

from reference.pixtral import Pixtral
from tiny import templates


class LightOnOcr(Pixtral):
    """A picture is sized in whole tokens, as by the PixtralProcessor that the makers serve it with.

    LightOnOcrProcessor alone would size it in patches, and the model would drop an odd row or column of them.
    """

    MODEL_CLASS = LightOnOcrForConditionalGeneration

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.config["model_type"] = "lighton_ocr"
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        sizes = self.processor.patch_size, self.processor.spatial_merge_size
        self.processor = LightOnOcrProcessor(self.images, self.text_settings, *sizes)

    @property
    def template(self) -> str:
        return super(Pixtral, self).template or templates.LIGHTON_OCR


REFERENCES = {"lighton_ocr": LightOnOcr, "mistral3/qwen3": LightOnOcr}
