"""Formats generated Python, and names the methods of `api.py`."""

from __future__ import annotations

import keyword
import re
from dataclasses import dataclass

from ..runtime.catalog.model import Catalog, Tool

LINE_LENGTH = 100
_TAKEN = {*keyword.kwlist, "caller", "models", "Any", "Unpack"}


@dataclass(frozen=True)
class Method:
    name: str
    tool: Tool
    arguments: str | None
    """The name of its TypedDict."""


def api_methods(catalog: Catalog, arguments: dict[str, str]) -> list[Method]:
    plain = {tool.name for tool in catalog.tools if _identifier(tool.name) == tool.name}
    methods, taken = [], set(plain)
    for tool in catalog.tools:
        name = _identifier(tool.name)
        while tool.name not in plain and name in taken:
            name += "_"
        taken.add(name)
        methods.append(Method(name, tool, arguments.get(tool.name)))
    return methods


def _identifier(name: str) -> str:
    name = re.sub(r"\W", "_", name)
    name = name if name[0].isalpha() else f"call_{name}"
    return f"{name}_" if name in _TAKEN else name


def formatted(source: str) -> str:
    import black
    from black.mode import TargetVersion

    mode = black.Mode(target_versions={TargetVersion.PY311}, line_length=LINE_LENGTH)
    return black.format_str(source, mode=mode)
