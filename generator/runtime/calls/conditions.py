"""Whether a call needs a person's agreement."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from ..catalog.model import Json, Schema, Tool
from ..catalog.schemas import Definitions, branches, members, resolve
from ..values import jsontext
from ..values.jsontext import MISSING

GIVEN = "<given>"
"""In place of a glob: any value that the caller gives, but no default."""
EXCEPT = "!"


def needs_confirmation(tool: Tool, arguments: dict[str, Json], definitions: Definitions) -> bool:
    if tool.requires_confirmation or not tool.confirm_when:
        return tool.requires_confirmation
    for dotted, globs in tool.confirm_when.items():
        path = dotted.split(".")
        sent = _values_at(tool.defaults | arguments, tool.exact_schema, path, definitions)
        if any(_value_matches(value, globs) for value in sent):
            return True
        # With no schema there are no defaults, so only what the caller gave is found.
        given = _values_at(arguments, {}, path, definitions) if GIVEN in globs else ()
        if any(_value_matches(value, ("*", *globs)) for value in given):
            return True
    return False


def _value_matches(value: Json, globs: Sequence[str]) -> bool:
    text = "" if value == [] else value if isinstance(value, str) else jsontext.dumps(value)
    return any(matches(word.strip(), globs) for word in (text, *text.split(",")))


def matches(text: str, globs: Sequence[str]) -> bool:
    """In any case. A glob that starts with `!` makes an exception to the others."""
    found = [
        glob.startswith(EXCEPT)
        for glob in globs
        if fnmatchcase(text.lower(), glob.removeprefix(EXCEPT).lower())
    ]
    return bool(found) and not any(found)


def _values_at(
    value: Json, schema: Schema, path: list[str], definitions: Definitions
) -> Iterator[Json]:
    """Each value that the API may act on. Paths pass through lists."""
    shapes = branches(schema, definitions)
    if value is MISSING or value is None:
        # The API then takes its default, which may be the dangerous value.
        for default in _defaults(schema, definitions):
            yield from _values_at(default, schema, path, definitions)
    if isinstance(value, list) and value:
        items = {"anyOf": [each.get("items", {}) for each in shapes]}
        for item in value:
            yield from _values_at(item, items, path, definitions)
    elif not path:
        if value is not MISSING:
            yield value
    elif value is MISSING or isinstance(value, dict | None):
        given, fields = value if isinstance(value, dict) else {}, members(schema, definitions)
        # A key may itself hold dots.
        for length in range(1, len(path) + 1):
            key = ".".join(path[:length])
            field = {"anyOf": fields.get(key, [])}
            # Many APIs read `dryRun` or `DRY_RUN` as `dry_run`, and the others take the default.
            for spelling in {key, *(each for each in given if _folded(each) == _folded(key))}:
                member = given.get(spelling, MISSING)
                yield from _values_at(member, field, path[length:], definitions)


def _defaults(schema: Schema, definitions: Definitions) -> Iterator[Json]:
    """A default may stand on a union, or on any of its branches."""
    pending, seen = [schema], set()
    for node in pending:
        if (reference := node.get("$ref")) in seen:
            continue
        seen |= {reference} - {None}
        node = resolve(node, definitions)
        pending += [*node.get("anyOf", ()), *node.get("allOf", ())]
        if node.get("default") is not None:
            yield node["default"]


def _folded(key: str) -> str:
    return re.sub("[_-]", "", key).casefold()
