"""A script's text on its way into the sandbox, and its values on their way out."""

from __future__ import annotations

import ast
import builtins
import datetime
import io
import json
import re
import tokenize
from collections import Counter
from collections.abc import Container
from decimal import Decimal
from itertools import pairwise

from ..errors import ToolError
from . import limits
from .limits import LimitError

_BUILTINS = {name for name in vars(builtins) if name.isalpha() and name.islower()}
_LOOP_TARGET = re.compile(r"\bfor\b([\w\s,*()\[\]]{1,200}?)\bin\b")
_COROUTINE = re.compile(r'(?<!\\)"<coroutine object \w+>"$')


def refuse_misused_writes(code: str, writes: Container[str]) -> None:
    """Finds the mistakes that would leave a wrong plan, and raise no error when the script runs.

    `writes` are the names of the methods of `api` that write.
    """

    def is_write(node: ast.AST) -> bool:
        match node:
            case ast.Call(func=ast.Attribute(value=ast.Name(id="api"), attr=method)):
                return method in writes
        return isinstance(node, ast.Await) and is_write(node.value)

    try:
        nodes = list(ast.walk(ast.parse(code)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        # The sandbox reports it.
        return
    # A name that is also bound to something other than a reply may hold anything.
    others = Counter(n.id for n in nodes if isinstance(n, ast.Name) and type(n.ctx) is ast.Store)
    others.update(n.arg for n in nodes if isinstance(n, ast.arg))
    for node in nodes:
        match node:
            case ast.Expr(value=ast.Call() as call) if is_write(call):
                raise ToolError(f"Line {node.lineno}: an `await` is missing before this write.")
            case ast.Assign(targets=[ast.Name(id=name)], value=value) if is_write(value):
                others[name] -= 1
    arguments = (a for n in nodes if isinstance(n, ast.Call) and is_write(n) for a in n.keywords)
    for argument in arguments:
        for node in ast.walk(argument):
            if is_write(node) or (isinstance(node, ast.Name) and others.get(node.id) == 0):
                raise ToolError(
                    f"Line {argument.lineno}: a write is only planned, and returns None. One that "
                    "needs another's reply takes a second script, after apply_plan."
                )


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
