"""Finds where a value fails its schema, in time that follows the size of the value.

The validator's own report explains every branch of every union, which for a recursive union
takes branches ** depth. So the walk is done here, and the validator judges one level at a time.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import jsonschema_rs

from ..catalog.model import Json, Schema
from ..catalog.schemas import ANNOTATIONS, Definitions, members, target_of, validator_for
from ..values import jsontext
from ..values.jsontext import Path

_WALKED = {"$ref", "allOf", "anyOf", "oneOf", "if", "then", "else", "dependentSchemas"}
_WALKED |= {"properties", "patternProperties", "additionalProperties", "items", "prefixItems"}


@dataclass(frozen=True)
class Mismatch:
    """One way in which the value at `path` fails."""

    path: Path
    keyword: str
    reason: str = ""
    types: frozenset[str] = frozenset()
    """The types that the schema would have taken."""
    choices: tuple[str, ...] = ()
    """The values that it would have taken, as JSON."""

    @property
    def explanation(self) -> str:
        listed = f"must be one of [{','.join(self.choices)}]" if self.choices else ""
        return "; or ".join(filter(None, (listed, self.reason)))


def find_mismatches(schema: Schema, definitions: Definitions, value: Json) -> list[Mismatch]:
    return _Walk(definitions).check(schema, value)


class _Walk:
    def __init__(self, definitions: Definitions) -> None:
        self._definitions = definitions
        self._results: dict[tuple[int, int], list[Mismatch]] = {}
        self._validators: dict[int, jsonschema_rs.Draft202012Validator] = {}

    def check(self, schema: Schema | bool, value: Json) -> list[Mismatch]:
        if isinstance(schema, bool):
            return [] if schema else [Mismatch((), "false", "is not allowed here")]
        key = id(schema), id(value)
        if key not in self._results:
            # A union that contains itself adds nothing the second time round.
            self._results[key] = [Mismatch((), "type")]
            found = [*self._own_level(schema, value), *self._in_place(schema, value)]
            for step, inner in self._children(schema, value):
                found += [replace(m, path=(step, *m.path)) for m in self.check(inner, value[step])]
            self._results[key] = list(dict.fromkeys(found))
        return self._results[key]

    def _own_level(self, schema: Schema, value: Json) -> Iterator[Mismatch]:
        if id(schema) not in self._validators:
            own = {k: v for k, v in schema.items() if k not in _WALKED and k not in ANNOTATIONS}
            self._validators[id(schema)] = validator_for(own, self._definitions)
        if not self._validators[id(schema)].is_valid(value):
            yield from map(_mismatch_of, self._validators[id(schema)].iter_errors(value))

    def _in_place(self, schema: Schema, value: Json) -> Iterator[Mismatch]:
        parts = list(schema.get("allOf", ()))
        if "$ref" in schema:
            parts.append(self._definitions[target_of(schema)])
        if "if" in schema:
            parts.append(schema.get("else" if self.check(schema["if"], value) else "then", True))
        if isinstance(value, dict):
            parts += [
                part for key, part in schema.get("dependentSchemas", {}).items() if key in value
            ]
        for part in parts:
            yield from self.check(part, value)
        union = schema.get("anyOf") or schema.get("oneOf") or ()
        if union and all(self.check(branch, value) for branch in union):
            related = [each for each in union if self._shares_a_field(each, value)]
            yield from _of_union([self.check(each, value) for each in related or union], value)

    def _shares_a_field(self, schema: Schema, value: Json) -> bool:
        return isinstance(value, dict) and not value.keys().isdisjoint(
            members(schema, self._definitions)
        )

    def _children(self, schema: Schema, value: Json) -> Iterator[tuple[Json, Schema | bool]]:
        if isinstance(value, list):
            leading = schema.get("prefixItems", ())
            for at in range(len(value)) if leading or "items" in schema else ():
                yield at, leading[at] if at < len(leading) else schema.get("items", True)
        elif isinstance(value, dict):
            declared, patterned = schema.get("properties", {}), schema.get("patternProperties", {})
            for key in value:
                own = [declared[key]] if key in declared else []
                own += [each for pattern, each in patterned.items() if _matches(pattern, key)]
                for inner in own or [schema.get("additionalProperties", True)]:
                    yield key, inner


def _matches(pattern: str, key: str) -> bool:
    return jsonschema_rs.is_valid({"pattern": pattern}, key)


def _mismatch_of(error: jsonschema_rs.ValidationError) -> Mismatch:
    keyword = error.kind.name
    if keyword in ("enum", "const"):
        details: Json = error.kind.as_dict()
        choices = details["options"] if keyword == "enum" else [details["expected_value"]]
        return Mismatch((), "enum", choices=tuple(map(jsontext.dumps, choices)))
    if keyword == "not":
        return Mismatch((), keyword, "this combination of values is not allowed")
    # The message opens with the whole value, which may be long.
    message = error.message
    reason = message if len(message) < 400 else f"{message[:80]} … {message[-200:]}"
    details = error.kind.as_dict() if keyword == "type" else {}
    return Mismatch((), keyword, reason, frozenset(details.get("types", ())))


def _of_union(failures: list[list[Mismatch]], value: Json) -> list[Mismatch]:
    """The mismatches of the branch that the caller most likely meant, or of all that are alike."""
    plausible = [each for each in failures if not any(_is_wrong_type(m) for m in each)]
    if not plausible or not isinstance(value, dict | list):
        return [_either([[m for m in each if not m.path] for each in failures], (), not plausible)]
    if len(plausible) > 1 and all(
        m.keyword in ("required", "not") and not m.path for each in plausible for m in each
    ):
        return [_either(plausible, (), False)]
    best = min(plausible, key=_distance)
    alike = [each for each in plausible if _wrong_choices(each) == _wrong_choices(best)]
    if len(alike) == 1 or not _wrong_choices(best):
        return best
    # No branch takes this discriminator, so what else any one of them wants is beside the point.
    return [
        _either([[m for m in each if m.path == path] for each in alike], path, False)
        for path in _wrong_choices(best)
    ]


def _is_wrong_type(mismatch: Mismatch) -> bool:
    return mismatch.keyword == "type" and not mismatch.path


def _wrong_choices(failure: list[Mismatch]) -> list[Path]:
    """Where a list of values is missed, at the shallowest level that has such a place."""
    paths = sorted({m.path for m in failure if m.choices}, key=lambda path: (len(path), str(path)))
    return [path for path in paths if len(path) == len(paths[0])]


def _distance(failure: list[Mismatch]) -> tuple[int, ...]:
    # A wrong constant in a field usually means that a discriminator chose another branch.
    near = [m for m in failure if len(m.path) <= 1]
    return (
        sum(bool(m.choices) for m in near),
        sum(not m.path for m in near),
        len(near),
        len(failure),
    )


def _either(branches: list[list[Mismatch]], path: Path, wrong_type: bool) -> Mismatch:
    """One mismatch that says what each branch would have taken."""
    every = [mismatch for branch in branches for mismatch in branch]
    reasons = (
        " and ".join(m.reason for m in branch[:3] if m.reason)
        for branch in branches
        if len(branch) == 1 or not any(m.choices for m in branch)
    )
    return Mismatch(
        path,
        "type" if wrong_type else "anyOf",
        "; or ".join(dict.fromkeys(filter(None, reasons)))[:900],
        frozenset(kind for mismatch in every for kind in mismatch.types),
        tuple(dict.fromkeys(choice for mismatch in every for choice in mismatch.choices)),
    )
