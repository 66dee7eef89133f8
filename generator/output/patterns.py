"""Makes up a text that a regular expression matches, for example calls."""

from __future__ import annotations

import re
import warnings
from importlib import import_module
from typing import Any

# The standard library's parser, which has no public name.
_parser: Any = import_module("re._parser")
_PROBES = "a1A_-. /:@"
_CATEGORIES = {"DIGIT": r"\d", "WORD": r"\w", "SPACE": r"\s"}
_LONGEST = 1000


def text_matching(pattern: str, repeats: int) -> str | None:
    """Open repetitions are taken `repeats` times. The caller checks the result."""
    plain = re.sub(r"\\p\{[^}]*\}", "a", pattern).replace("(?<", "(?P<").replace(r"\z", "$")
    try:
        with warnings.catch_warnings(action="ignore"):
            return _sequence(_parser.parse(re.sub(r"\(\?P<([=!])", r"(?<\1", plain)), repeats)
    except (re.error, OverflowError, RecursionError):
        return None


def _sequence(parts: Any, repeats: int) -> str:
    return "".join(_part(str(kind), value, repeats) for kind, value in parts)[:_LONGEST]


def _part(kind: str, value: Any, repeats: int) -> str:
    match kind:
        case "LITERAL":
            return chr(value)
        case "ANY" | "NOT_LITERAL":
            return "b" if value == ord("a") else "a"
        case "IN":
            return _member(value)
        case "BRANCH":
            return _sequence(value[1][0], repeats)
        case "SUBPATTERN":
            return _sequence(value[3], repeats)
        case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
            least, most, inner = value
            times: int = min(max(least, min(repeats, most)), _LONGEST)
            return _sequence(inner, repeats) * times
    return ""


def _member(choices: list[tuple[Any, Any]]) -> str:
    negated = str(choices[0][0]) == "NEGATE"
    for probe in _PROBES:
        if negated != any(_admits(str(kind), value, probe) for kind, value in choices):
            return probe
    first = choices[0][1]
    return chr(first[0] if isinstance(first, tuple) else first or ord("b"))


def _admits(kind: str, value: Any, character: str) -> bool:
    if kind == "CATEGORY":
        found = re.match(_CATEGORIES[str(value).rpartition("_")[2]], character)
        return bool(found) != ("NOT" in str(value))
    if kind == "RANGE":
        return bool(value[0] <= ord(character) <= value[1])
    return kind == "LITERAL" and value == ord(character)
