"""Clips in the Python package."""

import json
import subprocess

import pytest
from PIL import Image

import fovea
from cli_support import serve
from video_support import FPS, clip, clip_frames, write_clip

OPTIONS = {"max_tokens": 4, "ignore_eos": True, "temperature": 0, "logprobs": True, "video_fps": 1}


@pytest.fixture(scope="module")
def watcher(tiny_model):
    with fovea.Model(tiny_model.parent / "smolvlm2", threads=1, video_max_frames=4) as loaded:
        yield loaded


def scores(answer):
    return answer.reply["choices"][0]["logprobs"]


def test_paths_bytes_and_frames_answer_as_the_program_does(watcher, program, tmp_path, monkeypatch):
    path = write_clip(tmp_path / "a.mov")
    flags = ["--json", "--logprobs", "0", "-n", "4", "--ignore-eos", "--temp", "0", "--video-fps", "1"]
    command = [program, "run", "-m", watcher.name, "What?", path, *flags]
    printed = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    expected = printed["choices"][0]["logprobs"]
    options = {**OPTIONS, "top_logprobs": 0}
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    pillow = fovea.Frames(map(Image.fromarray, clip_frames()), FPS)
    with serve(lambda *_: (200, clip())) as url:
        for videos in (path, [str(path)], clip(), url, fovea.Frames(clip_frames(), FPS), [pillow]):
            assert scores(watcher.ask("What?", videos=videos, **options)) == expected
    assert scores(watcher.stream("What?", videos=path, **options).answer) == expected
    content = [{"type": "video_url", "video_url": {"url": path}}, {"type": "text", "text": "What?"}]
    assert scores(watcher.chat([{"role": "user", "content": content}], **options)) == expected
    first, second, other = map(scores, watcher.map("What?", [path, clip(), clip(1)], **options))
    assert first == second == expected != other


def test_the_models_limit_bounds_a_call(watcher):
    def tokens(frames):
        answer = watcher.ask("", videos=clip(), max_tokens=1, video_fps=FPS, video_max_frames=frames)
        return answer.reply["usage"]["prompt_tokens"]

    assert tokens(2) < tokens(4) == tokens(8)


def test_mistakes_name_the_argument(watcher, model, tmp_path):
    assert (watcher.info.reads_video, model.info.reads_video) == (True, False)
    with pytest.raises(fovea.InputError, match=r"^videos\[0\] is a video, and needs a model"):
        model.ask("What?", videos=clip())
    for videos, message in [
        ([clip(), clip(ending="mp4")[:-500]], r"^videos\[1\]: .*cut off"),
        (tmp_path / "gone.mp4", r"^videos\[0\]: .*gone.mp4"),
        (fovea.Frames([], 1), r"^videos\[0\]: .*no pictures"),
        (fovea.Frames(clip_frames(), 0), r"^videos\[0\].fps"),
    ]:
        with pytest.raises(fovea.InputError, match=message):
            watcher.ask("What?", videos=videos)
    with pytest.raises(TypeError, match=r"videos\[0\] must be .*fovea.Frames"):
        watcher.ask("What?", videos=clip_frames())
    path = write_clip(tmp_path / "a.mov")
    with pytest.raises(fovea.InputError, match="pathlib.Path"):
        watcher.chat([{"role": "user", "content": [{"type": "video", "video": f"file://{path}"}]}])
