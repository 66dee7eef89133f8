"""The `api` that a script sees. This file runs in the sandbox, before each script.

Nothing here is trusted: a script can reach `host`, and so the server checks each call itself.
"""

import json as _json
from typing import Any

# The sandbox has no subclasses of exceptions.
ApiError = RuntimeError


class ApiMethod:
    """One tool. As with any coroutine, a call that is never awaited is never made."""

    def __init__(self, host: Any, name: str) -> None:
        self.host, self.name = host, name

    async def __call__(self, *positional: Any, **arguments: Any) -> Any:
        if positional:
            raise TypeError(f"api.{self.name} takes its arguments by keyword")
        return _data_of(await self.host.call(self.name, arguments))


class ApiPages:
    """Reads each page when the loop asks for it."""

    def __init__(self, host: Any, number: int) -> None:
        self.host, self.number = host, number

    def __iter__(self) -> "ApiPages":
        return self

    def __next__(self) -> Any:
        page = self.host.next_page(self.number)
        if page is None:
            raise StopIteration
        return _data_of(page)


class ApiReply:
    """A reply's status, and the headers that a plain call would show, by lower-case name."""

    def __init__(self, status: int, headers: dict[str, str]) -> None:
        self.status, self.headers = status, headers


class Api:
    """Has a method for each of `names`."""

    def __init__(self, host: Any, names: list[str]) -> None:
        self._host = host
        for name in names:
            setattr(self, name, ApiMethod(host, name))

    def pages(self, *method: Any, **arguments: Any) -> ApiPages:
        return ApiPages(self._host, self._host.open_pages(_name_of(method), arguments))

    async def with_reply(self, *method: Any, **arguments: Any) -> tuple[Any, ApiReply]:
        reply = await self._host.call(_name_of(method), arguments)
        return _data_of(reply), ApiReply(reply["status"], reply["headers"])


def _name_of(positional: tuple[Any, ...]) -> str:
    if len(positional) != 1 or not isinstance(positional[0], ApiMethod):
        raise TypeError("give a method of `api`, then its arguments by keyword")
    return positional[0].name


def _data_of(reply: dict[str, Any]) -> Any:
    """JSON is parsed here, so that it counts against the script's memory and not the server's."""
    return _json.loads(reply["json"]) if "json" in reply else reply["data"]
