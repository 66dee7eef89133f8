"""Runs code from `custom.py`. It sees true values, so whatever it raises is masked."""

from __future__ import annotations

import asyncio
import logging
import traceback
from collections.abc import Awaitable
from dataclasses import dataclass, field
from typing import TypeVar

from ..catalog.model import Tool
from ..errors import ToolError
from ..masks.replies import masked_text, without_secrets
from ..upstream.client import Upstream
from ..upstream.workload import off_loop
from ..values.caller import Caller
from ..values.masked_values import MaskedValues
from ..values.reply import Reply

logger = logging.getLogger(__name__)
Value = TypeVar("Value")


@dataclass
class UserCode:
    """One run of a custom tool or of some hooks, and the secrets that it may have seen."""

    upstream: Upstream
    caller: Caller
    known: MaskedValues = field(default_factory=MaskedValues)
    credentials: frozenset[str] = frozenset()
    """Those that its replies may have echoed."""
    has_seen_secrets: bool = False

    def note_seen(self, shown: Reply) -> None:
        """The code is given the true values of this masked reply."""
        self.credentials |= shown.credentials
        self.has_seen_secrets |= shown.before_masks is not None

    async def run(
        self,
        running: Awaitable[Value],
        tool: Tool,
        what: str,
        kind: type[ToolError] = ToolError,
        hooked_reply: Reply | None = None,
    ) -> Value:
        """Gives the code the tool's timeout. A crash is logged, and raised as that `kind`.

        `hooked_reply` is what an `after_call` hook is given, before it has been through the masks.
        """
        try:
            async with asyncio.timeout(tool.timeout) as timer:
                return await running
        except Exception as raised:
            if hooked_reply:
                await self._learn_secrets_of(hooked_reply, tool)
            # A task group wraps what its tasks raise.
            error = raised.exceptions[0] if isinstance(raised, ExceptionGroup) else raised
            if isinstance(error, ToolError):
                error.args = (self.for_model(error.reason, tool),)
                raise error from None
            if timer.expired():
                raise kind(f"{what} timed out after {tool.timeout:g} s.") from None
            self.log_crash(what, raised)
            raise kind(f"{what} failed ({type(raised).__name__}); see the server's log.") from None

    def for_model(self, message: str, tool: Tool) -> str:
        text = self.without_credentials(message)
        return text if tool.unmasked else masked_text(text, self.known)

    def log_crash(self, what: str, error: Exception) -> None:
        parts = traceback.format_exception(error)
        if self.has_seen_secrets:
            # A message may quote a value cut short or escaped, and then no mask would find it.
            parts = [part for part in parts if part.lstrip(" |").startswith('File "')]
            parts.append(f"{type(error).__name__}: [left out, since it may quote a masked value]")
        text = masked_text(self.without_credentials("".join(parts).rstrip()), self.known)
        logger.error("%s failed\n%s", what, text)

    def without_credentials(self, text: str) -> str:
        own = filter(None, [self.caller.credential])
        credentials = self.credentials.union(self.upstream.credentials.secrets, own)
        return self.upstream.redacted(Reply(500, credentials=credentials).with_text(text)).text

    async def _learn_secrets_of(self, true: Reply, tool: Tool) -> None:
        shown = await off_loop(
            len(true.body), lambda: without_secrets(true, tool, self.known, self.upstream.redacted)
        )
        self.credentials |= true.credentials
        self.has_seen_secrets |= shown is not true
