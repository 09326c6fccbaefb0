"""What Codex, Claude Code and Ollama's clients send."""

import io
import json

import pytest
from PIL import Image

from api_support import CHAT, GREEDY, ask, encoded, file_object, image_part, message, picture, trace
from block_support import (
    CITY,
    COUNT,
    MESSAGES,
    RESPONSES,
    input_image,
    media_block,
    outline,
    respond,
    response_events,
    send_message,
    text_block,
    user,
)
from document_files import write_pdf
from tiny.templates import hermes

pytest_plugins = ["api_fixtures", "block_support"]

INPUT_TOKENS = "/v1/responses/input_tokens"
PATCH = {
    "type": "custom",
    "name": "patch",
    "format": {"type": "grammar", "syntax": "lark", "definition": "a"},
}
SEARCH = {"type": "tool_search", "execution": "client", "description": "Finds.", "parameters": CITY}


def function(name):
    return {"type": "function", "name": name, "parameters": CITY}


def group(name, *tools):
    return {"type": "namespace", "name": name, "description": f"All about {name}.", "tools": list(tools)}


def called(reply):
    return [(item.get("namespace"), item["name"]) for item in reply["output"] if "call_id" in item]


@pytest.fixture(scope="module")
def editor(family_api, scripted_model):
    """Calls a custom tool, and then a tool search."""
    script = [
        '<tool_call>\n{"name": "patch", "arguments": {"input": ',
        r'"+ a\n- \"b\""}}' + "\n</tool_call>",
        '\n<tool_call>\n{"name": "tool_search", "arguments": {"city": ',
        '"Oslo"}}\n</tool_call>',
    ]
    return family_api(scripted_model(script, "smolvlm", ordinary=True, template=hermes()))


def test_functions_in_a_namespace(caller):
    tools = [group("sky", function("weather")), function("clock")]
    reply = respond(caller, input="Hi", tools=tools)
    assert called(reply) == [("sky", "weather"), (None, "clock")]
    assert called(response_events(caller, input="Hi", tools=tools)[-1]["response"]) == called(reply)


@pytest.mark.parametrize("namespace", [None, "home", "work"])
def test_one_name_in_several_namespaces(api, namespace):
    find = {
        "type": "function",
        "name": "find",
        "parameters": {"type": "object", "additionalProperties": False},
    }
    tools = [group("home", find), find, group("work", find)]
    choice = {"type": "function", "name": "find", "namespace": namespace}
    reply = api.post(RESPONSES, input="Hi", tools=tools, tool_choice=choice, max_output_tokens=200)
    assert called(reply) == [(namespace, "find")]


def test_custom_tools_and_a_tool_search(editor):
    reply = respond(editor, input="Hi", tools=[PATCH, SEARCH])
    patch, search = reply["output"]
    assert (patch["type"], patch["name"], patch["input"]) == ("custom_tool_call", "patch", '+ a\n- "b"')
    assert (search["type"], search["arguments"]) == ("tool_search_call", {"city": "Oslo"})

    events = response_events(editor, input="Hi", tools=[PATCH, SEARCH])
    assert outline(events)[2:-1] == [
        *(
            "output_item.added",
            "custom_tool_call_input.delta",
            "custom_tool_call_input.done",
            "output_item.done",
        ),
        *("output_item.added", "output_item.done"),
    ]
    assert events[3]["delta"] == events[4]["input"] == patch["input"]


def test_the_next_turn_repeats_the_calls_as_the_model_wrote_them(editor):
    tools = [PATCH, SEARCH]
    first = respond(editor, input=[user("Again")], tools=tools)
    patch, search = first["output"]
    outputs = [
        {"type": "custom_tool_call_output", "call_id": patch["call_id"], "output": "Done"},
        {"type": "tool_search_output", "call_id": search["call_id"], "tools": []},
    ]
    plain = [
        {
            "type": "function_call",
            "call_id": call["call_id"],
            "name": name,
            "arguments": json.dumps(arguments),
        }
        for call, name, arguments in (
            (patch, "patch", {"input": patch["input"]}),
            (search, "tool_search", search["arguments"]),
        )
    ] + [
        {"type": "function_call_output", "call_id": call["call_id"], "output": text}
        for call, text in ((patch, "Done"), (search, "No tool was found."))
    ]
    usage = respond(editor, input=[user("Again"), *plain], tools=tools)["usage"]
    second = respond(editor, input=[user("Again"), patch, search, *outputs], tools=tools)["usage"]
    assert second["input_tokens_details"]["cached_tokens"] == usage["input_tokens"] - 1


def test_tools_that_come_as_items(caller):
    found = {"type": "tool_search_output", "call_id": "1", "tools": [group("sky", function("weather"))]}
    items = [
        {"type": "additional_tools", "role": "developer", "tools": [SEARCH, function("clock")]},
        user("Hi"),
        *[{"type": "tool_search_call", "call_id": "1", "arguments": {"city": "Oslo"}}, found] * 2,
    ]
    assert called(respond(caller, input=items)) == [("sky", "weather"), (None, "clock")]


def test_hosted_tools_are_left_out_with_a_notice(api):
    plain = {"input": "Hi", "tools": [function("weather")], "max_output_tokens": 1}
    hosted = [{"type": "web_search"}, function("weather"), {"type": "image_generation"}]
    reply = api.http.post(RESPONSES, json=plain | {"tools": hosted, "text": {"verbosity": "low"}})
    assert reply.json()["usage"]["input_tokens"] == api.post(INPUT_TOKENS, **plain)["input_tokens"]
    for words in ("tools[0] (web_search)", "tools[2] (image_generation)", "text.verbosity"):
        assert words in reply.headers["Fovea-Notice"]
    chosen = plain | {"tools": hosted, "tool_choice": {"type": "web_search"}}
    assert api.refusal(RESPONSES, **chosen)["param"] == "tool_choice.type"


def test_anthropics_server_tools_are_left_out_beside_others(api):
    plain = {"messages": [user("Hi")], "tools": [{"name": "weather", "input_schema": CITY}]}
    tools = [*plain["tools"], {"type": "web_search_20250305", "name": "web_search"}]
    reply = api.http.post(COUNT, json=plain | {"tools": tools})
    assert reply.json() == api.post(COUNT, **plain)
    assert "tools[1] (web_search)" in reply.headers["Fovea-Notice"]


def require_same_messages(api, sent, meant):
    length = api.post(COUNT, **meant)["input_tokens"]
    send_message(api, max_tokens=1, **meant)
    usage = send_message(api, max_tokens=1, **sent)["usage"]
    assert (usage["input_tokens"], usage["cache_read_input_tokens"]) == (1, length - 1)


def test_a_result_of_references_is_text(api):
    def chat(content):
        call = {"type": "tool_use", "id": "1", "name": "find", "input": {}}
        result = {"type": "tool_result", "tool_use_id": "1", "content": content}
        return {"messages": [user("Hi"), {"role": "assistant", "content": [call]}, user(result)]}

    references = [{"type": "tool_reference", "tool_name": name} for name in ("save", "load")]
    require_same_messages(api, chat(references), chat("save\nload"))
    found = {"type": "search_result", "title": "Tulips", "source": "notes", "content": [text_block("Red")]}
    require_same_messages(api, chat([found]), chat("Tulips\nnotes\nRed"))


def test_the_billing_header_is_left_out(api):
    header = "x-anthropic-billing-header: cc_version=2.1.37.0d9; cc_entrypoint=cli; cch=fa690;"
    meant = {"system": "Be brief.", "messages": [user("Hi")]}
    for system in (
        [text_block(header), text_block("Be brief.")],
        f"{header}\nBe brief.",
        f"{header}Be brief.",
    ):
        require_same_messages(api, meant | {"system": system}, meant)
    proxied = [message("system", header), message("system", header, "Be brief."), *ask(header)]
    expected = [message("system", "Be brief."), *ask(header)]
    prompt = api.post("/apply-template", messages=proxied)
    assert prompt == api.post("/apply-template", messages=expected)
    assert prompt["prompt"].count(header) == 1


@pytest.mark.parametrize(
    ("escapes", "text"),
    [
        (r"a\ud83c b", "a\ufffd b"),
        (r"\uDF89", "\ufffd"),
        (r"\ud83c\ud83c\udf89\udf89\ud83c", "\ufffd\U0001f389\ufffd\ufffd"),
        (r"\ud83c\u0041\\ud83c\\\ud83c", "\ufffdA\\ud83c\\\ufffd"),
    ],
)
def test_half_an_emoji_becomes_a_replacement_character(api, escapes, text):
    tokens = api.http.post("/tokenize", content=f'{{"content": "{escapes}"}}').json()
    assert tokens == api.post("/tokenize", content=text)


def test_half_an_emoji_on_each_route(api):
    half = "Done \ud83c"
    body = {"max_tokens": 1, "prompt": half}
    for path, fields in {
        CHAT: {"messages": [user(half)]},
        MESSAGES: {"messages": [user(half)]},
        RESPONSES: {"input": half, "prompt": None},
        "/v1/embeddings": {"input": half},
        "/completion": {},
        "/v1/ocr": {"url": encoded(picture(1))},
    }.items():
        assert api.http.post(path, content=json.dumps(body | fields)).status_code == 200, path


def test_half_an_emoji_in_the_arguments_of_an_earlier_call(api):
    def prompt(word):
        call = {"id": "1", "function": {"name": "say", "arguments": json.dumps({"word": word})}}
        return api.post("/apply-template", messages=[user("Hi"), {"role": "assistant", "tool_calls": [call]}])

    assert prompt("\ud83c") == prompt("\ufffd")


def test_a_messages_images_come_before_its_text(api):
    pictures = [picture(1), picture(2)]
    sent = {"role": "user", "content": "Which?", "images": [encoded(data) for data in pictures]}
    assert trace(api.chat([sent])) == trace(api.chat(ask(*pictures, "Which?")))


@pytest.mark.parametrize("key", ["images", "image", "image_url"])
def test_pictures_anywhere_else_are_refused_by_name(api, key):
    stray = {key: [encoded(picture(1))]}
    for path, param, body in (
        (CHAT, key, {"messages": [user("Hi")], **stray}),
        ("/completion", key, {"prompt": "Hi", **stray}),
        ("/completion", f"prompt.{key}", {"prompt": {"prompt_string": "Hi", **stray}}),
        (RESPONSES, f"input[0].{key}", {"input": [user("Hi") | stray]}),
        (MESSAGES, f"messages[0].{key}", {"messages": [user("Hi") | stray]}),
    ):
        assert api.refusal(path, **body)["param"] == param


def test_every_page_of_a_tiff_is_seen(api, family_api):
    pages = [picture(seed) for seed in (1, 2, 3)]
    first, *rest = (Image.open(io.BytesIO(page)) for page in pages)
    first.save(file := io.BytesIO(), "TIFF", save_all=True, append_images=rest)
    tiff = file.getvalue()
    expected = api.chat(ask(*pages))
    assert trace(api.chat(ask(tiff))) == trace(expected)
    length = expected.usage.prompt_tokens
    assert api.post(INPUT_TOKENS, input=[user(input_image(tiff))])["input_tokens"] == length
    assert api.post(COUNT, messages=[user(media_block(tiff))])["input_tokens"] == length
    assert "3 pages" in family_api("smolvlm", "--max-images", 2).refusal(CHAT, messages=ask(tiff))["message"]


def test_a_pdf_sent_as_a_picture_is_read_as_a_file(api, tmp_path):
    pdf = write_pdf(tmp_path / "a.pdf", ["One", "Two"]).read_bytes()
    as_file = api.chat(ask({"type": "file", "file": file_object(pdf)}))
    assert trace(api.chat(ask(image_part(pdf)))) == trace(as_file)
    reply = respond(api, input=[user(input_image(pdf))], **GREEDY)
    assert reply["usage"]["input_tokens"] == as_file.usage.prompt_tokens


def test_a_history_with_another_servers_hosted_tools_goes_on(api):
    def count(path, **body):
        return api.post(path, **body)["input_tokens"]

    ask, said = {"role": "user", "content": "Hi"}, {"type": "text", "text": "Hello"}
    search = [
        {"type": "server_tool_use", "id": "a", "name": "web_search", "input": {"query": "hi"}},
        {"type": "web_search_tool_result", "tool_use_id": "a", "content": []},
    ]
    counts = [
        count("/v1/messages/count_tokens", messages=[ask, {"role": "assistant", "content": blocks}, ask])
        for blocks in ([said], [*search, said])
    ]
    assert counts[0] == counts[1]
    path = "/v1/responses/input_tokens"
    assert count(path, input=[ask, {"type": "image_generation_call", "id": "a"}]) == count(path, input=[ask])
    shell = {"type": "local_shell_call", "call_id": "a", "action": {"type": "exec", "command": ["ls"]}}
    output = {"type": "function_call_output", "call_id": "a", "output": "x"}
    assert count(path, input=[ask, shell, output]) > count(path, input=[ask])
