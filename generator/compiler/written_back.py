"""Tells each brief tool which fields of its reply a write of the same path takes back."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator

from ..runtime.catalog.model import Schema
from ..runtime.catalog.outlines import kinds_of
from ..runtime.catalog.schemas import ANY_FIELD, ANY_LIST, Definitions, branches, is_base64, members
from .built_tools import BuiltTool
from .partial_writes import record_path


def add_written_back(tools: Collection[BuiltTool]) -> None:
    brief = [each for each in tools if each.tool.brief]
    writes = {each: list(_fields(each)) for each in tools if brief and not each.tool.read_only}
    paths = {record_path(each.operation) for each in tools}
    taken, encoded = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
    # A write's free-form object has no schema to catch a shortened copy, so every brief reply
    # shows a field of that name whole. `data` is left out, since it is usually an envelope.
    free_form = {
        name
        for write, fields in writes.items()
        for name, schema in fields
        if _is_free_form(schema, write.definitions)
    } - {ANY_FIELD, ANY_LIST, "data"}
    for write, fields in writes.items():
        method, path = write.operation.method, record_path(write.operation)
        # A POST to a collection adds a record, and takes nothing back.
        is_post_of_record = method == "POST" and f"{path}/{{}}" not in paths
        replaces, definitions = method in ("PUT", "PATCH"), write.definitions
        for name, schema in fields if replaces or is_post_of_record else ():
            shapes = branches(schema, definitions)
            if replaces or name not in (ANY_FIELD, ANY_LIST):
                taken[path].add(name)
            if replaces and any(members(each.get("items", {}), definitions) for each in shapes):
                taken[path].add(ANY_LIST)
            if any(map(is_base64, shapes)):
                encoded[path].add(name)
    for built in brief:
        path, shown = record_path(built.operation), (built.tool.reply or {}).get("properties", {})
        whole = {name for name in free_form & shown.keys() if "array" not in kinds_of(shown[name])}
        built.update(
            written_back=tuple(sorted(whole | taken[path])),
            base64_fields=tuple(sorted({*built.tool.base64_fields, *encoded[path]})),
        )


def _is_free_form(schema: Schema, definitions: Definitions) -> bool:
    kinds = [shape.get("type", "object") for shape in branches(schema, definitions)]
    return "object" in kinds and not members(schema, definitions)


def _fields(write: BuiltTool) -> Iterator[tuple[str, Schema]]:
    """The fields of a write's body, and those inside an envelope that the reply may not have."""
    fields: dict[str, list[Schema]] = {}
    definitions = write.definitions
    for each in write.offered:
        schema = write.schema_of(each)
        if each.location == "field":
            fields[each.key] = [schema]
        elif each.location == "body" and not each.file:
            fields |= (declared := members(schema, definitions))
            kinds = {shape.get("type", "object") for shape in branches(schema, definitions)}
            if "array" in kinds:
                yield ANY_LIST, {}
            elif "object" in kinds and not declared:
                yield ANY_FIELD, {}
    if len(fields) == 1:
        fields = members({"anyOf": next(iter(fields.values()))}, definitions) | fields
    yield from ((name, {"anyOf": schemas}) for name, schemas in fields.items())
