"""How a change in a reply feels to a program that reads it."""

from __future__ import annotations

from collections.abc import Iterator

from ..compiler.reply_outlines import Outline, parse_outline
from .schema_diff import Finding

_MAX_FINDINGS = 20


def reply_findings(old: str | None, new: str | None) -> list[Finding]:
    """A finding narrows if a reader of the old reply may fail on the new one."""
    if old is None or new is None or old == new:
        return []
    if not old or not new:
        text = "now describes its reply" if new else "no longer describes its reply"
        return [Finding(not new, "", text)]
    try:
        findings = _compare(parse_outline(old), parse_outline(new), "")
    except ValueError:  # A tools.json that was edited by hand may hold anything.
        return [Finding(True, "", "has another reply")]
    return sorted(findings, key=lambda each: not each.narrows)[:_MAX_FINDINGS]


def _compare(old: Outline, new: Outline, path: str) -> Iterator[Finding]:
    if old.kinds != new.kinds:
        expected = {*old.kinds, *(["integer"] if "number" in old.kinds else [])}
        surprises = "any" not in expected and not expected.issuperset(new.kinds)
        now, was = " or ".join(new.kinds), " or ".join(old.kinds)
        text = f"is now {now} in the reply" if path else f"now returns {now}"
        yield Finding(surprises, path, f"{text} (was {was})")
    if old.items and new.items:
        yield from _compare(old.items, new.items, f"{path}[]")
    elif old.items and "array" in new.kinds:
        yield from _compare(old.items, Outline(["any"]), f"{path}[]")
    if "object" not in old.kinds or "object" not in new.kinds:
        return
    # A field that an outline has no room for may still be there.
    for name in {**old.fields, **new.fields}:
        inner = f"{path}.{name}" if path else name
        if name in old.fields and name in new.fields:
            yield from _compare(old.fields[name], new.fields[name], inner)
        elif name in old.fields and not new.is_cut:
            yield Finding(True, inner, "is no longer in the reply")
        elif name in new.fields and not old.is_cut:
            yield Finding(False, inner, "is new in the reply")
