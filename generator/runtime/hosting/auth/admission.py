"""Asks the `admit` hooks of `custom.py` about an authenticated caller."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import replace

from ...errors import ToolError
from ...extend import AdmitHook
from ...values.caller import Caller, with_implied_scopes
from ..errors import AuthUnavailableError, HttpRefusalError

logger = logging.getLogger(__name__)

HOOK_SECONDS = 10


async def admitted(caller: Caller, hooks: Sequence[AdmitHook]) -> Caller:
    """The caller, as the hooks narrow them. A hook that fails admits nobody."""
    for hook in hooks:
        try:
            async with asyncio.timeout(HOOK_SECONDS):
                # A copy, since the caller may be cached for later requests.
                answer = await hook(replace(caller, context=dict(caller.context)))
            if not answer:
                raise ToolError("This caller is not admitted.")
            caller = _narrowed(caller, answer)
        except ToolError as refusal:
            raise HttpRefusalError(403, refusal.reason) from None
        except Exception:
            logger.exception("The admit hook %s failed", hook.__name__)
            raise AuthUnavailableError("The admit hook failed; see the server's log.") from None
    return caller


def _narrowed(caller: Caller, answer: Caller) -> Caller:
    # Ignoring another change could leave the caller with what the hook meant to take away.
    if not isinstance(answer, Caller) or caller != replace(
        answer, scopes=caller.scopes, read_only=caller.read_only
    ):
        raise TypeError("return None, or the caller with only `scopes` or `read_only` changed")
    scopes = caller.scopes
    if answer.scopes is not None and answer.scopes != scopes:
        kept = with_implied_scopes(answer.scopes)
        scopes = kept if scopes is None else kept & with_implied_scopes(scopes)
    return replace(caller, scopes=scopes, read_only=caller.read_only or answer.read_only)
