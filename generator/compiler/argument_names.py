"""Gives each of an operation's inputs a portable name of its own."""

from __future__ import annotations

import re
from collections import Counter

from ..runtime.catalog.model import ALL_PAGES, CONFIRMATION_TOKEN, PAGE, SELECT, TOOL_NAME
from .inputs import Input
from .words import ascii_only, short_hash

RESERVED = (CONFIRMATION_TOKEN, SELECT, ALL_PAGES, PAGE)
_NAMING_ORDER = ("path", "query", "querystring", "header", "cookie", "body", "field")
_SYMBOLS = {"<=": "_lte", ">=": "_gte", "<": "_lt", ">": "_gt", "!=": "_ne", "+": "plus_"}


def name_inputs(inputs: list[Input]) -> None:
    """Keeps each key that is a valid, free name, and derives the rest from key and location."""
    taken = set(RESERVED)
    waiting = sorted(inputs, key=lambda given: (given.fixed, _NAMING_ORDER.index(given.location)))
    for given in waiting:
        if _portable(given.key) == given.key and given.key not in taken:
            given.name = given.key
            taken.add(given.key)
    for attempt in range(3):
        waiting = [given for given in waiting if not given.name]
        proposals = [_alias(given, attempt) for given in waiting]
        uses = Counter(proposals)
        for given, name in zip(waiting, proposals, strict=True):
            if name and name not in taken and uses[name] == 1:
                given.name = name
                taken.add(name)
                description = given.schema.get("description", "")
                note = sent_as(f'"{given.key}"', given.location)
                given.schema = {**given.schema, "description": f"{description} {note}".lstrip()}


def sent_as(key: str, location: str) -> str:
    """The note on an argument whose name is not its key. `key` comes quoted."""
    return f"(Sent as {key} in the {_place(location)}.)"


def _place(location: str) -> str:
    return "body" if location == "field" else location


def _portable(key: str) -> str:
    if TOOL_NAME.fullmatch(key):
        return key
    spelt = re.sub(r"[<>!]=|[<>]|^\+", lambda match: _SYMBOLS[match[0]], ascii_only(key))
    return re.sub(r"[^A-Za-z0-9-]+", "_", spelt).strip("_")[-50:]


def _alias(given: Input, attempt: int) -> str:
    name = _portable(given.key)
    if attempt == 0 or (attempt == 1 and not name):
        return name
    name = f"{_place(given.location)}_{name[-45:]}".rstrip("_")
    return name if attempt == 1 else f"{name}_{short_hash(given.location + given.key)}"
