"""Reduces a reply's schema to its outermost fields, for `Tool.reply` and `Tool.output_schema`."""

from __future__ import annotations

from itertools import islice

from ..runtime.catalog.model import Schema
from ..runtime.catalog.portable import shorten_prose
from ..spec.model import RaisedSchema
from .exact import PublishedSchema
from .keywords import kind_of
from .shapes import MAX_NESTED_LISTS, Shape

MAX_DESCRIBED = 120
MAX_OUTLINED = 40
_MAX_DEPTH = 4
_MAX_FIELDS_OF_AN_OBJECT = 300
_MAX_NAME_LENGTH = 100


def of_kinds(kinds: list[str]) -> Schema:
    return {} if kinds == ["any"] else {"type": kinds[0] if len(kinds) == 1 else kinds}


def outline(root: Shape, room: int) -> Schema:
    """The fields and their types. Opens objects, outermost first, until `room` fields are shown.

    An object is shown whole or not at all, so that `diff` can tell that a field is gone.
    """
    # The objects that are still closed, each with those that enclose it.
    closed: list[tuple[Schema, Shape, tuple[Shape, ...]]] = []

    def place(shape: Shape, within: tuple[Shape, ...], lists: int = 0) -> Schema:
        kinds = _kinds(shape)
        schema = of_kinds(kinds)
        if "object" in kinds and shape.entries:
            schema["additionalProperties"] = True
            if shape not in within and len(within) < _MAX_DEPTH:
                closed.append((schema, shape, (*within, shape)))
        if "array" in kinds and shape.items and lists < MAX_NESTED_LISTS:
            schema["items"] = place(shape.items, within, lists + 1)
        return schema

    whole = place(root, ())
    for schema, shape, within in closed:
        if room <= 0:
            break
        shown = list(shape.entries.items())[:_MAX_FIELDS_OF_AN_OBJECT]
        schema["properties"] = {name[:_MAX_NAME_LENGTH]: place(s, within) for name, s in shown}
        if len(shown) == len(shape.entries):
            del schema["additionalProperties"]
        room -= len(shown)
    return whole


def _kinds(shape: Shape) -> list[str]:
    """Pools the types of a union's branches."""
    kinds = {kind for each in shape.alternatives for kind in each.get("type") or _implied(each)}
    if kinds and "nullable" in shape.keywords:
        kinds.add("null")
    return sorted(kinds, key=lambda kind: (kind == "null", kind)) or ["any"]


def _implied(schema: RaisedSchema) -> list[str]:
    if "properties" in schema or "additionalProperties" in schema:
        return ["object"]
    if "items" in schema:
        return ["array"]
    return [kind_of(each) for each in schema.get("enum", ()) if not isinstance(each, dict | list)]


def output_schema(reply: Shape) -> PublishedSchema:
    """Descriptions only, since a client would reject a mismatch after the call was made."""
    if reply.schema and not reply.is_record:
        reply = reply.shapes.of({"properties": {"result": reply.schema}})
    root: Schema = {"type": "object"}
    pending, room = [(reply, root, 1)], MAX_DESCRIBED
    for shape, described, depth in pending:
        if shape.items:
            shape, described = shape.items, described.setdefault("items", {})
        for name, field in islice(shape.fields.items(), room):
            entry = described.setdefault("properties", {})[name] = _described(field)
            room -= 1
            if depth < _MAX_DEPTH:
                pending.append((field, entry, depth + 1))
    return root


def _described(shape: Shape) -> PublishedSchema:
    kinds = " or ".join(shape.types)
    prose = shorten_prose(shape.keywords.get("description", ""), 160)
    text = f"{prose} (Usually {kinds}.)".lstrip() if kinds else prose
    return {"description": text} if text else {}
