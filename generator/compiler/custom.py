"""Reads the tools in `custom.py` for TOOLS.md, from its source alone: it is never run here."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from pydantic import ValidationError

from ..diagnostics import Diagnostics
from ..runtime.catalog.model import Catalog, Tool
from ..runtime.catalog.portable import publish, shorten_prose
from ..runtime.extend import Markers
from .custom_schemas import Member, SchemaReader, object_schema
from .custom_sources import UNKNOWN, Function, Module, Package, Source


def read_custom_tools(package: Package, catalog: Catalog, diagnostics: Diagnostics) -> list[Tool]:
    if (module := package.module(f"{package.name}.custom")) is None:
        return []
    tools = []
    taken = {name for tool in catalog.tools for name in (tool.name, *tool.aliases)}
    for source, function in dict(_functions(module)).items():
        try:
            tool = _read_tool(source, function, diagnostics)
        except (TypeError, ValidationError) as error:
            message = f"{function.name}: {' '.join(str(error).split())[:200]}"
            diagnostics.error("custom-tool", source.place, message)
            continue
        if tool is None:
            continue
        if clash := taken.intersection((tool.name, *tool.aliases)):
            message = f'another tool is already named "{min(clash)}"'
            diagnostics.error("name-clash", source.place, message, "Rename one of them.")
        taken.update((tool.name, *tool.aliases))
        tools.append(tool)
    _report_unlisted(package, diagnostics)
    return tools


def _functions(module: Module) -> Iterator[tuple[Source, Function]]:
    """The functions that the module defines or imports, which is where the server looks too."""
    models = f"{module.package.name}.models."
    for bound in module.names.values():
        # models.py holds no function, and can be slow to parse.
        if isinstance(bound.node, ast.alias) and bound.node.name.startswith(models):
            continue
        if isinstance((found := bound.resolved()).node, Function):
            yield found, found.node


def _is_tool_decorator(source: Source) -> bool:
    return source.dotted_name in ("tool", f"{source.module.package.name}.runtime.extend.tool")


def _read_tool(source: Source, function: Function, diagnostics: Diagnostics) -> Tool | None:
    def report(unread: Source) -> None:
        code = shorten_prose(ast.unparse(unread.node).partition("\n")[0], 80)
        message = f"{function.name}: `{code}` can't be read exactly without running it"
        remedy = "The server is not affected, but TOOLS.md may show this tool's arguments wrongly."
        diagnostics.warn("custom-tool", unread.place, message, remedy)

    decorators = list(map(source.beside, function.decorator_list))
    marker = next(filter(_is_tool_decorator, decorators), None)
    if marker is None:
        return None
    if not isinstance(marker.node, ast.Call) or isinstance(function, ast.FunctionDef):
        raise TypeError("a tool is an `async def` under `@tool(...)`, with the brackets")
    for other in decorators:
        if other != marker:
            report(other)
    reader = SchemaReader(report)
    markers = {k.arg or "": source.beside(k.value).literal() for k in marker.node.keywords}
    if unknown := [key for key, value in markers.items() if value is UNKNOWN or not key]:
        raise TypeError(f"`{unknown[0] or '**'}` must be a literal or a constant")
    fields = {}
    for parameter, default in _parameters(function.args):
        if parameter.annotation is None:
            raise TypeError(f"the parameter `{parameter.arg}` needs a type")
        annotation = source.beside(parameter.annotation)
        fields[parameter.arg] = reader.field(Member(parameter.arg), annotation, default)
    schema, _ = publish(object_schema(fields), reader.definitions())
    docstring, rule = ast.get_docstring(function), schema.get("description", "")
    return Markers(**markers).describe(
        function.name, docstring, input_schema=schema, exact_schema=schema, argument_rule=rule
    )


def _parameters(signature: ast.arguments) -> list[tuple[ast.arg, ast.expr | None]]:
    """The tool's arguments, each with its default."""
    positional = [*signature.posonlyargs, *signature.args]
    missing = [None] * (len(positional) - len(signature.defaults))
    defaults = [*missing, *signature.defaults, *signature.kw_defaults]
    parameters = zip([*positional, *signature.kwonlyargs], defaults, strict=True)
    return [(parameter, default) for parameter, default in parameters if parameter.arg != "api"]


def _report_unlisted(package: Package, diagnostics: Diagnostics) -> None:
    """Warns of tools that are made, or imported, in a way that only running the code can follow."""
    for name, module in list(package.modules.items()):
        if module is None or name == f"{package.name}.models":
            continue
        for source in _unfollowed(module):
            message = "TOOLS.md leaves out any tool that this line makes or imports"
            remedy = "Put `@tool(...)` on a top-level function, and import it at the top level."
            diagnostics.warn("custom-tool", source.place, message, remedy)


def _unfollowed(module: Module) -> Iterator[Source]:
    top_level = module.tree.body
    read = {each for f in top_level if isinstance(f, Function) for each in f.decorator_list}
    for node in ast.walk(module.tree):
        is_unread_call = isinstance(node, ast.Call) and node not in read
        if is_unread_call and _is_tool_decorator(Source(node, module)):
            yield Source(node, module)
    for block in (each for each in top_level if isinstance(each, ast.If | ast.Try | ast.With)):
        if isinstance(block, ast.If) and "TYPE_CHECKING" in ast.unparse(block.test):
            continue
        for node in ast.walk(block):
            if isinstance(node, ast.ImportFrom) and _may_import_tools(module.package, node):
                yield Source(node, module)


def _may_import_tools(package: Package, statement: ast.ImportFrom) -> bool:
    origin = statement.module or ""
    if not statement.level and not origin.startswith(f"{package.name}."):
        return False
    first = origin.removeprefix(f"{package.name}.").partition(".")[0]
    return first not in ("api", "models", "runtime")
