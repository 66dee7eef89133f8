"""`AUTH=forward`: the caller's own API token, verified by a read of the API."""

from __future__ import annotations

import math

from starlette.requests import Request

from ...catalog.model import Tool
from ...errors import ToolError
from ...store import MemoryStore
from ...upstream.client import Upstream
from ...upstream.delivery import ApiCall, Deadline
from ...values.caller import ANY_CONTEXT, Caller
from ...values.hashing import sha256_hex
from ...values.reply import Reply
from ..context import Hosting
from ..errors import AuthUnavailableError, InvalidTokenError, UnknownTokenError
from ..settings import parse_scopes
from .methods import AuthMethod, CachedVerifier

_DAY_SECONDS = 86_400
_REMEMBERED_SECONDS = 30 * _DAY_SECONDS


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


def may_be_page(reply: Reply, tool: Tool) -> bool:
    """Whether it is labelled as HTML, and no `success` rule has read it.

    PHP gives that label to JSON too, and to a refusal under HTTP 200, so the status proves nothing.
    """
    has_rule = tool.endpoint is not None and tool.endpoint.success is not None
    is_judged = has_rule and reply.raw_json is not None and reply.raw_json.kind == "object"
    return reply.media_type == "text/html" and not is_judged


class ForwardedTokenAuth(AuthMethod):
    """Verifies a token by calling the document's `token_check` operation with it."""

    def __init__(self, hosting: Hosting) -> None:
        check = hosting.catalog.token_check
        assert check is not None  # The server doesn't start without it.
        self._upstream = hosting.upstream
        self._scopes_field = check.scopes_field
        self._tool = hosting.service.pipeline.registry.by_name[check.tool]
        self._verifier = CachedVerifier(hosting, self._check)
        self._store = hosting.store
        self._noted_today = MemoryStore()

    def recognises(self, token: str) -> bool:
        return True

    async def verify(self, token: str, request: Request) -> Caller:
        """The API refuses an expired token and a guess alike, so the store tells them apart.

        It has the hashes of the tokens that any replica has accepted.
        """
        key = f"accepted:{sha256_hex(token)[:24]}"
        try:
            caller = await self._verifier.verify(token, request)
        except InvalidTokenError as rejection:
            if await self._store.get(key):
                raise
            raise UnknownTokenError(str(rejection)) from None
        if await self._noted_today.get(key) is None:
            await self._store.put(key, "accepted", _REMEMBERED_SECONDS)
            await self._noted_today.put(key, "noted", _DAY_SECONDS)
        return caller

    async def _check(self, token: str) -> tuple[Caller, float]:
        reply = await send_token_check(self._upstream, self._tool, token)
        # Some APIs answer a bad token with their sign-in page.
        if reply.failure or may_be_page(reply, self._tool):
            raise InvalidTokenError("The API refuses this token.")
        scopes = None
        if self._scopes_field:
            scopes = frozenset(parse_scopes(reply.field(self._scopes_field)))
        identity = f"token:{sha256_hex(token)[:24]}"
        return Caller(identity, scopes, context=ANY_CONTEXT, credential=token), math.inf
