"""Gets a person's agreement before anything is sent. An agreement covers one exact call."""

from __future__ import annotations

import asyncio
import hashlib
import json
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from ..catalog.model import CONFIRMATION_TOKEN, Json, Tool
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
from ..values.caller import Caller

Value = TypeVar("Value")

LIFETIME_SECONDS = 600
_MAX_SHOWN_CHARS = 2000


@dataclass(frozen=True)
class ConfirmationChannel:
    """How the client can put a question to the person. With no field set, it can't."""

    ask: Callable[[str], Awaitable[bool]] | None = None
    """Asks now, and waits for the answer."""
    answers_on_retry: bool = False
    """The client shows a question that is returned to it, then repeats the call."""
    state: str | None = None
    agreed: bool | None = None


NO_CHANNEL = ConfirmationChannel()


@dataclass(frozen=True)
class Action:
    """The exact call that a person is asked to agree to."""

    tool: Tool
    caller: Caller
    given: dict[str, Json]
    """The arguments before hooks ran. The repeated call is recognised by these."""
    arguments: dict[str, Json]
    """The arguments after hooks ran. These are shown to the person, and then sent."""


class Confirmations:
    """Asks for a person's agreement in whichever way the client allows."""

    def __init__(self, mode: str, store: Store) -> None:
        self._mode, self._store = mode, store

    async def obtain(
        self, action: Action, channel: ConfirmationChannel, token: Json
    ) -> dict[str, Json]:
        """The arguments that were agreed to. Raises unless there is an agreement."""
        if self._mode == "client":
            return action.arguments
        if channel.ask:
            return _if_agreed(await channel.ask(_question(action)), action.arguments)
        if channel.answers_on_retry:
            return await self._by_retry(action, channel)
        if self._mode == "strict":
            raise CannotConfirmError(
                f"Nothing was done. {action.tool.name} needs a person's confirmation, and this "
                "client can't ask for one. Use a client that supports MCP elicitation."
            )
        return await self._by_token(action, token)

    async def _by_retry(self, action: Action, channel: ConfirmationChannel) -> dict[str, Json]:
        if channel.state is not None:
            agreed_to = await self._redeem("state", channel.state, action)
            if agreed_to is None:
                raise ProtocolError(
                    "Invalid requestState: it is spent, expired or for another call. "
                    "Nothing was done."
                )
            if channel.agreed is not None:
                return _if_agreed(channel.agreed, agreed_to)
        raise InputRequiredError(_question(action), await self._issue("state", action))

    async def _by_token(self, action: Action, token: Json) -> dict[str, Json]:
        opening = "Nothing was done."
        if token not in (None, "", "null"):
            if (agreed_to := await self._redeem("token", str(token), action)) is not None:
                return agreed_to
            opening += " That token is spent, expired or for other arguments."
        raise UnconfirmedError(
            f"{opening} This needs the user's confirmation:\n\n{_summary(action)}\n\n"
            "Show this to the user. Only if they agree, repeat the call with the same arguments "
            f'and "{CONFIRMATION_TOKEN}": "{await self._issue("token", action)}". '
            f"It works once, within {LIFETIME_SECONDS // 60} minutes."
        )

    async def _issue(self, kind: str, action: Action) -> str:
        token = secrets.token_hex(16)
        # A hook may give other values when the call is repeated, so those shown are stored.
        changed = "" if action.arguments == action.given else jsontext.dumps(action.arguments)
        await _in_time(
            self._store.put(_key(kind, token, action), changed, LIFETIME_SECONDS), action
        )
        return token

    async def _redeem(self, kind: str, token: str, action: Action) -> dict[str, Json] | None:
        changed = await _in_time(self._store.take(_key(kind, token, action)), action)
        if changed is None:
            return None
        return jsontext.loads(changed) if changed else action.given


async def _in_time(waiting: Awaitable[Value], action: Action) -> Value:
    try:
        async with asyncio.timeout(action.tool.timeout):
            return await waiting
    except TimeoutError:
        raise StoreUnavailableError from None


def _key(kind: str, token: str, action: Action) -> str:
    caller = action.caller
    bound = [kind, token, caller.identity, caller.client, action.tool.name, action.given]
    text = json.dumps(bound, sort_keys=True, default=repr)
    return f"confirmation:{hashlib.sha256(text.encode()).hexdigest()}"


def _if_agreed(agreed: bool, arguments: dict[str, Json]) -> dict[str, Json]:
    if not agreed:
        raise DeclinedError("Nothing was done: the user did not confirm. Don't try again unasked.")
    return arguments


def _question(action: Action) -> str:
    return f"{_summary(action)}\n\nGo ahead?"


def _summary(action: Action) -> str:
    tool, endpoint = action.tool, action.tool.endpoint
    lines = [f"{tool.title} ({tool.name})"]
    if endpoint:
        lines.append(f"{endpoint.method} {endpoint.path}")
    defaults = {a.name: a.default for a in tool.arguments if a.default is not None and not a.fixed}
    for name, value in {**defaults, **action.arguments}.items():
        lines.append(f"{name}: {jsontext.dumps(_abridged(value))}")
    return "\n".join(lines)


def _abridged(value: Json) -> Json:
    """Every field is shown; only a very long text, such as a file, is not shown whole."""
    if isinstance(value, dict):
        return {key: _abridged(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_abridged(item) for item in value]
    if isinstance(value, str) and len(value) > _MAX_SHOWN_CHARS:
        return f"{value[:_MAX_SHOWN_CHARS]}… ({len(value) - _MAX_SHOWN_CHARS} more characters)"
    return value
