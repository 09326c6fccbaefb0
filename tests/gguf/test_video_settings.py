"""A pair reads video as its folder does."""

import pytest

from comparison.driver import DriverError
from gguf_support import Pair, assert_matches_reference, edited, read_keys
from parity_support import clip_record
from tiny import KINDS, VIDEO_KINDS, VIDEO_RELEASES


def exact_pair(converted, kind) -> Pair:
    return converted(kind, "bf16" if KINDS[kind].checkpoint.dtype == "BF16" else "f16")


def without_video_keys(pair: Pair, folder, name: str) -> Pair:
    """As llama.cpp and fovea's first release write it."""
    keys = {key: None for key in read_keys(pair.projector) if key.startswith("fovea.video.")}
    named = {"general.name": name}
    return Pair(edited(pair.text, folder, named), edited(pair.projector, folder, keys | named))


@pytest.mark.parametrize(
    "kind",
    [kind if kind in VIDEO_RELEASES else pytest.param(kind, marks=pytest.mark.slow) for kind in VIDEO_KINDS],
)
def test_convert_keeps_the_video_settings(converted, kind):
    assert_matches_reference(exact_pair(converted, kind), clip_record(kind, brief=True))


# These have the published models' video settings.
@pytest.mark.parametrize("kind", ["smolvlm2", "qwen25vl", "qwen3vl", "gemma4"])
def test_a_pair_without_video_keys_gets_the_published_settings(converted, kind, tmp_path):
    pair = without_video_keys(exact_pair(converted, kind), tmp_path, f"{kind.upper()} 2.2B Instruct")
    assert_matches_reference(pair, clip_record(kind, brief=True))


def test_only_the_name_tells_smolvlm2_from_smolvlm(converted, tmp_path):
    pair = without_video_keys(exact_pair(converted, "smolvlm2"), tmp_path, "SmolVLM 256M Instruct")
    with pytest.raises(DriverError, match="reads only text and images, not video"):
        pair.answer(clip_record("smolvlm2", brief=True))
