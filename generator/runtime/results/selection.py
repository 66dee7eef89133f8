"""The `_select` argument: a JMESPath expression that picks from a reply."""

from __future__ import annotations

import json
import math
import operator
import re
from collections.abc import Callable
from functools import cache

import jmespath
from jmespath.functions import Functions
from jmespath.visitor import TreeInterpreter

from ..catalog.model import SELECT, Json
from ..catalog.portable import shorten_prose
from ..errors import InvalidArgumentsError
from ..values import jsontext
from ..values.raw_json import RawJson
from . import numbers
from .kept import Content, bytes_of

_MAX_EXPRESSION_CHARS = 1000
_MAX_MISSES = 3
_MAX_SAMPLED = 50
_MAX_NAMES_CHARS = 1500
# `[@,@] | [@,@] | …` doubles its input at each step.
_MAX_GROWTH = 200
# What an expression may build on the way, in bytes: this many times the reply, within bounds.
ROOM_FACTOR = 20
_LEAST_ROOM = 1024 * 1024
MAX_BUILT_BYTES = 96 * 1024 * 1024
_BUILDING = frozenset({
    "flatten", "projection", "filter_projection", "value_projection", "slice",
    "multi_select_list", "multi_select_dict", "function_expression",
})  # fmt: skip
_ORDERINGS = {"lt": operator.lt, "lte": operator.le, "gt": operator.gt, "gte": operator.ge}
_QUOTED = re.compile(r"""(['"`])((?:\\.|(?!\1).)*)\1""", re.DOTALL)


def compile_selection(expression: Json) -> Callable[[Content, list[str]], RawJson]:
    """A function from a reply to the picked value, which raises ValueError if it can't pick.

    It adds to the list a note on each field that it looked for and never found.
    """
    try:
        if not isinstance(expression, str) or len(expression) > _MAX_EXPRESSION_CHARS:
            raise ValueError(f"it must be text of at most {_MAX_EXPRESSION_CHARS} characters")
        # As it was written first, so that a syntax error quotes the caller's own text.
        jmespath.compile(expression)
        compiled = jmespath.compile(_QUOTED.sub(_literal_as_text, expression))
        if _growth(compiled.parsed) > _MAX_GROWTH:
            raise ValueError(f"it could make the reply over {_MAX_GROWTH} times larger")
    except (ValueError, RecursionError) as error:
        raise InvalidArgumentsError(
            f"{SELECT} is not a usable JMESPath expression: {error}."
        ) from None

    def pick(content: Content, notes: list[str]) -> RawJson:
        reply = RawJson.parse(bytes_of(content)) if isinstance(content, str) else content
        if reply is None:
            raise ValueError("it is not JSON")
        room = min(_LEAST_ROOM + ROOM_FACTOR * len(reply.data), MAX_BUILT_BYTES)
        interpreter = _BoundedInterpreter(room)
        try:
            picked = interpreter.visit(compiled.parsed, whole := _parsed(reply.text))
            if picked is None:
                has = "" if interpreter.misses else f" It is {_described([whole])}."
                notes.append(f"{SELECT} matched nothing in the reply.{has}")
            interpreter.spend_on_text_of(picked)
            return RawJson(numbers.ENCODER.encode(picked))
        except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
            raise ValueError(shorten_prose(str(error), 200)) from None
        finally:
            notes += _on_misses(interpreter.misses)

    return pick


class _BoundedInterpreter(TreeInterpreter):  # type: ignore[misc,unused-ignore]
    """Counts what an expression builds, and stops before that outgrows the room."""

    def __init__(self, room: int) -> None:
        super().__init__()
        self._room, self._functions = room, Functions()
        self._parsed_literal = cache(_parsed)
        # By the node of the expression, since one name may be looked for in several places.
        self._found: set[int] = set()
        self._missed: dict[int, tuple[str, list[Json]]] = {}

    @property
    def misses(self) -> list[tuple[str, list[Json]]]:
        """Each field that was nowhere, with the first values that lacked it."""
        return [miss for node, miss in self._missed.items() if node not in self._found]

    def visit_field(self, node: Json, value: Json) -> Json:
        if isinstance(value, dict) and node["value"] in value:
            self._found.add(id(node))
            return value[node["value"]]
        if value is not None:
            _, places = self._missed.setdefault(id(node), (node["value"], []))
            if len(places) < _MAX_SAMPLED:
                places.append(value)
        return None

    def visit_flatten(self, node: Json, value: Json) -> Json:
        if not isinstance(items := self.visit(node["children"][0], value), list):
            if items is not None:
                self._missed.setdefault(id(node), ("[]", [items]))
            return None
        self._found.add(id(node))
        return [each for item in items for each in (item if isinstance(item, list) else [item])]

    def visit(self, node: Json, *values: Json, **_: Json) -> Json:
        result = super().visit(node, *values)
        if node["type"] in _BUILDING and isinstance(result, dict | list):
            # Inner lists count too, since the next step may flatten them.
            inner = sum(len(each) for each in result if isinstance(each, list))
            self._spend((64 if isinstance(result, dict) else 8) * (len(result) + inner))
        return result

    def visit_literal(self, node: Json, value: Json) -> Json:
        literal = node["value"]
        return self._parsed_literal(literal[0]) if isinstance(literal, list) else literal

    def visit_comparator(self, node: Json, value: Json) -> Json:
        left, right = (self.visit(child, value) for child in node["children"])
        if node["value"] not in _ORDERINGS:
            return jsontext.same(left, right) == (node["value"] == "eq")
        if not all(numbers.is_number(each) or isinstance(each, str) for each in (left, right)):
            return None
        if isinstance(left, str) != isinstance(right, str):
            raise ValueError("it compares a number with a string; use to_number()")
        return _ORDERINGS[node["value"]](jsontext.comparable(left), jsontext.comparable(right))

    def visit_function_expression(self, node: Json, value: Json) -> Json:
        arguments = [self.visit(child, value) for child in node["children"]]
        match node["value"], arguments:
            case "join", [str() as separator, list() as texts]:
                self._spend(len(separator) * len(texts))
                self.spend_on_text_of(texts)
            case "to_string", [argument] if not isinstance(argument, str):
                self.spend_on_text_of(argument)
                text = numbers.ENCODER.encode(argument).decode()
                # Escapes double each time that a text is written inside another.
                self._spend(2 * text.count("\\"))
                return text
            case "reverse", [str() as text]:
                self._spend(len(text))
            case "type", [argument] if numbers.is_number(argument):
                return "number"
            case "contains", [list() as items, wanted]:
                return any(jsontext.same(item, wanted) for item in items)
            case name, _ if name in numbers.FUNCTIONS:
                try:
                    return numbers.FUNCTIONS[name](*arguments)
                except ValueError as error:
                    raise ValueError(f"{name}(): {error}") from None
        return self._functions.call_function(node["value"], arguments)

    def spend_on_text_of(self, value: Json) -> None:
        """A part that stands many times in the value is written many times."""
        pending = [value]
        while pending:
            part = pending.pop()
            if isinstance(part, dict):
                self._spend(sum(map(len, part)) + 4 * len(part))
                pending += part.values()
            elif isinstance(part, list):
                self._spend(2 + len(part))
                pending += part
            else:
                self._spend(len(part) if isinstance(part, str) else len(str(part)))

    def _spend(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
            raise ValueError("it builds far more than the reply holds")


def _on_misses(misses: list[tuple[str, list[Json]]]) -> list[str]:
    by_place: dict[str, list[str]] = {}
    for name, values in misses:
        by_place.setdefault(_described(values), []).append(name[:60])
    notes = (f"{SELECT} found no {', '.join(names)} in {at}." for at, names in by_place.items())
    return list(notes)[:_MAX_MISSES]


def _described(values: list[Json]) -> str:
    """What stands at a place in the reply, with its fields."""
    if records := [each for each in values if isinstance(each, dict)]:
        names = ", ".join(dict.fromkeys(name for each in records for name in each))
        return f"an object with the fields: {shorten_prose(names, _MAX_NAMES_CHARS) or 'none'}"
    if not isinstance(values[0], list):
        return "a single value"
    items = values[0][:_MAX_SAMPLED]
    return (
        f"a list (open it with []); each item is {_described(items)}" if items else "an empty list"
    )


def _parsed(text: str) -> Json:
    # With a hook, the parser lets other threads run between objects.
    return json.loads(text, parse_float=numbers.parse_fraction, object_hook=lambda each: each)


def _literal_as_text(quoted: re.Match[str]) -> str:
    """JMESPath would round a literal's numbers, so it is given a list with the literal's text."""
    text = quoted[2].replace("\\`", "`")
    if quoted[1] != "`" or jsontext.loads(text) is jsontext.MISSING:
        return quoted[0]
    return "`" + json.dumps([text]).replace("`", "\\u0060") + "`"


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
