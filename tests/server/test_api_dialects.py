"""One conversation is one prompt, whether it comes as a chat, as Responses items or as Anthropic's blocks."""

import pytest
from openai.types import Completion, CreateEmbeddingResponse, Model
from openai.types.chat import ChatCompletion, ChatCompletionChunk

from api_support import CHAT, FAMILIES, GREEDY, ask, file_object, image_part, message, picture
from block_support import (
    CITY,
    COUNT,
    input_image,
    media_block,
    respond,
    send_message,
    strictly,
    text_block,
    user,
)
from document_files import write_pdf
from server_process import data_url
from tiny import KINDS

pytest_plugins = ["api_fixtures", "block_support"]

PHOTO, MAP = picture(11), picture(12)
WEATHER = {"name": "weather", "description": "Today's"}


def require_one_prompt(api, chat, responses=None, messages=None, recomputed=1):
    """Only a prompt with the same tokens and pixels finds all but its last token in the cache."""
    expected = api.post(CHAT, **GREEDY, **chat)
    text, length = expected["choices"][0]["message"]["content"], expected["usage"]["prompt_tokens"]
    if responses:
        reply = respond(api, **GREEDY, **responses)
        assert reply["usage"]["input_tokens"] == length
        assert reply["usage"]["input_tokens_details"]["cached_tokens"] == length - recomputed
        assert reply["output"][-1]["content"][0]["text"] == text
    if messages:
        reply = send_message(api, **GREEDY, **messages)
        assert reply["usage"]["input_tokens"] == recomputed
        assert reply["usage"]["cache_read_input_tokens"] == length - recomputed
        assert api.post(COUNT, **messages) == {"input_tokens": length}
        assert reply["content"][-1]["text"] == text


@pytest.mark.parametrize("family", [family for family in FAMILIES if KINDS[family].takes_system_prompt])
def test_a_chat_with_pictures(family_api, family):
    said = {"role": "assistant", "content": "Noise."}
    require_one_prompt(
        family_api(family),
        {"messages": [message("system", "Look.\n\nBe brief."), *ask(PHOTO, "And?"), said, *ask("More", MAP)]},
        {
            "instructions": "Look.",
            "input": [
                {"role": "developer", "content": "Be brief."},
                user(input_image(PHOTO), text_block("And?", "input_text")),
                {"type": "message", "role": "assistant", "content": [text_block("Noise.", "output_text")]},
                user(text_block("More", "input_text"), input_image(MAP, detail="auto")),
            ],
        },
        {
            "system": [
                text_block("Look."),
                text_block("Be brief.") | {"cache_control": {"type": "ephemeral"}},
            ],
            "messages": [
                user(media_block(PHOTO), text_block("And?")),
                said,
                user("More"),
                user({"type": "image", "source": {"type": "url", "url": data_url(MAP)}}),
            ],
            "metadata": {"user_id": "1"},
        },
        KINDS[family].recomputed_tokens,
    )


@pytest.mark.parametrize("model", ["smolvlm", "qwen3vl", "scripted"])
def test_a_round_of_tools(family_api, caller, model):
    calls = {"a": "Oslo", "b": "Bern"}
    functions = {id_: {"name": "weather", "arguments": f'{{"city":"{city}"}}'} for id_, city in calls.items()}
    chat = [
        user("Hi"),
        {
            "role": "assistant",
            "reasoning_content": "Hmm.",
            "content": "Wait.",
            "tool_calls": [{"id": id_, "function": function} for id_, function in functions.items()],
        },
        message("tool", "Map:", MAP) | {"tool_call_id": "a"},
        {"role": "tool", "tool_call_id": "b", "content": "Error: closed"},
        user("So?"),
    ]
    items = [
        user("Hi"),
        {"type": "reasoning", "summary": [], "content": [text_block("Hmm.", "reasoning_text")]},
        {"role": "assistant", "content": "Wait."},
        *({"type": "function_call", "call_id": id_, **function} for id_, function in functions.items()),
        {
            "type": "function_call_output",
            "call_id": "a",
            "output": [text_block("Map:", "input_text"), input_image(MAP)],
        },
        {"type": "function_call_output", "call_id": "b", "output": "Error: closed"},
        user("So?"),
    ]
    uses = [
        {"type": "tool_use", "id": id_, "name": "weather", "input": {"city": x}} for id_, x in calls.items()
    ]
    turns = [
        user("Hi"),
        {
            "role": "assistant",
            "content": [{"type": "thinking", "thinking": "Hmm."}, text_block("Wait."), *uses],
        },
        user(
            {"type": "tool_result", "tool_use_id": "a", "content": [text_block("Map:"), media_block(MAP)]},
            {"type": "tool_result", "tool_use_id": "b", "content": "closed", "is_error": True},
            text_block("So?"),
        ),
    ]
    no_calls = {"logit_bias": [['\n<tool_call>\n{"name": "weather", "arguments": {"city": ', False]]}
    more = no_calls if model == "scripted" else {}
    require_one_prompt(
        caller if model == "scripted" else family_api(model),
        {
            "messages": chat,
            "tools": [{"type": "function", "function": WEATHER | {"parameters": CITY}}],
            **more,
        },
        {"input": items, "tools": [{"type": "function", **WEATHER, "parameters": CITY}], **more},
        {"messages": turns, "tools": [WEATHER | {"input_schema": CITY}], **more},
    )


def test_thinking_can_be_turned_off(caller):
    require_one_prompt(
        caller,
        {"messages": ask("Quick"), "chat_template_kwargs": {"enable_thinking": False}},
        {"input": "Quick", "reasoning": {"effort": "none"}},
        {"messages": ask("Quick"), "thinking": {"type": "disabled"}},
    )


def test_documents(api, tmp_path):
    pdf = write_pdf(tmp_path / "a.pdf", ["One " * 90, "Two " * 90]).read_bytes()
    note = {"type": "document", "title": "Note", "source": {"type": "text", "data": "Paid."}}
    texts = [text_block(text, "input_text") for text in ("Note\n", "Paid.")]
    require_one_prompt(
        api,
        {"messages": ask({"type": "file", "file": file_object(pdf)}, "Note\n", "Paid.")},
        {"input": [user({"type": "input_file", **file_object(pdf)}, *texts)]},
        {"messages": [user(media_block(pdf, "document"), note)]},
    )


def test_low_detail(api):
    large = picture(13, (300, 300))
    chat = {"messages": ask(image_part(large, detail="low"))}
    require_one_prompt(api, chat, {"input": [user(input_image(large, detail="low"))]})
    require_one_prompt(
        api, chat, {"input": [user({"type": "input_file", "file_url": data_url(large), "detail": "low"})]}
    )


def test_only_anthropics_route_continues_a_final_answer_without_repeating_it(api):
    turns = [user("Count"), {"role": "assistant", "content": "One,"}]
    continued = api.chat(turns).choices[0].message.content
    assert "One," + send_message(api, messages=turns, **GREEDY)["content"][0]["text"] == continued
    require_one_prompt(api, {"messages": turns, "add_generation_prompt": True}, {"input": turns})


def test_the_older_routes_fit_the_clients_types(caller, api):
    tools = [
        {"type": "function", "function": {"name": name, "parameters": CITY}} for name in ("weather", "clock")
    ]
    chat = {
        "messages": ask("Hi"),
        "tools": tools,
        "logprobs": True,
        "stream_options": {"include_usage": True},
    }
    assert strictly(ChatCompletion, caller.post(CHAT, **chat))["choices"][0]["finish_reason"] == "tool_calls"
    for chunk in caller.events(CHAT, **chat, return_progress=True)[:-1]:
        strictly(ChatCompletionChunk, chunk)
    strictly(Completion, api.post("/v1/completions", prompt="Hi", logprobs=2, **GREEDY))
    strictly(CreateEmbeddingResponse, api.post("/v1/embeddings", input="Hi"))
    strictly(Model, api.get("/v1/models")["data"][0])
