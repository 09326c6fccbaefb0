"""Chats, and what transformers makes of them with each of a folder's templates."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from jinja2 import TemplateError
from transformers.utils.chat_template_utils import render_jinja_template


@dataclass(frozen=True)
class Turn:
    role: str
    parts: list[str | None]  # None is an image
    calls: tuple[tuple[str, str, str], ...] = ()  # id, name, arguments
    call_id: str = ""
    reasoning: str = ""


@dataclass(frozen=True)
class Chat:
    turns: list[Turn]
    ending: str = "new_answer"
    tools: str = ""
    variables: str = ""


TOOLS = '[{"type": "function", "function": {"name": "zoom", "description": "é \\"<s>\\"", "parameters": {}}}]'
ARGUMENTS = '{"z": 1, "a": [true, null, 1.0, 1e-7, -3, "é\\n"], "z": {"y": 2}}'
CALLS = (("call_1", "zoom", ARGUMENTS), ("call_2", "crop", '{"cut off": '))
RESULTS = [Turn("tool", ["done"], call_id="call_1"), Turn("tool", ["no"], call_id="call_2")]
NINE = ("call00009", "zoom", '{"by": 2}')  # Mistral's templates insist on ids of nine characters
QUESTION = Turn("user", ["a"])

CHATS = [
    Chat([Turn("user", ["Hello"])]),
    Chat([Turn("user", [None, " What is this? ", None, 'And "this"?\n'])]),
    Chat(
        [
            Turn("system", ["Be brief."]),
            Turn("user", ["é<s>"]),
            Turn("assistant", ["<think>a</think>\n\nb"]),
            Turn("user", [""]),
        ]
    ),
    Chat([Turn("user", ["a", "b"]), Turn("assistant", ["c"])], "closed_message"),
    Chat([QUESTION, Turn("user", ["b"])]),
    Chat([QUESTION, Turn("assistant", ["It is \n"])], "open_message"),
    Chat([QUESTION, Turn("assistant", ["b", "a"])], "open_message"),
    Chat([QUESTION], tools=TOOLS, variables='{"style": {"z": false, "a": 2.5}, "eos_token": "."}'),
    Chat([Turn("system", ["Look."]), QUESTION, Turn("assistant", ["Wait."], CALLS), *RESULTS], tools=TOOLS),
    Chat([QUESTION, Turn("assistant", [""], CALLS[:1]), Turn("tool", ["see", None], call_id="call_1")]),
    Chat([Turn("system", ["S", "T"]), Turn("user", ["a", None]), Turn("assistant", [" b "]), QUESTION]),
    Chat(
        [Turn("system", ["S"]), Turn("user", [None, "a"])], tools=TOOLS, variables='{"add_vision_id": true}'
    ),
    Chat([QUESTION, Turn("assistant", [""], (NINE,)), Turn("tool", ["1"], call_id=NINE[0])], tools=TOOLS),
]

NESTED = {
    "type": "object",
    "properties": {
        "Z": {"type": "string", "enum": ["b", "a"], "description": "Last", "nullable": True},
        "type": {"type": ["integer", "null"]},
        "list": {"type": "array", "items": {"type": ["string", "null"], "minLength": 1, "enum": ["é", None]}},
        "rows": {"type": "array", "items": {"properties": {"a": {"type": "number"}}, "required": ["a"]}},
        "map": {"type": "object", "additionalProperties": False},
        "pair": {"type": "object", "properties": {"b": {"anyOf": [True]}}, "required": ["b"]},
    },
    "required": ["Z", "list"],
}
NESTED_TOOLS = json.dumps(
    [
        {"type": "function", "function": tool}
        for tool in ({"name": "zoom", "parameters": NESTED}, {"name": "crop"})
    ]
)
TYPED = ("call_2", "crop", '{"b": false, "N": null, "s": " a\\n", "f": 1e20, "o": {}}')
AGENT = [
    Turn("system", ["S"]),
    Turn("user", [None, "a"]),
    Turn("assistant", ["b"], reasoning="Easy."),
    QUESTION,
    Turn("assistant", [""], (CALLS[0], TYPED), reasoning=" Look.\n"),
    *RESULTS,
]
THINKING = [
    "",
    '{"enable_thinking": true, "reasoning_effort": "low"}',
    '{"enable_thinking": false, "preserve_thinking": false}',
    '{"reasoning_effort": "high", "preserve_thinking": true}',
]
# Too long to record: only check_templates.py renders these.
AGENT_CHATS = [
    Chat(turns, tools=tools, variables=variables)
    for turns in (AGENT[1:2], AGENT[:4], AGENT, [*AGENT, Turn("assistant", ["c"], reasoning="So."), QUESTION])
    for tools in ("", NESTED_TOOLS)
    for variables in THINKING
]

# Continuing a message that is written twice, transformers leaves its own marker in the prompt.
REPEAT_THE_LAST_MESSAGE = {"parts_only.jinja"}


def render(source: str, messages: list[dict[str, Any]], chat: Chat = CHATS[0]) -> str | None:
    """None if the template fails."""
    try:
        rendered = render_jinja_template(
            [messages],
            tools=json.loads(chat.tools or "null"),
            chat_template=source,
            add_generation_prompt=chat.ending == "new_answer",
            continue_final_message=chat.ending == "open_message",
            **{"bos_token": "<s>", "eos_token": "</s>"} | json.loads(chat.variables or "{}"),
        )
    except (TemplateError, SyntaxError, TypeError, ValueError, ZeroDivisionError):
        return None
    return str(rendered[0][0])


def parsed_if_possible(arguments: str) -> Any:
    try:
        return json.loads(arguments)
    except json.JSONDecodeError:
        return arguments


def message(turn: Turn, form: str) -> dict[str, Any]:
    parts = [{"type": "image"} if part is None else {"type": "text", "text": part} for part in turn.parts]
    text = "\n".join(part or "" for part in turn.parts)
    result: dict[str, Any] = {"role": turn.role, "content": text if form == "text" else parts}
    if turn.calls:
        result["tool_calls"] = [
            {
                "id": call_id,
                "type": "function",
                "function": {"name": name, "arguments": parsed_if_possible(raw)},
            }
            for call_id, name, raw in turn.calls
        ]
    if turn.reasoning:
        result["reasoning_content"] = turn.reasoning
    if turn.call_id:
        result["tool_call_id"] = turn.call_id
    return result


def cases_of(source: str, chats: list[Chat]) -> list[dict[str, Any]]:
    """Each chat with its contents as parts, and also as strings if it has no image."""
    return [
        {
            **asdict(chat),
            "form": form,
            "output": render(source, [message(turn, form) for turn in chat.turns], chat),
        }
        for chat in chats
        for form in (["parts"] if any(None in turn.parts for turn in chat.turns) else ["parts", "text"])
    ]


def template_cases(folder: Path) -> list[dict[str, Any]]:
    closed = [chat for chat in CHATS if chat.ending != "open_message"]
    return [
        {"template": path.name, **case}
        for path in sorted(folder.glob("*.jinja"))
        for case in cases_of(path.read_text(), closed if path.name in REPEAT_THE_LAST_MESSAGE else CHATS)
    ]
