"""Gets a person's agreement before anything is sent. An agreement covers one exact call."""

from __future__ import annotations

import asyncio
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from ..catalog.model import CONFIRMATION_TOKEN, Json
from ..errors import (
    CannotConfirmError,
    DeclinedError,
    InputRequiredError,
    ProtocolError,
    StoreUnavailableError,
    UnconfirmedError,
)
from ..store import Store
from ..values import jsontext
from ..values.caller import ConfirmationChannel
from .operations import PreparedCall

LIFETIME_SECONDS = 600
_QUESTION = "{}\n\nGo ahead?"
_DECLINED = (
    "Nothing was done: the client declined the confirmation. Either the user said no, or the "
    "question may not have been shown, as when nobody is present. Don't try again unasked. Tell "
    "the user; for a client that shows no questions, they can set this server's CONFIRM=token."
)


@dataclass(frozen=True)
class Confirmation:
    """Asks for a person's agreement to one call, in whichever way the client allows."""

    store: Store
    call: PreparedCall
    summary: Callable[[], Awaitable[str]]

    async def obtain(self, mode: str, channel: ConfirmationChannel, token: Json) -> dict[str, Json]:
        """The arguments that were agreed to. Raises unless there is an agreement."""
        if mode == "client":
            return self.call.arguments
        if channel.ask:
            agreed = await channel.ask(_QUESTION.format(await self.summary()))
            return _if_agreed(agreed, self.call.arguments)
        if channel.answers_on_retry:
            return await self._by_retry(channel)
        if mode == "strict":
            raise CannotConfirmError(
                f"Nothing was done. {self.call.tool.name} needs a person's confirmation, and this "
                "client can't ask for one. Use a client that supports MCP elicitation."
            )
        return await self._by_token(token)

    async def _by_retry(self, channel: ConfirmationChannel) -> dict[str, Json]:
        if channel.state is not None:
            if (agreed_to := await self._redeem("state", channel.state)) is None:
                raise ProtocolError(
                    "Invalid requestState: it is spent, expired or for another call. "
                    "Nothing was done."
                )
            if channel.agreed is not None:
                return _if_agreed(channel.agreed, agreed_to)
        raise InputRequiredError(_QUESTION.format(await self.summary()), await self._issue("state"))

    async def _by_token(self, token: Json) -> dict[str, Json]:
        opening = "Nothing was done."
        if token not in (None, "", "null"):
            if (agreed_to := await self._redeem("token", str(token))) is not None:
                return agreed_to
            opening += " That token is spent, expired or for other arguments."
        raise UnconfirmedError(
            f"{opening} This needs the user's confirmation:\n\n{await self.summary()}\n\n"
            "Show this to the user. Only if they agree, repeat the call with the same arguments "
            f'and "{CONFIRMATION_TOKEN}": "{await self._issue("token")}". '
            f"It works once, within {LIFETIME_SECONDS // 60} minutes."
        )

    async def _issue(self, kind: str) -> str:
        call, token = self.call, secrets.token_hex(16)
        # A hook may give other values when the call is repeated, so those shown are stored.
        changed = "" if call.arguments == call.given else jsontext.dumps(call.arguments)
        async with self._record(kind, token) as key:
            await self.store.put(key, changed, LIFETIME_SECONDS)
        return token

    async def _redeem(self, kind: str, token: str) -> dict[str, Json] | None:
        async with self._record(kind, token) as key:
            if (changed := await self.store.take(key)) is None:
                return None
        return jsontext.loads(changed) if changed else self.call.given

    @asynccontextmanager
    async def _record(self, kind: str, token: str) -> AsyncIterator[str]:
        """Gives the token's key in the store, and holds the store to the tool's timeout."""
        try:
            async with asyncio.timeout(self.call.tool.timeout):
                yield f"confirmation:{self.call.digest_with(kind, token)}"
        except TimeoutError:
            raise StoreUnavailableError from None


def _if_agreed(agreed: bool, arguments: dict[str, Json]) -> dict[str, Json]:
    if not agreed:
        raise DeclinedError(_DECLINED)
    return arguments
