"""The API: signs a tool's request, has it delivered, and judges the reply."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from .. import VERSION
from ..catalog.model import Catalog, Endpoint, Json, Tool
from ..config.settings import Settings
from ..errors import NotSentError, RefusedError, TransportError
from ..values.reply import Reply
from ..values.request import Request
from ..values.token import Token, TokenSource
from .addresses import Addresses, origin_of
from .credentials import Credential, Credentials, attach
from .delivery import ApiCall, Deadline, send_handling_retries
from .oauth_client import OAuthClient, registration_for
from .outcome import is_unwanted_page, judged
from .redaction import MASK, redactor_for
from .redirects import MAX_REDIRECTS, redirected, request_for
from .request_builder import build_request
from .saved_login import SavedLogin
from .tls import api_context
from .workload import MAX_LARGE_REPLIES, ReplySlot, off_loop

if TYPE_CHECKING:
    from .transport import Transport


class Upstream:
    """Sends tools' requests to the API, and returns replies that are judged, but not yet masked."""

    def __init__(self, catalog: Catalog, settings: Settings) -> None:
        self._catalog, self._settings = catalog, settings
        self.addresses = Addresses(catalog, settings)
        self.saved_login = SavedLogin(catalog, settings, self.addresses, self.exchange)
        self.credentials = Credentials(
            catalog, settings, self.addresses, self.saved_login, self.exchange
        )
        self._query_keys = tuple(s.key for s in catalog.schemes.values() if s.kind == "query")
        self._user_agent = f"{catalog.command}/{VERSION}"
        self._tls = api_context(settings, catalog.prefix)
        self._slots = asyncio.Semaphore(MAX_LARGE_REPLIES)

    # aiohttp takes a fifth of a second to import, which listing tools doesn't need.
    @cached_property
    def transport(self) -> Transport:
        from .transport import Transport

        return Transport(self._user_agent, tls=self._tls, prefix=self._catalog.prefix)

    @cached_property
    def _public_transport(self) -> Transport:
        from .public_hosts import public_transport

        return public_transport(self._user_agent)

    async def exchange(self, request: Request) -> Reply:
        """A request as it is, such as one for a token."""
        return await self.transport.exchange(request)

    def oauth_client(self, client_id: str, secret: str | None) -> OAuthClient:
        """Raises `SettingsError` if the API has no usable authorization code flow."""
        client = registration_for(self._catalog, self._settings, self.addresses, client_id, secret)
        return OAuthClient(client, self.exchange)

    async def close(self) -> None:
        await self.saved_login.close()
        # Only those that were used: looking another up would create it.
        for opened in vars(self).keys() & {"transport", "_public_transport"}:
            await getattr(self, opened).close()

    def reply_slot(self) -> ReplySlot:
        """To be held for as long as the reply is."""
        return ReplySlot(self._slots)

    def preview(self, tool: Tool, arguments: dict[str, Json], own: str | None) -> Request:
        """The request with its credentials masked. Raises whatever would stop it being sent."""
        endpoint, request = self._unsigned(tool, arguments)
        for name in request.headers.keys() & self.credentials.secret_headers.keys():
            request.headers[name] = MASK
        request.cookies = [MASK if c in self.credentials.secrets else c for c in request.cookies]
        for credential in self.credentials.choose(endpoint, own):
            attach(request, credential.scheme, MASK)
        return request

    def redacted(self, reply: Reply) -> Reply:
        """The reply without the credentials that it echoes."""
        return redactor_for(reply.credentials, self._query_keys).reply(reply)

    async def send(self, call: ApiCall) -> Reply:
        """The layers, from the outside in: renewal, signing, retries, redirects, one exchange."""
        credentials = self.credentials.choose(call.endpoint, call.credential)
        for source in (call.credential, *(each.value for each in credentials)):
            if source is not None and not isinstance(source, str):
                return await self._send_handling_renewal(call, credentials, source)
        own = call.credential if isinstance(call.credential, str) else ""
        return await self._send_signed(call, credentials, Token(own))

    async def _send_handling_renewal(
        self, call: ApiCall, credentials: list[Credential], source: TokenSource
    ) -> Reply:
        """The one auth flow: a token that the API refuses is renewed, and a read is repeated."""
        async with _in_time_for(call.deadline):
            token = await source.token()
        reply = await self._send_signed(call, credentials, token)
        try:
            async with _in_time_for(call.deadline):
                if not (reply.failure and await source.recover(token.value, reply, call.tool)):
                    return reply
                renewed = await source.token()
        except NotSentError as error:
            return reply.with_note(error.reason)
        if not call.tool.read_only:
            return reply.with_note("The API refused the access token, which is now renewed.")
        repeated = await self._send_signed(call, credentials, renewed)
        return replace(repeated, credentials=repeated.credentials | reply.credentials)

    async def _send_signed(
        self, call: ApiCall, credentials: list[Credential], token: Token
    ) -> Reply:
        endpoint, request = self._unsigned(call.tool, call.arguments)
        if call.url is not None:
            self._point_at(request, call.url)
        unsigned_pairs = len(request.query)
        for each in credentials:
            attach(request, each.scheme, each.value if isinstance(each.value, str) else token.value)
        attempt = partial(self._send_handling_redirects, call, request.query[unsigned_pairs:])
        reply = await send_handling_retries(call, request, attempt)
        if reply.status == 401 and not reply.notes:
            reply = reply.with_note(self.credentials.describe(endpoint, credentials))
        elif reply.status == 404 and not reply.notes and reply.raw_json is None:
            reply = reply.with_note(self.addresses.explain_not_found(endpoint.server, request))
        secrets = filter(None, (token.value, *token.related_secrets))
        reply = replace(reply, credentials=self.credentials.secrets.union(secrets))
        return await off_loop(len(reply.body), lambda: judged(reply, call.tool))

    async def _send_handling_redirects(
        self, call: ApiCall, key_pairs: list[str], request: Request
    ) -> Reply:
        """`key_pairs` are the credentials in the query, which are kept within the origin."""
        writes = not call.tool.read_only
        reply = await self._send_once(call, request)
        for _ in range(MAX_REDIRECTS):
            if (following := redirected(request, reply, writes)) is None:
                break
            if origin_of(following.url) != origin_of(request.url):
                return reply if writes else await self._download(call, following) or reply
            following.query += [pair for pair in key_pairs if pair not in following.query]
            request, reply = following, await self._send_once(call, following)
        return reply

    async def _download(self, call: ApiCall, request: Request) -> Reply | None:
        """A read at another origin, which gets no credentials, cookies or fixed headers."""
        from .public_hosts import is_named_https

        if request.body is not None or request.method not in ("GET", "HEAD"):
            return None
        accept = request.headers.get("Accept", "*/*")
        request = replace(request, headers={"Accept": accept}, cookies=[])
        for _ in range(MAX_REDIRECTS):
            if not is_named_https(request.url):
                return None
            try:
                reply = await self._send_once(call, request, to_api=False)
            except TransportError as error:
                if error.sent:
                    raise
                return None
            if (following := redirected(request, reply)) is None:
                host = urlsplit(request.url).hostname
                # A web page in place of the data is a sign-in page, and must not pass as success.
                if is_unwanted_page(reply, accept, label_suffices=True):
                    return replace(reply, failure=f"The API redirected to a web page at {host}.")
                return reply.with_note(f"The API redirected to {host}, and this is its reply.")
            request = following
        return None

    async def _send_once(self, call: ApiCall, request: Request, to_api: bool = True) -> Reply:
        from .tracing import traced

        transport = self.transport if to_api else self._public_transport
        exchange = partial(transport.exchange, slot=call.slot, until=call.deadline.at)
        return await traced(exchange, request, call.endpoint.path if to_api else None)

    def _point_at(self, request: Request, url: str) -> None:
        following = request_for(request, url)
        if following is None or origin_of(following.url) != origin_of(request.url):
            raise RefusedError(
                "The next page's URL is not on the API's origin, so it isn't followed."
            )
        # A key that the API repeated in the URL has been masked, and is attached afresh.
        own_keys = tuple(f"{key}=" for key in self._query_keys)
        request.query = [pair for pair in following.query if not pair.startswith(own_keys)]
        request.address = following.address

    def _unsigned(self, tool: Tool, arguments: dict[str, Json]) -> tuple[Endpoint, Request]:
        endpoint = tool.endpoint
        assert endpoint is not None
        request = build_request(tool, self.addresses.base_url(endpoint.server), arguments)
        for name, value in self._settings.headers.items():
            if not endpoint.security and name in self.credentials.secret_headers:
                continue
            if name.lower() == "cookie":
                request.cookies.append(value)
            else:
                request.set_header(name, value)
        return endpoint, request


@asynccontextmanager
async def _in_time_for(deadline: Deadline) -> AsyncIterator[None]:
    """Holds a token request to the call's deadline."""
    try:
        async with asyncio.timeout_at(deadline.at):
            yield
    except TimeoutError:
        reason = f"the token endpoint timed out after {deadline.seconds:g} s"
        raise NotSentError(f"No access token: {reason}.") from None
