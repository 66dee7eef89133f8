"""A script's text on its way into the sandbox, and its values on their way out."""

from __future__ import annotations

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

_COROUTINE = re.compile(r"<coroutine (object \w+|external_future\(\d+\))>")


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
    raise TypeError(f"it holds a value of type {getattr(value, 'name', type(value).__name__)}")
