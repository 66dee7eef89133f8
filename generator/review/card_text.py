"""Writes cards as compact text. What a document says stays on its line, and between quotes."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from ..runtime.catalog.model import Json
from ..runtime.catalog.outlines import CUT, key_text
from .cards import Card, Field

_MAX_TEXT, _MAX_FIELDS, _MAX_ENUM = 200, 700, 200
# Fields are opened a level further while their text is shorter than this.
_ROOM_TO_OPEN = 300
_LINK_TARGET = re.compile(r"\]\([^\s()]*\)")


def as_text(cards: Sequence[Card]) -> Iterator[str]:
    headings, replies = Counter(card.group for card in cards), dict[str, str]()
    for card in cards:
        if count := headings.pop(card.group, 0):
            yield f"\n## {card.group} ({count})"
        route = card.route if re.fullmatch(r"\w+ [!-~]+", card.route) else quoted(card.route)
        yield f"\n{card.name}  {route}  {card.place}"
        yield f"  {quoted(_LINK_TARGET.sub(']', card.description))}"
        if card.arguments:
            yield f"  takes {_outline(card.arguments)}"
        if reply := _outline(card.reply):
            first = replies.setdefault(reply, card.name)
            is_repeat = first != card.name and len(reply) > 2 * len(first)
            yield f"  gives {f'the same as {first}' if is_repeat else reply}"
        if card.unmasked:
            yield f"  looks secret, and is not in its mask: {json.dumps(card.unmasked)}"
        for each in card.verdicts:
            reason = f"  # {_cut(each.reason, _MAX_TEXT)}" if each.reason else ""
            yield f"  {each.key}: {json.dumps(each.value)}{reason}"
        if card.intent_examples:
            yield f"  intent_examples: [{', '.join(map(quoted, card.intent_examples))}]"


def quoted(text: str) -> str:
    return json.dumps(_cut(text, _MAX_TEXT), ensure_ascii=False)


def _cut(text: str, limit: int) -> str:
    """On one line, and without the characters that a model reads but a person doesn't see."""
    text = "".join(filter(str.isprintable, " ".join(text.split())))
    return text if len(text) <= limit else text[:limit] + CUT


def _outline(fields: dict[str, Field]) -> str:
    levels = 1
    while len(text := _listed(fields, levels)) < _ROOM_TO_OPEN and levels < 4:
        levels += 1
    return _cut(text, _MAX_FIELDS)


def _listed(fields: dict[str, Field], levels: int) -> str:
    entries = []
    for name, field in fields.items():
        entry = key_text(name) + "*" * field.required + "(default true)" * field.is_on_by_default
        if field.enum:
            entry += "=" + _cut("|".join(map(_value, field.enum)), _MAX_ENUM)
        if field.fields:
            entry += f"{{{_listed(field.fields, levels - 1) if levels > 1 else CUT}}}"
        entries.append(entry)
    return " ".join(entries)


def _value(value: Json) -> str:
    return key_text(value) if isinstance(value, str) else json.dumps(value)
