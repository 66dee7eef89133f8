"""Runs code from `custom.py`, whose exceptions go to the log and never to the model."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Awaitable
from typing import TypeVar

from ..catalog.model import Tool
from ..errors import ToolError

logger = logging.getLogger(__name__)
Value = TypeVar("Value")


async def run_user_code(
    running: Awaitable[Value], tool: Tool, what: str, kind: type[ToolError] = ToolError
) -> Value:
    """Gives the code the tool's timeout. A crash becomes an error of that `kind`."""
    try:
        async with asyncio.timeout(tool.timeout) as timer:
            return await running
    except ToolError:
        raise
    except Exception as error:
        if timer.expired():
            raise kind(f"{what} timed out after {tool.timeout:g} s.") from None
        # A task group wraps what its tasks raise.
        if isinstance(error, ExceptionGroup) and isinstance(error.exceptions[0], ToolError):
            raise error.exceptions[0] from None
        logger.exception("%s failed", what)
        raise kind(f"{what} failed ({type(error).__name__}); see the server's log.") from None
