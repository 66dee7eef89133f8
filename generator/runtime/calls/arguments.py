"""Repairs what clients mangle in a call's arguments, then holds them to the exact schema."""

from __future__ import annotations

import copy
import difflib
from collections.abc import Iterable
from decimal import Decimal
from itertools import islice

from ..catalog.model import Json, Schema, Tool
from ..catalog.portable import shorten_prose
from ..catalog.schemas import Definitions, validator_for
from ..errors import InvalidArgumentsError
from ..values import jsontext
from ..values.jsontext import Path
from .file_arguments import converted, encode_text, takes_base64
from .mismatches import Mismatch, find_mismatches

MAX_NESTING = 64
_REPAIR_ROUNDS = 6
# n8n and Gemini CLI add these to every call, and the model can't leave them out.
_CLIENT_KEYS = frozenset({"toolCallId", "sessionId", "chatInput", "wait_for_previous"})
_MAX_PROBLEMS = 8
# Room for every value of a long list, such as the time zones.
_LONGEST_EXPLANATION = 16_000


class SchemaMismatchError(InvalidArgumentsError):
    """Raised when the arguments are not what the API's document describes."""


class ArgumentChecker:
    """Repairs and validates the arguments of one tool."""

    def __init__(self, tool: Tool, definitions: Definitions) -> None:
        self._tool, self._definitions = tool, definitions
        self._names = tool.exact_schema.get("properties", {}).keys()
        self._aliases = {old: each.name for each in tool.arguments for old in each.aliases}
        self._schema = _without_loose_parts(tool) if tool.loose else tool.exact_schema
        self._validator = validator_for(self._schema, definitions)
        self._takes_base64 = takes_base64(tool.exact_schema, definitions)
        body = tool.endpoint.body if tool.endpoint else None
        is_merge_patch = body is not None and "merge-patch" in body.media_type
        in_body = {each.name for each in tool.arguments if each.location in ("field", "body")}
        self._patched = in_body if is_merge_patch else set()

    def check(self, given: dict[str, Json]) -> tuple[dict[str, Json], list[str]]:
        """Valid arguments under their current names, and the names of those dropped as unset."""
        arguments = given if self._names >= given.keys() else self._renamed(given)
        if self._tool.loose:
            arguments = self._parsed(arguments)
        dropped: list[str] = []
        for attempt in range(_REPAIR_ROUNDS + 1):
            if self._takes_base64:
                arguments = converted(arguments, self._tool, self._definitions, encode_text)
            if not (mismatches := self._mismatches(arguments)):
                break
            if attempt == 0:
                arguments = copy.deepcopy(arguments)
            if attempt == _REPAIR_ROUNDS or not _repair(arguments, mismatches, dropped):
                raise self._invalid(map(_explain, mismatches))
        if dropped and not self._may_drop(arguments):
            raise self._invalid(
                f"{name} can't be null or empty. Give it a value, or leave it out if you mean to: "
                "without it, this write may do something else."
                for name in dropped
            )
        return arguments, dropped

    def _parsed(self, arguments: dict[str, Json]) -> dict[str, Json]:
        """For a loose tool, the one repair that is still needed: JSON that was sent as text."""
        parsed, schemas = dict(arguments), self._tool.exact_schema["properties"]
        for name, value in arguments.items():
            if isinstance(value, str):
                found = find_mismatches(schemas[name], self._definitions, value)
                repaired = _from_text(value, frozenset(t for each in found for t in each.types))
                parsed[name] = value if repaired is None else repaired
        return parsed

    def _mismatches(self, arguments: dict[str, Json]) -> list[Mismatch]:
        if jsontext.nests_deeper(arguments, MAX_NESTING):
            raise self._invalid([f"they nest deeper than {MAX_NESTING} levels"])
        try:
            if self._validator.is_valid(arguments):
                return []
            found = find_mismatches(self._schema, self._definitions, arguments)
        except ValueError as error:
            raise self._invalid([f"they hold a value that is not JSON ({error})"]) from None
        except RecursionError:
            raise self._invalid(
                ["they don't fit the schema, and nest too deeply to say why"]
            ) from None
        if not found:
            raise self._invalid(["they fit more than one of the forms that are allowed"])
        return [each for each in found if not self._is_removal(arguments, each.path)]

    def _is_removal(self, arguments: Json, path: Path) -> bool:
        """In a JSON merge patch, null removes a field whatever its type (RFC 7396)."""
        if not path or path[0] not in self._patched or any(type(step) is int for step in path):
            return False
        is_whole_body = len(path) == 1 and any(a.location == "body" for a in self._tool.arguments)
        return not is_whole_body and _parent(arguments, path)[path[-1]] is None

    def _may_drop(self, remaining: dict[str, Json]) -> bool:
        """Without its filter a write may reach everything, and without its null, clear nothing."""
        endpoint = self._tool.endpoint
        is_post = endpoint is None or endpoint.method == "POST"
        leaves = (v for _, v in jsontext.walk(remaining) if not isinstance(v, dict | list))
        return self._tool.read_only or (is_post and any(v not in (None, "") for v in leaves))

    def _renamed(self, given: dict[str, Json]) -> dict[str, Json]:
        arguments, problems = {}, []
        for name, value in given.items():
            current = self._aliases.get(name, name)
            if current not in self._names and self._is_added_by_client(name, given):
                continue
            if current not in self._names:
                problems.append(self._unknown(name))
            elif current in arguments:
                problems.append(f'"{current}" is given twice, once under a former name')
            arguments[current] = value
            if len(problems) > _MAX_PROBLEMS:
                break
        if problems:
            raise self._invalid(problems)
        return arguments

    def _is_added_by_client(self, name: str, given: dict[str, Json]) -> bool:
        if name in ("action", "tool"):
            # A model could mean something by these, so they pass only beside n8n's other keys.
            return given[name] == "sendMessage" or not _CLIENT_KEYS.isdisjoint(given)
        misspelt = {each.replace("_", "").lower() for each in self._names - given.keys()}
        return name in _CLIENT_KEYS and (name.lower() not in misspelt or "chatInput" in given)

    def _unknown(self, name: str) -> str:
        name = name[:100]
        renamed = [a.name for a in self._tool.arguments if a.key == name and not a.fixed]
        if nearest := renamed or difflib.get_close_matches(name, self._names, 1, 0.5):
            return f'unknown argument "{name}"; did you mean "{nearest[0]}"?'
        known = shorten_prose(", ".join(self._names), 600) or "none"
        return f'unknown argument "{name}"; the arguments are: {known}'

    def _invalid(self, problems: Iterable[str]) -> InvalidArgumentsError:
        shown = list(islice(problems, _MAX_PROBLEMS + 1))
        if len(shown) > _MAX_PROBLEMS:
            shown[-1] = "… and there are more"
        lines = "".join(f"\n- {problem}" for problem in shown)
        return SchemaMismatchError(f"Invalid arguments for {self._tool.name}:{lines}")


def _without_loose_parts(tool: Tool) -> Schema:
    """What still validates under `validation: loose`: whatever a right request depends on."""
    body, declared = tool.endpoint and tool.endpoint.body, tool.exact_schema["properties"]
    strict: dict[str, Schema] = {}
    for each in (each for each in tool.arguments if not each.fixed):
        form = body.format if body and each.location == "body" else None
        if each.location in ("path", "header") or each.file or form in ("binary", "text"):
            strict[each.name] = declared[each.name]
        elif form in ("form", "multipart", "lines"):
            strict[each.name] = {"type": "array" if form == "lines" else "object"}
    required = [name for name in tool.exact_schema.get("required", ()) if name in strict]
    return {"properties": strict, "required": required}


def _repair(arguments: Json, mismatches: list[Mismatch], dropped: list[str]) -> bool:
    wanted: dict[Path, frozenset[str]] = {}
    for mismatch in mismatches:
        wanted[mismatch.path] = mismatch.types | wanted.get(mismatch.path, frozenset())
    changed = False
    for path, types in wanted.items():
        parent = _parent(arguments, path)
        if parent is None:
            continue
        value = parent[path[-1]]
        if isinstance(parent, dict) and (value is None or value in ("", "null")):
            if value == "null" and "null" in types:
                parent[path[-1]] = None
            else:
                del parent[path[-1]]
                dropped.append(jsontext.dotted_path(path))
            changed = True
        elif isinstance(value, str) and (parsed := _from_text(value, types)) is not None:
            parent[path[-1]] = parsed
            changed = True
        elif type(value) is int and "string" in types and abs(value) < jsontext.EXACT_IN_JAVASCRIPT:
            parent[path[-1]] = str(value)
            changed = True
    return changed


def _parent(arguments: Json, path: Path) -> Json:
    try:
        for step in path[:-1]:
            arguments = arguments[step]
        arguments[path[-1]]
    except (LookupError, TypeError):
        return None
    return arguments


def _from_text(text: str, types: frozenset[str]) -> Json:
    """The value that this text is the JSON of, if the schema wants its type; otherwise None."""
    value = jsontext.loads(text)
    if isinstance(value, Decimal):
        if not value.is_finite() or abs(value.adjusted()) > 300:
            return None
        if "number" in types:
            return value
        value = int(value) if value == int(value) else None
    kinds = {dict: ["object"], list: ["array"], bool: ["boolean"], int: ["integer", "number"]}
    return value if types.intersection(kinds.get(type(value), ())) else None


def _explain(mismatch: Mismatch) -> str:
    place = f"{jsontext.dotted_path(mismatch.path)[-400:]}: " if mismatch.path else ""
    return place + shorten_prose(mismatch.explanation, _LONGEST_EXPLANATION)
