"""Reads a custom tool's annotations as the JSON Schema that pydantic will make of them."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass, field

from ..runtime.catalog.model import Json, Schema
from ..runtime.catalog.schemas import reference_to
from .custom_sources import Source
from .keywords import NULL, kind_of

_PLAIN_TYPES: dict[str, Schema] = {
    "Any": {},
    "object": {},
    "JsonValue": {},
    "str": {"type": "string"},
    "int": {"type": "integer"},
    "float": {"type": "number"},
    "Decimal": {"type": "number"},
    "bool": {"type": "boolean"},
    "date": {"type": "string", "format": "date"},
    "datetime": {"type": "string", "format": "date-time"},
    "time": {"type": "string", "format": "time"},
    "timedelta": {"type": "string", "format": "duration"},
    "UUID": {"type": "string", "format": "uuid"},
}
_ARRAYS = ("list", "List", "Sequence", "set", "Set", "frozenset", "tuple", "Tuple")
_QUALIFIERS = ("Annotated", "NotRequired", "Required", "ReadOnly")
_FIELD_CALLS = ("Field", "field")
_FIELD_KEYWORDS = {
    "description": "description",
    "examples": "examples",
    "pattern": "pattern",
    "ge": "minimum",
    "gt": "exclusiveMinimum",
    "le": "maximum",
    "lt": "exclusiveMaximum",
    "multiple_of": "multipleOf",
}
_MOST_LEVELS = 40


@dataclass
class Member:
    """A parameter or field, while its annotation and default are read."""

    name: str
    required: bool = True
    schema: Schema = field(default_factory=dict)


Fields = dict[str, Member]


class SchemaReader:
    """Reads the types of one tool, and reports each thing that it can't read exactly."""

    def __init__(self, report: Callable[[Source], None]) -> None:
        self._report = report
        self._references: dict[Source, str] = {}
        self._pending: list[tuple[str, Source]] = []

    def definitions(self) -> dict[str, Schema]:
        """The classes that the schemas read so far refer to, directly or through each other."""
        return {name: object_schema(self._fields(each, 0)[0]) for name, each in self._pending}

    def field(self, member: Member, annotation: Source, default: ast.expr | None) -> Member:
        """Fills in `member`, and returns it."""
        member.schema = self._schema(annotation, member, 0)
        if default is not None:
            given = annotation.beside(default)
            add = self._with_field if given.calls(*_FIELD_CALLS) else self._with_default
            member.schema = add(member.schema, given, member)
        return member

    def _inexact(self, source: Source) -> Schema:
        self._report(source)
        return {}

    def _schema(self, written: Source, member: Member, level: int) -> Schema:
        if level > _MOST_LEVELS:
            raise TypeError("one of its types contains itself, or nests too deeply")
        source = written.resolved()
        match source.node:
            case ast.Constant(value=None):
                return NULL
            case ast.Constant(value=str(text)):
                try:
                    quoted = ast.parse(text.strip(), mode="eval").body
                except (SyntaxError, ValueError):
                    return self._inexact(source)
                ast.increment_lineno(quoted, source.node.lineno - 1)
                return self._schema(source.beside(quoted), member, level + 1)
            case ast.BinOp():
                return self._generic("Union", _alternatives(source), member, level) or {}
            case ast.Subscript(slice=inner):
                given = map(source.beside, inner.elts if isinstance(inner, ast.Tuple) else [inner])
                schema = self._generic(source.bare_name, list(given), member, level)
            case ast.ClassDef() | ast.Call():
                schema = self._class(source) if source.is_class else None
            case _:
                name = source.bare_name
                schema = _PLAIN_TYPES.get(name, self._generic(name, [], member, level))
        return self._inexact(written) if schema is None else schema

    def _generic(self, name: str, given: list[Source], member: Member, level: int) -> Schema | None:
        def inner(source: Source) -> Schema:
            return self._schema(source, Member(""), level + 1)

        if name in ("Union", "Optional") and given:
            return {"anyOf": [*map(inner, given), *[NULL] * (name == "Optional")]}
        if name in _QUALIFIERS and given:
            if name.endswith("Required"):
                member.required = name == "Required"
            schema = self._schema(given[0], member, level + 1)
            for note in given[1:]:
                schema = self._with_field(schema, note, member)
            return schema
        if name == "Literal":
            return _choice([each.literal() for each in given])
        if name.lower() == "tuple" and given and given[-1].literal() is not ...:
            items = list(map(inner, given))
            counts = {"minItems": len(items), "maxItems": len(items)}
            return {"type": "array", "prefixItems": items, **counts}
        if name in _ARRAYS:
            unique = {"uniqueItems": True} if name.lower().endswith("set") else {}
            return {"type": "array", "items": inner(given[0]) if given else {}, **unique}
        if name in ("dict", "Dict", "Mapping"):
            values = inner(given[-1]) if given else {}
            return {"type": "object", **({"additionalProperties": values} if values else {})}
        return None

    def _class(self, source: Source) -> Schema | None:
        if members := source.enum_members():
            schema = _choice(list(members.values()))
        else:
            if source not in self._references:
                self._references[source] = str(len(self._references))
                self._pending.append((self._references[source], source))
            schema = reference_to(self._references[source])
        described = isinstance(source.node, ast.ClassDef) and ast.get_docstring(source.node)
        return {**schema, "description": described} if schema and described else schema

    def _fields(self, source: Source, level: int) -> tuple[Fields, bool]:
        """A class's fields with those that it inherits, and whether it is a TypedDict."""
        node, fields = source.node, Fields()
        assert isinstance(node, ast.ClassDef | ast.Call)
        options = {each.arg: source.beside(each.value).literal() for each in node.keywords}
        total = bool(options.pop("total", True))
        if options:
            self._report(source)
        if isinstance(node, ast.Call):
            match node.args:
                case [_, ast.Dict(keys=keys, values=values)] if all(keys):
                    for key, value in zip(filter(None, keys), values, strict=True):
                        name = str(source.beside(key).literal())
                        fields[name] = self.field(Member(name, total), source.beside(value), None)
                case _:
                    self._report(source)
            return fields, True
        is_typed_dict = False
        for base in map(source.beside, reversed(node.bases)):
            if (parent := base.resolved()).is_class and level < _MOST_LEVELS:
                inherited, of_typed_dict = self._fields(parent, level + 1)
                fields |= inherited
                is_typed_dict |= of_typed_dict
            elif base.bare_name in ("TypedDict", "BaseModel"):
                is_typed_dict |= base.bare_name == "TypedDict"
            else:
                self._report(base)
        for statement in node.body:
            match statement:
                case ast.AnnAssign(target=ast.Name(id=name), annotation=annotation, value=default):
                    private = name.startswith("_") and not is_typed_dict
                    if not private and source.beside(annotation).bare_name != "ClassVar":
                        member = Member(name, total)
                        fields[name] = self.field(member, source.beside(annotation), default)
                case ast.Assign(value=value) if "alias_generator" in ast.unparse(value):
                    self._report(source.beside(value))
        return fields, is_typed_dict

    def _with_default(self, schema: Schema, default: Source, member: Member) -> Schema:
        if (value := default.literal()) is ...:
            return schema
        member.required = False
        if not _is_json(value):
            return schema | self._inexact(default)
        return schema if value is None else {**schema, "default": value}

    def _with_field(self, schema: Schema, note: Source, member: Member) -> Schema:
        """Adds what a call of pydantic's `Field` says."""
        found = note.resolved()
        if isinstance(call := found.node, ast.Constant):
            return schema
        if not isinstance(call, ast.Call) or found.bare_name not in _FIELD_CALLS:
            return schema | self._inexact(note)
        kinds = [each.get("type") for each in schema.get("anyOf", [schema])]
        counted = "Items" if "array" in kinds else "Properties" if "object" in kinds else "Length"
        keywords = {**_FIELD_KEYWORDS, "min_length": f"min{counted}", "max_length": f"max{counted}"}
        given = {each.arg: each.value for each in call.keywords}
        for key, node in ({"default": call.args[0], **given} if call.args else given).items():
            value = found.beside(node).literal()
            if key == "default":
                schema = self._with_default(schema, found.beside(node), member)
            elif key == "default_factory":
                member.required = False
            elif key in ("alias", "validation_alias") and isinstance(value, str):
                member.name = value
            elif key in keywords and _is_json(value):
                schema = schema if value is None else {**schema, keywords[key]: value}
            elif key not in ("title", "strict", "repr", "frozen"):
                self._report(found)
        return schema


def object_schema(fields: Fields) -> Schema:
    return {
        "type": "object",
        "properties": {member.name: member.schema for member in fields.values()},
        "required": [member.name for member in fields.values() if member.required],
    }


def _alternatives(source: Source) -> list[Source]:
    """The members of `A | B | C`."""
    node, found = source.node, []
    while isinstance(node, ast.BinOp):
        found.append(source.beside(node.right))
        node = node.left
    return [source.beside(node), *reversed(found)]


def _choice(values: list[Json]) -> Schema | None:
    if not values or not all(isinstance(value, str | int | float | None) for value in values):
        return None
    kinds = set(map(kind_of, values))
    return {"enum": values, **({"type": kinds.pop()} if len(kinds) == 1 else {})}


def _is_json(value: Json) -> bool:
    if isinstance(value, dict):
        return all(isinstance(key, str) and _is_json(each) for key, each in value.items())
    if isinstance(value, list | tuple):
        return all(map(_is_json, value))
    return isinstance(value, str | int | float | None)
