"""How a change in an argument's schema feels to a caller."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ..compiler.keywords import CEILINGS, FLOORS
from ..runtime.catalog import Json, Schema
from ..runtime.jsontext import dumps
from ..runtime.portable import shorten_prose
from ..runtime.schemas import Definitions, branches, resolve

_EXACT = ("pattern", "multipleOf", "uniqueItems")


@dataclass(frozen=True)
class Finding:
    narrows: bool
    """Some call that was valid is now refused."""
    path: str
    text: str

    def under(self, step: str) -> Finding:
        joint = "" if not self.path or self.path.startswith("[") else "."
        return Finding(self.narrows, f"{step}{joint}{self.path}", self.text)


class SchemaDiff:
    def __init__(self, old: Definitions, new: Definitions) -> None:
        self._old, self._new = old, new
        self._known: dict[tuple[str, str], list[Finding]] = {}
        self._depth = 0

    def compare(self, old: Schema, new: Schema) -> list[Finding]:
        key = (old.get("$ref", ""), new.get("$ref", ""))
        if all(key) and key in self._known:
            return self._known[key]
        if self._depth > 60:
            return []
        # While a recursive schema is being compared, it counts as unchanged within itself.
        self._known[key] = []
        self._depth += 1
        found = self._known[key] = list(dict.fromkeys(self._unions(old, new)))[:20]
        self._depth -= 1
        return found

    def _unions(self, old: Schema, new: Schema) -> Iterator[Finding]:
        before, after = branches(old, self._old), branches(new, self._new)
        if resolve(old, self._old).get("default") != resolve(new, self._new).get("default"):
            yield Finding(
                False, "", f"now defaults to {_listed([resolve(new, self._new).get('default')])}"
            )
        for at, shape in enumerate(before):
            # The branch in the same position is tried first: it is usually the same one.
            fitting = [each for each in (*after[at : at + 1], *after) if _admits(each, shape)]
            if not fitting:
                kinds = " or ".join(dict.fromkeys(each.get("type", "any") for each in after))
                yield Finding(
                    True, "", f"no longer takes {shape.get('type', 'any value')}, only {kinds}"
                )
                continue
            best: list[Finding] | None = None
            for candidate in fitting:
                found = list(self._shapes(shape, _with_sibling_values(candidate, fitting)))
                best = found if best is None or _harm(found) < _harm(best) else best
                if not _harm(best):
                    break
            yield from best or ()
        for shape in after:
            if not any(_admits(each, shape) for each in before):
                yield Finding(False, "", f"now also takes {shape.get('type', 'any value')}")

    def _shapes(self, old: Schema, new: Schema) -> Iterator[Finding]:
        yield from _values(old, new)
        yield from _limits(old, new)
        for key, step in (("items", "[]"), ("additionalProperties", "*")):
            before, after = old.get(key, {}), new.get(key, {})
            if isinstance(after, dict) and before is not False and (before or after):
                found = self.compare({} if before is True else before, after)
                yield from (each.under(step) for each in found)
        if (
            new.get("additionalProperties") is False
            and old.get("additionalProperties") is not False
        ):
            yield Finding(True, "", "no longer takes undeclared fields")
        yield from self.fields(old, new, {})
        if "type" in new and "anyOf" in new:
            yield from self.compare({"anyOf": old.get("anyOf", [{}])}, {"anyOf": new["anyOf"]})

    def fields(self, old: Schema, new: Schema, renamed: dict[str, str]) -> Iterator[Finding]:
        before = {renamed.get(name, name): each for name, each in old.get("properties", {}).items()}
        was_required = {renamed.get(name, name) for name in old.get("required", ())}
        after, required = new.get("properties", {}), new.get("required", ())
        for name in before:
            if name not in after:
                yield Finding(True, name, "is removed")
            else:
                yield from (each.under(name) for each in self.compare(before[name], after[name]))
        for name in dict.fromkeys([*after, *required]):
            if name in required and name not in was_required:
                yield Finding(
                    True, name, "is now required" if name in before else "is new and required"
                )
            elif name not in before and name in after:
                yield Finding(False, name, "is new and optional")
            elif name in was_required and name not in required:
                yield Finding(False, name, "is now optional")


def _harm(findings: list[Finding]) -> int:
    return sum(each.narrows for each in findings)


def _admits(wide: Schema, narrow: Schema) -> bool:
    kinds = (wide.get("type"), narrow.get("type"))
    return kinds[0] in (None, kinds[1]) or kinds == ("number", "integer")


def _with_sibling_values(shape: Schema, siblings: list[Schema]) -> Schema:
    """One enum may have been split over several branches."""
    if "enum" not in shape or len({id(each) for each in siblings}) == 1:
        return shape
    others = [value for each in siblings if each is not shape for value in each.get("enum", ())]
    return {**shape, "x-also": others}


def _listed(values: list[Json]) -> str:
    return shorten_prose(", ".join(map(dumps, values)), 120)


def _values(old: Schema, new: Schema) -> Iterator[Finding]:
    before, after = old.get("enum"), new.get("enum")
    if before is None and after is not None:
        yield Finding(True, "", f"now takes only {_listed(after)}")
    elif before is not None and after is None:
        yield Finding(False, "", "is no longer limited to a list of values")
    elif before != after and before and after:
        still, had = set(map(dumps, [*after, *new.get("x-also", ())])), set(map(dumps, before))
        if gone := [value for value in before if dumps(value) not in still]:
            yield Finding(True, "", f"no longer takes {_listed(gone)}")
        if added := [value for value in after if dumps(value) not in had]:
            yield Finding(False, "", f"now also takes {_listed(added)}")


def _limits(old: Schema, new: Schema) -> Iterator[Finding]:
    for key in (*FLOORS, *CEILINGS, *_EXACT):
        before, after = old.get(key), new.get(key)
        if before == after or (before is None and after == 0 and key in FLOORS[2:]):
            continue
        if after is None:
            yield Finding(False, "", f"no longer has a {key}")
        else:
            wider = before is not None and key not in _EXACT and (after < before) == (key in FLOORS)
            was = "" if before is None else f" (was {_listed([before])})"
            yield Finding(not wider, "", f"now has {key} {_listed([after])}{was}")
