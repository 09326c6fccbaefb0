"""The package answers as the program and the server do, whatever form its pictures have."""

import base64
import io
import json
from pathlib import Path

import numpy as np
import pydantic
import pytest
from PIL import Image

import fovea
from api_support import picture
from cli_support import PHOTO, serve
from ocr_support import make_pdf, prose
from reply_support import tool
from tiny.templates import hermes

TRACED = {"max_tokens": 4, "ignore_eos": True, "logprobs": True, "top_logprobs": 0}
PIXELS = np.random.default_rng(0).integers(0, 256, (40, 60, 4), np.uint8)
RGB = PIXELS[..., :3]


def trace(reply):
    return [(token["id"], token["logprob"]) for token in reply["choices"][0]["logprobs"]["content"]]


def seen(model, *images):
    return trace(model.ask("What?", images, **TRACED).reply)


def saved(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def test_it_answers_as_the_program_does(model, ask):
    expected = ask("--image", PHOTO, "-p", "What?", "--system", "Be brief.", "--logprobs", 0)
    answer = model.ask("What?", [PHOTO], system="Be brief.", **TRACED | {"max_tokens": 8})
    assert trace(answer.reply) == trace(expected)
    assert answer.text == str(answer) == expected["choices"][0]["message"]["content"].removeprefix(" ")
    assert answer.finish_reason == "length"


def test_every_form_of_a_picture_is_the_same(model, tmp_path):
    data = saved(Image.fromarray(RGB))
    path = tmp_path / "a\udcff.png"
    path.write_bytes(data)
    expected = seen(model, data)
    url = "data:image/png;base64," + base64.b64encode(data).decode()
    with Image.open(path) as opened, serve(lambda *_: (200, data)) as site:
        for form in [
            path,
            str(path),
            bytearray(data),
            memoryview(data),
            opened,
            RGB,
            RGB.copy("F"),
            url,
            site,
        ]:
            assert seen(model, form) == expected, type(form)
    assert trace(model.ask("What?", RGB, **TRACED).reply) == expected
    assert trace(model.ask("What?", np.stack([RGB, RGB]), **TRACED).reply) == seen(model, data, data)
    assert seen(model, RGB[..., ::-1]) != expected


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGBA", "I;16"])
def test_a_pillow_image_is_read_as_its_file_is(model, mode):
    wide = Image.fromarray(PIXELS[..., 0].astype(np.uint16) * 257)
    data = saved(wide if mode == "I;16" else Image.fromarray(PIXELS).convert(mode))
    assert seen(model, Image.open(io.BytesIO(data))) == seen(model, data)


def test_a_transparent_shade_does_not_clip_16_bit_greys(model):
    shades = PIXELS[..., 0].astype(np.uint16) * 257
    data = saved(Image.fromarray(shades), transparency=int(shades[0, 0]))
    assert seen(model, Image.open(io.BytesIO(data))) == seen(model, data)


@pytest.mark.parametrize("channels", [0, slice(1), slice(2), slice(4)])
def test_arrays_may_be_grey_or_transparent(model, channels):
    array = PIXELS[..., channels]
    assert seen(model, array) == seen(model, saved(Image.fromarray(array.squeeze())))


def test_a_pillow_image_is_turned_upright(model):
    exif = Image.Exif()
    exif[274] = 6
    turned = Image.open(io.BytesIO(saved(Image.fromarray(RGB), exif=exif)))
    assert seen(model, turned) == seen(model, np.rot90(RGB, -1))


def test_every_page_of_a_pdf_is_a_picture(model, tmp_path):
    def tokens(pages):
        pdf = make_pdf(str(tmp_path / f"{pages}.pdf"), prose(pages))
        return model.ask("What?", [pdf], max_tokens=1).reply["usage"]["prompt_tokens"]

    assert tokens(2) > tokens(1)


def test_a_chat_takes_pictures_in_the_place_of_urls(model):
    for part in [{"url": RGB}, Image.fromarray(RGB)]:
        content = [{"type": "image_url", "image_url": part}, {"type": "text", "text": "What?"}]
        assert trace(model.chat([{"role": "user", "content": content}], **TRACED).reply) == seen(model, RGB)


def test_a_string_in_a_chat_names_no_file_or_private_address(model, tiny_model):
    def chat(url, asked=model):
        return asked.chat([{"role": "user", "images": [url]}], max_tokens=1)

    for url in [str(PHOTO), PHOTO.as_uri(), "attachment:0"]:
        with pytest.raises(fovea.InputError, match=r"^messages\[0\].images\[0\]: .*pathlib.Path$"):
            chat(url)
    with serve(lambda *_: (200, picture(0))) as site:
        with pytest.raises(fovea.InputError, match="allow_private_urls"):
            chat(site)
        assert chat(site, fovea.Model(tiny_model, threads=1, allow_private_urls=True)).finish_reason


def test_a_stream_is_the_answer_in_pieces(scripted_model):
    model = fovea.Model(scripted_model([" Hello", ", wörld", "!"], "smolvlm"), threads=1)
    for prompt in ["Hi", [{"role": "user", "content": "Hi"}]]:
        stream = model.stream(prompt)
        assert list(stream) == ["Hello", ", wörld", "!"]
        assert (stream.answer.text, stream.answer.finish_reason) == ("Hello, wörld!", "stop")
    with model.stream("Hi") as stream:
        assert next(stream) == "Hello"
    with pytest.raises(fovea.Error, match="closed"):
        _ = stream.answer


def test_tools_are_called_and_answered(scripted_model):
    script = ["<tool_", 'call>\n{"name": "weather", "arguments": {"city": "Oslo"}}\n</tool', "_call>"]
    model = fovea.Model(scripted_model(script, "smolvlm", ordinary=True, template=hermes()), threads=1)
    tools = [tool("weather", {"city": {"type": "string"}})]
    messages = [{"role": "user", "content": "Hi"}]
    answer = model.chat(messages, tools=tools)
    (call,) = answer.tool_calls
    assert (call.name, json.loads(call.arguments)) == ("weather", {"city": "Oslo"})
    assert answer.finish_reason == "tool_calls"
    messages += [answer.message, {"role": "tool", "tool_call_id": call.id, "content": "Rain"}]
    usage = model.chat(messages, tools=tools).reply["usage"]
    assert usage["prompt_tokens"] > answer.reply["usage"]["total_tokens"]


class Receipt(pydantic.BaseModel):
    shop: str
    total: int


def test_a_schema_is_a_class_or_a_dict(scripted_model, caplog):
    script = ['{"shop": "', "Ada", '", "total": ', "12", "}"]
    model = fovea.Model(scripted_model(script, "smolvlm", ordinary=True, doubtful=["12"]), threads=1)
    answer = model.ask("Read.", [RGB], schema=Receipt)
    assert answer.parsed == Receipt(shop="Ada", total=12)
    # The doubtful token's logit is 0.25 above the stop token's.
    assert answer.confidence == pytest.approx({"shop": 1, "total": 1 / (1 + np.exp(-0.25))}, abs=0.03)
    assert "logprobs" not in answer.reply["choices"][0]
    plain = model.ask("Read.", [RGB], max_tokens=1)
    assert answer.reply["usage"]["prompt_tokens"] > plain.reply["usage"]["prompt_tokens"]
    assert model.ask("Read.", schema=Receipt.model_json_schema()).parsed == {"shop": "Ada", "total": 12}
    assert [row.parsed for row in model.map("Read.", [RGB, RGB], schema=Receipt)] == [answer.parsed] * 2
    with pytest.raises(fovea.InputError, match="raise max_tokens"):
        _ = model.ask("Read.", schema=Receipt, max_tokens=2).parsed

    assert not caplog.messages
    model.ask("Read.", schema={"properties": {"paid": {"type": "boolean"}}, "required": ["paid"]})
    assert "paid" in caplog.text


def test_map_gives_the_answers_of_ask_in_order(model):
    pictures = [picture(seed) for seed in range(5)]
    traces = [trace(answer.reply) for answer in model.map("What?", pictures, parallel=3, **TRACED)]
    assert traces == [seen(model, each) for each in pictures]
    assert list(model.map("What?", [])) == []


def test_map_takes_pictures_as_it_needs_them(model):
    pictures = iter([RGB] * 100)
    next(model.map("What?", pictures, parallel=2, max_tokens=1))
    assert len(list(pictures)) > 90


def test_a_bad_picture_costs_only_its_own_answer(model):
    pictures = [RGB, b"junk", Path("none.png"), RGB.astype(float), RGB]
    answers = list(model.map("What?", pictures, errors="return", **TRACED))
    names = [answer.error and str(answer.error).partition(":")[0] for answer in answers]
    assert names == [None, "images[1]", "images[2]", "images[3]", None]
    assert "float64" in str(answers[3].error)
    assert trace(answers[4].reply) == seen(model, RGB)
    with pytest.raises(fovea.InputError, match=r"^images\[1\]"):
        list(model.map("What?", pictures, max_tokens=1))


@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        ({"images": [RGB, "none.png"]}, fovea.InputError, r"^images\[1\]: .*none.png"),
        ({"images": [b"junk"], "system": "Hi"}, fovea.InputError, r"^images\[0\]: "),
        ({"images": [picture(0)[:200]]}, fovea.InputError, r"^images\[0\]: "),
        ({"images": [RGB.transpose(2, 0, 1)]}, fovea.InputError, r"^images\[0\]: .*\(3, 40, 60\)"),
        ({"images": [RGB[:0]]}, fovea.InputError, r"^images\[0\]: "),
        ({"images": [3]}, TypeError, r"^images\[0\] must be a path"),
        ({"prompt": None}, TypeError, "^prompt must be a str"),
        ({"prompt": "a " * 50_000}, fovea.ContextError, r"^prompt \(\d+ tokens\)"),
        ({"top_p": 2}, fovea.InputError, "^top_p must be from 0 to 1"),
        ({"temperature": float("nan")}, fovea.InputError, "^temperature must be finite"),
        ({"max_token": 2}, TypeError, "'max_token'"),
        ({"schema": int}, TypeError, "^schema must be"),
        ({"schema": {"type": "nothing"}}, fovea.InputError, "^schema cannot be used"),
        ({"tools": [{"function": {}}]}, fovea.InputError, r"^tools\[0\].function.name"),
    ],
)
def test_an_error_names_the_argument(model, arguments, kind, message):
    with pytest.raises(kind, match=message):
        model.ask(**{"prompt": "What?", "max_tokens": 1, **arguments})
