"""What a model answers."""

import json
from collections.abc import Generator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, Self, TypeAlias, cast

from fovea.errors import Error, InputError

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    Parsed = TypeVar("Parsed", default=Any)
else:
    from typing import TypeVar

    Parsed = TypeVar("Parsed")

Schema: TypeAlias = type[Parsed] | Mapping[str, Any]


def json_schema_of(schema: object) -> object:
    if schema is None or isinstance(schema, Mapping):
        return schema
    if isinstance(schema, type) and hasattr(schema, "model_json_schema"):
        return schema.model_json_schema()
    raise TypeError(f"schema must be a Pydantic class or a dict, not {schema!r}")


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: str  # JSON


@dataclass(frozen=True)
class Answer(Generic[Parsed]):
    text: str
    #: With a schema, the probability of each field's least likely token.
    confidence: dict[str, float]
    #: As the server's /v1/chat/completions would reply, with `usage`, `timings` and any `logprobs`.
    reply: dict[str, Any] = field(repr=False)
    schema: Schema[Parsed] | None = field(default=None, repr=False)
    #: Only from Model.map, with errors="return".
    error: Error | None = None

    def __str__(self) -> str:
        return self.text

    @property
    def message(self) -> dict[str, Any]:
        """The assistant's message, to append to the messages of the next turn."""
        return dict(self.reply["choices"][0]["message"])

    @property
    def finish_reason(self) -> Literal["stop", "length", "tool_calls"]:
        return cast(Literal["stop", "length", "tool_calls"], self.reply["choices"][0]["finish_reason"])

    @property
    def reasoning(self) -> str:
        return str(self.message.get("reasoning_content", ""))

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [ToolCall(call["id"], **call["function"]) for call in self.message.get("tool_calls", [])]

    @cached_property
    def parsed(self) -> Parsed:
        """An instance of the schema's class, or plain JSON values if the schema is a dict."""
        if self.error:
            raise self.error
        if self.finish_reason == "length":
            raise InputError("the answer was cut short, so it cannot be parsed; raise max_tokens or context")
        try:
            value = json.loads(self.text)
        except ValueError:
            reason = "pass a schema" if self.schema is None else "it calls a tool, or `stop` cut it short"
            raise InputError(f"the answer is not JSON: {reason}") from None
        validate = getattr(self.schema, "model_validate_json", None)
        return cast(Parsed, validate(self.text) if validate else value)


class Stream(Generic[Parsed]):
    """Yields an answer's text in pieces. Closing or dropping it stops the model."""

    def __init__(self, events: Generator[tuple[str, Any], None, None], schema: Schema[Parsed] | None) -> None:
        self._events = events
        self._schema = schema
        self._answer: Answer[Parsed] | None = None

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> str:
        for kind, value in self._events:
            if kind == "item":
                return str(value)
            self._answer = Answer(**value, schema=self._schema)
        raise StopIteration

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._events.close()

    @property
    def answer(self) -> Answer[Parsed]:
        """Waits for the end, and gives the whole answer."""
        for _ in self:
            pass
        if self._answer is None:
            raise Error("the stream has no answer, since it failed or was closed before its end")
        return self._answer
