"""Gives each of an operation's inputs a portable name of its own."""

from __future__ import annotations

import re
from collections import Counter

from ..runtime.catalog.model import CONFIRMATION_TOKEN, SELECT
from .inputs import Input
from .words import ascii_only, short_hash

RESERVED = (CONFIRMATION_TOKEN, SELECT)
_FIRST_PICK = ("path", "query", "querystring", "header", "cookie", "body", "field")
_SYMBOLS = {"<=": "_lte", ">=": "_gte", "<": "_lt", ">": "_gt", "!=": "_ne", "+": "plus_"}


def name_inputs(inputs: list[Input]) -> None:
    """A name that works is kept. The others get one that depends on their own key and place."""
    taken = set(RESERVED)
    waiting = sorted(inputs, key=lambda each: (each.fixed, _FIRST_PICK.index(each.location)))
    for each in waiting:
        if _portable(each.key) == each.key and each.key not in taken:
            each.name = each.key
            taken.add(each.key)
    for attempt in range(3):
        waiting = [each for each in waiting if not each.name]
        proposals = [_alias(each, attempt) for each in waiting]
        uses = Counter(proposals)
        for each, name in zip(waiting, proposals, strict=True):
            if name and name not in taken and uses[name] == 1:
                each.name = name
                taken.add(name)
                said = each.schema.get("description", "")
                note = f'(Sent as "{each.key}" in the {_place(each)}.)'
                each.schema = {**each.schema, "description": f"{said} {note}".lstrip()}


def _place(given: Input) -> str:
    return "body" if given.location == "field" else given.location


def _portable(key: str) -> str:
    if re.fullmatch(r"[A-Za-z0-9_-]{1,64}", key):
        return key
    spelt = re.sub(r"[<>!]=|[<>]|^\+", lambda match: _SYMBOLS[match[0]], ascii_only(key))
    return re.sub(r"[^A-Za-z0-9-]+", "_", spelt).strip("_")[-50:]


def _alias(given: Input, attempt: int) -> str:
    name = _portable(given.key)
    if attempt == 0 or (attempt == 1 and not name):
        return name
    name = f"{_place(given)}_{name[-45:]}".rstrip("_")
    return name if attempt == 1 else f"{name}_{short_hash(given.location + given.key)}"
