"""Loaded by schemathesis. Random text is no picture, so some URLs become one; and no URL leads anywhere."""

import base64
import zlib

import schemathesis

from mock_site import PICTURE

URL_KEYS = {"url", "image_url", "file_data", "file_url", "data", "multimodal_data", "images"}
URL_KEYS |= {"image", "document_url"}
MOST_TOKENS = 8


def tamed(value, key=""):
    if isinstance(value, dict):
        return {name: tamed(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [tamed(item, key) for item in value]
    if isinstance(value, str) and key in URL_KEYS:
        keeps = "://" not in value and zlib.crc32(value.encode(errors="replace")) % 4 == 1
        return value if keeps else base64.b64encode(PICTURE).decode()
    if type(value) in (int, float) and key in (
        "max_tokens",
        "max_completion_tokens",
        "max_output_tokens",
        "n_predict",
        "num_predict",
    ):
        return min(value, MOST_TOKENS) if value < 2**31 else value
    return value


@schemathesis.hook
def before_call(context, case, kwargs):
    case.body = tamed(case.body)
    if isinstance(case.query, dict):
        case.query = tamed(case.query)
