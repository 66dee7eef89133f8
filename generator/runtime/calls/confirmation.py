"""Gets a person's agreement before anything is sent. An agreement covers one exact call."""

from __future__ import annotations

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from typing import TypeVar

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

Value = TypeVar("Value")
Summary = Callable[[], Awaitable[str]]

LIFETIME_SECONDS = 600
_QUESTION = "{}\n\nGo ahead?"
_DECLINED = (
    "Nothing was done: the client declined the confirmation. Either the user said no, or the "
    "question may not have been shown, as when nobody is present. Don't try again unasked. Tell "
    "the user; for a client that shows no questions, they can set this server's CONFIRM=token."
)


class Confirmations:
    """Asks for a person's agreement in whichever way the client allows."""

    def __init__(self, mode: str, store: Store) -> None:
        self._mode, self._store = mode, store

    async def obtain(
        self, call: PreparedCall, channel: ConfirmationChannel, token: Json, summary: Summary
    ) -> dict[str, Json]:
        """The arguments that were agreed to. Raises unless there is an agreement."""
        if self._mode == "client":
            return call.arguments
        if channel.ask:
            return _if_agreed(await channel.ask(_QUESTION.format(await summary())), call.arguments)
        if channel.answers_on_retry:
            return await self._by_retry(call, channel, summary)
        if self._mode == "strict":
            raise CannotConfirmError(
                f"Nothing was done. {call.tool.name} needs a person's confirmation, and this "
                "client can't ask for one. Use a client that supports MCP elicitation."
            )
        return await self._by_token(call, token, summary)

    async def _by_retry(
        self, call: PreparedCall, channel: ConfirmationChannel, summary: Summary
    ) -> dict[str, Json]:
        if channel.state is not None:
            agreed_to = await self._redeem("state", channel.state, call)
            if agreed_to is None:
                raise ProtocolError(
                    "Invalid requestState: it is spent, expired or for another call. "
                    "Nothing was done."
                )
            if channel.agreed is not None:
                return _if_agreed(channel.agreed, agreed_to)
        raise InputRequiredError(
            _QUESTION.format(await summary()), await self._issue("state", call)
        )

    async def _by_token(self, call: PreparedCall, token: Json, summary: Summary) -> dict[str, Json]:
        opening = "Nothing was done."
        if token not in (None, "", "null"):
            if (agreed_to := await self._redeem("token", str(token), call)) is not None:
                return agreed_to
            opening += " That token is spent, expired or for other arguments."
        raise UnconfirmedError(
            f"{opening} This needs the user's confirmation:\n\n{await summary()}\n\n"
            "Show this to the user. Only if they agree, repeat the call with the same arguments "
            f'and "{CONFIRMATION_TOKEN}": "{await self._issue("token", call)}". '
            f"It works once, within {LIFETIME_SECONDS // 60} minutes."
        )

    async def _issue(self, kind: str, call: PreparedCall) -> str:
        token = secrets.token_hex(16)
        # A hook may give other values when the call is repeated, so those shown are stored.
        changed = "" if call.arguments == call.given else jsontext.dumps(call.arguments)
        await _in_time(self._store.put(_key(kind, token, call), changed, LIFETIME_SECONDS), call)
        return token

    async def _redeem(self, kind: str, token: str, call: PreparedCall) -> dict[str, Json] | None:
        changed = await _in_time(self._store.take(_key(kind, token, call)), call)
        if changed is None:
            return None
        return jsontext.loads(changed) if changed else call.given


async def _in_time(waiting: Awaitable[Value], call: PreparedCall) -> Value:
    try:
        async with asyncio.timeout(call.tool.timeout):
            return await waiting
    except TimeoutError:
        raise StoreUnavailableError from None


def _key(kind: str, token: str, call: PreparedCall) -> str:
    return f"confirmation:{call.digest_with(kind, token)}"


def _if_agreed(agreed: bool, arguments: dict[str, Json]) -> dict[str, Json]:
    if not agreed:
        raise DeclinedError(_DECLINED)
    return arguments
