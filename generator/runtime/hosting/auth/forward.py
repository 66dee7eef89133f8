"""`AUTH=forward`: the caller's own API token, verified by a read of the API."""

from __future__ import annotations

import math
from collections.abc import Callable

from ...catalog.model import Tool
from ...errors import SettingsError, ToolError
from ...server.service import Service
from ...upstream.client import Upstream
from ...upstream.delivery import ApiCall, Deadline
from ...values.caller import ANY_CONTEXT, Caller
from ...values.hashing import sha256_hex
from ...values.reply import Reply
from ..errors import AuthUnavailableError, InvalidTokenError
from ..settings import HostingSettings
from .cached_verifier import CachedVerifier
from .methods import parse_scopes


async def send_token_check(upstream: Upstream, tool: Tool, token: str) -> Reply:
    """The API's verdict on a token. Raises `AuthUnavailableError` if it gave none."""
    call = ApiCall(tool, {}, Deadline.after(tool.timeout), credential=token)
    try:
        reply = upstream.redacted(await upstream.send(call))
    except ToolError as error:
        raise AuthUnavailableError(f"The token can't be verified. {error}") from None
    if reply.status == 429 or reply.status >= 500:
        raise AuthUnavailableError(f"The token can't be verified: the API answered {reply.status}.")
    return reply


class ForwardedTokenAuth:
    """Verifies a token by calling the document's `token_check` operation with it."""

    def __init__(self, service: Service, settings: HostingSettings) -> None:
        if (check := service.catalog.token_check) is None:
            raise SettingsError(
                f"{service.catalog.prefix}AUTH=forward needs `token_check` in the document's "
                "root x-mcp block: the read that verifies a token."
            )
        self._upstream, self._scopes_field = service.pipeline.upstream, check.scopes_field
        self._tool = service.pipeline.registry.by_name[check.tool]
        self._verifier = CachedVerifier(self._check, settings.token_cache_seconds)

    def recognises(self, token: str) -> bool:
        return True

    async def verify(self, token: str, is_throttled: Callable[[], bool]) -> Caller:
        return await self._verifier.verify(token, is_throttled)

    async def _check(self, token: str) -> tuple[Caller, float]:
        reply = await send_token_check(self._upstream, self._tool, token)
        # Some APIs answer a bad token with their sign-in page.
        if reply.failure or reply.media_type == "text/html":
            raise InvalidTokenError("The API refuses this token.")
        scopes = None
        if self._scopes_field:
            scopes = frozenset(parse_scopes(reply.field(self._scopes_field)))
        identity = f"token:{sha256_hex(token)[:24]}"
        return Caller(identity, scopes, context=ANY_CONTEXT, credential=token), math.inf
