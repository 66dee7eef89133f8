"""Settles a schema's types and values, where documents leave them out or get them wrong."""

from __future__ import annotations

from ..runtime.catalog.model import Json, Schema
from ..runtime.values import jsontext
from ..spec.model import RaisedSchema

_OF_NUMBERS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "format")
BY_TYPE = {
    "string": ("minLength", "maxLength", "pattern", "format"),
    "number": _OF_NUMBERS,
    "integer": _OF_NUMBERS,
    "array": ("items", "prefixItems", "contains", "minItems", "maxItems", "uniqueItems"),
    "object": (
        *("properties", "required", "additionalProperties", "patternProperties", "propertyNames"),
        *("minProperties", "maxProperties", "dependentRequired", "dependentSchemas"),
    ),
}
TYPED_KEYWORDS = frozenset(key for keys in BY_TYPE.values() for key in keys)
FLOORS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
CEILINGS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
NULL: Schema = {"type": "null"}
_KINDS = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array"}


def kind_of(value: Json) -> str:
    return "null" if value is None else _KINDS.get(type(value), "object")


def is_of(value: Json, kinds: list[str]) -> bool:
    kind = "integer" if isinstance(value, float) and value.is_integer() else kind_of(value)
    return kind in kinds or (kind == "integer" and "number" in kinds)


def settle_types(schema: RaisedSchema) -> list[str]:
    """Removes `type` from the schema and returns the types; corrects `enum` to match them."""
    kinds: list[str] = schema.pop("type", [])
    if schema.get("format") == "int-or-string":
        del schema["format"]
        return ["integer", "string"]
    if not kinds and ("properties" in schema or "additionalProperties" in schema):
        kinds = ["object"]
    elif not kinds and "items" in schema:
        kinds = ["array"]
    elif not kinds and schema.get("format") == "binary":
        kinds = ["string"]
    if "enum" not in schema:
        return kinds
    values = [value for value in schema["enum"] if value is not None]
    if len(values) < len(schema["enum"]):
        schema["nullable"] = True
    if not values:
        del schema["enum"]
        return ["null"]
    if kinds == ["array"] and not any(isinstance(value, list) for value in values):
        del schema["enum"]
        schema["items"] = {"allOf": [schema.get("items", {}), {"enum": values}]}
        return kinds
    values = [retyped(value, kinds) for value in values]
    schema["enum"] = list({repr(value): value for value in values}.values())
    if kinds and all(is_of(value, kinds) for value in values):
        return [kind for kind in kinds if any(is_of(value, [kind]) for value in values)]
    value_kinds = list(dict.fromkeys(map(kind_of, values)))
    return [kind for kind in value_kinds if kind != "integer" or "number" not in value_kinds]


def retyped(value: Json, kinds: list[str]) -> Json:
    """`1` among strings is `"1"`, and `"1"` among integers is `1`."""
    if not kinds or is_of(value, kinds) or isinstance(value, dict | list):
        return value
    if "string" in kinds:
        return jsontext.scalar_text(value)
    parsed = jsontext.loads(value) if isinstance(value, str) else None
    return parsed if isinstance(parsed, int) and is_of(parsed, kinds) else value


def for_type(schema: Schema, kind: str) -> Schema:
    own = BY_TYPE.get(kind, ())
    typed = {"type": kind}
    typed |= {key: each for key, each in schema.items() if key in own or key not in TYPED_KEYWORDS}
    if "enum" in schema:
        return {**typed, "enum": [value for value in schema["enum"] if is_of(value, [kind])]}
    return typed
