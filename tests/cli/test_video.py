"""Video in `run`, `chat`, `inspect`, `batch` and `bench`."""

import base64
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from cli_support import NO_PROXY, PHOTO, assert_refused, serve
from tiny import VIDEO_RELEASES
from video_support import clip, clip_frames, write_clip

SHORT = ("-n", 4, "--ignore-eos", "--temp", 0, "-t", 1)


@pytest.fixture
def model(tiny_model):
    return tiny_model.parent / "smolvlm2"


@pytest.fixture(autouse=True)
def folder_with_a_clip(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_clip(Path("a.mov"))


@pytest.fixture
def run(fovea, model):
    """The prompt's length and the answer's log-probabilities."""

    def answer(*args, **options):
        result = fovea("run", "-m", model, "--json", "--logprobs", 0, "-p", "What?", *SHORT, *args, **options)
        reply = json.loads(result.stdout)
        return reply["usage"]["prompt_tokens"], reply["choices"][0]["logprobs"]

    return answer


def test_a_clip_is_the_same_however_it_is_given(run):
    expected = run("--video", "a.mov")
    assert run("a.mov") == run("--image", "a.mov") == run("--video", "-", stdin=clip()) == expected
    for flag in ("--video", "--image"):
        assert run(flag, "/dev/stdin", stdin=clip()) == expected
    with serve(lambda *_: (200, clip())) as url:
        assert run(f"{url}/a", env=NO_PROXY) == expected
    other = run(write_clip(Path("b.mov"), seed=1))
    assert other[0] == expected[0]
    assert other != expected


@pytest.mark.parametrize("kind", VIDEO_RELEASES)
def test_flags_choose_the_frames_of_every_family(run, tiny_model, kind):
    def tokens(frames):
        flags = ("--video-fps", 4, "--video-max-frames", frames)
        return run("-m", tiny_model.parent / kind, "a.mov", *flags)[0]

    assert tokens(2) < tokens(4)


def test_a_gif_is_a_picture_unless_it_is_called_a_video(fovea, model):
    write_clip(Path("a.gif"))
    assert "only the first is read" in fovea("run", "-m", model, *SHORT, "a.gif").stderr
    assert "only the first is read" not in fovea("run", "-m", model, *SHORT, "--video", "a.gif").stderr


def test_a_clip_changes_the_default_model(fovea, tmp_path):
    def missing(*args):
        return fovea(*args, "--offline", env={"HF_HUB_CACHE": tmp_path}, check=False)

    for args in (("run", "a.mov"), ("run", "--video", "a.mov"), ("chat", "a.mov")):
        assert_refused(missing(*args), "SmolVLM2-256M-Video-Instruct")
    assert_refused(missing("run", PHOTO), "SmolVLM-256M-Instruct")


def test_mistakes_are_named(fovea, model, tiny_model):
    def refused(*args, **options):
        return fovea("run", "-m", model, "-p", "What?", *args, check=False, **options)

    Path("cut.mp4").write_bytes(clip(ending="mp4")[:-500])
    assert_refused(refused("cut.mp4"), "cut.mp4", "cut off")
    Path("list.m3u8").write_text("#EXTM3U\na.mov\n")
    assert_refused(refused("list.m3u8"), "list.m3u8", "is a playlist")
    assert_refused(refused("--video", PHOTO), "an image, not a video")
    assert_refused(refused("a.mov", "-m", tiny_model), "a.mov", "not video")
    assert_refused(refused("a.mov", "--video-max-tokens", 1), "raise --video-max-tokens")
    assert_refused(refused("gone.mp4"), "there is no file gone.mp4", status=2)
    assert_refused(refused("--video", "-", "--image", "-"), "only once", status=2)


def test_chat_attaches_a_clip_in_three_ways(fovea, model):
    def chat(lines, *flags):
        return fovea("chat", "-m", model, *SHORT, *flags, stdin=lines.encode())

    expected = fovea("run", "-m", model, *SHORT, "What?", "a.mov").stdout
    by_command = chat("/video a.mov\nWhat?\n")
    assert "attached a.mov (64x48, 3.0 s)" in by_command.stderr
    assert by_command.stdout == expected
    assert chat("What? a.mov\n").stdout == chat("What?\n", "--video", "a.mov").stdout == expected
    assert chat("What?\n").stdout != expected


def test_chat_without_video_keeps_a_path_as_text_and_refuses_the_command(fovea, tiny_model):
    result = fovea("chat", "-m", tiny_model, *SHORT, stdin=b"/video a.mov\nWhat? a.mov\n", check=False)
    assert "not video" in result.stderr
    assert "1 of the messages and commands failed" in result.stderr
    assert result.stdout == fovea("run", "-m", tiny_model, *SHORT, "-p", "What? a.mov").stdout


def test_inspect_describes_a_clip_and_draws_its_frames(fovea, model):
    assert json.loads(fovea("inspect", "a.mov", "--json", "--save", "first.png").stdout) == {
        **{"format": "mp4", "codec": "png", "width": 64, "height": 48},
        **{"frames": 12, "fps": 4, "seconds": 3},
    }
    assert np.array_equal(Image.open("first.png"), clip_frames()[0])
    flags = ("-m", model, "--video-fps", 1)
    found = json.loads(fovea("inspect", "a.mov", *flags, "--json", "--tiles", "frames.png").stdout)
    assert (found["sampled_frames"], found["tiles"]) == ([0, 5, 11], 3)
    assert Image.open("frames.png").width > 2 * found["frame_width"]
    assert f"video tokens  {found['video_tokens']}\n" in fovea("inspect", "a.mov", *flags).stdout


def test_batch_gives_a_clip_a_row_and_resumes_while_its_frames_are_the_same(fovea, model):
    def batch(*flags):
        command = ("batch", ".", "-m", model, "-p", "What?", *SHORT, "--image-max-tokens", 64, *flags)
        return fovea(*command, "-o", "out.jsonl", check=False).stderr

    Image.fromarray(clip_frames()[0]).save("b.png")
    Path("cut.mp4").write_bytes(clip(ending="mp4")[:-500])
    assert "2 answered, 0 resumed, 1 failed" in batch()
    first, _, last = map(json.loads, Path("out.jsonl").read_text().split("\n")[:-1])
    alone = fovea("run", "-m", model, *SHORT, "--image-max-tokens", 64, "What?", "a.mov").stdout
    assert (first["file"], first.get("page"), first["answer"] + "\n") == ("./a.mov", None, alone)
    assert "cut off" in last["error"]
    assert "0 answered, 2 resumed" in batch()
    assert "1 answered, 1 resumed" in batch("--video-max-frames", 1)
    write_clip(Path("a.mov"), seed=1)
    assert "1 answered, 1 resumed" in batch()


def test_batch_warns_of_a_clip_that_was_reduced_also_when_it_resumes(fovea, model):
    for _ in range(2):
        fovea("batch", "a.mov", "-m", model, "-p", "What?", *SHORT, "-c", 128, "-o", "out.jsonl")
        assert json.loads(Path("out.jsonl").read_text())["warning"].count("reduced from") == 1


def test_batch_without_video_takes_a_clip_for_a_stray_file(fovea, tiny_model):
    Image.fromarray(clip_frames()[0]).save("b.png")
    result = fovea("batch", ".", "-m", tiny_model, "-p", "What?", *SHORT, check=False)
    stray, picture = map(json.loads, result.stdout.split("\n")[:-1])
    assert stray == {"file": "./a.mov", "error": "not a PDF or a picture"}
    assert "answer" in picture


def test_bench_sends_a_peer_the_clip_in_llama_servers_form(fovea, model, run):
    requests = []

    def peer(_, body):
        requests.append(json.loads(body))
        timings = {"predicted_n": requests[-1]["max_tokens"], "predicted_ms": 0.001}
        return 200, json.dumps({"usage": {"prompt_tokens": 1}, "timings": timings}).encode()

    flags = ("--video", "a.mov", "--video-fps", 1)
    with serve(peer) as url:
        more = ("-p", "What?", "-n", 2, "--runs", 1, "-t", 1, "--json", "--peer", url)
        own = json.loads(fovea("bench", "-m", model, *flags, *more, env=NO_PROXY).stdout)["fovea"]
    assert (own["video_frames"], own["width"], own["prompt_tokens"]) == (3, 64, run(*flags)[0])
    part = {"type": "input_video", "input_video": {"data": base64.b64encode(clip()).decode()}}
    assert requests[-1]["messages"][0]["content"][0] == part
    assert requests[-1]["cache_prompt"] is False
