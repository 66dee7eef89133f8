"""Which tools a caller may see and use, and with which context values."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from fnmatch import fnmatchcase

from ..catalog.model import Catalog, Json, Tool
from ..config.settings import Settings
from ..errors import MissingScopeError, RefusedError, SettingsError
from ..values.caller import ANY, Caller
from ..values.jsontext import records_in, scalar_text

logger = logging.getLogger(__name__)


def matches(tool: Tool, patterns: Iterable[str]) -> bool:
    names = [name.lower() for name in (tool.name, *tool.aliases)]
    for pattern in map(str.lower, patterns):
        if pattern.startswith("category:"):
            wanted, category = pattern.removeprefix("category:").strip(), tool.category.lower()
            if category == wanted or fnmatchcase(category, wanted):
                return True
        elif any(fnmatchcase(name, pattern) for name in names):
            return True
    return False


class Policy:
    """Applies the server's filters, and each caller's scopes and context."""

    def __init__(self, catalog: Catalog, settings: Settings, tools: list[Tool]) -> None:
        self._context = catalog.context
        self._switched_off = {tool.name for tool in tools if _is_switched_off(tool, settings)}
        for pattern in _unmatched(settings.tool_allowlist, tools):
            logger.warning('%sTOOL_ALLOWLIST: no tool matches "%s"', catalog.prefix, pattern)
        for pattern in _unmatched(settings.tool_denylist, tools):
            problem = f'{catalog.prefix}TOOL_DENYLIST: no tool matches "{pattern}"'
            # A misspelt name would leave on the very tool that was meant to be off.
            if "*" not in pattern:
                raise SettingsError(f"{problem}. `{catalog.command} list` shows the names.")
            logger.warning(problem)

    def is_removed(self, tool: Tool, caller: Caller) -> bool:
        if tool.name in self._switched_off:
            return True
        # A tool with no scopes, such as `server_info`, is open to every caller.
        exempt = tool.internal or not tool.scopes or not caller.tools
        return not exempt and not matches(tool, caller.tools)

    def require_scopes(self, tool: Tool, caller: Caller) -> None:
        if caller.lacks_scope_for(tool):
            raise MissingScopeError(tool.name, tool.scopes)

    def pin(self, tool: Tool, arguments: dict[str, Json], caller: Caller) -> dict[str, Json]:
        """Refuses context values that the caller isn't granted, and fills in a missing one."""
        for name in self._context:
            granted = caller.granted(name)
            if ANY in granted:
                continue
            holders = [a.name for a in tool.arguments if name in (a.name, a.key) and not a.fixed]
            if not tool.endpoint and name in tool.exact_schema.get("properties", {}):
                holders = [name]
            omitted = [holder for holder in holders if arguments.get(holder) is None]
            if len(granted) == 1:
                arguments = {**arguments, **dict.fromkeys(omitted, granted[0])}
            records = records_in([arguments], at_any_depth=True)
            given = [*map(arguments.get, holders), *(r[name] for r in records if name in r)]
            if not all(_is_among(value, granted) for value in given):
                allowed = f"must be {' or '.join(granted)}" if granted else "has no granted value"
                raise RefusedError(f"For this caller, {name} {allowed}.")
        return arguments


def _is_switched_off(tool: Tool, settings: Settings) -> bool:
    if (settings.read_only and not tool.read_only) or matches(tool, settings.tool_denylist):
        return True
    # The allow list needn't name an internal operation: only an allowed tool can call it.
    allowed = settings.tool_allowlist
    return bool(allowed) and not tool.internal and not matches(tool, allowed)


def _unmatched(patterns: tuple[str, ...], tools: list[Tool]) -> list[str]:
    return [each for each in patterns if not any(matches(tool, [each]) for tool in tools)]


def _is_among(value: Json, granted: tuple[str, ...]) -> bool:
    if isinstance(value, list):
        return bool(value) and all(_is_among(item, granted) for item in value)
    return value is not None and not isinstance(value, dict) and scalar_text(value) in granted
