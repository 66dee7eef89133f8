"""The `confirm_when` key. A condition that can never match guards nothing, so it is an error."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from ..diagnostics import DiagnosticError
from ..runtime.catalog.model import Tool
from ..runtime.catalog.schemas import Definitions, resolve
from ..runtime.values.jsontext import scalar_text
from ..spec.model import Operation
from .argument_paths import ArgumentPath, find_paths, suggestion
from .stages import ExactSchema


def with_conditions(
    tool: Tool, operation: Operation, given: Mapping[str, Sequence[str]], definitions: Definitions
) -> Tool:
    conditions: dict[str, tuple[str, ...]] = {}
    schema = tool.exact_schema
    for dotted, globs in given.items():
        place = operation.block.place("confirm_when")[dotted]
        # A key may stand in both the query and the body, and then both are guarded.
        paths = find_paths(tool, dotted, definitions, through_lists=True)
        if not paths:
            message = f'`confirm_when` names "{dotted}", which is none of its arguments'
            remedy = suggestion(tool, dotted)
            if (keys := operation.keys.arguments.get(dotted.partition(".")[0])) and keys.hidden:
                message = f'`confirm_when` names "{dotted}", which is hidden and never sent'
                remedy = "Give it a `value`, or use `requires_confirmation`."
            raise DiagnosticError("invalid-value", place, message, remedy)
        for glob in globs:
            if not any(_can_match(glob, path) for path in paths):
                message = f'`confirm_when` has "{glob}", which matches no value of "{dotted}"'
                listed = ", ".join(_listed_values(paths[0])[:30])
                raise DiagnosticError("invalid-value", place, message, f"Its values are: {listed}.")
        for path in paths:
            name = ".".join(path.steps)
            conditions[name] = tuple(dict.fromkeys([*conditions.get(name, ()), *globs]))
            schema = _inlined(schema, path.steps, definitions)
    return tool.model_copy(update={"confirm_when": conditions, "exact_schema": schema})


def _listed_values(path: ArgumentPath) -> list[str]:
    """Empty unless the schema lists every value."""
    lists = [
        each.get("enum", [True, False] if each.get("type") == "boolean" else [])
        for each in path.shapes
        if each.get("type") != "null"
    ]
    return [scalar_text(value) for each in lists for value in each] if all(lists) else []


def _can_match(glob: str, path: ArgumentPath) -> bool:
    values = _listed_values(path)
    return not values or any(fnmatchcase(value.lower(), glob.lower()) for value in values)


def _inlined(schema: ExactSchema, keys: Sequence[str], definitions: Definitions) -> ExactSchema:
    """Without references along the path, so that the server finds the defaults there."""
    schema = resolve(schema, definitions)
    if not keys:
        return schema
    if keys[0] in (fields := schema.get("properties", {})):
        member = _inlined(fields[keys[0]], keys[1:], definitions)
        return {**schema, "properties": {**fields, keys[0]: member}}
    if "properties" in (item := resolve(schema.get("items", {}), definitions)):
        return {**schema, "items": _inlined(item, keys, definitions)}
    return schema
