"""A script's text on its way into the sandbox, and its values on their way out."""

from __future__ import annotations

import builtins
import datetime
import io
import json
import re
import tokenize
from decimal import Decimal
from itertools import pairwise

from ..errors import ToolError
from . import limits
from .limits import LimitError

_BUILTINS = {name for name in vars(builtins) if name.isalpha() and name.islower()}
_LOOP_TARGET = re.compile(r"\bfor\b([\w\s,*()\[\]]{1,200}?)\bin\b")
_COROUTINE = re.compile(r'(?<!\\)"<coroutine object \w+>"$')


def without_async_for(code: str) -> str:
    """The sandbox lacks `async for`, so `api.pages` is a plain iterator there. No line moves."""
    lines = io.StringIO(code).readlines()
    try:
        tokens = list(tokenize.generate_tokens(io.StringIO(code).readline))
    except (tokenize.TokenError, SyntaxError):
        # The sandbox reports it, with its line.
        return code
    for word, following in reversed(list(pairwise(tokens))):
        if (word.string, following.string) == ("async", "for"):
            row, start = word.start
            lines[row - 1] = lines[row - 1][:start] + lines[row - 1][word.end[1] :].lstrip(" \t")
    return "".join(lines)


def loop_variable_setup(code: str) -> str:
    """Code to run first, which makes a global of each builtin that a loop variable is named after.

    Otherwise monty 1.7 reads `[id for id in ids]`, outside a function, as the builtin `id`.
    """
    # A match inside a string or a comment does no harm.
    names = {name for target in _LOOP_TARGET.findall(code) for name in re.findall(r"\w+", target)}
    # Monty lacks some of Python's builtins.
    rebinding = "try:\n    {0} = {0}\nexcept NameError:\n    pass\n"
    return "".join(map(rebinding.format, sorted(names & _BUILTINS)))


def to_json(value: object, what: str) -> str:
    """Measured as it is written: a small value that repeats its parts can be a vast text."""
    encoder = json.JSONEncoder(
        ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_plain
    )
    text = io.StringIO()
    try:
        for piece in encoder.iterencode(value):
            if text.tell() + len(piece) > limits.MAX_VALUE_CHARS:
                raise LimitError(f"{what} may have at most {limits.MAX_VALUE_CHARS:,} characters")
            # The sandbox hands a coroutine over as its repr.
            if _COROUTINE.search(piece):
                raise ToolError(f"An `await` is missing: {what} holds a call that was never made.")
            text.write(piece)
    except (TypeError, ValueError, RecursionError) as error:
        raise ToolError(f"{what.capitalize()} must be JSON: {error}") from None
    return text.getvalue()


def _plain(value: object) -> object:
    if isinstance(value, set | frozenset):
        return list(value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, Decimal | datetime.timedelta):
        return str(value)
    if isinstance(value, bytes):
        raise TypeError('it holds bytes. Encode them with base64, or give a file as {"path": name}')
    raise TypeError(f"it holds a value of type {getattr(value, 'name', type(value).__name__)}")
