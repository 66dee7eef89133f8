"""The `_select` argument: a JMESPath expression that picks from a reply."""

from __future__ import annotations

import json
import math
from collections.abc import Callable
from decimal import Decimal

import jmespath
from jmespath.functions import Functions

from .catalog import SELECT, Json
from .errors import Invalid

_LONGEST = 1000
# `[@,@] | [@,@] | …` doubles its input at each step.
_MOST_GROWTH = 200


def compile_selection(expression: Json) -> Callable[[str], Json]:
    """A function from JSON text to the picked value, which raises ValueError if it can't pick."""
    try:
        if not isinstance(expression, str) or len(expression) > _LONGEST:
            raise ValueError(f"it must be text of at most {_LONGEST} characters")
        compiled = jmespath.compile(expression)
        if _growth(compiled.parsed) > _MOST_GROWTH:
            raise ValueError(f"it could make the reply over {_MOST_GROWTH} times larger")
    except (ValueError, RecursionError) as error:
        raise Invalid(
            f"{SELECT} is not a usable JMESPath expression; nothing was sent. {error}"
        ) from None

    def pick(text: str) -> Json:
        try:
            return compiled.search(json.loads(text, parse_float=_number))
        except (TypeError, ArithmeticError, RecursionError) as error:
            raise ValueError(str(error)) from None

    return pick


def _number(text: str) -> float | Decimal:
    """JMESPath's functions take only floats, which serve unless they would lose a digit."""
    value = float(text)
    return (
        value if math.isfinite(value) and Decimal(repr(value)) == Decimal(text) else Decimal(text)
    )


def _growth(node: Json) -> int:
    """How many copies of its input the expression can yield. Checks its functions on the way."""
    if not isinstance(node, dict):
        return 1
    if node["type"] == "function_expression":
        _check_function(node["value"], len(node["children"]))
    growths = [_growth(child) for child in node["children"]]
    if node["type"] in ("multi_select_list", "multi_select_dict", "function_expression"):
        return sum(growths) or 1
    return math.prod(growths)


def _check_function(name: str, given: int) -> None:
    table: Json = vars(Functions)["FUNCTION_TABLE"]
    if name not in table:
        raise ValueError(f"there is no function {name}()")
    signature = table[name]["signature"]
    if given < len(signature) or (given > len(signature) and not signature[-1].get("variadic")):
        raise ValueError(f"{name}() takes {len(signature)} argument(s)")
