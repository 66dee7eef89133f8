"""The types of each operation's arguments and reply, from which `api.py` and `models.py` are made.

They are no part of the catalog, because a server runs without them.
"""

from __future__ import annotations

import builtins
import keyword
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from ..diagnostics import DiagnosticError
from ..runtime.catalog.model import Schema, Tool
from ..runtime.catalog.python_names import method_names, parameter_names
from ..runtime.catalog.schemas import target_of
from ..spec.document import Document
from ..spec.schemas import TAG
from .catalog import Compiled
from .keywords import settle_types
from .merging import NOTES, UNIONS, Merger
from .replies import Replies
from .words import singular, words

_SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}
_RESERVED = {*dir(builtins), *keyword.kwlist, "Any", "Literal", "NotRequired", "TypedDict"}
_WITHOUT_STRUCTURE = NOTES | {"$ref", "allOf", TAG}
# Past one of these limits a type is less exact, so that the output grows only as the document does.
_MOST_LITERALS = 60
_MOST_TERMS = 400
_MOST_LEVELS = 16
_MOST_POOLED_BRANCHES = 200
_MOST_RECORDS_PER_SCHEMA = 4


class Term(NamedTuple):
    """A built-in type or special form with its arguments, such as `list[str]`."""

    name: str
    arguments: tuple[Type, ...] = ()
    values: tuple[str | int, ...] = ()
    """Those of a `Literal`."""
    size: int = 1
    """How many terms it takes to write."""


class Field(NamedTuple):
    """One key of a TypedDict."""

    name: str
    type: Type
    required: bool
    description: str = ""


@dataclass(eq=False, repr=False)
class Record:
    """A TypedDict. Its name is only a proposal until all records are known."""

    name: str
    description: str = ""
    named_in_document: bool = False
    fields: list[Field] = field(default_factory=list)

    def __repr__(self) -> str:
        return self.name


Type: TypeAlias = Term | Record
ANY, NONE, UNION = Term("Any"), Term("None"), "|"


@dataclass(frozen=True)
class Method:
    """A method of the generated `Api`."""

    name: str
    tool: Tool
    parameters: list[Field]
    renamed: dict[str, str]
    """The tool's name for each parameter that Python spells differently."""
    reply: Type


@dataclass(frozen=True)
class Client:
    """The methods of `api.py` and the TypedDicts of `models.py`."""

    methods: list[Method]
    records: list[Record]

    def summary(self) -> str:
        """A text that changes whenever a type does, and is quicker to make than the files."""
        records = [(each.name, each.description, each.fields) for each in self.records]
        return repr((records, [each.reply for each in self.methods]))


def compile_client(document: Document, compiled: Compiled) -> Client:
    catalog, schemas = compiled.catalog, document.reader.schemas
    replies = Replies(document.reader)
    argument_types = _TypeBuilder(catalog.definitions.__getitem__, _flatten_exact, False)
    reply_types = _TypeBuilder(schemas.definition, _reply_flattener(Merger(schemas)), True)
    methods, signatures = [], []
    for name, tool in zip(method_names(catalog.tools), catalog.tools, strict=True):
        names = parameter_names(tool)
        parameters = [_parameter(tool, *each, argument_types) for each in names.items()]
        if parameters:
            signatures.append(Record(f"{tool.name} arguments", fields=parameters))
        operation = compiled.operations[tool.name]
        reply = reply_types.type_of(replies.schema(operation), f"{tool.name} reply")
        if "204" in replies.statuses(operation):
            reply = _union([reply, NONE])
        renamed = {ours: theirs for ours, theirs in names.items() if ours != theirs}
        methods.append(Method(name, tool, parameters, renamed, reply))
    of_arguments, of_replies = argument_types.finish(), reply_types.finish()
    _name_records(signatures, of_arguments, of_replies)
    return Client(methods, [*signatures, *of_arguments, *of_replies])


def _parameter(tool: Tool, name: str, argument: str, builder: _TypeBuilder) -> Field:
    return Field(
        name,
        builder.type_of(tool.exact_schema["properties"][argument], argument),
        argument in tool.exact_schema.get("required", ()),
        tool.input_schema.get("properties", {}).get(argument, {}).get("description", ""),
    )


def _name_records(signatures: list[Record], arguments: list[Record], replies: list[Record]) -> None:
    """The document's own names go first. One that a request took gains `Reply` in a reply."""
    taken, uses, in_replies = set[str](), Counter[str](), set(replies)
    others = sorted([*arguments, *replies], key=lambda each: not each.named_in_document)
    for record in (*signatures, *others):
        stem = "".join(word.capitalize() for word in words(record.name))[-70:]
        stem = stem if stem[:1].isupper() and stem not in _RESERVED else f"Of{stem}"
        if stem in taken and record.named_in_document and record in in_replies:
            stem += "Reply"
        record.name = stem
        while record.name in taken:
            uses[stem] += 1
            record.name = f"{stem}{uses[stem] + 1}"
        taken.add(record.name)


_Flattener: TypeAlias = Callable[[Schema, str], tuple[list[Schema], Schema]]
"""Given a schema and its name: the parts that it is made of, and those parts as one schema."""


def _flatten_exact(schema: Schema, name: str) -> tuple[list[Schema], Schema]:
    flat = {**schema, "type": [schema["type"]] if "type" in schema else []}
    return [schema], {**flat, UNIONS: [schema["anyOf"]]} if "anyOf" in schema else flat


def _reply_flattener(merger: Merger) -> _Flattener:
    def flatten(schema: Schema, name: str) -> tuple[list[Schema], Schema]:
        parts, names = merger.parts(schema, name)
        flat = merger.merge(parts, names)
        flat["type"] = settle_types(flat)
        return parts, flat

    return flatten


class _TypeBuilder:
    """Turns schemas into types. Records are filled in last, so that they can contain each other."""

    def __init__(
        self, definition: Callable[[str], Schema], flatten: _Flattener, for_replies: bool
    ) -> None:
        self._definition, self._flatten, self._for_replies = definition, flatten, for_replies
        # The parts are kept so that their ids, which make up the key, are never used again.
        self._known: dict[tuple[int, ...], tuple[Type, list[Schema]]] = {}
        self._parts_seen: set[int] = set()
        self._by_reference: dict[str, Type] = {}
        self._records: list[tuple[Record, Schema]] = []

    def type_of(self, schema: Schema, label: str, level: int = 0, name: str = "") -> Type:
        """`label` names a record that the document leaves unnamed. What can't be read is `Any`."""
        if level > _MOST_LEVELS:
            return ANY
        try:
            if (inner := _wrapped(schema)) is None:
                return self._type_of_parts(schema, label, level, name)
            if inner is schema:
                found = self._referred(target_of(schema), level)
            else:
                found = self.type_of(inner, label, level + 1, name)
        except DiagnosticError:
            return ANY
        return _union([found, NONE]) if schema.get("nullable") else found

    def finish(self) -> list[Record]:
        """Fills in every record, including those that are found on the way."""
        for record, schema in self._records:
            required = set(schema.get("required", ()))
            for name, members in self._members(schema).items():
                label = f"{record.name[-200:]} {name}" if self._for_replies else name
                kind = _union(self.type_of(each, label) for each in members)
                record.fields.append(Field(name, kind, name in required, _description(members[0])))
        return [record for record, _ in self._records]

    def _referred(self, name: str, level: int) -> Type:
        if name not in self._by_reference:
            # A union or list that contains itself is `Any` on the inside.
            self._by_reference[name] = ANY
            self._by_reference[name] = self.type_of(self._definition(name), name, level + 1, name)
        return self._by_reference[name]

    def _type_of_parts(self, schema: Schema, label: str, level: int, name: str) -> Type:
        parts, flat = self._flatten(schema, name)
        key = tuple(map(id, parts))
        if key not in self._known:
            self._known[key] = ANY, parts
            self._parts_seen.update(key)
            found = self._type_of_flat(flat, label, level, name)
            self._known[key] = _union([found, NONE]) if flat.get("nullable") else found, parts
        return self._known[key][0]

    def _type_of_flat(self, schema: Schema, label: str, level: int, name: str) -> Type:
        kinds = schema["type"]
        if UNIONS in schema and not schema.get("properties") and kinds in ([], ["object"]):
            if len(schema[UNIONS]) > 1:
                return self._record(schema, label, name) if self._members(schema) else ANY
            branches = schema[UNIONS][0]
            # In "this object or null", the object takes the name of the whole.
            name = name if sum("properties" in each for each in branches) == 1 else ""
            return _union(self.type_of(each, label, level + 1, name) for each in branches)
        return _union(self._type_of_kind(kind, schema, label, level, name) for kind in kinds)

    def _type_of_kind(self, kind: str, schema: Schema, label: str, level: int, name: str) -> Type:
        if kind == "array":
            items = {} if "prefixItems" in schema else schema.get("items", {})
            label = singular(label) if singular(label) != label else f"{label} item"
            return _term("list", self.type_of(items, label, level + 1))
        if kind == "object":
            if schema.get("properties"):
                return self._record(schema, label, name)
            others = schema.get("additionalProperties")
            values = self.type_of(others, label, level + 1) if isinstance(others, dict) else ANY
            return _term("dict", Term("str"), values)
        if self._for_replies and schema.get("format") == "binary":
            return ANY
        if kind in ("string", "integer") and 0 < len(schema.get("enum", ())) <= _MOST_LITERALS:
            values_of_kind = [v for v in schema["enum"] if type(v).__name__ == _SCALARS[kind]]
            if len(values_of_kind) == len(schema["enum"]):
                return Term("Literal", values=tuple(values_of_kind))
        return Term(_SCALARS[kind])

    def _record(self, schema: Schema, label: str, name: str) -> Type:
        # Each combination of `allOf` parts is a record, so records can double with each level.
        if len(self._records) > _MOST_RECORDS_PER_SCHEMA * len(self._parts_seen):
            return _term("dict", Term("str"), ANY)
        record = Record(name or label, _description(schema), bool(name))
        self._records.append((record, schema))
        return record

    def _members(self, schema: Schema) -> dict[str, list[Schema]]:
        """The object's own fields, then those that a branch of one of its unions adds."""
        own = schema.get("properties", {})
        members = {name: [member] for name, member in own.items()}
        branches = [branch for union in schema.get(UNIONS, ()) for branch in union]
        for count, branch in enumerate(branches):
            if count == _MOST_POOLED_BRANCHES:
                break
            with suppress(DiagnosticError):
                name = target_of(branch) if "$ref" in branch else ""
                flat = self._flatten(self._definition(name) if name else branch, name)[1]
                branches += (inner for union in flat.get(UNIONS, ()) for inner in union)
                for key, member in flat.get("properties", {}).items():
                    if key not in own:
                        members.setdefault(key, []).append(member)
        return members


def _wrapped(schema: Schema) -> Schema | None:
    """For a schema that only annotates another one: the `$ref` or the part that it annotates."""
    if not _WITHOUT_STRUCTURE.issuperset(schema.keys() - {"type"}):
        return None
    parts = [part for part in schema.get("allOf", ()) if not (NOTES - {"nullable"}) >= set(part)]
    if "$ref" in schema:
        return None if parts else schema
    return parts[0] if len(parts) == 1 and "$ref" in parts[0] else None


def _description(schema: Schema) -> str:
    parts = (schema, *reversed(schema.get("allOf", ())))
    return next((each["description"] for each in parts if "description" in each), "")


def _term(name: str, *arguments: Type) -> Term:
    size = 1 + sum(each.size if isinstance(each, Term) else 1 for each in arguments)
    return Term(name, arguments, size=size) if size <= _MOST_TERMS else ANY


def _union(types: Iterable[Type]) -> Type:
    members: dict[Type, None] = {}
    for each in types:
        inner = each.arguments if isinstance(each, Term) and each.name == UNION else (each,)
        members |= dict.fromkeys(inner)
    if not members or ANY in members:
        return ANY
    if len(members) == 1:
        return next(iter(members))
    return _term(UNION, *sorted(members, key=lambda each: each == NONE))
