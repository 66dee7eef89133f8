"""Names for the project and its tools."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from ..diagnostics import Diagnostics, describe_place
from ..spec.model import Operation
from .words import ascii_only, name_words, short_hash

_MAX_DERIVED_LENGTH = 50
PROJECT_NAME = re.compile(r"[a-z][a-z0-9]*(-[a-z0-9]+)*")
_FILLER = {"api", "apis", "rest", "openapi", "swagger", "the", "public", "official", "web", "http"}
_FILLER |= {"documentation", "spec", "specification", "reference", "mcp", "s"}


def project_name(text: str) -> str:
    """`Acme_Cloud-MCP` is `acme-cloud`."""
    name = re.sub(r"[^a-z0-9]+", "-", ascii_only(text).lower()).strip("-")
    return name.removesuffix("-mcp")


def name_from_title(title: str) -> str:
    title_words = project_name(title).split("-")
    kept = [
        word for word in title_words if word not in _FILLER and not re.fullmatch(r"v?\d*", word)
    ]
    name = "-".join(kept[:2])[:24].strip("-")
    return name if PROJECT_NAME.fullmatch(name) else f"api-{name}".strip("-")


def derived_name(operation: Operation) -> str:
    name = "_".join(name_words(operation.operation_id) or name_words(operation.route))
    if len(name) <= _MAX_DERIVED_LENGTH:
        return name
    start, end = name[:22].rpartition("_")[0] or name[:21], name[-22:].partition("_")[2]
    return f"{start}_{end or name[-21:]}_{short_hash(operation.route)}"


def name_tools(operations: Sequence[Operation], diagnostics: Diagnostics) -> list[str]:
    """Names don't depend on order, so a new operation never takes over another's name."""
    derived = {each: derived_name(each) for each in operations if not each.keys.tool_name}
    uses = Counter(derived.values())
    names, owners = [], dict[str, tuple[Operation, str]]()
    for operation in operations:
        name = operation.keys.tool_name or derived[operation]
        if not operation.keys.tool_name and uses[name] > 1:
            shared, name = name, f"{name[:43].rstrip('_')}_{short_hash(operation.route)}"
            message = f'several operations would be "{shared}", so {operation.route} is "{name}"'
            diagnostics.warn("name-clash", operation.node, message, "Give each a `tool_name`.")
        names.append(name)
        claims = {**dict.fromkeys(operation.keys.aliases, "aliases"), name: "tool_name"}
        for claimed, key in claims.items():
            other, other_key = owners.setdefault(claimed, (operation, key))
            if other is not operation:
                diagnostics.error(
                    "name-clash",
                    operation.block.place(key),
                    f'"{claimed}" names both {operation.route} and {other.route} '
                    f"({describe_place(other.block.place(other_key))})",
                    "Give one of them another `tool_name`.",
                )
    return names
