"""Finds out who is calling, and which context they have chosen."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from starlette.requests import Request

from ...catalog.model import Catalog
from ...values.caller import ANY, LOCAL, Caller
from ..limits import Limits
from .discovery import Discovery
from .methods import InvalidTokenError, Method

_TOKEN = re.compile(r"[ -~]{1,16384}")


class HttpRefusalError(Exception):
    """A request that is answered before it reaches the server."""

    def __init__(self, status: int, message: str, outcome: str, **headers: str) -> None:
        super().__init__(message)
        self.status, self.outcome = status, outcome
        self.headers = {name.replace("_", "-"): value for name, value in headers.items()}


def too_many(what: str, wait: float) -> HttpRefusalError:
    seconds = str(math.ceil(wait))
    return HttpRefusalError(
        429, f"Too many {what}. Try again in {seconds} s.", "limited", Retry_After=seconds
    )


class Authentication:
    def __init__(
        self, catalog: Catalog, methods: Sequence[Method], limits: Limits, discovery: Discovery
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
            # Every OAuth client starts this way, so it counts as no failure.
            challenge = self._discovery.challenge()
            message = "Send a token, as Authorization: Bearer TOKEN."
            raise HttpRefusalError(401, message, "unauthenticated", WWW_Authenticate=challenge)
        try:
            return await self._verify(token, request)
        except InvalidTokenError as rejection:
            if wait := await self._limits.spend_failure(request):
                raise too_many("failed attempts to authenticate", wait) from None
            challenge = self._discovery.challenge("invalid_token", str(rejection))
            raise HttpRefusalError(
                401, str(rejection), "unauthenticated", WWW_Authenticate=challenge
            ) from None

    def _token(self, request: Request) -> str:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return token.strip()
        # Callers who know the API send its token in the header that it uses.
        return next(filter(None, map(request.headers.get, self._key_headers)), "")

    async def _verify(self, token: str, request: Request) -> Caller:
        for method in self._methods if _TOKEN.fullmatch(token) else ():
            if method.recognises(token):
                return await method.verify(token, lambda: self._limits.is_suspect(request))
        raise InvalidTokenError("This token is of no kind that the server takes.")

    def narrow(self, caller: Caller, request: Request) -> Caller:
        """The endpoint's query string may choose among the values that the caller is granted."""
        for name in self._context:
            if chosen := tuple(request.query_params.getlist(name)):
                granted = caller.granted(name)
                if ANY not in granted and not set(chosen) <= set(granted):
                    raise HttpRefusalError(
                        403, f"This caller is not granted that {name}.", "refused"
                    )
                caller = replace(caller, context={**caller.context, name: chosen})
        return caller
