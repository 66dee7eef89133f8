"""Makes up valid arguments for a tool, from the document's own examples where they hold."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import chain

from ..compiler.keywords import is_of
from ..runtime.catalog.model import Json, Schema, Tool
from ..runtime.catalog.schemas import ANNOTATIONS, Definitions, resolve, validator_for
from .patterns import text_matching

_FORMATS = {
    "date": "2026-01-31",
    "date-time": "2026-01-31T12:00:00Z",
    "time": "12:00:00Z",
    "email": "name@example.com",
    "uuid": "123e4567-e89b-42d3-a456-426614174000",
    "uri": "https://example.com",
    "url": "https://example.com",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "byte": "ZXhhbXBsZQ==",
    "duration": "P1D",
}
_NO_SAMPLE: Json = object()
_PLAIN = ANNOTATIONS | {"type", "format"}
_MOST_OPTIONAL_FIELDS = 3
_MOST_STEPS = 20_000
_LONGEST_EXAMPLE = 600


class Sampler:
    """Makes the arguments of a tool's example call."""

    def __init__(self, definitions: Definitions, optional_depth: int = 0) -> None:
        """Optional fields are filled in down to `optional_depth`."""
        self._definitions, self._optional_depth = definitions, optional_depth
        self._steps = 0

    def arguments(self, tool: Tool) -> dict[str, Json] | None:
        self._steps = 0
        schema = _with_examples(tool.exact_schema, tool.input_schema)
        # The document's example is of the body alone, so it is no sample of the whole call.
        examples = schema.pop("examples", ())
        found = self._value(schema, "", 0)
        if found is _NO_SAMPLE:
            return None
        for argument in tool.arguments:
            if argument.location == "path" and found.get(argument.name) in ("", ".", ".."):
                found[argument.name] = "example"
        for body in chain(examples, self._optional_bodies(tool, schema, found)):
            if validator_for(schema, self._definitions).is_valid(call := {**found, **body}):
                return call
        return dict(found)

    def _optional_bodies(self, tool: Tool, schema: Schema, found: Json) -> Iterator[Json]:
        """Where no field of the body is required, a call without any would still do nothing."""
        in_body = [each.name for each in tool.arguments if each.location in ("field", "body")]
        if not found.keys().isdisjoint(in_body):
            return
        shown = tool.input_schema.get("properties", {})
        offered = [name for name in in_body if name in schema["properties"]]
        current = [name for name in offered if not shown.get(name, {}).get("deprecated")]
        illustrated = [name for name in current if "examples" in shown.get(name, ())]
        for names in (illustrated[:_MOST_OPTIONAL_FIELDS], *([name] for name in current[:10])):
            # The sample is of the whole call, since one field may make others required.
            required = list(dict.fromkeys([*schema.get("required", ()), *names]))
            if names and (call := self._value({**schema, "required": required}, "", 0)):
                yield from [] if call is _NO_SAMPLE else [{**call, **found}]

    def _value(self, schema: Schema, name: str, depth: int) -> Json:
        self._steps += 1
        if depth > 16 or self._steps > _MOST_STEPS:
            return _NO_SAMPLE
        schema = resolve(schema, self._definitions)
        validator = None
        for candidate in self._candidates(schema, name, depth):
            if _PLAIN.issuperset(schema):
                if "type" not in schema or is_of(candidate, [schema["type"]]):
                    return candidate
                continue
            validator = validator or validator_for(schema, self._definitions)
            if candidate is not _NO_SAMPLE and validator.is_valid(candidate):
                return candidate
        return _NO_SAMPLE

    def _candidates(self, schema: Schema, name: str, depth: int) -> Iterator[Json]:
        for given in (*schema.get("examples", ()), schema.get("default"), *schema.get("enum", ())):
            if given not in (None, "", [], {}) and len(str(given)) < _LONGEST_EXAMPLE:
                yield given
        yield from schema.get("enum", ())
        kind = schema.get("type")
        if kind == "object":
            yield from self._objects(schema, depth)
        elif "anyOf" in schema:
            own = {key: value for key, value in schema.items() if key not in ("anyOf", "examples")}
            for branch in schema["anyOf"]:
                yield self._value({**own, **resolve(branch, self._definitions)}, name, depth + 1)
        elif kind == "array":
            yield from self._arrays(schema, name, depth)
        elif kind in ("integer", "number"):
            yield from _numbers(schema)
        elif kind in ("boolean", "null"):
            yield True if kind == "boolean" else None
        else:
            yield from _texts(schema, name)

    def _objects(self, schema: Schema, depth: int) -> Iterator[Json]:
        properties = schema.get("properties", {})
        required = list(schema.get("required", ()))
        optional = [name for name in properties if name not in required]
        if "base64" in optional and "text" in optional:
            yield {"text": "example", "filename": "example.txt"}
        choices = [optional] if depth < self._optional_depth else []
        if not required and depth > 0:
            choices.append(optional[: max(schema.get("minProperties", 0), 1)])
        choices += [[], optional]
        rules = [schema, *schema.get("allOf", ())]
        rules += [part for rule in rules for part in rule.get("then", {}).get("allOf", ())]
        unions = [resolve(b, self._definitions) for rule in rules for b in rule.get("anyOf", ())]
        if depth > 0 and not (properties or required or unions):
            yield from self._maps(schema, depth)
        for extra in choices:
            for branch in unions or [{}]:
                own = branch.get("properties", {})
                names = dict.fromkeys([*required, *branch.get("required", ()), *extra])
                values = {
                    name: self._value({**properties, **own}.get(name, {}), name, depth + 1)
                    for name in names
                }
                yield {name: value for name, value in values.items() if value is not _NO_SAMPLE}
                if "anyOf" in branch and isinstance(
                    inner := self._value(branch, "", depth + 1), dict
                ):
                    yield {k: v for k, v in {**values, **inner}.items() if v is not _NO_SAMPLE}
        yield from self._maps(schema, depth)

    def _maps(self, schema: Schema, depth: int) -> Iterator[Json]:
        others = schema.get("additionalProperties")
        value = self._value(others if isinstance(others, dict) else {}, "value", depth + 1)
        if value is not _NO_SAMPLE:
            count = min(schema.get("minProperties") or 1, 50)
            yield {f"key{at or ''}": value for at in range(count)}

    def _arrays(self, schema: Schema, name: str, depth: int) -> Iterator[Json]:
        items, count = schema.get("items", {}), min(max(schema.get("minItems", 0), 1), 200)
        leading = [self._value(each, name, depth + 1) for each in schema.get("prefixItems", ())]
        item = self._value(items, name, depth + 1)
        if item is not _NO_SAMPLE and not any(each is _NO_SAMPLE for each in leading):
            yield leading or [item] * count
            yield resolve(items, self._definitions).get("enum", [])[:count]
            if type(item) in (str, int):
                yield [item + type(item)(at) for at in range(count)]
                yield [type(item)(at + 1) for at in range(count)]
        yield []


def _with_examples(exact: Schema, shown: Schema) -> Schema:
    """A copy of the exact schema, with the examples that only the published one keeps."""
    schema = {**exact, "examples": shown["examples"]} if "examples" in shown else dict(exact)
    if "properties" in exact:
        schema["properties"] = {
            name: _with_examples(member, shown.get("properties", {}).get(name, {}))
            for name, member in exact["properties"].items()
        }
    if isinstance(exact.get("items"), dict):
        schema["items"] = _with_examples(exact["items"], shown.get("items", {}))
    return schema


def _numbers(schema: Schema) -> Iterator[Json]:
    low = schema.get("minimum", schema.get("exclusiveMinimum"))
    high = schema.get("maximum", schema.get("exclusiveMaximum"))
    step = schema.get("multipleOf", 1)
    yield from (1, step)
    if low is not None:
        yield from (math.ceil(low), (low // step + 1) * step, low)
    if high is not None:
        yield from (math.floor(high), math.floor(high) - 1, high)
    if low is not None and high is not None:
        yield low / 2 + high / 2


def _texts(schema: Schema, name: str) -> Iterator[Json]:
    least = min(schema.get("minLength", 0), 5000)
    if schema.get("format") in _FORMATS:
        yield _FORMATS[schema["format"]]
    yield (_FORMATS["email"] if name.lower().endswith("email") else "example").ljust(least, "x")
    yield "example"[: schema.get("maxLength", 7)]
    for repeats in (3, 1, 0, least, least // 2) if "pattern" in schema else ():
        yield text_matching(schema["pattern"], repeats)
    yield from _FORMATS.values()
