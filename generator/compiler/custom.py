"""Reads the tools in `custom.py` for TOOLS.md, from its source alone: it is never run here."""

from __future__ import annotations

import ast
from pathlib import Path

from pydantic import ValidationError

from ..diagnostics import DiagnosticError, Diagnostics, FilePlace
from ..runtime.catalog.model import Catalog, Json, Schema, Tool
from ..runtime.catalog.portable import publish
from ..runtime.extend import Markers
from ..spec.files import shown
from .keywords import kind_of

_SCALARS: dict[str, Schema] = {
    "str": {"type": "string"},
    "int": {"type": "integer"},
    "float": {"type": "number"},
    "Decimal": {"type": "number"},
    "bool": {"type": "boolean"},
    "None": {"type": "null"},
    "date": {"type": "string", "format": "date"},
    "datetime": {"type": "string", "format": "date-time"},
    "UUID": {"type": "string", "format": "uuid"},
    "dict": {"type": "object"},
    "Mapping": {"type": "object"},
}
_LIMITS = {
    "description": "description",
    "examples": "examples",
    "pattern": "pattern",
    "ge": "minimum",
    "gt": "exclusiveMinimum",
    "le": "maximum",
    "lt": "exclusiveMaximum",
}
_UNKNOWN: Json = object()


def read_custom_tools(path: Path, catalog: Catalog, diagnostics: Diagnostics) -> list[Tool]:
    try:
        module = ast.parse(path.read_bytes())
    except FileNotFoundError:
        return []
    except (SyntaxError, ValueError, OSError, RecursionError, MemoryError) as error:
        place = FilePlace(shown(path), getattr(error, "lineno", None))
        message = f"can't read it: {getattr(error, 'msg', error)}"
        raise DiagnosticError(
            "custom-tool", place, message, "Correct it; TOOLS.md lists its tools."
        ) from None
    reader, tools = _Reader(module), []
    taken = {name for tool in catalog.tools for name in (tool.name, *tool.aliases)}
    for function in module.body:
        if not isinstance(function, ast.AsyncFunctionDef | ast.FunctionDef):
            continue
        place = FilePlace(shown(path), function.lineno)
        for decorator in function.decorator_list:
            if _name(decorator) != "tool":
                continue
            try:
                tool = reader.tool(function, decorator)
            except (TypeError, ValidationError) as error:
                message = f"{function.name}: {' '.join(str(error).split())[:200]}"
                diagnostics.error("custom-tool", place, message)
                continue
            if clash := taken.intersection((tool.name, *tool.aliases)):
                message = f'another tool is already named "{min(clash)}"'
                diagnostics.error("name-clash", place, message, "Rename one of them.")
            taken.update((tool.name, *tool.aliases))
            tools.append(tool)
    return tools


def _name(node: ast.expr) -> str:
    match node:
        case ast.Call(func=inner) | ast.Subscript(value=inner):
            return _name(inner)
        case ast.Attribute(attr=name) | ast.Name(id=name):
            return name
        case ast.Constant(value=None):
            return "None"
    return ""


class _Reader:
    def __init__(self, module: ast.Module) -> None:
        self._assigned: dict[str, ast.expr] = {}
        self._classes: dict[str, ast.ClassDef] = {}
        for statement in module.body:
            match statement:
                case ast.Assign(targets=[ast.Name(id=name)], value=value):
                    self._assigned[name] = value
                case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value):
                    self._assigned[name] = value
                case ast.ClassDef(name=name):
                    self._classes[name] = statement

    def tool(self, function: ast.AsyncFunctionDef | ast.FunctionDef, decorator: ast.expr) -> Tool:
        if not isinstance(decorator, ast.Call) or isinstance(function, ast.FunctionDef):
            raise TypeError("a tool is an `async def` under `@tool(...)`, with the brackets")
        markers = {each.arg or "": self._literal(each.value) for each in decorator.keywords}
        if unknown := [key for key, value in markers.items() if value is _UNKNOWN or not key]:
            raise TypeError(f"`{unknown[0] or '**'}` must be a literal or a constant of this file")
        signature = function.args
        unset: list[ast.expr | None] = [None] * (len(signature.args) - len(signature.defaults))
        defaults = [*unset, *signature.defaults, *signature.kw_defaults]
        parameters = zip((*signature.args, *signature.kwonlyargs), defaults, strict=False)
        fields = [(each.arg, each.annotation, d) for each, d in parameters if each.arg != "api"]
        schema = self._object(fields, ())
        return Markers(**markers).describe(
            function.name,
            ast.get_docstring(function),
            input_schema=publish(schema, {})[0],
            exact_schema=schema,
        )

    def _literal(self, node: ast.expr) -> Json:
        try:
            return ast.literal_eval(self._assigned.get(getattr(node, "id", ""), node))
        except (ValueError, TypeError):
            return _UNKNOWN

    def _object(
        self, fields: list[tuple[str, ast.expr | None, ast.expr | None]], within: tuple[str, ...]
    ) -> Schema:
        properties, required = {}, []
        for name, annotation, default in fields:
            schema = self._schema(annotation, within) if annotation else {}
            if isinstance(default, ast.Call) and _name(default) == "Field":
                schema = self._limited(schema, default)
                named = (k.value for k in default.keywords if (k.arg or "").startswith("default"))
                default = next(iter((*default.args, *named)), None)
            if default is None and annotation and _name(annotation) != "NotRequired":
                required.append(name)
            elif default and isinstance(value := self._literal(default), str | int | float):
                schema = {**schema, "default": value}
            properties[name] = schema
        return {"type": "object", "properties": properties, "required": required}

    def _schema(self, node: ast.expr, within: tuple[str, ...]) -> Schema:
        name, inner = _name(node), getattr(node, "slice", None)
        given = inner.elts if isinstance(inner, ast.Tuple) else [inner] if inner else []
        if isinstance(node, ast.BinOp):
            name, given = "Union", [node.left, node.right]
        if name in ("Union", "Optional") and given:
            kinds = [self._schema(each, within) for each in given]
            return {"anyOf": [*kinds, *([_SCALARS["None"]] if name == "Optional" else [])]}
        if name in ("Annotated", "NotRequired", "Required") and given:
            schema = self._schema(given[0], within)
            for note in given[1:]:
                schema = self._limited(schema, note) if isinstance(note, ast.Call) else schema
            return schema
        if name == "Literal" and given:
            return self._choice(given)
        if name in ("list", "set", "frozenset", "tuple", "Sequence"):
            return {"type": "array", "items": self._schema(given[0], within) if given else {}}
        if name in self._assigned and name not in within:
            return self._schema(self._assigned[name], (*within, name))
        if name in self._classes and name not in within:
            return self._class(self._classes[name], (*within, name))
        return _SCALARS.get(name, {})

    def _class(self, declared: ast.ClassDef, within: tuple[str, ...]) -> Schema:
        if any(_name(base).endswith("Enum") for base in declared.bases):
            return self._choice([s.value for s in declared.body if isinstance(s, ast.Assign)])
        annotated = [each for each in declared.body if isinstance(each, ast.AnnAssign)]
        return self._object([(_name(s.target), s.annotation, s.value) for s in annotated], within)

    def _choice(self, nodes: list[ast.expr]) -> Schema:
        values = [self._literal(each) for each in nodes]
        if not values or not all(isinstance(value, str | int) for value in values):
            return {}
        kinds = set(map(kind_of, values))
        return {"enum": values, **({"type": kinds.pop()} if len(kinds) == 1 else {})}

    def _limited(self, schema: Schema, field: ast.Call) -> Schema:
        counted = "Items" if schema.get("type") == "array" else "Length"
        keys = {**_LIMITS, "min_length": f"min{counted}", "max_length": f"max{counted}"}
        said = {keys[k.arg]: self._literal(k.value) for k in field.keywords if k.arg in keys}
        return {
            **schema,
            **{key: each for key, each in said.items() if each not in (_UNKNOWN, None)},
        }
