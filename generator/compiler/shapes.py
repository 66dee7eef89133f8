"""A document's schema as a tree that is read on demand, since schemas can be cyclic or broken."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from ..runtime.catalog.schemas import ANY_FIELD
from ..spec.model import RaisedSchema
from .merging import UNIONS, Merger

MAX_NESTED_LISTS = 3
Members = dict[str, RaisedSchema]


class Shapes:
    """Gives the shapes of one document. All uses of a schema share one, and its work."""

    def __init__(self, merger: Merger) -> None:
        self.merger = merger
        # Each entry keeps its schemas, so that no other takes over an id in its key.
        self._known: dict[tuple[str | int, ...], Shape] = {}
        self._pooled: dict[tuple[int, ...], tuple[dict[str, Shape], list[Members]]] = {}

    def of(self, *schemas: RaisedSchema) -> Shape:
        """The shape of a value that may have any of the schemas."""
        key = tuple(each["$ref"] if list(each) == ["$ref"] else id(each) for each in schemas)
        if key not in self._known:
            self._known[key] = Shape(self, schemas[0] if len(schemas) == 1 else {"anyOf": schemas})
        return self._known[key]

    def of_members(self, objects: Iterable[Members]) -> dict[str, Shape]:
        """The shape of each member that any of the objects has."""
        objects = list(filter(None, objects))
        if (key := tuple(map(id, objects))) not in self._pooled:
            by_name: dict[str, list[RaisedSchema]] = {}
            for members in objects:
                for name, member in members.items():
                    by_name.setdefault(name, []).append(member)
            self._pooled[key] = {name: self.of(*each) for name, each in by_name.items()}, objects
        return self._pooled[key][0]


@dataclass(eq=False)
class Shape:
    """A schema's top level, with all branches pooled.

    A field, or a list's items, may be what any alternative says. Of the rest, the first wins.
    """

    shapes: Shapes
    schema: RaisedSchema
    """Empty if the document gives none."""

    @cached_property
    def alternatives(self) -> list[RaisedSchema]:
        return self.shapes.merger.alternatives(self.schema)

    @cached_property
    def keywords(self) -> RaisedSchema:
        pooled = {key: value for each in reversed(self.alternatives) for key, value in each.items()}
        pooled.pop(UNIONS, None)
        return pooled

    @cached_property
    def names(self) -> list[str]:
        """Those that the document knows it by, the outermost first."""
        return self.shapes.merger.parts(self.schema)[1] if self.alternatives else []

    @cached_property
    def fields(self) -> dict[str, Shape]:
        return self.shapes.of_members(each.get("properties", {}) for each in self.alternatives)

    @cached_property
    def entries(self) -> dict[str, Shape]:
        """The fields, and `*` for the values of a map."""
        return self.shapes.of_members(map(_entries, self.alternatives))

    @cached_property
    def items(self) -> Shape | None:
        schemas = [each["items"] for each in self.alternatives if "items" in each]
        return self.shapes.of(*schemas) if schemas else None

    @property
    def types(self) -> list[str]:
        return list(self.keywords.get("type", ()))

    @property
    def is_record(self) -> bool:
        return "properties" in self.keywords

    @property
    def is_open(self) -> bool:
        """Whether it says that an object may have fields besides those that it names."""
        keywords = self.keywords
        return bool(keywords.get("additionalProperties")) or "patternProperties" in keywords

    def at(self, dotted: str) -> Shape:
        """The shape at a dotted path; empty if it is not declared."""
        shape = self
        for key in filter(None, [dotted] if dotted in self.fields else dotted.split(".")):
            shape = shape.fields.get(key) or self.shapes.of({})
        return shape

    def declares(self, dotted: str) -> bool:
        parent, _dot, name = dotted.rpartition(".")
        return name in self.at(parent).fields

    def may_have(self, dotted: str, kind: str = "", through_lists: bool = False) -> bool:
        """False only if the schema describes that place, and has no such field or another type."""
        if not dotted:
            implied = "object" if self.is_record else kind
            return not kind or bool(self.items) or kind in (self.types or [implied])
        shape = self
        for _ in range(MAX_NESTED_LISTS if through_lists else 0):
            shape = shape.items or shape
        key, _dot, rest = (dotted, "", "") if dotted in shape.fields else dotted.partition(".")
        if key in shape.fields:
            return shape.fields[key].may_have(rest, kind, through_lists)
        if shape.is_open or (through_lists and key in ("*", "**")):
            return True
        kinds = {"object", "array"} if through_lists else {"object"}
        return not shape.fields and not kinds.isdisjoint(shape.types or kinds)


def _entries(schema: RaisedSchema) -> Members:
    values = schema.get("additionalProperties")
    of_map = {ANY_FIELD: values} if isinstance(values, dict) else {}
    members: Members = schema.get("properties", of_map)
    return members
