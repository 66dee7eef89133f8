"""`AUTH=forward`: the caller's own API token, verified by a read of the API."""

from __future__ import annotations

import math
import time
from collections.abc import Callable

from ...catalog.model import Tool
from ...errors import SettingsError, ToolError
from ...server.service import Service
from ...upstream.client import Upstream
from ...upstream.delivery import ApiCall, Deadline
from ...values.caller import ANY_CONTEXT, Caller
from ...values.hashing import sha256_hex
from ...values.reply import Reply
from ..errors import AuthUnavailableError, InvalidTokenError, UnknownTokenError
from ..settings import HostingSettings
from ..stores.shared import SharedStore
from .cached_verifier import CachedVerifier
from .methods import parse_scopes

_DAY_SECONDS = 86_400
_REMEMBERED_SECONDS = 30 * _DAY_SECONDS
_MAX_NOTED = 10_000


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


def is_web_page(reply: Reply) -> bool:
    """By its label, which PHP also gives to JSON. A bare `0` or `false` may be a refusal."""
    is_data = reply.raw_json is not None and reply.raw_json.kind in ("object", "array")
    return reply.media_type == "text/html" and not is_data


class ForwardedTokenAuth:
    """Verifies a token by calling the document's `token_check` operation with it."""

    def __init__(self, service: Service, settings: HostingSettings, store: SharedStore) -> None:
        if (check := service.catalog.token_check) is None:
            raise SettingsError(
                f"{service.catalog.prefix}AUTH=forward needs `token_check` in the document's "
                "root x-mcp block: the read that verifies a token."
            )
        self._upstream, self._scopes_field = service.pipeline.upstream, check.scopes_field
        self._tool = service.pipeline.registry.by_name[check.tool]
        self._verifier = CachedVerifier(self._check, settings.token_cache_seconds)
        self._store, self._noted_until = store, dict[str, float]()

    def recognises(self, token: str) -> bool:
        return True

    async def verify(self, token: str, is_throttled: Callable[[], bool]) -> Caller:
        """The API refuses an expired token and a guess alike, so the store tells them apart.

        It has the hashes of the tokens that any replica has accepted.
        """
        key = f"accepted:{sha256_hex(token)[:24]}"
        try:
            caller = await self._verifier.verify(token, is_throttled)
        except InvalidTokenError as rejection:
            if await self._store.get(key):
                raise
            raise UnknownTokenError(str(rejection)) from None
        if self._noted_until.get(key, 0) <= time.monotonic():
            await self._store.put(key, "accepted", _REMEMBERED_SECONDS)
            if len(self._noted_until) >= _MAX_NOTED:
                self._noted_until.clear()
            self._noted_until[key] = time.monotonic() + _DAY_SECONDS
        return caller

    async def _check(self, token: str) -> tuple[Caller, float]:
        reply = await send_token_check(self._upstream, self._tool, token)
        # Some APIs answer a bad token with their sign-in page.
        if reply.failure or is_web_page(reply):
            raise InvalidTokenError("The API refuses this token.")
        scopes = None
        if self._scopes_field:
            scopes = frozenset(parse_scopes(reply.field(self._scopes_field)))
        identity = f"token:{sha256_hex(token)[:24]}"
        return Caller(identity, scopes, context=ANY_CONTEXT, credential=token), math.inf
