"""Other converters' files of GLM-OCR and PaddleOCR-VL, and of the models that share their architectures."""

import numpy as np
import pytest

from cli_support import assert_refused
from gguf_support import Pair, Tensors, assert_matches_reference, edited, first_case, read_keys


def add_query_bias(tensors: Tensors) -> None:
    tensors["blk.0.attn_q.bias"] = np.ones(len(tensors["blk.0.attn_q.weight"]), np.float32)


@pytest.mark.parametrize(
    "change", [{"keys": {"glm4.rope.dimension_sections": None}}, {"tensors": add_query_bias}]
)
def test_other_glm_models_are_refused(fovea, converted, tmp_path, change):
    text = edited(converted("glm-ocr").text, tmp_path, foreign=True, **change)
    assert_refused(fovea("run", "-m", text, "-p", "Hi", check=False), "only GLM-OCR is supported")


@pytest.mark.parametrize("pre", ["glm4", "chatglm-bpe"])
def test_a_glm_fine_tune_counts_an_mtp_layer_that_it_lacks(converted, tmp_path, pre):
    def drop_mtp(tensors: Tensors) -> None:
        for name in [name for name in tensors if name.startswith("blk.4.")]:
            del tensors[name]

    pair = converted("glm-ocr")
    keys = {"tokenizer.ggml.pre": pre, "tokenizer.ggml.add_bos_token": None}
    text = edited(pair.text, tmp_path, keys, drop_mtp, foreign=True)
    assert_matches_reference(Pair(text, pair.projector), first_case("glm-ocr"))


def test_llama_cpp_is_told_where_a_glm_answer_ends(converted):
    keys = read_keys(converted("glm-ocr").text)
    assert keys["tokenizer.ggml.tokens"][keys["tokenizer.ggml.eot_token_id"]] == "<|user|>"


def test_paddle_gets_no_start_token_but_its_templates(converted, tmp_path):
    pair = converted("paddleocr-vl")
    text = edited(pair.text, tmp_path, {"tokenizer.ggml.add_bos_token": None}, foreign=True)
    projector = edited(pair.projector, tmp_path, foreign=True)
    assert_matches_reference(Pair(text, projector), first_case("paddleocr-vl"))
