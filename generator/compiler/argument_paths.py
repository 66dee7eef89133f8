"""Finds what a key such as `confirm_when` means by an argument's name, or a path into one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..diagnostics import did_you_mean
from ..runtime.catalog.model import Argument, Tool
from ..runtime.catalog.schemas import Definitions, branches, members
from .built_tools import BuiltTool
from .exact import ExactSchema
from .shapes import MAX_NESTED_LISTS


@dataclass(frozen=True)
class ArgumentPath:
    """An argument, or a member inside one."""

    argument: Argument
    keys: tuple[str, ...]
    shapes: list[ExactSchema]
    """The forms that the value may take. Empty where the schema leaves them open."""

    @property
    def steps(self) -> tuple[str, ...]:
        return self.argument.name, *self.keys


def find_paths(built: BuiltTool, dotted: str, through_lists: bool = False) -> list[ArgumentPath]:
    """All that `dotted` can mean, best first. A body that is one argument needn't be named."""
    tool, steps = built.tool, dotted.split(".")
    starts = [
        (argument, steps[length:])
        for length in range(len(steps), 0, -1)
        for argument in arguments_called(tool, ".".join(steps[:length]))
    ]
    starts += [
        (each, steps)
        for each in tool.arguments
        if each.location == "body" and steps[0] != each.name
    ]
    found = []
    for argument, keys in starts:
        schema, is_named = built.schema_of(argument), len(keys) < len(steps)
        shapes = _shapes_at(schema, keys, built.definitions, through_lists, is_named)
        if shapes is not None:
            found.append(ArgumentPath(argument, tuple(keys), shapes))
    return found


def arguments_called(tool: Tool, name: str) -> list[Argument]:
    """By its name first, then by its key in the request or a former name."""
    called = [each for each in tool.arguments if name in (each.name, each.key, *each.aliases)]
    return sorted(called, key=lambda each: each.name != name)


def suggestion(tool: Tool, dotted: str) -> str:
    names, first = list(tool.exact_schema["properties"]), dotted.partition(".")[0]
    if first in names:
        return "Correct it, or declare the field with `arguments` and `schema`."
    return did_you_mean(first, names) or f"The arguments are: {', '.join(names[:30]) or 'none'}."


def _shapes_at(
    schema: ExactSchema,
    keys: Sequence[str],
    definitions: Definitions,
    through_lists: bool,
    may_be_undeclared: bool,
) -> list[ExactSchema] | None:
    """None if the schema has no such member."""
    shapes = branches(schema, definitions)
    for _ in range(MAX_NESTED_LISTS if through_lists else 0):
        shapes = [s for each in shapes for s in branches(each.get("items", each), definitions)]
    if not keys:
        return shapes
    fields = members({"anyOf": shapes}, definitions)
    # A field's name may hold dots. Only `confirm_when`, which passes through lists, can match one.
    for end in range(len(keys) if through_lists else 1, 0, -1):
        if declared := fields.get(".".join(keys[:end])):
            return _shapes_at({"anyOf": declared}, keys[end:], definitions, through_lists, True)
    is_open = any(
        each.get("type", "object") == "object" and not members(each, definitions) for each in shapes
    )
    return [] if is_open and may_be_undeclared else None
