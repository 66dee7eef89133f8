"""Reduces a reply's schema to its outermost fields and their types, for `Tool.reply`."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from ..runtime.catalog.model import Schema
from ..runtime.catalog.schemas import NESTING
from ..spec.model import RaisedSchema
from ..spec.schemas import SUBTYPES
from .keywords import kind_of
from .merging import Merger

MAX_DEPTH = 4
_MAX_FIELDS_OF_AN_OBJECT = 300
_MAX_NAME_LENGTH = 100
_MAX_NESTED_LISTS = 3
_STRUCTURE = NESTING | {"enum", SUBTYPES}


def of_kinds(kinds: list[str]) -> Schema:
    return {} if kinds == ["any"] else {"type": kinds[0] if len(kinds) == 1 else kinds}


class ReplyOutlines:
    """Outlines the replies of one document, and reads each schema that they share only once."""

    def __init__(self, merger: Merger) -> None:
        self._merger = merger
        self._simple: dict[tuple[object, ...], _Shape] = {}
        self._outlines: dict[tuple[_Shape, int], Schema] = {}

    def outline(self, schema: RaisedSchema, room: int) -> Schema:
        """Opens objects, outermost first, until `room` fields are shown.

        An object is shown whole or not at all, so that `diff` can tell that a field is gone.
        """
        shape = self.shape([schema])
        if (shape, room) not in self._outlines:
            self._outlines[shape, room] = _opened(shape, room)
        return self._outlines[shape, room]

    def shape(self, alternatives: list[RaisedSchema]) -> _Shape:
        schema = alternatives[0]
        if len(alternatives) > 1 or not _STRUCTURE.isdisjoint(schema):
            return self._read(alternatives)
        # Most fields are a reference or a plain type, and those are read once.
        key = (schema.get("$ref"), "nullable" in schema, *schema.get("type", ()))
        if key not in self._simple:
            self._simple[key] = self._read(alternatives)
        return self._simple[key]

    def _read(self, alternatives: list[RaisedSchema]) -> _Shape:
        """Pools the types and fields of a union's branches."""
        kinds, is_nullable = set[str](), False
        members: dict[str, list[RaisedSchema]] = {}
        items: list[RaisedSchema] = []
        for flat in self._merger.alternatives(*alternatives):
            kinds.update(flat.get("type") or _implied_kinds(flat))
            is_nullable = is_nullable or "nullable" in flat
            for name, member in flat.get("properties", {}).items():
                members.setdefault(name[:_MAX_NAME_LENGTH], []).append(member)
            if "properties" not in flat and isinstance(flat.get("additionalProperties"), dict):
                members.setdefault("*", []).append(flat["additionalProperties"])
            if "items" in flat:
                items.append(flat["items"])
        if kinds and is_nullable:
            kinds.add("null")
        listed = sorted(kinds, key=lambda kind: (kind == "null", kind))
        return _Shape(self, listed or ["any"], members, items)


@dataclass(eq=False)
class _Shape:
    """A schema's top level. What is inside is read when it is needed, as schemas can be cyclic."""

    reader: ReplyOutlines
    kinds: list[str]
    members: dict[str, list[RaisedSchema]]
    item_schemas: list[RaisedSchema]

    @cached_property
    def fields(self) -> dict[str, _Shape]:
        shown = list(self.members.items())[:_MAX_FIELDS_OF_AN_OBJECT]
        return {name: self.reader.shape(schemas) for name, schemas in shown}

    @cached_property
    def items(self) -> _Shape:
        return self.reader.shape(self.item_schemas)


def _opened(root: _Shape, room: int) -> Schema:
    # The objects that are still closed, each with those that enclose it.
    closed: list[tuple[Schema, _Shape, tuple[_Shape, ...]]] = []

    def place(shape: _Shape, within: tuple[_Shape, ...], lists: int = 0) -> Schema:
        schema = of_kinds(shape.kinds)
        if shape.members and "object" in shape.kinds:
            schema["additionalProperties"] = True
            if shape not in within and len(within) < MAX_DEPTH:
                closed.append((schema, shape, (*within, shape)))
        if shape.item_schemas and "array" in shape.kinds and lists < _MAX_NESTED_LISTS:
            schema["items"] = place(shape.items, within, lists + 1)
        return schema

    whole = place(root, ())
    for schema, shape, within in closed:
        if room <= 0:
            break
        schema["properties"] = {name: place(inner, within) for name, inner in shape.fields.items()}
        if len(shape.fields) == len(shape.members):
            del schema["additionalProperties"]
        room -= len(shape.fields)
    return whole


def _implied_kinds(schema: RaisedSchema) -> list[str]:
    if "properties" in schema or "additionalProperties" in schema:
        return ["object"]
    if "items" in schema:
        return ["array"]
    return [kind_of(each) for each in schema.get("enum", ()) if not isinstance(each, dict | list)]
