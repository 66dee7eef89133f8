"""Repairs what clients mangle in a call's arguments, then holds them to the exact schema."""

from __future__ import annotations

import copy
import difflib
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import islice

from jsonschema_rs import ValidationError

from . import jsontext
from .catalog import Json, Tool
from .errors import Invalid
from .portable import shorten_prose
from .schemas import Definitions, validator_for

MAX_NESTING = 64
_REPAIR_ROUNDS = 6
_MOST_PROBLEMS = 8


class ArgumentChecker:
    def __init__(self, tool: Tool, definitions: Definitions) -> None:
        self._tool = tool
        self._names = tool.exact_schema.get("properties", {}).keys()
        self._aliases = {old: each.name for each in tool.arguments for old in each.aliases}
        self._validator = validator_for(tool.exact_schema, definitions)

    def check(self, given: dict[str, Json]) -> tuple[dict[str, Json], list[str]]:
        """Valid arguments under their current names, and the names of those dropped as unset."""
        arguments = given if self._names >= given.keys() else self._renamed(given)
        dropped: list[str] = []
        for attempt in range(_REPAIR_ROUNDS):
            if jsontext.nests_deeper(arguments, MAX_NESTING):
                raise self._invalid([f"they nest deeper than {MAX_NESTING} levels"])
            try:
                if self._validator.is_valid(arguments):
                    return arguments, dropped
            except ValueError as error:
                raise self._invalid([f"they hold a value that is not JSON ({error})"]) from None
            if attempt == 0:
                arguments = copy.deepcopy(arguments)
            if not _repair(arguments, self._problems(arguments), dropped):
                break
        raise self._invalid(map(_explain, self._problems(arguments)))

    def _renamed(self, given: dict[str, Json]) -> dict[str, Json]:
        arguments, problems = {}, []
        for name, value in given.items():
            current = self._aliases.get(name, name)
            if current not in self._names:
                problems.append(self._unknown(name))
            elif current in arguments:
                problems.append(f'"{current}" is given twice, once under a former name')
            arguments[current] = value
            if len(problems) == _MOST_PROBLEMS:
                break
        if problems:
            raise self._invalid(problems)
        return arguments

    def _unknown(self, name: str) -> str:
        name = name[:100]
        renamed = [a.name for a in self._tool.arguments if a.key == name and not a.fixed]
        if nearest := renamed or difflib.get_close_matches(name, self._names, 1, 0.5):
            return f'unknown argument "{name}"; did you mean "{nearest[0]}"?'
        known = shorten_prose(", ".join(self._names), 600) or "none"
        return f'unknown argument "{name}"; the arguments are: {known}'

    def _problems(self, arguments: Json) -> list[ValidationError]:
        return list(_innermost(self._validator.iter_errors(arguments)))

    def _invalid(self, problems: Iterable[str]) -> Invalid:
        lines = "".join(f"\n- {problem}" for problem in islice(problems, _MOST_PROBLEMS))
        return Invalid(f"Invalid arguments for {self._tool.name}; nothing was sent.{lines}")


def _innermost(errors: Iterable[ValidationError]) -> Iterator[ValidationError]:
    """Inside a union, the errors of the branch that the caller most likely meant."""
    for error in errors:
        here = error.instance_path
        plausible = [
            branch
            for branch in _alternatives(error)
            if not any(e.kind.name == "type" and e.instance_path == here for e in branch)
        ]
        only_missing = len(plausible) > 1 and all(
            e.kind.name in ("required", "not") for branch in plausible for e in branch
        )
        if plausible and not only_missing and isinstance(error.instance, dict | list):
            yield from _innermost(min(plausible, key=_distance))
        else:
            yield error


def _alternatives(error: ValidationError) -> list[list[ValidationError]]:
    details: Json = error.kind.as_dict() if error.kind.name == "anyOf" else {}
    return list(details.get("context", ()))


def _distance(errors: list[ValidationError]) -> tuple[int, int]:
    # A wrong constant usually means that a discriminator chose another branch.
    return sum(error.kind.name in ("const", "enum") for error in errors), len(errors)


def _repair(arguments: Json, problems: list[ValidationError], dropped: list[str]) -> bool:
    changed = False
    for path, error in {tuple(error.instance_path): error for error in problems}.items():
        parent = _parent(arguments, path)
        if parent is None:
            continue
        value = parent[path[-1]]
        if isinstance(parent, dict) and (value is None or value in ("", "null")):
            if value == "null" and _wants_type(error, "null"):
                parent[path[-1]] = None
            else:
                del parent[path[-1]]
                dropped.append(_dotted(path))
            changed = True
        elif isinstance(value, str) and (parsed := _from_text(value, error)) is not None:
            parent[path[-1]] = parsed
            changed = True
    return changed


def _parent(arguments: Json, path: tuple[str | int, ...]) -> Json:
    try:
        for step in path[:-1]:
            arguments = arguments[step]
        arguments[path[-1]]
    except (LookupError, TypeError):
        return None
    return arguments


def _from_text(text: str, error: ValidationError) -> Json:
    """The value that this text is the JSON of, if the schema wants its type; otherwise None."""
    value = jsontext.loads(text)
    if isinstance(value, Decimal):
        if not value.is_finite() or abs(value.adjusted()) > 300:
            return None
        if _wants_type(error, "number"):
            return value
        value = int(value) if value == int(value) else None
    kinds = {dict: ["object"], list: ["array"], bool: ["boolean"], int: ["integer", "number"]}
    return value if any(_wants_type(error, kind) for kind in kinds.get(type(value), ())) else None


def _wants_type(error: ValidationError, kind: str) -> bool:
    if error.kind.name == "type":
        details: Json = error.kind.as_dict()
        return kind in details["types"]
    return any(_wants_type(inner, kind) for branch in _alternatives(error) for inner in branch)


def _dotted(path: Iterable[str | int]) -> str:
    return "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in path).removeprefix(".")


def _explain(error: ValidationError) -> str:
    place = _dotted(error.instance_path)
    return shorten_prose(f"{place}: {_reason(error)}" if place else _reason(error), 900)


def _reason(error: ValidationError) -> str:
    if alternatives := _alternatives(error):
        reasons = (" and ".join(map(_reason, branch[:3])) for branch in alternatives[:8])
        return "; or ".join(dict.fromkeys(reasons))
    if error.kind.name == "not":
        return "this combination of values is not allowed"
    if error.kind.name == "enum":
        details: Json = error.kind.as_dict()
        return f"must be one of {jsontext.dumps(details['options'])}"
    # The message opens with the whole value, which may be long.
    message = error.message
    return message if len(message) < 400 else f"{message[:80]} … {message[-200:]}"
