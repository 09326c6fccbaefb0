"""A clip in each of its forms, its budget, and the guards on it."""

import os
from pathlib import Path

import pytest

from api_support import CHAT, Api, ask, encoded, picture, trace, wait_until
from cli_support import serve
from server_process import data_url
from video_support import FPS, as_png, clip, clip_frames

pytest_plugins = ["api_fixtures"]

MODEL = "smolvlm2"
FIELD = "messages[0].content[0].video_url.url"


def video_url(url):
    return {"type": "video_url", "video_url": {"url": url}}


def video_part(data):
    return video_url(data_url(data, "video/mp4"))


def frame_list(frames):
    return video_url("data:video/jpeg;base64," + ",".join(encoded(as_png(frame)) for frame in frames))


@pytest.fixture(scope="module")
def media(tmp_path_factory):
    folder = tmp_path_factory.mktemp("media")
    (folder / "in").mkdir()
    for path in ("in/a.mov", "outside.mov"):
        (folder / path).write_bytes(clip())
    (folder / "in/link.mov").symlink_to(folder / "outside.mov")
    (folder / "in/large.mov").write_bytes(clip() + (2**21).to_bytes(4) + b"free" + bytes(2**21 - 8))
    return folder / "in"


@pytest.fixture(scope="module")
def watcher(family_api, media):
    limits = ("--max-videos", 2, "--max-images", 12, "--max-download-size", 1, "--video-max-frames", 6)
    return family_api(MODEL, "--media-path", media, "--allowed-media-domains", "127.0.0.1", *limits)


def count(server, part, **fields):
    content = [{**part, "type": "input_video"}, {"type": "input_text", "text": "What?"}]
    messages = [{"role": "user", "content": content}]
    return server.post("/v1/responses/input_tokens", input=messages, **fields)["input_tokens"]


@pytest.mark.cpu_only
def test_every_form_of_a_clip_gives_one_answer(watcher):
    url = data_url(clip(), "video/quicktime")
    reply = watcher.chat(ask(video_url(url), "What?"))
    with serve(lambda *_: (200, clip())) as site:
        for part in [
            {"type": "video_url", "video_url": url},
            {"type": "input_video", "input_video": {"data": encoded(clip())}},
            {"type": "input_video", "input_video": {"url": f"{site}/a"}},
            {"type": "input_video", "video_url": url},
            {"type": "video", "video": url},
            {"type": "image_url", "image_url": {"url": "file://a.mov"}},
            {"type": "file", "file": {"file_data": url}},
            video_url("file://large.mov"),
        ]:
            assert trace(watcher.chat(ask(part, "What?"))) == trace(reply), part
    assert trace(watcher.chat(ask(video_part(clip(1)), "What?"))) != trace(reply)
    assert count(watcher, video_url(url)) == reply.usage.prompt_tokens


@pytest.mark.cpu_only
def test_lists_of_frames_are_the_clip_that_they_came_from(watcher):
    expected = trace(watcher.chat(ask(video_part(clip()), "What?"), video_fps=1))
    rate = {"media_io_kwargs": {"video": {"fps": FPS}}}
    assert trace(watcher.chat(ask(frame_list(clip_frames()), "What?"), video_fps=1, **rate)) == expected
    urls = {"type": "video", "video": [data_url(as_png(frame)) for frame in clip_frames()], "fps": FPS}
    assert trace(watcher.chat(ask(urls, "What?"), video_fps=1)) == expected
    with watcher.growth() as grown:
        watcher.chat(ask(frame_list(clip_frames(2, 5))), **rate)
    assert grown["fovea:frames_decoded_total"] == 5


def test_a_request_chooses_its_frames_within_the_servers_limit(watcher):
    def sampled(**fields):
        return watcher.post("/v1/inspect", url=encoded(clip()), **fields)["video"]["sampled_frames"]

    assert (
        sampled(video_fps=1) == sampled(media_io_kwargs={"video": {"fps": 1, "num_frames": -1}}) == [0, 5, 11]
    )
    assert sampled(video_max_frames=2) == sampled(media_io_kwargs={"video": {"num_frames": 2}}) == [0, 11]
    assert len(sampled(video_fps=FPS, video_max_frames=12)) == 6
    tokens = watcher.post("/v1/inspect", url=encoded(clip()), video_max_frames=2)["image_tokens"]
    assert sampled(video_max_tokens=tokens) == [0, 11]
    part = video_part(clip())
    assert (
        count(watcher, {**part, "fps": 2})
        == count(watcher, part, video_fps=2)
        > count(watcher, part, video_fps=1)
    )


def test_another_chat_about_a_clip_encodes_nothing(watcher):
    question = ask(video_part(clip(3)), "What?")
    with watcher.growth() as first:
        watcher.chat(question)
    with watcher.growth() as second:
        watcher.chat([{"role": "system", "content": "Be brief."}, *question])
    for name in ("fovea:frames_decoded_total", "fovea:tiles_encoded_total"):
        assert first[name] > second[name] == 0


def test_a_raw_prompt_has_a_marker_for_a_clip(watcher):
    messages = ask(video_part(clip()), "What?")
    text = watcher.post("/apply-template", messages=messages)["prompt"]
    reply = watcher.complete({"prompt_string": text, "multimodal_data": [encoded(clip())]})
    assert reply["tokens"] == [token for token, _ in trace(watcher.chat(messages))]


def test_only_a_model_that_reads_video_says_so_and_takes_it(watcher, api):
    for server, reads_video in ((watcher, True), (api, False)):
        assert server.get("/props")["modalities"]["video"] is reads_video
        modalities = server.get("/v1/models")["data"][0]["architecture"]["input_modalities"]
        assert ("video" in modalities) is reads_video
    for part in (video_part(clip()), clip()):
        assert "needs a model that reads video" in api.refusal(CHAT, messages=ask(part))["message"]


def test_bad_clips_are_refused_by_their_field(watcher):
    with serve(lambda *_: (200, bytes(2**20 + 1))) as site:
        for part, cause in [
            (video_part(clip(ending="mp4")[:-500]), "cut off"),
            (video_part(picture(0)), "an image, not a video"),
            (video_part(b"#EXTM3U\na.mov\n"), "playlist"),
            (video_url("file://link.mov"), "no such file"),
            (video_url("file://../outside.mov"), "no such file"),
            (video_url(site), "larger than the limit"),
            (video_url(site.replace("127.0.0.1", "localhost")), "--allowed-media-domains"),
            (video_url("data:video/jpeg;base64,AAAA,*"), "frame 0"),
            (frame_list(clip_frames(count=13)), "has 13 frames, and --max-images allows 12"),
            (frame_list([clip_frames()[0], clip_frames()[0][:16]]), "one size"),
        ]:
            error = watcher.refusal(CHAT, messages=ask(part))
            assert (error["param"], cause in error["message"]) == (FIELD, True), error
    part = video_part(clip())
    assert "--max-videos allows 2" in watcher.refusal(CHAT, messages=ask(part, clip(), part))["message"]
    assert watcher.refusal(CHAT, messages=ask(part), video_max_tokens=1)["param"] == FIELD
    for key in ("video_start", "nframes"):
        assert watcher.refusal(CHAT, messages=ask({**part, key: 2}))["param"].endswith(f"content[0].{key}")
    assert watcher.refusal(CHAT, messages=ask(part), video_fps=0)["param"] == "video_fps"
    assert watcher.refusal(CHAT, messages=ask("What?"), videos=[encoded(clip())])["param"] == "videos"
    indices = {"video": {"frames_indices": [0]}}
    assert "frames_indices" in watcher.refusal(CHAT, messages=ask(part), media_io_kwargs=indices)["param"]


def test_urls_are_guarded_by_default_and_a_variable_sets_the_rate(start_server, site, media):
    server = Api(start_server(model=MODEL, env={"LLAMA_ARG_VIDEO_FPS": 0.7}))
    assert "--media-allow-private-urls" in server.refusal(CHAT, messages=ask(video_url(site.url)))["message"]
    assert not site.visits
    assert "--media-path" in server.refusal(CHAT, messages=ask(video_url(f"file://{media}/a.mov")))["message"]
    assert server.post("/v1/inspect", url=encoded(clip()))["video"]["sampled_frames"] == [0, 11]


def test_opening_a_clip_holds_a_place_until_the_client_leaves(start_server, tmp_path):
    decoder, pid_file = tmp_path / "decoder", tmp_path / "pid"
    decoder.write_text(f"#!/bin/sh\necho $$ >{pid_file}\nexec /bin/sleep 600\n")
    decoder.chmod(0o755)
    flags = ("--parallel", 1, "--max-queue", 0)
    server = Api(start_server(*flags, model=MODEL, env={"FOVEA_VIDEO_DECODER": os.fspath(decoder)}))
    with server.send(CHAT, messages=ask(video_part(clip()))):
        wait_until(lambda: pid_file.exists() and pid_file.read_text().endswith("\n"))
        server.refusal(CHAT, 429, messages=ask(video_part(clip())))
    wait_until(lambda: not Path("/proc", pid_file.read_text().strip()).exists())
    wait_until(lambda: server.http.post(CHAT, json={"messages": ask("Hi"), "max_tokens": 1}).is_success)
