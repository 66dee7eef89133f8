"""Finds in a script's text the mistakes that would leave a wrong plan, and raise no error."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Container

from ..errors import ToolError


def refuse_misused_writes(code: str, writes: Container[str]) -> None:
    """`writes` are the names of the methods of `api` that write."""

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
