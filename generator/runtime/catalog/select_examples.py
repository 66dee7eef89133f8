"""An example of `_select` that fits a tool's reply."""

from __future__ import annotations

import re

from .model import Schema
from .outlines import kinds_of

_TELLING = ("id", "name", "title", "status", "state")
_is_plain = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,30}").fullmatch


def select_example(reply: Schema) -> str | None:
    """None if the document names no field: a guess would mislead."""
    if "array" in kinds_of(reply):
        inner = _some_fields(reply.get("items", {}))
        return f"[].{inner}" if inner else "[:5]"
    fields = _fields(reply)
    if fields.keys().isdisjoint(("id", "name")):
        # An envelope: its list, or else its record, is what a call is made for.
        for name, member in sorted(fields.items(), key=lambda each: "items" not in each[1]):
            if name not in ("errors", "warnings") and (
                inner := _some_fields(member.get("items", member))
            ):
                return f"{name}{'[]' * ('items' in member)}.{inner}"
    return _some_fields(reply)


def _some_fields(record: Schema) -> str | None:
    fields = _fields(record)
    names = list(dict.fromkeys([*(name for name in _TELLING if name in fields), *fields]))[:2]
    return "{" + ", ".join(f"{name}: {name}" for name in names) + "}" if names else None


def _fields(record: Schema) -> dict[str, Schema]:
    return {name: each for name, each in record.get("properties", {}).items() if _is_plain(name)}
