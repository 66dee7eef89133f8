"""How a script calls a tool, for `describe_tool`."""

from __future__ import annotations

from ..catalog.model import Schema, Tool
from ..catalog.python_names import parameter_names

_MAX_CHARS = 1200
_TYPES = {
    "string": "str",
    "integer": "int",
    "number": "float",
    "boolean": "bool",
    "array": "list",
    "object": "dict",
    "null": "None",
}


def signature(method: str, tool: Tool) -> str:
    """Such as `await api.list_homes(*, city: str, from_: str = ..., …)`.

    `…` stands for optional arguments that a script passes just as the schema beside it shows them.
    """
    shown = tool.input_schema if "properties" in tool.input_schema else tool.exact_schema
    schemas = shown.get("properties", {})
    required = tool.exact_schema.get("required", ())
    names = [pair for pair in parameter_names(tool).items() if pair[1] in schemas]
    parameters, room = list[str](), _MAX_CHARS
    for python_name, name in sorted(names, key=lambda pair: pair[1] not in required):
        text = f"{python_name}: {_type_of(schemas[name])}{'' if name in required else ' = ...'}"
        if (name in required or python_name != name) and (room := room - len(text) - 2) >= 0:
            parameters.append(text)
    rest = ["…"] if len(parameters) < len(names) else []
    parameters = ["*", *parameters, *rest] if parameters else rest
    return f"await api.{method}({', '.join(parameters)})"


def _type_of(schema: Schema) -> str:
    if "anyOf" in schema and "type" not in schema:
        return " | ".join(dict.fromkeys(map(_type_of, schema["anyOf"])))
    name = _TYPES.get(str(schema.get("type")), "Any")
    items = schema.get("items")
    return f"list[{_type_of(items)}]" if name == "list" and isinstance(items, dict) else name
