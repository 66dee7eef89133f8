"""JMESPath's functions on numbers, done in decimal, so that no digit is lost or made up."""

from __future__ import annotations

import decimal
import math
import re
from collections.abc import Callable
from decimal import Decimal
from functools import partial, reduce

import msgspec

from ..catalog.model import Json
from ..values.jsontext import comparable

Number = int | float | Decimal

# Python refuses to write a longer whole number.
_MAX_DIGITS = 4000
_ARITHMETIC = decimal.Context(prec=400)
_DIGITS_OF_A_DOUBLE = 15
_NUMERAL = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d{1,9})?", re.ASCII)


class _WrittenDouble(float):
    """A double that came with other digits than Python writes: 19.989999999999998 is 19.99."""

    __slots__ = ("digits",)
    digits: Decimal


ENCODER = msgspec.json.Encoder(decimal_format="number", enc_hook=lambda double: double.digits)


def parse_fraction(text: str) -> float | Decimal:
    """A float where the text is a double's, since it takes a quarter of a Decimal's memory."""
    value = float(text)
    if repr(value) == text:
        return value
    digits = Decimal(text)
    if not math.isfinite(value) or digits not in (Decimal(repr(value)), Decimal(f"{value:.17g}")):
        return digits
    double = _WrittenDouble(value)
    double.digits = digits
    return double


def is_number(value: Json) -> bool:
    return isinstance(value, Number) and not isinstance(value, bool)


def _number(value: Json) -> int | Decimal:
    if not is_number(value):
        raise ValueError(f"it needs a number, and got {_described(value)}")
    number: int | Decimal = comparable(value)
    if isinstance(number, Decimal) and number.adjusted() > _MAX_DIGITS:
        raise ValueError(f"a number has over {_MAX_DIGITS} digits")
    return number


def _list(value: Json) -> list[Json]:
    if not isinstance(value, list):
        raise ValueError(f"it needs an array, and got {_described(value)}")
    return value


def _described(value: Json) -> str:
    return "an expression" if hasattr(value, "visit") else ENCODER.encode(value).decode()[:60]


def _abs(value: Json) -> Number:
    number = _number(value)
    return abs(number) if isinstance(number, int) else number.copy_abs()


def _sum(values: Json) -> int | Decimal:
    numbers = [_number(each) for each in _list(values)]
    if all(isinstance(each, int) for each in numbers):
        return sum(numbers)
    return reduce(_ARITHMETIC.add, numbers, Decimal())


def _avg(values: Json) -> Number | None:
    total = Decimal(_sum(values))
    if not values:
        return None
    digits = len(total.as_tuple().digits)
    if digits <= _DIGITS_OF_A_DOUBLE:
        return float(_ARITHMETIC.divide(total, len(values)))
    return decimal.Context(prec=digits + len(str(len(values))) + 2).divide(total, len(values))


def _to_number(value: Json) -> Json:
    if not isinstance(value, str):
        return value if is_number(value) else None
    if not _NUMERAL.fullmatch(text := value.strip()):
        return None
    return int(text) if text.lstrip("+-").isdigit() else parse_fraction(text)


def _in_order(pick: Callable[..., Json], values: Json, by: Json = None) -> Json:
    """`pick` is `sorted`, `min` or `max`. `by` is the expression of `sort_by` and its kin."""
    if by is not None and not hasattr(by, "visit"):
        raise ValueError("its second argument must be an expression, such as &price")
    keys = [by.visit(by.expression, each) if by else each for each in _list(values)]
    if not keys:
        return [] if pick is sorted else None
    if not all(isinstance(key, str) for key in keys):
        keys = [_number(key) for key in keys]
    picked = pick(range(len(keys)), key=keys.__getitem__)
    return [values[at] for at in picked] if pick is sorted else values[picked]


FUNCTIONS: dict[str, Callable[..., Json]] = {
    "abs": _abs,
    "avg": _avg,
    "ceil": lambda value: math.ceil(_number(value)),
    "floor": lambda value: math.floor(_number(value)),
    "sum": _sum,
    "to_number": _to_number,
    **dict.fromkeys(("max", "max_by"), partial(_in_order, max)),
    **dict.fromkeys(("min", "min_by"), partial(_in_order, min)),
    **dict.fromkeys(("sort", "sort_by"), partial(_in_order, sorted)),
}
