"""fovea against what transformers does with videos, which tools/record_clips.py recorded."""

import json
import shutil

import pytest

from comparison.driver import DriverError, run_fovea
from parity_support import DRIVER, clip_record, is_hub_unavailable, tiny_folder
from test_parity import assert_agreement, hub_record
from test_saved_folders import write_saved
from tiny import VIDEO_KINDS, VIDEO_RELEASES

HUB_VIDEO_MODEL = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"


@pytest.mark.parametrize("kind", VIDEO_KINDS)
def test_tiny_checkpoint(kind):
    expected = clip_record(kind)
    assert len(expected["clip_plans"]) > 100
    assert_agreement(tiny_folder(kind), expected)


@pytest.mark.parametrize("kind", VIDEO_RELEASES)
def test_a_folder_that_transformers_saved(kind, tmp_path):
    write_saved(kind, tmp_path, {})
    assert "video_processor" in json.loads((tmp_path / "processor_config.json").read_bytes())
    assert_agreement(str(tmp_path), clip_record(kind, brief=True))


def test_a_case_leaves_half_a_pair():
    assert [len(frames) % 2 for frames in clip_record("qwen3vl")["cases"]["odd-frames"]["frames"]] == [1]


def test_positions_that_would_outgrow_a_float_are_refused(tmp_path):
    folder = shutil.copytree(tiny_folder("qwen25vl"), tmp_path / "model")
    config = json.loads((folder / "config.json").read_bytes())
    config["vision_config"]["tokens_per_second"] = 1e30
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(DriverError, match="tokens_per_second must be from 0 to 100"):
        run_fovea(DRIVER, str(folder), clip_record("qwen25vl", brief=True))


def test_video_settings_that_are_not_implemented_cost_only_video(fovea, tmp_path):
    folder = shutil.copytree(tiny_folder("qwen3vl"), tmp_path / "model")
    (folder / "video_preprocessor_config.json").write_text(json.dumps({"image_mean": [0.1, 0.2, 0.3]}))
    assert fovea("run", "-m", folder, "-p", "Hi", "-n", 1).returncode == 0
    with pytest.raises(DriverError, match=r"video_preprocessor_config\.json: image_mean must be the same"):
        run_fovea(DRIVER, str(folder), clip_record("qwen3vl", brief=True))


@pytest.mark.hub
def test_real_weights():
    try:
        assert_agreement(HUB_VIDEO_MODEL, hub_record(HUB_VIDEO_MODEL))
    except DriverError as error:
        if not is_hub_unavailable(str(error)):
            raise
        pytest.skip(f"{HUB_VIDEO_MODEL} WAS NOT COMPARED WITH THE REFERENCE: {error}")
