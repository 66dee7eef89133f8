"""`_page`: a token that stands for a next page's URL, or for a cursor that is masked.

A URL from the caller could reach any endpoint, or another tenant, so the caller never gives one.
"""

from __future__ import annotations

import base64
import secrets
from dataclasses import replace
from urllib.parse import unquote

from ..catalog.model import PAGE, Catalog, Json
from ..errors import InvalidArgumentsError
from ..results.kept import Cipher
from ..store import Store
from ..upstream.redaction import redactor_for
from ..values import jsontext
from ..values.reply import Reply
from .lists.positions import PageRequest
from .operations import PreparedCall

_LIFETIME_SECONDS = 3600
# Marks stored arguments. Anything else is a URL.
_ARGUMENTS = "arguments "


class PageTokens:
    """Each token is good only for the caller, the tool and the arguments that it was made for."""

    def __init__(self, store: Store, cipher: Cipher | None, catalog: Catalog) -> None:
        self._store, self._cipher = store, cipher
        self._query_keys = {each.key for each in catalog.schemes.values() if each.kind == "query"}

    async def arguments_for(
        self, request: PageRequest, call: PreparedCall, credentials: frozenset[str]
    ) -> dict[str, Json] | None:
        """None if the request can't be stored without a credential."""
        token, rule = secrets.token_hex(12), call.tool.pagination
        assert rule is not None
        if request.url:
            record = text = self._without_credentials(request.url, credentials)
        else:
            text = jsontext.dumps(request.arguments)
            data = self._cipher.encrypt(token, text.encode()) if self._cipher else text.encode()
            record = _ARGUMENTS + base64.b64encode(data).decode()
        if _holds_credential(text, credentials):
            return None
        # The cursor that led to this page may be masked too.
        shown = jsontext.without_member(call.given, rule.argument)
        await self._store.put(_key(token, replace(call, given=shown)), record, _LIFETIME_SECONDS)
        return {**shown, PAGE: token}

    async def request_for(self, token: str, call: PreparedCall) -> PageRequest:
        if (record := await self._store.get(_key(token, call))) is None:
            raise InvalidArgumentsError(
                f"This {PAGE} has expired, or was for other arguments. Start again without it."
            )
        if not record.startswith(_ARGUMENTS):
            return PageRequest(call.given, record)
        data = base64.b64decode(record.removeprefix(_ARGUMENTS))
        data = self._cipher.decrypt(token, data) if self._cipher else data
        return PageRequest(jsontext.loads(data.decode()))

    def _without_credentials(self, url: str, credentials: frozenset[str]) -> str:
        """An API may repeat our key in its links. It is attached afresh to each request."""
        path, mark, query = url.partition("?")
        pairs = [
            pair
            for pair in query.split("&")
            if unquote(pair.partition("=")[0]) not in self._query_keys
            and not _holds_credential(pair.partition("=")[2], credentials)
        ]
        return path + mark + "&".join(pairs)


def _holds_credential(text: str, credentials: frozenset[str]) -> bool:
    reply = Reply(200, headers={"location": text})
    return redactor_for(credentials, ()).reply(reply).headers != reply.headers


def _key(token: str, call: PreparedCall) -> str:
    return f"page:{call.digest_with(token)}"
