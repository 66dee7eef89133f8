"""The API: signs a tool's request, has it delivered, and judges the reply."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from . import VERSION
from .addresses import Addresses
from .catalog import Catalog, Endpoint, Json, Tool
from .credentials import Credentials, attach
from .delivery import deliver
from .redaction import MASK, redact, redact_header
from .reply import Reply, judged
from .request import Request, build_request
from .settings import Settings

if TYPE_CHECKING:
    from .client_tokens import ClientTokens
    from .transport import Transport

_SHOWN_HEADERS = ("link", "location", "retry-after")


class Upstream:
    def __init__(self, catalog: Catalog, settings: Settings) -> None:
        self._catalog, self._settings = catalog, settings
        self.addresses = Addresses(catalog, settings)
        self.credentials = Credentials(catalog, settings)
        self._query_keys = [each.key for each in catalog.schemes.values() if each.kind == "query"]

    # aiohttp takes a fifth of a second to import, which listing tools doesn't need.
    @cached_property
    def transport(self) -> Transport:
        from .transport import Transport

        return Transport(f"{self._catalog.command}/{VERSION}")

    @cached_property
    def _client_tokens(self) -> ClientTokens:
        from .client_tokens import ClientTokens

        client_id, secret = self._settings.client_id or "", self._settings.client_secret or ""
        return ClientTokens(self.transport, self._catalog.prefix, client_id, secret)

    async def close(self) -> None:
        if "transport" in vars(self):
            await self.transport.close()

    def preview(self, endpoint: Endpoint, arguments: dict[str, Json], own: str | None) -> Request:
        """The request with its credentials masked. Raises whatever would stop it being sent."""
        request = self._unsigned(endpoint, arguments)
        for name, value in request.headers.items():
            if value in self.credentials.secrets:
                request.headers[name] = MASK
        for credential in self.credentials.choose(endpoint, own):
            attach(request, credential.scheme, MASK)
        return request

    async def send(self, tool: Tool, arguments: dict[str, Json], own: str | None) -> Reply:
        """`own` is the caller's API credential, if it has one."""
        reply, fetched = await self._send_once(tool, arguments, own)
        if fetched and reply.status == 401:
            self._client_tokens.forget(fetched)
            if tool.read_only:
                reply, _ = await self._send_once(tool, arguments, own)
        return reply

    async def _send_once(
        self, tool: Tool, arguments: dict[str, Json], own: str | None
    ) -> tuple[Reply, str | None]:
        endpoint = tool.endpoint
        assert endpoint is not None
        request = self._unsigned(endpoint, arguments)
        unsigned_pairs, fetched = len(request.query), None
        for credential in self.credentials.choose(endpoint, own):
            if (value := credential.value) is None:
                url = self.addresses.token_url(credential.scheme.token_url or "", endpoint.server)
                value = fetched = await self._client_tokens.token(url, endpoint.oauth_scopes)
            attach(request, credential.scheme, value)
        reply = await deliver(
            self.transport,
            request,
            timeout=tool.timeout,
            writes=not tool.read_only,
            repeatable=tool.read_only or bool(arguments.get(endpoint.idempotency_key or "")),
            key_pairs=request.query[unsigned_pairs:],
        )
        secrets = [*self.credentials.secrets, *filter(None, (own, fetched))]
        headers = dict(reply.headers)
        for name in _SHOWN_HEADERS:
            if name in headers:
                headers[name] = redact_header(headers[name], secrets, self._query_keys)
        return judged(Reply(reply.status, redact(reply.body, secrets), headers), endpoint), fetched

    def _unsigned(self, endpoint: Endpoint, arguments: dict[str, Json]) -> Request:
        request = build_request(endpoint, self.addresses.base_url(endpoint.server), arguments)
        for name, value in self._settings.headers.items():
            if name.lower() == "cookie":
                request.cookies.append(value)
            else:
                request.set_header(name, value)
        return request
