"""A reply's fields and types as one short text, such as `{total: integer, items: [{id: string}]}`.

`{…}` is an object that was not opened, `*` stands for any key, and a key that is no plain word is
quoted as in JSON. `NO_CONTENT` is the outline of a reply that has no body.
"""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from functools import cached_property

from ..runtime.catalog.schemas import NESTING
from ..spec.model import RaisedSchema
from ..spec.schemas import SUBTYPES
from .merging import Merger

NO_CONTENT = "nothing"
CUT = "…"
MAX_DEPTH = 4
_MAX_FIELDS_OF_AN_OBJECT = 300
_MAX_NAME_LENGTH = 100
_MAX_NESTED_LISTS = 3
_STRUCTURE = NESTING | {"enum", SUBTYPES}
_WORD = re.compile(r"[\w$@-]+")
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[\w$@-]+|\S')


@dataclass(slots=True)
class Outline:
    """One place in a reply: the types that it may have, and what is inside them."""

    kinds: list[str]
    fields: dict[str, Outline] = field(default_factory=dict)
    """By the key as the outline writes it."""
    items: Outline | None = None
    is_cut: bool = False
    """It has more fields than are shown."""

    def __str__(self) -> str:
        is_plain = not (self.items or self.fields or self.is_cut)
        return "|".join(self.kinds if is_plain else map(self.text_of, self.kinds))

    def text_of(self, kind: str) -> str:
        if kind == "array" and self.items:
            return f"[{self.items}]"
        if kind == "object" and (self.fields or self.is_cut):
            entries = [f"{name}: {inner}" for name, inner in self.fields.items()]
            return f"{{{', '.join(entries + [CUT] * self.is_cut)}}}"
        return kind


def parse_outline(text: str) -> Outline:
    """Raises `ValueError` for a text that is no outline."""
    tokens = _TOKEN.findall(text)[::-1]

    def take(token: str) -> bool:
        return bool(tokens and tokens[-1] == token and tokens.pop())

    def place() -> Outline:
        outline = Outline([])
        while not outline.kinds or take("|"):
            token = tokens.pop()
            outline.kinds.append({"[": "array", "{": "object"}.get(token, token))
            if token == "[":
                outline.items = place()
                take("]")
            while token == "{" and not take("}"):
                if (name := tokens.pop()) == CUT:
                    outline.is_cut = True
                elif take(":"):
                    outline.fields[name] = place()
        return outline

    try:
        return place()
    except (IndexError, RecursionError):
        raise ValueError("this is not the outline of a reply") from None


class ReplyOutlines:
    """Outlines the replies of one document, and reads each schema that they share only once."""

    def __init__(self, merger: Merger) -> None:
        self._merger = merger
        self._simple: dict[tuple[object, ...], _Shape] = {}
        self._texts: dict[tuple[_Shape, int], str] = {}

    def outline(self, schema: RaisedSchema, room: int) -> str:
        """Opens objects, outermost first, until `room` fields are shown.

        An object is shown whole or not at all, so that `diff` can tell that a field is gone.
        """
        shape = self.shape([schema])
        if (shape, room) not in self._texts:
            self._texts[shape, room] = "" if shape.kinds == ["any"] else _text(shape, room)
        return self._texts[shape, room]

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
                members.setdefault(_key(name), []).append(member)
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
    def plain(self) -> Outline:
        return Outline(self.kinds)

    @cached_property
    def items(self) -> _Shape:
        return self.reader.shape(self.item_schemas)


def _text(root: _Shape, room: int) -> str:
    # The objects that are still closed, each with those that enclose it.
    closed: list[tuple[Outline, _Shape, tuple[_Shape, ...]]] = []

    def place(shape: _Shape, within: tuple[_Shape, ...], lists: int = 0) -> Outline:
        if not (shape.members or shape.item_schemas):
            return shape.plain
        outline = Outline(shape.kinds)
        if shape.members and "object" in shape.kinds:
            outline.is_cut = True
            if shape not in within and len(within) < MAX_DEPTH:
                closed.append((outline, shape, (*within, shape)))
        if shape.item_schemas and "array" in shape.kinds and lists < _MAX_NESTED_LISTS:
            outline.items = place(shape.items, within, lists + 1)
        return outline

    whole = place(root, ())
    for outline, shape, within in closed:
        if room <= 0:
            break
        outline.fields = {name: place(inner, within) for name, inner in shape.fields.items()}
        outline.is_cut = len(shape.fields) < len(shape.members)
        room -= len(shape.fields)
    return str(whole)


def _implied_kinds(schema: RaisedSchema) -> list[str]:
    if "properties" in schema or "additionalProperties" in schema:
        return ["object"]
    if "items" in schema:
        return ["array"]
    names = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
    return [names[type(value)] for value in schema.get("enum", ()) if type(value) in names]


def _key(name: str) -> str:
    name = name[:_MAX_NAME_LENGTH]
    return name if _WORD.fullmatch(name) else json.dumps(name)
