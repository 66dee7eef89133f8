"""The values that an operation takes, and the portable name that each is given."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass

from ..diagnostics import DiagnosticError, Place
from ..runtime.catalog.model import (
    ALL_PAGES,
    CONFIRMATION_TOKEN,
    PAGE,
    SELECT,
    TOOL_NAME,
    Argument,
    Json,
    Location,
)
from ..spec.model import Encoding
from .exact import ExactSchema
from .words import ascii_only, short_hash

RESERVED = (CONFIRMATION_TOKEN, SELECT, ALL_PAGES, PAGE)
_NAMING_ORDER = ("path", "query", "querystring", "header", "cookie", "body", "field")
_USE_AN_OVERLAY = "Correct the document with an overlay."
_SYMBOLS = {"<=": "_lte", ">=": "_gte", "<": "_lt", ">": "_gt", "!=": "_ne", "+": "plus_"}


@dataclass
class Input(Encoding):
    """An `Argument` in the making, with its schema."""

    location: Location
    key: str
    schema: ExactSchema
    required: bool = False
    quoted: bool = False
    file: bool = False
    default: Json = None
    fixed: bool = False
    name: str = ""
    aliases: tuple[str, ...] = ()

    def argument(self) -> Argument:
        values = {name: getattr(self, name) for name in Argument.model_fields}
        return Argument(**{**values, "name": self.name or self.key})


def unsendable(place: Place, reason: str, remedy: str = _USE_AN_OVERLAY) -> DiagnosticError:
    return DiagnosticError("unsendable", place, reason, remedy)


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
    return f"(Sent as {key} in the {place_name(location)}.)"


def place_name(location: str) -> str:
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
    name = f"{place_name(given.location)}_{name[-45:]}".rstrip("_")
    return name if attempt == 1 else f"{name}_{short_hash(given.location + given.key)}"
