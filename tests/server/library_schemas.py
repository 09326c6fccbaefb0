"""Schemas as libraries write them: Pydantic's own, and ones in the style of Zod 3 and 4."""

import datetime
import enum
import ipaddress
import uuid
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import (
    UUID4,
    AfterValidator,
    AnyUrl,
    BaseModel,
    ConfigDict,
    EmailStr,
    Field,
    HttpUrl,
    IPvAnyAddress,
    NaiveDatetime,
    SecretStr,
    WithJsonSchema,
)

# Only some versions of Pydantic say what a Decimal's string must look like.
DECIMAL_TEXT = {"type": "string", "pattern": r"^(?!^[-+.]*$)[+-]?0*\d*\.?\d*$"}


class Currency(enum.StrEnum):
    EURO = "€"
    DOLLAR = "$"


class Line(BaseModel):
    name: str = Field(min_length=1, max_length=8)
    count: int = Field(gt=0, le=99)
    price: Annotated[Decimal, WithJsonSchema({"anyOf": [{"type": "number"}, DECIMAL_TEXT]})]
    discount: float | None = Field(default=None, gt=0, lt=1)


class Receipt(BaseModel):
    """What was bought."""

    model_config = ConfigDict(extra="forbid")

    number: str = Field(pattern=r"^[A-Z]{2}-\d{4}$", examples=["AB-1234"])
    currency: Currency = Field(description="As printed")
    lines: list[Line] = Field(min_length=1, max_length=2)
    cents: int = Field(multiple_of=5)


class Times(BaseModel):
    day: datetime.date
    moment: datetime.datetime
    clock: datetime.time
    span: datetime.timedelta
    local: NaiveDatetime = Field(json_schema_extra={"pattern": r"T[\d:]+$"})


class Scores(BaseModel):
    """Pydantic writes these bounds under its own names, which only it checks."""

    checked: Annotated[float, AfterValidator(float), Field(ge=0, le=5)]
    either: Annotated[int | float, Field(gt=0, lt=5)]


class Addresses(BaseModel):
    mail: EmailStr
    site: HttpUrl
    link: AnyUrl
    old: ipaddress.IPv4Address
    new: ipaddress.IPv6Address
    either: IPvAnyAddress


class Tokens(BaseModel):
    any_id: uuid.UUID
    random_id: UUID4
    data: bytes = Field(min_length=1, max_length=3)
    secret: SecretStr
    file: Path


class Point(NamedTuple):
    x: float
    y: float = 0


class Containers(BaseModel):
    pair: tuple[int, str]
    point: Point
    flags: set[Literal["a", "b", "c"]]
    counts: dict[str, int]
    by_currency: dict[Currency, bool]
    by_code: dict[Annotated[str, Field(pattern="^[a-z]{2}$")], int]
    anything: Any


class Cat(BaseModel):
    kind: Literal["cat"] = "cat"
    lives: int = Field(ge=0, le=9)


class Dog(BaseModel):
    kind: Literal["dog", "puppy"] = "dog"


class Family(BaseModel):
    pet: Annotated[Cat | Dog, Field(discriminator="kind")]
    child: "Family | None" = None


PYDANTIC_MODELS = [Receipt, Times, Scores, Addresses, Tokens, Containers, Family]

SAFE_INTEGER = {"type": "integer", "minimum": -9007199254740991, "maximum": 9007199254740991}


def strict(**properties: Any) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def formatted(name: str, pattern: str) -> dict[str, str]:
    return {"type": "string", "format": name, "pattern": pattern}


ZOD_SCHEMAS = {
    "zod3": {"$schema": "http://json-schema.org/draft-07/schema#"}
    | strict(
        name={"type": "string", "minLength": 1},
        alias={"$ref": "#/properties/name"},
        note={"anyOf": [{"not": {}}, {"type": ["string", "null"]}]},
        pair={
            "type": "array",
            "items": [{"type": "number"}, {"type": "boolean"}],
            "minItems": 2,
            "maxItems": 2,
        },
        rest={
            "type": "array",
            "items": [{"type": "null"}],
            "additionalItems": {"type": "integer"},
            "minItems": 1,
        },
        record={
            "type": "object",
            "additionalProperties": {"type": "number"},
            "propertyNames": {"enum": ["a", "b"]},
        },
        both={"allOf": [{"type": "string", "pattern": "^a"}, {"pattern": r"\.pdf$", "maxLength": 8}]},
    ),
    "draft4": {"$schema": "http://json-schema.org/draft-04/schema#"}
    | strict(
        share={
            "type": "number",
            "minimum": 0,
            "exclusiveMinimum": True,
            "maximum": 1,
            "exclusiveMaximum": True,
        }
    ),
    "zod4": {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    | strict(
        count=SAFE_INTEGER,
        pair={"type": "array", "prefixItems": [SAFE_INTEGER, {"type": "string", "const": "x"}]},
        record={"type": "object", "propertyNames": {"type": "string"}, "additionalProperties": {}},
        shape={
            "oneOf": [strict(kind={"const": "dot"}), strict(kind={"const": "line"}, size={"type": "number"})]
        },
    ),
    "zod4 formats": strict(
        mail=formatted(
            "email",
            r"^(?!\.)(?!.*\.\.)([A-Za-z0-9_'+\-\.]*)[A-Za-z0-9_+-]@([A-Za-z0-9][A-Za-z0-9\-]*\.)+[A-Za-z]{2,}$",
        ),
        id=formatted(
            "uuid",
            "^([0-9a-fA-F]{8}-[0-9a-fA-F]{4}-[1-8][0-9a-fA-F]{3}-[89abAB][0-9a-fA-F]{3}-[0-9a-fA-F]{12})$",
        ),
        moment=formatted(
            "date-time", r"^\d{4}-\d\d-\d\dT(?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d+)?)?(?:Z)$"
        ),
        clock=formatted("time", r"^(?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d+)?)?$"),
        span=formatted(
            "duration",
            r"^P(?:(\d+W)|(?!.*W)(?=\d|T\d)(\d+Y)?(\d+M)?(\d+D)?(T(?=\d)(\d+H)?(\d+M)?(\d+([.,]\d+)?S)?)?)$",
        ),
        host=formatted(
            "hostname",
            r"^(?=.{1,253}\.?$)[a-zA-Z0-9](?:[a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?(?:\.[a-zA-Z0-9](?:[-0-9a-zA-Z]{0,61}[0-9a-zA-Z])?)*\.?$",
        ),
        token=formatted("nanoid", "^[a-zA-Z0-9_-]{21}$"),
    ),
}
