"""The Python names of `Api`'s methods and parameters, given the names of tools and arguments."""

from __future__ import annotations

import keyword
import re
from collections.abc import Callable, Collection, Iterable

from .model import Tool

# A method by one of these names would hide a member of `BaseApi`, or a name that api.py uses.
RESERVED_METHODS = frozenset(
    {"caller", "with_reply", "pages", "api_method", "builtins", "models", "Any", "Literal"}
)


def method_names(tools: Iterable[Tool]) -> dict[str, str]:
    """Each tool's name by the name of its method: `{"get_home": "get-home"}`."""
    return _by_python_name([tool.name for tool in tools], _method_name, ())


def parameter_names(tool: Tool) -> dict[str, str]:
    """Each argument's name by the name of its parameter: `{"from_": "from"}`."""
    former_names = {alias for argument in tool.arguments for alias in argument.aliases}
    return _by_python_name(tool.exact_schema.get("properties", {}), _parameter_name, former_names)


def _by_python_name(
    names: Collection[str], convert: Callable[[str], str], reserved: Iterable[str]
) -> dict[str, str]:
    """A name that Python accepts is kept. Another gains underscores until it is unique."""
    taken, found = {*names, *reserved}, {}
    for name in names:
        python_name = convert(name)
        while python_name != name and python_name in taken:
            python_name += "_"
        taken.add(python_name)
        found[python_name] = name
    return found


def _method_name(name: str) -> str:
    name = re.sub(r"\W", "_", name, flags=re.ASCII)
    name = name if name[0].isalpha() else f"call_{name}"
    return f"{name}_" if keyword.iskeyword(name) or name in RESERVED_METHODS else name


def _parameter_name(name: str) -> str:
    # Inside a class, Python rewrites a name that starts with two underscores.
    name = re.sub(r"^__+", "_", re.sub(r"\W", "_", name, flags=re.ASCII))
    name = name if name.isidentifier() else f"_{name}"
    return f"{name}_" if keyword.iskeyword(name) or name == "self" else name
