"""Writes a list of records as a table. Its cells are JSON, so their types stay plain."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

import msgspec

from ...catalog.model import Json
from ...values.jsontext import Path, path_text

Record = dict[str, Json]

_LEAST_ROWS = 3
# Short cells are read more easily than a pointer to another column.
_LEAST_COPY_BYTES = 16
# A table in which most cells are blank is longer than its records, and harder to read.
_MAX_CELLS_PER_VALUE = 2


def as_table(items: list[Json]) -> tuple[Json, bool]:
    """The shorter of the list and its table, and whether a null there stands for no field."""
    if len(items) < _LEAST_ROWS or not all(type(item) is dict for item in items):
        return items, False
    if not _is_dense(items):
        return _with_shared_fields(items), False
    shared, varying, copies, has_gaps = {}, {}, {}, False
    first_with: dict[bytes, str] = {}
    for path, cells, is_complete in _columns(items, ()):
        name, text = path_text(path), msgspec.json.encode(cells)
        has_gaps = has_gaps or not is_complete
        if is_complete and _are_equal(cells):
            shared[name] = cells[0]
        elif len(text) > _LEAST_COPY_BYTES * len(cells) and text in first_with:
            copies[name] = first_with[text]
        else:
            varying[name], first_with[text] = cells, name
    rows = list(zip(*varying.values(), strict=True)) or [()] * len(items)
    stated = {key: each for key, each in (("_every_item", shared), ("_same_as", copies)) if each}
    whole = {**stated, "_columns": list(varying), "_rows": rows}
    return (whole, has_gaps) if size_of(whole) < size_of(items) else (items, False)


def size_of(value: Json) -> int:
    return len(msgspec.json.encode(value))


def _columns(records: list[Record], path: Path) -> Iterator[tuple[Path, list[Json], bool]]:
    """Each column's path, its cells, and whether every record has it. Objects are opened."""
    for key in dict.fromkeys(chain.from_iterable(records)):
        present = [record[key] for record in records if key in record]
        if all(type(each) is dict and each for each in present) and _is_dense(
            inner := [record.get(key, {}) for record in records]
        ):
            yield from _columns(inner, (*path, key))
        else:
            cells = [record.get(key) for record in records]
            yield (*path, key), cells, len(present) == len(records)


def _is_dense(records: list[Record]) -> bool:
    cells = len(set[str]().union(*records)) * len(records)
    return cells <= _MAX_CELLS_PER_VALUE * sum(map(len, records))


def _with_shared_fields(records: list[Record]) -> Json:
    common = (key for key in records[0] if all(key in record for record in records))
    shared = {key: records[0][key] for key in common if _are_equal([r[key] for r in records])}
    rest = [{key: each[key] for key in each if key not in shared} for each in records]
    return {"_every_item": shared, "_items": rest} if shared else records


def _are_equal(cells: list[Json]) -> bool:
    # Python takes 1 for true, so the texts decide.
    return cells.count(cells[0]) == len(cells) and len(set(map(msgspec.json.encode, cells))) == 1
