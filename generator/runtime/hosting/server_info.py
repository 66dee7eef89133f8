"""The optional tool that tells callers who they are."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from .. import VERSION
from ..catalog.model import Catalog
from ..config.custom_tools import CustomTool, custom_tool
from ..extend import BaseApi, Markers
from .limits import RateLimiter


def server_info_tool(catalog: Catalog, limits: RateLimiter) -> CustomTool:
    async def server_info(api: BaseApi) -> dict[str, Any]:
        """Tells who you are to this server: your identity, scopes, context and rate limit."""
        caller = api.caller
        return {
            "server": catalog.command,
            "version": VERSION,
            "api_version": catalog.version,
            "identity": caller.identity,
            "scopes": None if caller.scopes is None else sorted(caller.scopes),
            "tools": caller.tools or None,
            "context": {name: caller.granted(name) for name in catalog.context},
            "rate_limit": limits.rate_of(caller),
            "write_cost": limits.write_cost,
        }

    made = custom_tool(server_info, Markers(read_only=True, category="Server"))
    return replace(made, tool=made.tool.model_copy(update={"scopes": ()}))
