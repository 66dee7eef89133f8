"""Finds out who is calling, and tells a client that is refused how to authenticate."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from ...calls.user_code import UserCode
from ...errors import ToolError
from ...values.caller import ANY, LOCAL, Caller, with_implied_scopes
from ..context import Hosting
from ..endpoints import cors_route
from ..errors import (
    AuthUnavailableError,
    HttpRefusalError,
    InvalidTokenError,
    RateLimitedError,
    UnknownTokenError,
)
from ..settings import parse_scopes
from .methods import AuthMethod

_HOOK_SECONDS = 10
_TOKEN = re.compile(r"[ -~]{1,16384}")
_METADATA_PATH = "/.well-known/oauth-protected-resource"


class Authenticator:
    """Turns a request's token into a `Caller`, with the first method that recognises the token.

    Its routes are those of the methods, and the metadata of RFC 9728 that its challenges point to.
    """

    def __init__(self, hosting: Hosting, methods: Sequence[AuthMethod]) -> None:
        project = hosting.project
        auth = project.settings.auth
        self._methods = methods
        self._limits = hosting.limits
        self._upstream = hosting.upstream
        self._catalog = hosting.catalog
        self._admit_hooks = project.extensions.admit if methods else []
        schemes = hosting.catalog.schemes.values()
        self._key_headers = [each.key for each in schemes if each.kind == "header"]
        self._scope_map = {} if "login" in auth else hosting.settings.oauth_scope_map
        self._base = hosting.base_url
        self._all_scopes = project.scopes
        self._uses_oauth = "login" in auth or "oauth" in auth
        self.routes = [route for method in methods for route in method.routes]
        self.root_routes = [route for method in methods for route in method.root_routes]
        if self._uses_oauth:
            for path in (_METADATA_PATH, f"{_METADATA_PATH}/mcp"):
                self.routes.append(cors_route(path, "GET", self._serve_metadata))
            at_root = f"{_METADATA_PATH}{urlsplit(self._base).path}/mcp"
            self.root_routes.append(cors_route(at_root, "GET", self._serve_metadata))

    async def identify(self, request: Request) -> Caller:
        if not self._methods:
            return LOCAL
        token = self._token(request)
        if not token:
            # Not counted as a failure: every OAuth client's first request has no token.
            message = "Send a token, as Authorization: Bearer TOKEN."
            raise HttpRefusalError(401, message, WWW_Authenticate=self.challenge())
        try:
            for method in self._methods if _TOKEN.fullmatch(token) else ():
                if method.recognises(token):
                    return await method.verify(token, request)
            raise UnknownTokenError("The server takes no token of this kind.")
        except InvalidTokenError as rejection:
            challenge = self.challenge("invalid_token", str(rejection))
            wait = await self._limits.charge_auth_failure(request)
            # A client whose token has expired needs the 401 to get another, whoever else has
            # failed at its address.
            if wait and isinstance(rejection, UnknownTokenError):
                counted = "failed attempts to authenticate"
                raise RateLimitedError(counted, wait, WWW_Authenticate=challenge) from None
            raise HttpRefusalError(401, str(rejection), WWW_Authenticate=challenge) from None

    def _token(self, request: Request) -> str:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return token.strip()
        # Also accept the token in the API's own key header, such as X-API-Key.
        return next(filter(None, map(request.headers.get, self._key_headers)), "")

    async def admit(self, caller: Caller) -> Caller:
        """The caller, as the `admit` hooks narrow them. A hook that fails admits nobody."""
        for hook in self._admit_hooks:
            code = UserCode(self._upstream, caller)
            try:
                async with asyncio.timeout(_HOOK_SECONDS):
                    # A copy, since the caller may be cached for later requests.
                    answer = await hook(replace(caller, context=dict(caller.context)))
                if not answer:
                    raise ToolError("This caller is not admitted.")
                caller = _narrowed(caller, answer)
            except ToolError as refusal:
                raise HttpRefusalError(403, code.without_credentials(refusal.reason)) from None
            except Exception as error:
                code.log_crash(f"The admit hook {hook.__name__}", error)
                raise AuthUnavailableError("The admit hook failed; see the server's log.") from None
        return caller

    def narrow_context(self, caller: Caller, request: Request) -> Caller:
        """Applies a query such as `/mcp?org_id=7`, which picks among the granted context values."""
        for name in self._catalog.context:
            if chosen := tuple(request.query_params.getlist(name)):
                granted = caller.granted(name)
                if ANY not in granted and not set(chosen) <= set(granted):
                    raise HttpRefusalError(403, f"This caller is not granted that {name}.")
                caller = replace(caller, context={**caller.context, name: chosen})
        return caller

    def challenge(self, error: str = "", description: str = "", scopes: Sequence[str] = ()) -> str:
        """The value of a `WWW-Authenticate` header."""
        wanted = scopes or (self._all_scopes if self._uses_oauth else ())
        parts = {
            "realm": self._catalog.command,
            "error": error,
            "error_description": description,
            "scope": " ".join(self._provider_scopes(wanted)),
            "resource_metadata": f"{self._base}{_METADATA_PATH}/mcp" if self._uses_oauth else "",
        }
        return "Bearer " + ", ".join(f'{key}="{value}"' for key, value in parts.items() if value)

    async def _serve_metadata(self, _: Request) -> Response:
        issuers = [await method.authorization_server() for method in self._methods]
        document = {
            "resource": f"{self._base}/mcp",
            "resource_name": self._catalog.title,
            "scopes_supported": self._provider_scopes(self._all_scopes),
            "bearer_methods_supported": ["header"],
            "authorization_servers": [each for each in issuers if each],
        }
        return JSONResponse(document)

    def _provider_scopes(self, scopes: Sequence[str]) -> list[str]:
        """Translates our scopes into the provider's names, which are what a client requests."""
        if not self._scope_map:
            return list(scopes)
        translated = []
        for scope in scopes:
            for theirs, ours in self._scope_map.items():
                if scope in parse_scopes(ours):
                    translated.append(theirs)
                    break
        return translated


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
