"""The `confirm_when` key. A condition that can never match guards nothing, so it is an error."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from glob import escape

from ..diagnostics import DiagnosticError
from ..runtime.calls.conditions import EXCEPT, GIVEN, matches
from ..runtime.values.jsontext import scalar_text
from ..spec.model import Operation
from .argument_paths import ArgumentPath, find_paths, suggestion
from .built_tools import BuiltTool
from .risk import holds_verb_or_state, risky_values


def add_conditions(built: BuiltTool, given: Mapping[str, Sequence[str]]) -> None:
    operation = built.operation
    conditions: dict[str, tuple[str, ...]] = {}
    for dotted, globs in given.items():
        place = operation.block.place("confirm_when")[dotted]
        # A key may stand in both the query and the body, and then both are guarded.
        paths = find_paths(built, dotted, through_lists=True)
        if not paths:
            message = f'`confirm_when` names "{dotted}", which is none of its arguments'
            remedy = suggestion(built.tool, dotted)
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
            whole = _completed(globs, path, operation)
            conditions[name] = tuple(dict.fromkeys([*conditions.get(name, ()), *whole]))
    built.update(confirm_when=conditions)


def _completed(globs: Sequence[str], path: ArgumentPath, operation: Operation) -> list[str]:
    values = _listed_values(path)
    spelt_out = {escape(value).lower() for value in values}
    # A listed value such as `!=` is no exception.
    globs = [f"?{g[1:]}" if g.startswith(EXCEPT) and g.lower() in spelt_out else g for g in globs]
    asking = [glob for glob in globs if not glob.startswith(EXCEPT)]
    if not asking:
        return ["*", *globs]
    names_verbs = spelt_out.issuperset(map(str.lower, asking)) and holds_verb_or_state(
        ".".join((path.argument.key, *path.keys)), operation
    )
    if not names_verbs:
        return globs
    # A list of verbs goes stale: it can't name one that the API gained after it was written.
    unjudged = [
        value
        for value in risky_values(values)
        if not any(matches(value, [glob.removeprefix(EXCEPT)]) for glob in globs)
    ]
    return [*globs, *map(escape, unjudged)]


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
    # An exception that matches nothing only makes more calls ask.
    if not values or glob == GIVEN or glob.startswith(EXCEPT):
        return True
    return any(matches(value, [glob]) for value in (*values, "null"))
