"""The API: signs a tool's request, has it delivered, and judges the reply."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

from .. import VERSION
from ..catalog.model import Catalog, Endpoint, Json, Tool
from ..config.settings import Settings
from ..errors import NotSentError, RefusedError, TransportError
from ..values.reply import Reply
from ..values.request import Request
from .addresses import Addresses, origin_of
from .credentials import Credential, Credentials, attach
from .delivery import Deadline, deliver
from .oauth_client import OAuthClient, registration_for
from .outcome import judged
from .redaction import MASK, redactor_for
from .redirects import RedirectFollower, request_for
from .request_builder import build_request
from .saved_login import SavedLogin
from .tls import api_context
from .workload import MAX_LARGE_REPLIES, ReplySlot, off_loop

if TYPE_CHECKING:
    from .client_tokens import ClientTokens
    from .transport import Transport


@dataclass
class _Fetched:
    """The tokens that were fetched for one call."""

    latest: str | None = None
    of_sign_in: bool = False
    secrets: set[str] = field(default_factory=set)


class Upstream:
    """Sends tools' requests to the API, and returns replies that are judged, but not yet masked."""

    def __init__(self, catalog: Catalog, settings: Settings) -> None:
        self._catalog, self._settings = catalog, settings
        self.addresses = Addresses(catalog, settings)
        self.saved_login = SavedLogin(catalog, self.addresses, lambda: self.transport)
        self.credentials = Credentials(catalog, settings, self.saved_login.exists)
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

    @cached_property
    def _client_tokens(self) -> ClientTokens:
        from .client_tokens import ClientTokens

        return ClientTokens(self.transport, self._catalog.prefix, self._settings)

    def oauth_client(self, client_id: str, secret: str | None) -> OAuthClient:
        """Raises `SettingsError` if the API has no usable authorization code flow."""
        registration = registration_for(
            self._catalog, self._settings, self.addresses, client_id, secret
        )
        return OAuthClient(registration, lambda: self.transport)

    async def close(self) -> None:
        await self.saved_login.close()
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

    async def send(
        self,
        tool: Tool,
        arguments: dict[str, Json],
        own: str | None,
        slot: ReplySlot | None = None,
        url: str | None = None,
        deadline: Deadline | None = None,
    ) -> Reply:
        """`own` is the caller's API credential, if any. `url` is a next page's, from the API."""
        deadline, fetched = deadline or Deadline.after(tool.timeout), _Fetched()
        send_once = partial(self._send_once, tool, arguments, own, slot, url, deadline, fetched)
        reply = await send_once()
        if fetched.latest and reply.status == 401:
            try:
                async with _in_time_for(deadline):
                    await self._discard_token(fetched.latest, fetched.of_sign_in)
            except NotSentError as error:
                reply = reply.with_note(error.reason)
            else:
                reply = await send_once() if tool.read_only else reply
        secrets = self.credentials.secrets.union(fetched.secrets, filter(None, [own]))
        return await off_loop(
            len(reply.body), lambda: judged(replace(reply, credentials=secrets), tool)
        )

    def redacted(self, reply: Reply) -> Reply:
        """The reply without the credentials that it echoes."""
        return redactor_for(reply.credentials, self._query_keys).reply(reply)

    async def _send_once(
        self,
        tool: Tool,
        arguments: dict[str, Json],
        own: str | None,
        slot: ReplySlot | None,
        url: str | None,
        deadline: Deadline,
        fetched: _Fetched,
    ) -> Reply:
        from .tracing import traced

        endpoint, request = self._unsigned(tool, arguments)
        if url is not None:
            self._point_at(request, url)
        unsigned_pairs = len(request.query)
        for credential in (credentials := self.credentials.choose(endpoint, own)):
            if (value := credential.value) is None:
                async with _in_time_for(deadline):
                    value = await self._fetch_token(endpoint, credential, fetched)
            attach(request, credential.scheme, value)
        to_api = partial(self.transport.exchange, slot=slot, until=deadline.at)
        follower = RedirectFollower(
            to_api=traced(to_api, endpoint.path),
            to_public_host=traced(partial(self._download, slot=slot, until=deadline.at), None),
            writes=not tool.read_only,
            key_pairs=request.query[unsigned_pairs:],
        )
        reply = await deliver(
            follower.exchange,
            request,
            deadline=deadline,
            writes=not tool.read_only,
            repeatable=tool.read_only or bool(arguments.get(endpoint.idempotency_key or "")),
        )
        if reply.status == 401 and not reply.notes:
            reply = reply.with_note(self.credentials.describe(endpoint, credentials))
        return reply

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

    async def _download(self, request: Request, slot: ReplySlot | None, until: float) -> Reply:
        from .public_hosts import is_named_https

        if not is_named_https(request.url):
            raise TransportError("it is not a public https address", sent=False)
        return await self._public_transport.exchange(request, slot=slot, until=until)

    async def _fetch_token(
        self, endpoint: Endpoint, credential: Credential, fetched: _Fetched
    ) -> str:
        if credential.of_sign_in:
            sign_in = await self.saved_login.current()
            assert sign_in.tokens is not None
            token = sign_in.tokens.access_token
            fetched.secrets.update(sign_in.secrets)
        else:
            url = self.addresses.token_url(credential.scheme.token_url or "", endpoint.server)
            token = await self._client_tokens.token(url, endpoint.oauth_scopes)
            fetched.secrets.add(token)
        fetched.latest, fetched.of_sign_in = token, credential.of_sign_in
        return token

    async def _discard_token(self, token: str, of_sign_in: bool) -> None:
        if of_sign_in:
            await self.saved_login.replace(token)
        else:
            self._client_tokens.forget(token)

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
