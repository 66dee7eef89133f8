"""JSON in which numbers keep their digits."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import chain

from ..catalog.model import Json
from ..errors import InvalidArgumentsError

Path = tuple[str | int, ...]

MISSING: Json = object()
EXACT_IN_JAVASCRIPT = 2**53
"""A client may round a whole number of this size or more, and so turn one id into another."""
_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", type(None): "null"}
_is_identifier = re.compile("[A-Za-z_][A-Za-z0-9_]*").fullmatch
_quoted = json.JSONEncoder(ensure_ascii=False).encode
_parsed = json.JSONDecoder(parse_float=Decimal, parse_constant=Decimal).decode


def loads(text: str) -> Json:
    """The value, with fractions as `Decimal`; `MISSING` if the text isn't JSON."""
    try:
        return _parsed(text)
    except (ValueError, ArithmeticError, RecursionError):
        return MISSING


def dumps(value: Json) -> str:
    if isinstance(value, str):
        return _quoted(value)
    if isinstance(value, dict):
        return "{" + ",".join(f"{_quoted(key)}:{dumps(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(dumps, value)) + "]"
    return scalar_text(value)


def printable(text: str) -> str:
    """JSON leaves some characters as they are that break a line, or turn its text around."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else json.dumps(each)[1:-1] for each in text)


def scalar_text(value: Json) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        if not math.isfinite(value):
            raise InvalidArgumentsError(f"{value} is not a number that can be sent.")
        return format(Decimal(repr(value)), "f").removesuffix(".0")
    if isinstance(value, Decimal):
        # Written out in full, 1e999999999 would fill the memory.
        return format(value, "f") if abs(value.adjusted()) < 400 else str(value)
    return "null" if value is None else str(value)


def type_of(value: Json) -> str:
    """As a schema names it. Whole numbers are `number` too."""
    return _TYPES.get(type(value), "number")


def comparable(value: Json) -> Json:
    """A float as the decimal that it stands for; any other value as it is."""
    return Decimal(repr(value)) if isinstance(value, float) else value


def same(left: Json, right: Json) -> bool:
    """Equality as JSON has it: `true` is not 1."""
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same, left, right))
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same(left[key], right[key]) for key in left)
    is_alike = isinstance(left, bool) == isinstance(right, bool)
    return is_alike and bool(comparable(left) == comparable(right))


def walk(holder: dict[str, Json] | list[Json], path: Path = ()) -> Iterator[tuple[Path, Json]]:
    """Each member and item at any depth, in the order of the text."""
    for step, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        yield (place := (*path, step)), value
        if isinstance(value, (dict, list)):
            yield from walk(value, place)


def dotted_path(path: Path) -> str:
    return "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in path).removeprefix(".")


def path_text(path: Path) -> str:
    """As JMESPath writes it: `items[3]."first name"`."""
    steps = (dumps(s) if isinstance(s, str) and not _is_identifier(s) else s for s in path)
    return dotted_path(tuple(steps))


def records_in(values: list[Json], at_any_depth: bool = False) -> list[dict[str, Json]]:
    """The objects among the values. Lists are passed through."""
    found = []
    while values:
        records = [each for each in values if type(each) is dict]
        values = list(chain.from_iterable([each for each in values if type(each) is list]))
        found += records
        if at_any_depth:
            values += chain.from_iterable(map(dict.values, records))
    return found


def member(value: Json, path: Iterable[str]) -> Json:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def without_member(value: dict[str, Json], path: tuple[str, ...]) -> dict[str, Json]:
    """An object that is left empty goes too."""
    if not path or path[0] not in value:
        return value
    key, rest = path[0], path[1:]
    if rest and isinstance(value[key], dict) and (inner := without_member(value[key], rest)):
        return {**value, key: inner}
    return {name: each for name, each in value.items() if name != key}


def with_member(value: Json, path: tuple[str, ...], inner: Json) -> Json:
    if not path:
        return inner
    holder = value if isinstance(value, dict) else {}
    return {**holder, path[0]: with_member(holder.get(path[0]), path[1:], inner)}


def nests_deeper(value: Json, limit: int) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(limit):
        if not level:
            return False
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
    return bool(level)
