"""What the tests of tool calls and of reasoning share."""

from dataclasses import dataclass, field
from typing import Any

from api_support import Api


@dataclass
class Reply:
    text: str = ""
    calls: list[tuple[str, str]] = field(default_factory=list)
    reasoning: str = ""
    finish: str = "stop"


def tool(name: str, properties: dict[str, Any] | None = None, **more: Any) -> dict[str, Any]:
    if properties is not None:
        more["parameters"] = {
            "type": "object",
            "properties": properties,
            "required": list(properties),
            "additionalProperties": False,
        }
    return {"type": "function", "function": {"name": name, **more}}


def create(api: Api, messages: Any, stream: bool = False, **fields: Any) -> Any:
    extra = {"temperature": 0, "max_tokens": 300, **fields}
    return api.openai.chat.completions.create(model="any", messages=messages, stream=stream, extra_body=extra)


def whole(choice: Any) -> Reply:
    message = choice.message
    return Reply(
        message.content or "",
        [(call.function.name, call.function.arguments) for call in message.tool_calls or []],
        getattr(message, "reasoning_content", None) or "",
        choice.finish_reason,
    )


def streamed(chunks: Any) -> Reply:
    reply = Reply()
    for choice in (choice for chunk in chunks for choice in chunk.choices):
        reply.text += choice.delta.content or ""
        reply.reasoning += getattr(choice.delta, "reasoning_content", None) or ""
        reply.finish = choice.finish_reason
        for call in choice.delta.tool_calls or []:
            if call.id:
                reply.calls.append((call.function.name, ""))
            name, arguments = reply.calls[call.index]
            reply.calls[call.index] = name, arguments + (call.function.arguments or "")
    return reply


def answer(api: Api, messages: Any, **fields: Any) -> Reply:
    """The reply, which must be the same whole and streamed."""
    reply = whole(create(api, messages, **fields).choices[0])
    assert streamed(create(api, messages, stream=True, **fields)) == reply
    return reply
