"""Tells each brief tool which fields of its reply a write of the same path takes back."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ..runtime.catalog.model import Schema, Tool
from ..runtime.catalog.outlines import kinds_of
from ..runtime.catalog.schemas import ANY_FIELD, ANY_LIST, Definitions, branches, is_base64, members
from ..spec.model import Operation
from .partial_writes import record_path


def with_written_back(
    built: dict[Operation, Tool], definitions: Definitions
) -> Iterator[tuple[Operation, Tool]]:
    """Those of the tools that change."""
    paths = {record_path(operation) for operation in built}
    brief = {record_path(operation) for operation, tool in built.items() if tool.brief}
    taken, encoded = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
    # A write's free-form object has no schema to catch a shortened copy, so every brief reply
    # shows a field of that name whole. `data` is left out, since it is usually an envelope.
    free_form = {
        name
        for tool in built.values()
        if brief and not tool.read_only
        for name, schema in _fields(tool, definitions)
        if _is_free_form(schema, definitions)
    } - {ANY_FIELD, ANY_LIST, "data"}
    for operation, tool in built.items():
        if tool.read_only or (path := record_path(operation)) not in brief:
            continue
        # A POST to a collection adds a record, and takes nothing back.
        is_post_of_record = operation.method == "POST" and f"{path}/{{}}" not in paths
        replaces = operation.method in ("PUT", "PATCH")
        for name, schema in _fields(tool, definitions) if replaces or is_post_of_record else ():
            shapes = branches(schema, definitions)
            if replaces or name not in (ANY_FIELD, ANY_LIST):
                taken[path].add(name)
            if replaces and any(members(each.get("items", {}), definitions) for each in shapes):
                taken[path].add(ANY_LIST)
            if any(map(is_base64, shapes)):
                encoded[path].add(name)
    for operation, tool in built.items():
        fields = (tool.reply or {}).get("properties", {})
        names = {
            name for name in free_form & fields.keys() if "array" not in kinds_of(fields[name])
        }
        if tool.brief and (names := names | taken[path := record_path(operation)]):
            base64_fields = tuple(sorted({*tool.base64_fields, *encoded[path]}))
            update = {"written_back": tuple(sorted(names)), "base64_fields": base64_fields}
            yield operation, tool.model_copy(update=update)


def _is_free_form(schema: Schema, definitions: Definitions) -> bool:
    kinds = [shape.get("type", "object") for shape in branches(schema, definitions)]
    return "object" in kinds and not members(schema, definitions)


def _fields(tool: Tool, definitions: Definitions) -> Iterator[tuple[str, Schema]]:
    """The fields of a write's body, and those inside an envelope that the reply may not have."""
    fields: dict[str, list[Schema]] = {}
    for each in (each for each in tool.arguments if not each.fixed):
        schema = tool.exact_schema["properties"][each.name]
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
