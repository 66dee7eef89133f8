"""What the service needs in order to offer a built-in tool."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from ..catalog.model import Json, Tool
from ..results.blocks import Result
from ..values.caller import Caller, RequestContext


@dataclass(frozen=True)
class Handler:
    """Answers the calls of one tool from `catalog/built_ins.py`."""

    tool: Tool
    run: Callable[[dict[str, Json], RequestContext], Awaitable[Result]]
    """Gets checked arguments, and may raise `ToolError`."""
    is_listed_for: Callable[[Caller], bool] = lambda caller: True
    runs_named_tool: bool = False
    """It runs the API's tool that its argument `name` gives. The hosting gate checks that one."""
