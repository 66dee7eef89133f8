"""`login` and `logout`: signing in to the API in a browser, on a person's own machine."""

from __future__ import annotations

import asyncio
import hmac
import secrets
import sys
import threading
import webbrowser
from urllib.parse import unquote, urlsplit

from aiohttp import web

from ..calls.policy import Policy
from ..config.project import Project
from ..errors import NotSentError, SettingsError
from ..server.request_checks import is_loopback
from ..upstream.client import Upstream
from ..upstream.oauth_client import OAuthClient
from ..upstream.saved_login import SavedLogin, SavedSignIn
from ..upstream.token_client import Tokens
from ..values.caller import LOCAL

WAIT_MINUTES = 5
_ANY_PORT_URI = "http://127.0.0.1:{port}/callback"


async def login(project: Project, opens_browser: bool) -> None:
    settings, prefix = project.settings, project.catalog.prefix
    if settings.auth:
        raise SettingsError(
            f"A server with {prefix}AUTH never uses this machine's sign-in. Unset it to log in."
        )
    upstream = Upstream(project.catalog, settings)
    client = upstream.oauth_client(settings.client_id or "", settings.client_secret)
    if not settings.client_id:
        raise SettingsError(
            f"Register an OAuth client with the API, and set {prefix}CLIENT_ID, and "
            f"{prefix}CLIENT_SECRET if it has one. Its redirect URI is http://127.0.0.1/callback "
            f"on any port, or what you set as {prefix}CLIENT_REDIRECT_URI."
        )
    policy = Policy(project.catalog, settings, project.tools)
    scopes = client.scopes_for(t for t in project.tools if not policy.is_removed(t, LOCAL))
    try:
        tokens = await _Attempt(project, client, upstream.saved_login).run(scopes, opens_browser)
    finally:
        await upstream.close()
    print(f"Signed in. The tokens are in {upstream.saved_login.path}.")
    if not tokens.refresh_token:
        print(
            "Warning: no refresh token came, so you must log in again when the token expires. "
            f"Many APIs give one only with {prefix}CLIENT_SCOPES=+offline_access, or with "
            f"?access_type=offline in {prefix}CLIENT_AUTHORIZATION_URL.",
            file=sys.stderr,
        )
    if settings.token:
        print(f"{prefix}TOKEN is set, and is used in place of this sign-in.", file=sys.stderr)


async def logout(project: Project) -> None:
    upstream = Upstream(project.catalog, project.settings)
    try:
        was_signed_in = await upstream.saved_login.forget()
    except NotSentError as error:
        raise SettingsError(error.reason) from None
    address = upstream.addresses.destinations()[0]
    print(f"Signed out of {address}." if was_signed_in else f"Nobody is signed in to {address}.")


class _Attempt:
    """One sign-in: listens on loopback for the browser to come back, and saves the tokens."""

    def __init__(self, project: Project, client: OAuthClient, saved: SavedLogin) -> None:
        self._client = client
        self._saved = saved
        self._prefix = project.catalog.prefix
        self._state, self._verifier = secrets.token_urlsafe(24), secrets.token_urlsafe(48)
        self._redirect_uri = project.settings.client_redirect_uri or ""
        self._runner = web.ServerRunner(web.Server(self._receive), shutdown_timeout=2)
        self._result: asyncio.Future[Tokens] = asyncio.get_running_loop().create_future()
        self._answered = False

    async def run(self, scopes: list[str], opens_browser: bool) -> Tokens:
        try:
            await self._listen()
            url = self._client.authorization_url(
                self._redirect_uri, self._state, self._verifier, scopes
            )
            print(f"Sign in at this address:\n\n  {url}\n", file=sys.stderr)
            print(f"Scopes asked for: {' '.join(scopes) or 'none'}", file=sys.stderr, flush=True)
            if opens_browser:
                # With some browsers, `open` returns only when they exit.
                threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
            return await asyncio.wait_for(asyncio.shield(self._result), WAIT_MINUTES * 60)
        except TimeoutError:
            raise SettingsError(
                f"The browser didn't come back within {WAIT_MINUTES} minutes. If the API refused "
                f"the redirect URI, set {self._prefix}CLIENT_REDIRECT_URI to the registered one."
            ) from None
        finally:
            await self._runner.cleanup()

    async def _listen(self) -> None:
        uri = urlsplit(self._redirect_uri or _ANY_PORT_URI.format(port=0))
        host, port = uri.hostname or "", 80 if uri.port is None else uri.port
        if uri.scheme != "http" or not is_loopback(host):
            raise SettingsError(
                f"{self._prefix}CLIENT_REDIRECT_URI must be http on this machine, such as "
                f"{_ANY_PORT_URI.format(port=8765)}."
            )
        await self._runner.setup()
        try:
            await web.TCPSite(self._runner, host, port).start()
        except OSError as error:
            raise SettingsError(f"Can't listen on {host}:{port}: {error.strerror}") from None
        if not self._redirect_uri:
            self._redirect_uri = _ANY_PORT_URI.format(port=self._runner.addresses[0][1])

    async def _receive(self, request: web.BaseRequest) -> web.Response:
        path = unquote(urlsplit(self._redirect_uri).path) or "/"
        state = request.query.get("state", "").encode(errors="replace")
        # Any page in the browser can send a request here. It must not end the sign-in.
        is_ours = request.path == path and hmac.compare_digest(state, self._state.encode())
        if not is_ours or self._answered:
            return web.Response(status=400, text="This is not the sign-in that was started here.")
        self._answered = True
        try:
            self._result.set_result(await self._redeem(dict(request.query)))
        except NotSentError as error:
            self._result.set_exception(SettingsError(error.reason))
            return web.Response(status=400, text=f"You are not signed in. {error.reason}")
        return web.Response(text="You are signed in. You can close this tab.")

    async def _redeem(self, query: dict[str, str]) -> Tokens:
        if not query.get("code"):
            said = f"{query.get('error', 'no code')} {query.get('error_description', '')}".strip()
            raise NotSentError(f"The API didn't grant access: {said[:300]!r}.")
        tokens = await self._client.exchange(query["code"], self._redirect_uri, self._verifier)
        await self._saved.save(SavedSignIn(client=self._client.registration, tokens=tokens))
        return tokens
