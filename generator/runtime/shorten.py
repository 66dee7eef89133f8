"""Cuts JSON down to a size at item boundaries, so that it stays valid."""

from __future__ import annotations

from .catalog import Json
from .jsontext import dumps

_MOST_NOTES = 8
_LEAST_ROOM = 40


def shorten(value: Json, limit: int) -> tuple[Json, list[str]]:
    """A value whose compact JSON fits the limit, and a sentence for each thing left out."""
    notes: list[str] = []
    shortened = _fit(value, max(limit, 2), "", notes)
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"{len(notes) - _MOST_NOTES} more places are cut"]
    return shortened, notes


def _size(value: Json, limit: int) -> int:
    """The length of the value's JSON, or some number past the limit. It reads no further."""
    if not isinstance(value, dict | list):
        return limit + 1 if isinstance(value, str) and len(value) > limit else len(dumps(value))
    size = 1 if value else 2
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        size += 1 + (len(dumps(key)) + 1 if isinstance(key, str) else 0)
        size += _size(item, limit - size)
        if size > limit:
            break
    return size


def _fit(value: Json, room: int, path: str, notes: list[str]) -> Json:
    if _size(value, room) <= room:
        return value
    where = path or "the reply"
    if isinstance(value, str):
        kept = value[: max(room - 3, 0)]
        while kept and len(dumps(kept)) + 1 > room:
            kept = kept[: len(kept) * 3 // 4]
        notes.append(f"{where} shows {len(kept)} of {len(value)} characters")
        return kept + "…" if kept else ""
    if isinstance(value, list):
        return _fit_items(value, room, path, notes)
    return _fit_members(value, room, path, notes) if isinstance(value, dict) else value


def _fit_items(items: list[Json], room: int, path: str, notes: list[str]) -> list[Json]:
    kept, left = [], room - 1
    for item in items:
        left -= _size(item, left) + 1
        if left < 0:
            break
        kept.append(item)
    if not kept and room > _LEAST_ROOM:
        kept = [_fit(items[0], room - 2, f"{path}[0]", notes)]
    if len(kept) < len(items):
        notes.append(f"{path or 'the list'} shows the first {len(kept)} of {len(items)} items")
    return kept


def _fit_members(members: dict[str, Json], room: int, path: str, notes: list[str]) -> Json:
    """Small members, such as totals and cursors, stay whole; large ones share what is left."""
    sizes = {key: _size(item, room) for key, item in members.items()}
    labels = {key: len(dumps(key)) + 2 for key in members}
    # With very many members the object is a map, and those are its items.
    is_map = sum(labels[key] + min(sizes[key], 4 * _LEAST_ROOM) for key in members) > room
    kept: dict[str, Json] = {}
    left = room - 1
    for waiting, key in zip(
        range(len(members), 0, -1),
        members if is_map else sorted(members, key=sizes.__getitem__),
        strict=True,
    ):
        share = (left if is_map else left // waiting) - labels[key]
        if sizes[key] > share and (share < _LEAST_ROOM or (is_map and kept)):
            if is_map:
                break
            continue
        kept[key] = _fit(members[key], share, f"{path}.{key[:60]}".removeprefix("."), notes)
        left -= labels[key] + _size(kept[key], room)
    if len(kept) < len(members):
        notes.append(f"{path or 'the reply'} shows {len(kept)} of {len(members)} fields")
    return {key: kept[key] for key in members if key in kept}
