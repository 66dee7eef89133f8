"""Finds out who is calling, and which context they have chosen."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from starlette.requests import Request

from ...catalog.model import Catalog
from ...values.caller import ANY, LOCAL, Caller
from ..errors import HttpRefusalError, InvalidTokenError, RateLimitedError
from ..limits import RateLimiter
from .discovery import Discovery
from .methods import AuthMethod

_TOKEN = re.compile(r"[ -~]{1,16384}")


class Authenticator:
    """Turns a request's token into a `Caller`, with the first method that recognises the token."""

    def __init__(
        self,
        catalog: Catalog,
        methods: Sequence[AuthMethod],
        limits: RateLimiter,
        discovery: Discovery,
    ) -> None:
        self._methods, self._limits, self._discovery = methods, limits, discovery
        self._context = catalog.context
        schemes = catalog.schemes.values()
        self._key_headers = [each.key for each in schemes if each.kind == "header"]

    async def identify(self, request: Request) -> Caller:
        if not self._methods:
            return LOCAL
        token = self._token(request)
        if not token:
            # Not counted as a failure: every OAuth client's first request has no token.
            challenge = self._discovery.challenge()
            message = "Send a token, as Authorization: Bearer TOKEN."
            raise HttpRefusalError(401, message, "unauthenticated", WWW_Authenticate=challenge)
        try:
            return await self._verify(token, request)
        except InvalidTokenError as rejection:
            if retry_after := await self._limits.charge_auth_failure(request):
                raise RateLimitedError("failed attempts to authenticate", retry_after) from None
            challenge = self._discovery.challenge("invalid_token", str(rejection))
            raise HttpRefusalError(
                401, str(rejection), "unauthenticated", WWW_Authenticate=challenge
            ) from None

    def _token(self, request: Request) -> str:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return token.strip()
        # Also accept the token in the API's own key header, such as X-API-Key.
        return next(filter(None, map(request.headers.get, self._key_headers)), "")

    async def _verify(self, token: str, request: Request) -> Caller:
        for method in self._methods if _TOKEN.fullmatch(token) else ():
            if method.recognises(token):
                return await method.verify(token, lambda: self._limits.is_throttled(request))
        raise InvalidTokenError("This token is of no kind that the server takes.")

    def narrow_context(self, caller: Caller, request: Request) -> Caller:
        """Applies a query such as `/mcp?org_id=7`, which picks among the granted context values."""
        for name in self._context:
            if chosen := tuple(request.query_params.getlist(name)):
                granted = caller.granted(name)
                if ANY not in granted and not set(chosen) <= set(granted):
                    raise HttpRefusalError(
                        403, f"This caller is not granted that {name}.", "refused"
                    )
                caller = replace(caller, context={**caller.context, name: chosen})
        return caller
