"""The schemas of each operation's arguments and reply, as datamodel-code-generator is given them.

They are rebuilt from a few keywords, so none of a document's own (`x-python-import`, a remote
`$ref`) reaches that library. They are no part of the catalog, because a server runs without them.
"""

from __future__ import annotations

import builtins
import keyword
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from pydantic_core import to_json

from ..diagnostics import DiagnosticError
from ..runtime.catalog.model import Schema, Tool
from ..runtime.catalog.python_names import method_names, parameter_names
from ..runtime.catalog.schemas import reference_to, target_of
from ..spec.document import Document
from ..spec.model import Operation
from ..spec.schemas import TAG
from .catalog import Compiled
from .keywords import NULL, kind_of, settle_types
from .merging import NOTES, UNIONS, Merger
from .words import singular, words

_IMPORTED = ("Any", "Literal", "NotRequired", "Optional", "TypedDict", "Union")
_RESERVED = {*dir(builtins), *keyword.kwlist, *_IMPORTED}
_WITHOUT_STRUCTURE = NOTES | {"$ref", "allOf", TAG}
# Past one of these limits a type is less exact, so that the output grows only as the document does.
_MOST_LITERALS = 60
_MOST_INLINE_BYTES = 16_000
_MOST_INLINE_CONTAINERS = 24
_LARGE_TYPE_BYTES = 1_000
_MOST_BYTES_IN_LARGE_TYPES = 400_000
_MOST_LEVELS = 16
_MOST_RECORDS_PER_SCHEMA = 4


@dataclass(eq=False)
class Record:
    """An object that becomes a TypedDict. Its name is a proposal until all records are known."""

    name: str
    description: str = ""
    named_in_document: bool = False
    properties: dict[str, Schema] = field(default_factory=dict)
    required: list[str] = field(default_factory=list)
    field_descriptions: dict[str, str] = field(default_factory=dict)
    reference: Schema = field(default_factory=dict)
    """Shared by all that refer to the record, so that they follow when it gets its name."""


@dataclass(frozen=True)
class Method:
    """A method of the generated `Api`."""

    name: str
    tool: Tool
    arguments: Record
    renamed: dict[str, str]
    """The tool's name for each parameter that Python spells differently."""


@dataclass(frozen=True)
class Client:
    """The methods of `api.py` and the TypedDicts of `models.py`."""

    methods: list[Method]
    records: list[Record]
    replies: Record
    """Has a field for each method, of the type that the method returns."""


def compile_client(document: Document, compiled: Compiled) -> Client:
    catalog = compiled.catalog
    of_arguments = _Reducer(_ExactMerger(catalog.definitions), for_replies=False)
    of_replies = _Reducer(Merger(document.reader.schemas), for_replies=True)
    methods, replies = [], Record("api replies", "What each method of `Api` returns.")
    for name, tool in zip(method_names(catalog.tools), catalog.tools, strict=True):
        names = parameter_names(tool)
        renamed = {ours: theirs for ours, theirs in names.items() if ours != theirs}
        methods.append(Method(name, tool, _arguments(tool, names, of_arguments), renamed))
        operation = compiled.operations[tool.name]
        replies.properties[name] = _reply(document, operation, f"{tool.name} reply", of_replies)
        replies.required.append(name)
    signatures = [each.arguments for each in methods if each.arguments.properties]
    in_arguments, in_replies = of_arguments.finish(), of_replies.finish()
    last = [replies] if methods else []
    _name_records(signatures, in_arguments, [*in_replies, *last])
    return Client(methods, [*signatures, *in_arguments, *in_replies, *last], replies)


def _arguments(tool: Tool, names: dict[str, str], reducer: _Reducer) -> Record:
    record = Record(f"{tool.name} arguments")
    for name, argument in names.items():
        published = tool.input_schema.get("properties", {}).get(argument, {})
        record.field_descriptions[name] = published.get("description", "")
        exact = tool.exact_schema["properties"][argument]
        record.properties[name] = reducer.field([exact], argument)
        if argument in tool.exact_schema.get("required", ()):
            record.required.append(name)
    return record


def _reply(document: Document, operation: Operation, label: str, reducer: _Reducer) -> Schema:
    successes = {each for each in document.reader.responses(operation) if each.startswith("2")}
    if successes == {"204"}:
        return NULL
    try:
        reply = reducer.field(document.reader.json_replies(operation), label)
    except DiagnosticError:
        return {}
    return _any_of([reply, NULL]) if "204" in successes else reply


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
        record.reference.update(reference_to(record.name))


class _ExactMerger(Merger):
    """Reads exact schemas, whose parts are merged already, as `Merger` reads raised ones."""

    def __init__(self, definitions: dict[str, Schema]) -> None:
        self.definition = definitions.__getitem__

    def parts(self, schema: Schema, own_name: str = "") -> tuple[list[Schema], list[str]]:
        return [self.definition(target_of(schema)) if "$ref" in schema else schema], []

    def merge(self, parts: Sequence[Schema], names: Sequence[str]) -> Schema:
        flat = super().merge(parts, names)
        match flat.get(UNIONS):
            # An exact schema has `{}` where the document has `{nullable: true}`.
            case [[{"$ref": _} as target, other] | [other, {"$ref": _} as target]] if not other:
                flat[UNIONS] = [[target, NULL]]
        return {**flat, "type": [flat["type"]]} if "type" in flat else flat


class _Reducer:
    """Reduces schemas to the keywords that make a type, with each object set apart as a record."""

    def __init__(self, merger: Merger, for_replies: bool) -> None:
        self._merger, self._for_replies = merger, for_replies
        # The parts are kept so that their ids, which make up the key, are never used again.
        self._known: dict[tuple[int, ...], tuple[Schema, list[Schema]]] = {}
        self._parts_seen: set[int] = set()
        self._by_reference: dict[str, Schema] = {}
        self._records: list[tuple[Record, Schema]] = []
        self._bytes_in_large_types = 0

    def field(self, schemas: Iterable[Schema], label: str) -> Schema:
        """The union of `schemas`. `label` names a record that the document leaves unnamed."""
        found = _any_of(self._reduced(each, label) for each in schemas)
        if (size := len(to_json(found))) < _LARGE_TYPE_BYTES:
            return found
        self._bytes_in_large_types += size
        return found if self._bytes_in_large_types <= _MOST_BYTES_IN_LARGE_TYPES else {}

    def _reduced(self, schema: Schema, label: str, level: int = 0, name: str = "") -> Schema:
        """What can't be read is `{}`."""
        if level > _MOST_LEVELS:
            return {}
        try:
            if (inner := _wrapped(schema)) is None:
                return self._reduced_parts(schema, label, level, name)
            if inner is schema:
                found = self._referred(target_of(schema), level)
            else:
                found = self._reduced(inner, label, level + 1, name)
        except DiagnosticError:
            return {}
        return _any_of([found, NULL]) if schema.get("nullable") else found

    def finish(self) -> list[Record]:
        """Fills in the records, which is done last so that they can contain each other."""
        for record, schema in self._records:
            for key, members in self._members(schema).items():
                label = f"{record.name[-200:]} {key}" if self._for_replies else key
                record.properties[key] = self.field(members, label)
                record.field_descriptions[key] = _description(members[0])
            record.required = [k for k in schema.get("required", ()) if k in record.properties]
        return [record for record, _ in self._records]

    def _referred(self, name: str, level: int) -> Schema:
        if name not in self._by_reference:
            # A union or list that contains itself is `Any` on the inside.
            self._by_reference[name] = {}
            definition = self._merger.definition(name)
            self._by_reference[name] = self._reduced(definition, name, level + 1, name)
        return self._by_reference[name]

    def _reduced_parts(self, schema: Schema, label: str, level: int, name: str) -> Schema:
        parts, names = self._merger.parts(schema, name)
        key = tuple(map(id, parts))
        if key not in self._known:
            self._known[key] = {}, parts
            self._parts_seen.update(key)
            flat = self._merger.merge(parts, names)
            found = self._reduced_flat(flat, label, level, name)
            found = found if _is_small(found) else {}
            self._known[key] = _any_of([found, NULL]) if flat.get("nullable") else found, parts
        return self._known[key][0]

    def _reduced_flat(self, schema: Schema, label: str, level: int, name: str) -> Schema:
        kinds = settle_types(schema)
        if UNIONS not in schema or schema.get("properties") or kinds not in ([], ["object"]):
            return _any_of(self._of_kind(kind, schema, label, level, name) for kind in kinds)
        if len(schema[UNIONS]) > 1:
            return self._record(schema, label, name) if self._members(schema) else {}
        branches = schema[UNIONS][0]
        # In "this object or null", the object takes the name of the whole.
        name = name if sum("properties" in each for each in branches) == 1 else ""
        return _any_of(
            NULL if _only_admits_null(each) else self._reduced(each, label, level + 1, name)
            for each in branches
        )

    def _of_kind(self, kind: str, schema: Schema, label: str, level: int, name: str) -> Schema:
        if kind == "array":
            items = {} if "prefixItems" in schema else schema.get("items", {})
            label = singular(label) if singular(label) != label else f"{label} item"
            return {"type": kind, "items": self._reduced(items, label, level + 1)}
        if kind == "object" and schema.get("properties"):
            return self._record(schema, label, name)
        if kind == "object":
            others = schema.get("additionalProperties")
            values = self._reduced(others, label, level + 1) if isinstance(others, dict) else {}
            return {"type": kind, "additionalProperties": values} if values else {"type": kind}
        if self._for_replies and schema.get("format") == "binary":
            return {}
        choices = schema.get("enum", ()) if kind in ("string", "integer") else ()
        if 0 < len(choices) <= _MOST_LITERALS and all(kind_of(each) == kind for each in choices):
            return {"type": kind, "enum": choices}
        return {"type": kind}

    def _record(self, schema: Schema, label: str, name: str) -> Schema:
        # Each combination of `allOf` parts is a record, so records can double with each level.
        if len(self._records) > _MOST_RECORDS_PER_SCHEMA * len(self._parts_seen):
            return {"type": "object"}
        reference = reference_to(str(len(self._records)))
        record = Record(name or label, _description(schema), bool(name), reference=reference)
        self._records.append((record, schema))
        return reference

    def _members(self, schema: Schema) -> dict[str, list[Schema]]:
        """The object's own fields, then those that a branch of one of its unions adds."""
        own = schema.get("properties", {})
        members = {key: [member] for key, member in own.items()}
        branches = (branch for union in schema.get(UNIONS, ()) for branch in union)
        for branch in self._merger.alternatives(*branches):
            for key, member in branch.get("properties", {}).items():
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


def _is_small(schema: Schema) -> bool:
    """Only records are named, so any other type is written out wherever it is used."""
    text = to_json(schema)
    containers = text.count(b'"items":') + text.count(b'"additionalProperties":')
    return len(text) <= _MOST_INLINE_BYTES and containers <= _MOST_INLINE_CONTAINERS


def _only_admits_null(branch: Schema) -> bool:
    """OpenAPI 3.0 has no null type, so documents write the branch `{nullable: true}`."""
    return "nullable" in branch and NOTES.issuperset(branch)


def _description(schema: Schema) -> str:
    parts = (schema, *reversed(schema.get("allOf", ())))
    return next((each["description"] for each in parts if "description" in each), "")


def _any_of(schemas: Iterable[Schema]) -> Schema:
    """One flat union, with null last. A branch that admits anything absorbs the others."""
    branches = [branch for each in schemas for branch in each.get("anyOf", [each])]
    if len(branches) > 1:
        branches = sorted(
            {to_json(each): each for each in branches}.values(), key=lambda each: each == NULL
        )
    if not branches or not all(branches):
        return {}
    return branches[0] if len(branches) == 1 else {"anyOf": branches}
