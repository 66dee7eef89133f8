"""How a change in a reply feels to a program that reads it."""

from __future__ import annotations

from collections.abc import Iterator

from ..runtime.catalog.model import Schema
from ..runtime.catalog.outlines import is_cut, key_text, kinds_of
from .schema_diff import Finding

_MAX_FINDINGS = 20


def reply_findings(old: Schema | None, new: Schema | None) -> list[Finding]:
    """A finding narrows if a reader of the old reply may fail on the new one."""
    if old is None or new is None or old == new:
        return []
    if not old or not new:
        text = "now describes its reply" if new else "no longer describes its reply"
        return [Finding(not new, "", text)]
    return sorted(_compare(old, new, ""), key=lambda each: not each.narrows)[:_MAX_FINDINGS]


def _compare(old: Schema, new: Schema, path: str) -> Iterator[Finding]:
    old_kinds, new_kinds = kinds_of(old), kinds_of(new)
    if old_kinds != new_kinds:
        expected = {*old_kinds, *(["integer"] if "number" in old_kinds else [])}
        surprises = "any" not in expected and not expected.issuperset(new_kinds)
        now, was = " or ".join(new_kinds), " or ".join(old_kinds)
        text = f"is now {now} in the reply" if path else f"now returns {now}"
        yield Finding(surprises, path, f"{text} (was {was})")
    if "items" in old and "array" in new_kinds:
        yield from _compare(old["items"], new.get("items", {}), f"{path}[]")
    if "object" not in old_kinds or "object" not in new_kinds:
        return
    old_fields, new_fields = old.get("properties", {}), new.get("properties", {})
    # A field that an outline has no room for may still be there.
    for name in {**old_fields, **new_fields}:
        inner = f"{path}.{key_text(name)}" if path else key_text(name)
        if name in old_fields and name in new_fields:
            yield from _compare(old_fields[name], new_fields[name], inner)
        elif name in old_fields and not is_cut(new):
            yield Finding(True, inner, "is no longer in the reply")
        elif name in new_fields and not is_cut(old):
            yield Finding(False, inner, "is new in the reply")
