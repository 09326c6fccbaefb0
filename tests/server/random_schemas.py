"""Seeded schemas over every keyword that fovea enforces. Each can be satisfied."""

import random
from typing import Any

Schema = dict[str, Any]

KEYS = ["id", "name", "names", "total", "é", 'a"b', "a/b", "", "n1", "x y", "kind\n"]
CONSTANTS = [
    None,
    True,
    False,
    0,
    1,
    -2.5,
    1e21,
    "",
    "a",
    "ab",
    'q"\\',
    "é😀",
    "\n",
    [],
    [1, "a"],
    {"k": [None]},
]
FORMATS = [
    "date",
    "time",
    "date-time",
    "duration",
    "uuid",
    "email",
    "uri",
    "uri-reference",
    "hostname",
    "ipv4",
    "ipv6",
    "json-pointer",
]
ATOMS = [
    "a",
    "é",
    '"',
    r"\\",
    r"\n",
    r"\.",
    ".",
    r"\d",
    r"\D",
    r"\w",
    r"\W",
    r"\s",
    r"\S",
    "[a-f0-9]",
    r"[^\w-]",
    r"[^\s@]",
    r"\x01",
    r"[\u00e0-\u00ff]",
]
ONE_OF_EACH_TYPE = ["null", "boolean", "number", "string", "array", "object"]


class RandomSchema:
    def __init__(self, seed: int):
        self.random = random.Random(seed)
        self.definitions: dict[str, Schema] = {}

    def whole(self) -> Schema:
        schema = self.object(3) if self.chance(0.6) else self.value(3)
        return {**schema, "$defs": self.definitions}

    def chance(self, probability: float = 0.5) -> bool:
        return self.random.random() < probability

    def some(self, **keywords: Any) -> Schema:
        return {name: value for name, value in keywords.items() if self.chance()}

    def value(self, depth: int) -> Schema:
        scalars = [
            self.integer,
            self.number,
            self.string,
            self.pattern,
            self.format,
            self.constants,
            self.types,
        ]
        nested = [
            self.object,
            self.dictionary,
            self.array,
            self.tuple,
            self.set,
            self.any_of,
            self.one_of,
            self.tagged,
            self.all_of,
            self.reference,
            self.tree,
        ]
        if depth > 0 and self.chance(0.7):
            return self.random.choice(nested)(depth - 1)
        return self.random.choice(scalars)() | self.some(title="T", description="D")

    def ends(self, low: float, high: float) -> Schema:
        lower = self.random.choice(["minimum", "exclusiveMinimum"])
        upper = self.random.choice(["maximum", "exclusiveMaximum"])
        return {name: end for name, end in [(lower, low), (upper, high)] if self.chance(0.8)}

    def integer(self) -> Schema:
        step = self.random.choice([2, 3, 7, 10, 25, 60, 1000])
        low = self.random.randint(-9, 9) * 10 ** self.random.randint(0, 12)
        high = low + step + self.random.randint(1, 10 ** self.random.randint(1, 12))
        return {"type": "integer"} | self.ends(low, high) | self.some(multipleOf=step)

    def number(self) -> Schema:
        if self.chance(0.2):
            return {"type": "number", "multipleOf": self.random.choice([0.125, 0.25, 0.5, 5])} | self.ends(
                -7.3, 12
            )
        scale = 10.0 ** self.random.choice([-25, -3, -1, 0, 0, 2, 17, 25])
        low = self.random.randint(-99, 99) * scale
        return {"type": "number"} | self.ends(low, low + self.random.choice([1e-9, 0.1, 1, 150]) * scale)

    def string(self) -> Schema:
        least = self.random.randint(0, 4)
        return {"type": "string"} | self.some(minLength=least, maxLength=least + self.random.randint(0, 6))

    def regex(self, repeats: list[str], depth: int = 1) -> str:
        """No open repeat is within another, which would make Python backtrack for ever."""

        def piece() -> str:
            if depth > 0 and self.chance(0.3):
                return f"({self.regex(['', '?'], 0)}|{self.regex([''], 0)})" + self.random.choice(
                    ["", "?", "{2}"]
                )
            return self.random.choice(ATOMS) + self.random.choice(repeats)

        return "".join(piece() for _ in range(self.random.randint(1, 3)))

    def pattern(self) -> Schema:
        if self.chance(0.3):
            return {"type": "string", "pattern": f"^{self.regex(['', '?', '{2}', '{1,3}'])}$"}
        # Without a length, a random model might never write what the pattern waits for.
        start = self.random.choice(["", "^", "^(?!zz)", "^(?=.*7).?", "^(ab|c)+"])
        pattern = start + self.regex(["", "?", "*", "+", "{2,}"]) + self.random.choice(["", "$"])
        return {"type": "string", "pattern": pattern, "maxLength": 20}

    def format(self) -> Schema:
        if self.chance(0.2):
            return {"type": "string", "format": "date", "pattern": "-(29|3.)$"}
        return {"type": "string", "format": self.random.choice(FORMATS)} | self.some(
            minLength=4, maxLength=40
        )

    def constants(self) -> Schema:
        if self.chance(0.3):
            return {"const": self.random.choice(CONSTANTS)}
        values = [*self.random.sample(CONSTANTS, 5), "sure"]
        return {"enum": values} | self.some(type=["string", "integer"], minLength=2, minimum=1, maxItems=1)

    def types(self) -> Schema:
        names = self.random.sample(ONE_OF_EACH_TYPE, self.random.randint(1, 3))
        return {"type": names} | self.some(maxLength=3, maxItems=2, maxProperties=1, exclusiveMaximum=0)

    def object(self, depth: int) -> Schema:
        keys = self.random.sample(KEYS, self.random.randint(1, 4))
        required = [key for key in keys if self.chance(0.6)]
        properties: dict[str, Any] = {key: self.value(depth - 1) for key in keys}
        schema = {"type": "object", "properties": properties, "required": required}
        if self.chance(0.2):
            properties["never"] = self.random.choice(
                [False, {"not": {}}, {"type": "integer", "minimum": 1, "maximum": 0}]
            )
        if self.chance(0.2):
            least = self.random.randint(0, len(keys))
            schema |= {"minProperties": least, "maxProperties": max(least, len(required))}
        return schema | self.some(additionalProperties=self.random.choice([False, True, self.integer()]))

    def dictionary(self, depth: int) -> Schema:
        keys = self.random.choice(
            [
                {},
                {"required": ["undeclared"]},
                {"propertyNames": {"enum": KEYS[:3]}},
                {"propertyNames": {"pattern": "^[a-c]+$", "maxLength": 2}},
                {"patternProperties": {r"^n\d?$": self.integer(), "^.1": self.string()}},
            ]
        )
        schema = {"type": "object", "additionalProperties": self.value(depth)}
        return schema | keys | self.some(minProperties=1, maxProperties=2)

    def array(self, depth: int) -> Schema:
        least = self.random.randint(0, 2)
        return {"type": "array", "items": self.value(depth)} | self.some(minItems=least, maxItems=least + 1)

    def tuple(self, depth: int) -> Schema:
        prefix = [self.value(depth) for _ in range(self.random.randint(1, 3))]
        rest = self.random.choice([False, self.value(0)])
        return {"type": "array", "prefixItems": prefix} | self.some(items=rest, minItems=1, maxItems=2)

    def set(self, _: int) -> Schema:
        items = self.random.choice(
            [{"type": ["boolean", "null"]}, {"enum": self.random.sample(CONSTANTS, 4)}]
        )
        return {"type": "array", "items": items, "uniqueItems": True} | self.some(minItems=2, maxItems=3)

    def any_of(self, depth: int) -> Schema:
        return {
            "anyOf": [
                self.value(depth),
                self.random.choice([{"type": "null"}, {"not": {}}, self.value(depth)]),
            ]
        }

    def one_of(self, depth: int) -> Schema:
        return {"oneOf": [self.number(), self.pattern(), self.array(depth), {"const": True}]}

    def tagged(self, depth: int) -> Schema:
        def option(tag: str) -> Schema:
            properties = {"tag": {"const": tag}, "value": self.value(depth)}
            return self.define({"type": "object", "properties": properties})

        needs_tag = self.random.choice([{"required": ["tag"]}, {"discriminator": {"propertyName": "tag"}}])
        return {"oneOf": [option(tag) for tag in "abc"]} | needs_tag

    def all_of(self, depth: int) -> Schema:
        first = {
            "properties": {"a": {"type": "integer", "multipleOf": 4}, "b": self.value(depth)},
            "required": ["b"],
        }
        second = {"properties": {"a": {"anyOf": [{"maximum": -50}, {"multipleOf": 6}]}}, "required": ["a"]}
        return {"type": "object", "allOf": [self.define(first), second]}

    def define(self, schema: Schema) -> Schema:
        name = f"d{len(self.definitions)}"
        self.definitions[name] = schema
        return {"$ref": f"#/$defs/{name}"}

    def reference(self, depth: int) -> Schema:
        if self.chance():
            return self.define({"type": "string", "minLength": 1}) | {"maxLength": 2}
        return self.define(self.value(depth))

    def tree(self, _: int) -> Schema:
        properties = {"value": self.value(0)}
        node = self.define({"type": "object", "properties": properties, "required": ["value", "next"]})
        properties["next"] = {
            "anyOf": [node, {"type": "null"}, {"type": "array", "items": node, "maxItems": 1}]
        }
        return node
