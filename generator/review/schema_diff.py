"""How a change in a schema feels to a caller who sends its arguments, or reads its reply."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from ..compiler.exact import ExactSchema
from ..compiler.keywords import CEILINGS, FLOORS
from ..runtime.catalog.model import Json, Schema
from ..runtime.catalog.outlines import is_cut, key_text, kinds_of
from ..runtime.catalog.portable import shorten_prose
from ..runtime.catalog.schemas import Definitions, branches, resolve
from ..runtime.values.jsontext import dumps

_EXACT = ("pattern", "multipleOf", "uniqueItems")
_MAX_FINDINGS = 20
# A branch, its fields and theirs: each level is a union and then a shape.
_MATCHING_DEPTH = 5


@dataclass(frozen=True)
class Finding:
    """One difference, at a path below the schemas that were compared."""

    narrows: bool
    """Some call that was valid is now refused, or a reader of the old reply may fail."""
    text: str
    path: str = ""

    def under(self, path: str) -> Finding:
        return replace(self, path=_joined(path, self.path))


@dataclass(frozen=True)
class _Link:
    """A part of the old schema, and its comparison with each part that may have replaced it."""

    step: str
    options: list[_Comparison]


_Parts = Iterator[Finding | _Link]
_Watch = tuple["_Comparison", Iterator["_Comparison"]]


class _Comparison:
    """An old schema against a new one. Its parts are worked out when they are first needed."""

    def __init__(self, parts: _Parts) -> None:
        self._unread = parts
        self.narrows: bool | None = None
        """None until `_settle` has reached it."""
        self.watchers: list[_Watch] = []
        self.distances: dict[int, int] = {}

    @cached_property
    def parts(self) -> list[Finding | _Link]:
        return list(self._unread)

    @cached_property
    def narrows_itself(self) -> bool:
        return any(isinstance(each, Finding) and each.narrows for each in self.parts)

    @cached_property
    def links(self) -> list[_Link]:
        return [each for each in self.parts if isinstance(each, _Link)]

    @cached_property
    def report(self) -> list[Finding]:
        """Each change once, at the shortest path to it."""
        findings: dict[Finding, None] = {}
        queue, seen = [(self, "")], {self}
        for comparison, path in queue:
            for part in comparison.parts:
                if isinstance(part, Finding):
                    findings[part.under(path)] = None
                elif (successor := _successor(part)) not in seen:
                    seen.add(successor)
                    queue.append((successor, _joined(path, part.step)))
        return _gravest(findings)


class SchemaDiff:
    """Compares each pair of schemas once, so recursive schemas make a graph with cycles."""

    def __init__(self, old: Definitions, new: Definitions) -> None:
        self._old, self._new = old, new
        self._comparisons: dict[tuple[object, object], _Comparison] = {}
        # Held so that no other object takes one of their ids.
        self._compared: list[tuple[ExactSchema, ExactSchema]] = []

    def fields(
        self, old: ExactSchema, new: ExactSchema, renamed: dict[str, str]
    ) -> Iterator[Finding]:
        for part in self._fields(old, new, renamed):
            if isinstance(part, Finding):
                yield part
            else:
                yield from (each.under(part.step) for each in _successor(part).report)

    def _link(self, step: str, old: ExactSchema, new: ExactSchema) -> _Link:
        key = (_identity(old), _identity(new))
        if key not in self._comparisons:
            self._comparisons[key] = _Comparison(self._unions(old, new))
            self._compared.append((old, new))
        return _Link(step, [self._comparisons[key]])

    def _unions(self, old: ExactSchema, new: ExactSchema) -> _Parts:
        before, after = branches(old, self._old), branches(new, self._new)
        default = resolve(new, self._new).get("default")
        if default != resolve(old, self._old).get("default"):
            yield Finding(False, f"now defaults to {_listed([default])}")
        for at, shape in enumerate(before):
            # The branch in the same position is tried first: it is usually the same one.
            ordered = (*after[at : at + 1], *after[:at], *after[at + 1 :])
            if fitting := [each for each in ordered if _admits(each, shape)]:
                options = [_Comparison(self._shapes(shape, each, fitting)) for each in fitting]
                yield _Link("", options)
            else:
                kinds = " or ".join(dict.fromkeys(each.get("type", "any") for each in after))
                lost = shape.get("type", "any value")
                yield Finding(True, f"no longer takes {lost}, only {kinds}")
        for shape in after:
            if not any(_admits(each, shape) for each in before):
                yield Finding(False, f"now also takes {shape.get('type', 'any value')}")

    def _shapes(self, old: ExactSchema, new: ExactSchema, siblings: list[ExactSchema]) -> _Parts:
        yield from _values(old, new, siblings)
        yield from _limits(old, new)
        for key, step in (("items", "[]"), ("additionalProperties", "*")):
            before, after = old.get(key, {}), new.get(key, {})
            if isinstance(after, dict) and before is not False and (before or after):
                yield self._link(step, {} if before is True else before, after)
        was_closed, is_closed = (each.get("additionalProperties") is False for each in (old, new))
        if is_closed and not was_closed:
            yield Finding(True, "no longer takes undeclared fields")
        yield from self._fields(old, new, {})
        if "type" in new and "anyOf" in new:
            union = {"anyOf": old["anyOf"]} if "anyOf" in old else {}
            yield self._link("", union, {"anyOf": new["anyOf"]})

    def _fields(self, old: ExactSchema, new: ExactSchema, renamed: dict[str, str]) -> _Parts:
        before = {renamed.get(name, name): each for name, each in old.get("properties", {}).items()}
        was_required = {renamed.get(name, name) for name in old.get("required", ())}
        after, required = new.get("properties", {}), new.get("required", ())
        for name in before:
            if name not in after:
                yield Finding(True, "is removed", name)
            else:
                yield self._link(name, before[name], after[name])
        for name in dict.fromkeys([*after, *required]):
            if name in required and name not in was_required:
                text = "is now required" if name in before else "is new and required"
                yield Finding(True, text, name)
            elif name not in before and name in after:
                yield Finding(False, "is new and optional", name)
            elif name in was_required and name not in required:
                yield Finding(False, "is now optional", name)


def _identity(schema: ExactSchema) -> object:
    """The same each time that a cycle comes back to a schema, though it may be wrapped anew."""
    if "$ref" in schema and "default" not in schema:
        return schema["$ref"]
    if schema.keys() == {"anyOf"}:
        return id(schema["anyOf"])
    return id(schema) if schema else None


def _settle(start: _Comparison) -> bool:
    """Whether it narrows: by a finding of its own, or by a link whose every option narrows.

    Each comparison counts as harmless until it is shown to narrow, which is what ends a cycle.
    A link watches one harmless option, and moves on to the next if that one turns out to narrow.
    """
    pending: list[_Watch] = []

    def reach(comparison: _Comparison) -> bool:
        if comparison.narrows is None:
            comparison.narrows = comparison.narrows_itself
            if not comparison.narrows:
                pending.extend((comparison, iter(link.options)) for link in comparison.links)
        return comparison.narrows

    reach(start)
    while pending:
        owner, options = pending.pop()
        if owner.narrows:
            continue
        if harmless := next((each for each in options if not reach(each)), None):
            harmless.watchers.append((owner, options))
        else:
            owner.narrows = True
            pending.extend(owner.watchers)
    return bool(start.narrows)


def _distance(comparison: _Comparison, depth: int) -> int:
    """The findings down to `depth`. Of options that all narrow, the nearest is the likeliest."""
    if depth == 0 or not _settle(comparison):
        return 0
    if depth not in comparison.distances:
        below = (
            min(_distance(each, depth - 1) for each in link.options) for link in comparison.links
        )
        comparison.distances[depth] = len(comparison.parts) - len(comparison.links) + sum(below)
    return comparison.distances[depth]


def _successor(link: _Link) -> _Comparison:
    if len(link.options) == 1:
        return link.options[0]
    harmless = next((each for each in link.options if not _settle(each)), None)
    return harmless or min(link.options, key=lambda each: _distance(each, _MATCHING_DEPTH))


def _gravest(findings: Iterable[Finding]) -> list[Finding]:
    """Those that narrow are never crowded out."""
    return sorted(findings, key=lambda each: not each.narrows)[:_MAX_FINDINGS]


def _joined(path: str, rest: str) -> str:
    return f"{path}.{rest}" if path and rest and not rest.startswith("[") else path + rest


def _admits(wide: ExactSchema, narrow: ExactSchema) -> bool:
    kinds = (wide.get("type"), narrow.get("type"))
    return kinds[0] in (None, kinds[1]) or kinds == ("number", "integer")


def _listed(values: list[Json]) -> str:
    return shorten_prose(", ".join(map(dumps, values)), 120)


def _values(old: ExactSchema, new: ExactSchema, siblings: list[ExactSchema]) -> Iterator[Finding]:
    before, after = old.get("enum"), new.get("enum")
    if before is None and after is not None:
        yield Finding(True, f"now takes only {_listed(after)}")
    elif before is not None and after is None:
        yield Finding(False, "is no longer limited to a list of values")
    elif before != after and before and after:
        # One enum may have been split over several branches, of which `new` is one.
        still = {dumps(value) for each in siblings for value in each.get("enum", ())}
        had = set(map(dumps, before))
        if gone := [value for value in before if dumps(value) not in still]:
            yield Finding(True, f"no longer takes {_listed(gone)}")
        if added := [value for value in after if dumps(value) not in had]:
            yield Finding(False, f"now also takes {_listed(added)}")


def _limits(old: ExactSchema, new: ExactSchema) -> Iterator[Finding]:
    for key in (*FLOORS, *CEILINGS, *_EXACT):
        before, after = old.get(key), new.get(key)
        if before == after or (before is None and after == 0 and key in FLOORS[2:]):
            continue
        if after is None:
            yield Finding(False, f"no longer has a {key}")
        else:
            wider = before is not None and key not in _EXACT and (after < before) == (key in FLOORS)
            was = "" if before is None else f" (was {_listed([before])})"
            yield Finding(not wider, f"now has {key} {_listed([after])}{was}")


def reply_findings(old: Schema | None, new: Schema | None) -> list[Finding]:
    if old is None or new is None or old == new:
        return []
    if not old or not new:
        text = "now describes its reply" if new else "no longer describes its reply"
        return [Finding(not new, text)]
    return _gravest(_replies(old, new, ""))


def _replies(old: Schema, new: Schema, path: str) -> Iterator[Finding]:
    old_kinds, new_kinds = kinds_of(old), kinds_of(new)
    if old_kinds != new_kinds:
        expected = {*old_kinds, *(["integer"] if "number" in old_kinds else [])}
        surprises = "any" not in expected and not expected.issuperset(new_kinds)
        now, was = " or ".join(new_kinds), " or ".join(old_kinds)
        text = f"is now {now} in the reply" if path else f"now returns {now}"
        yield Finding(surprises, f"{text} (was {was})", path)
    if "items" in old and "array" in new_kinds:
        yield from _replies(old["items"], new.get("items", {}), f"{path}[]")
    if "object" not in old_kinds or "object" not in new_kinds:
        return
    old_fields, new_fields = old.get("properties", {}), new.get("properties", {})
    # A field that an outline has no room for may still be there.
    for name in {**old_fields, **new_fields}:
        inner = _joined(path, key_text(name))
        if name in old_fields and name in new_fields:
            yield from _replies(old_fields[name], new_fields[name], inner)
        elif name in old_fields and not is_cut(new):
            yield Finding(True, "is no longer in the reply", inner)
        elif name in new_fields and not is_cut(old):
            yield Finding(False, "is new in the reply", inner)
