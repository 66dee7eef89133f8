"""Finds out who is calling, and which context they have chosen."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from starlette.requests import Request

from ...config.project import Project
from ...values.caller import ANY, LOCAL, SCOPE_KEY, Caller, RequestContext
from ..errors import HttpRefusalError, InvalidTokenError, RateLimitedError, UnknownTokenError
from ..limits import RateLimiter
from .admission import admitted
from .discovery import Discovery
from .methods import AuthMethod

_TOKEN = re.compile(r"[ -~]{1,16384}")


class Authenticator:
    """Turns a request's token into a `Caller`, with the first method that recognises the token."""

    def __init__(
        self,
        project: Project,
        methods: Sequence[AuthMethod],
        limits: RateLimiter,
        discovery: Discovery,
    ) -> None:
        self._methods, self._limits, self._discovery = methods, limits, discovery
        catalog, self._admit_hooks = project.catalog, project.extensions.admit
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
            raise HttpRefusalError(401, message, WWW_Authenticate=challenge)
        try:
            caller = await self._verify(token, request)
        except InvalidTokenError as rejection:
            challenge = self._discovery.challenge("invalid_token", str(rejection))
            wait = await self._limits.charge_auth_failure(request)
            # A client whose token has expired needs the 401 to get another, whoever else has
            # failed at its address.
            if wait and isinstance(rejection, UnknownTokenError):
                counted = "failed attempts to authenticate"
                raise RateLimitedError(counted, wait, WWW_Authenticate=challenge) from None
            raise HttpRefusalError(401, str(rejection), WWW_Authenticate=challenge) from None
        # So that the audit line of a caller whom a hook refuses says who it was.
        request.scope[SCOPE_KEY] = RequestContext(caller)
        return await admitted(caller, self._admit_hooks)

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
        raise UnknownTokenError("This token is of no kind that the server takes.")

    def narrow_context(self, caller: Caller, request: Request) -> Caller:
        """Applies a query such as `/mcp?org_id=7`, which picks among the granted context values."""
        for name in self._context:
            if chosen := tuple(request.query_params.getlist(name)):
                granted = caller.granted(name)
                if ANY not in granted and not set(chosen) <= set(granted):
                    raise HttpRefusalError(403, f"This caller is not granted that {name}.")
                caller = replace(caller, context={**caller.context, name: chosen})
        return caller
