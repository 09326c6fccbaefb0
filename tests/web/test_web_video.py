"""Attaching a clip."""

from playwright.sync_api import expect

from video_support import write_clip


def test_a_clip_is_previewed_sent_and_saved(visit, shared_server, tmp_path):
    tab = visit(shared_server("-n", 4, "--ignore-eos", "-t", 1, model="smolvlm2").url)
    tab.choose("Attach images, videos or PDFs", write_clip(tmp_path / "a.mp4"))
    tab.drop(write_clip(tmp_path / "b.mov"))
    expect(tab.page.locator(".attachment img").nth(1)).to_have_js_property("naturalWidth", 64)
    expect(tab.page.locator(".cost").first).to_contain_text("0:03 video")
    tab.button("Remove b.mov").click()
    question = tab.ask("What happens?")["messages"][0]
    assert question["content"][0]["video_url"]["url"].startswith("data:video/mp4;base64,")
    expect(tab.answer.locator(".facts")).to_contain_text("4 tokens")

    tab.page.reload()
    expect(tab.page.locator(".question .cost")).to_contain_text("0:03 video")
    assert tab.ask("And then?")["messages"][0] == question


def test_a_model_without_video_refuses_a_dropped_clip(visit, greeter, tmp_path):
    tab = visit(greeter.url, statuses=[400])
    expect(tab.button("Attach images or PDFs")).to_be_visible()
    tab.drop(write_clip(tmp_path / "a.mp4"))
    expect(tab.notices).to_contain_text("needs a model that reads video")
