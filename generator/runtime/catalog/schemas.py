"""Walking and compiling the catalog's JSON Schemas."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping

import jsonschema_rs

from .model import Schema

REF_PREFIX = "#/$defs/"
ONE_SCHEMA = ("items", "additionalProperties", "propertyNames", "contains")
CONDITIONS = ("not", "if", "then", "else")
SCHEMA_LISTS = ("anyOf", "oneOf", "allOf", "prefixItems")
SCHEMA_MAPS = ("properties", "patternProperties", "dependentSchemas")
NESTING = frozenset(ONE_SCHEMA + CONDITIONS + SCHEMA_LISTS + SCHEMA_MAPS)
ANNOTATIONS = frozenset({"title", "description", "default", "examples", "deprecated"})
ANY_FIELD, ANY_LIST = "*", "[]"
"""Among the names of fields, these stand for every field, and for every list."""
BASE64_FORMATS = ("byte", "base64", "base64url")

Definitions = Mapping[str, Schema]


def reference_to(name: str) -> Schema:
    return {"$ref": REF_PREFIX + name}


def target_of(schema: Schema) -> str:
    reference: str = schema["$ref"]
    return reference.removeprefix(REF_PREFIX)


def resolve(schema: Schema, definitions: Definitions) -> Schema:
    """The schema that a `$ref` names, merged with the keywords beside the `$ref`."""
    while "$ref" in schema:
        beside = {key: value for key, value in schema.items() if key != "$ref"}
        schema = {**definitions[target_of(schema)], **beside}
    return schema


def branches(schema: Schema, definitions: Definitions) -> list[Schema]:
    """The branches of a union, however nested. Any other schema is its only branch."""
    found, pending, seen = [], [schema], set()
    while pending:
        node = pending.pop()
        if "$ref" in node:
            if node["$ref"] in seen:
                continue
            seen.add(node["$ref"])
        node = resolve(node, definitions)
        if "anyOf" in node and "type" not in node:
            pending += reversed(node["anyOf"])
        else:
            found.append(node)
    return found


def members(schema: Schema, definitions: Definitions) -> dict[str, list[Schema]]:
    """Every property that an object may have, with each schema that describes it."""
    found: dict[str, list[Schema]] = {}
    pending, seen = [schema], set()
    for node in pending:
        if "$ref" in node and node["$ref"] not in seen:
            seen.add(node["$ref"])
            pending.append(definitions[target_of(node)])
        for name, member in node.get("properties", {}).items():
            found.setdefault(name, []).append(member)
        pending += [*node.get("anyOf", ()), *node.get("allOf", ())]
    return found


def is_base64(schema: Schema) -> bool:
    return schema.get("format") in BASE64_FORMATS and schema.get("type") == "string"


def children(schema: Schema) -> Iterator[Schema]:
    for key, value in schema.items():
        if key in SCHEMA_MAPS:
            yield from (child for child in value.values() if isinstance(child, dict))
        elif key in SCHEMA_LISTS:
            yield from value
        elif key in NESTING and isinstance(value, dict):
            yield value


def map_children(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    changed = dict(schema)
    for key in NESTING.intersection(schema):
        value = schema[key]
        if key in SCHEMA_MAPS:
            changed[key] = {name: change(child) for name, child in value.items()}
        elif key in SCHEMA_LISTS:
            changed[key] = [change(child) for child in value]
        elif isinstance(value, dict):
            changed[key] = change(value)
    return changed


def reachable(schemas: Iterable[Schema], definitions: Definitions) -> dict[str, Schema]:
    found: dict[str, Schema] = {}
    pending = list(schemas)
    while pending:
        node = pending.pop()
        if "$ref" in node and (name := target_of(node)) not in found:
            found[name] = definitions[name]
            pending.append(found[name])
        if not NESTING.isdisjoint(node):
            pending.extend(children(node))
    return found


def validator_for(schema: Schema, definitions: Definitions) -> jsonschema_rs.Draft202012Validator:
    whole = {**schema, "$defs": reachable([schema], definitions)}
    return jsonschema_rs.Draft202012Validator(whole, validate_formats=False)
