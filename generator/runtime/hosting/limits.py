"""Rate limits: calls are counted for each caller, and bad tokens for each IP address."""

from __future__ import annotations

import ipaddress
import re

from starlette.requests import Request

from ..store import MemoryStore
from ..values.caller import Caller
from ..values.hashing import sha256_hex
from .settings import DEFAULT_RATE_LIMIT, HostingSettings, Window, parse_rate
from .stores.shared import SharedStore

# Lists, pings and handshakes don't count as calls. They have this generous limit instead.
_OTHER_REQUEST_WINDOWS = [Window(1200, 60)]
_SIGN_IN_WINDOWS = [Window(120, 60)]
_WITH_PORT = re.compile(r"([\d.]+):\d+|\[(.+)\](?::\d+)?")


class RateLimiter:
    """Counts requests. Each `charge_*` method returns the seconds to wait, or 0 to go ahead."""

    def __init__(self, store: SharedStore, settings: HostingSettings, authenticates: bool) -> None:
        self._store, self._proxies = store, settings.trusted_proxies
        self._rate = settings.rate_limit or (DEFAULT_RATE_LIMIT if authenticates else "off")
        self.write_cost = settings.write_cost
        self._call_windows = _strictest(parse_rate(self._rate))
        self._failure_windows = _strictest(parse_rate(settings.auth_failure_limit))
        self._throttled = MemoryStore()

    @property
    def has_room_for_write(self) -> bool:
        return all(window.allowance >= self.write_cost for window in self._call_windows)

    def rate_of(self, caller: Caller) -> str:
        return caller.rate_limit or self._rate

    async def charge_call(self, request: Request, caller: Caller, writes: bool) -> float:
        own = caller.rate_limit
        cost = self.write_cost if writes else 1
        windows = _strictest(parse_rate(own)) if own else self._call_windows
        return await self._charge("calls", self._counted_as(request, caller), cost, windows)

    async def charge_other_request(self, request: Request, caller: Caller) -> float:
        windows = _OTHER_REQUEST_WINDOWS if self._call_windows else []
        return await self._charge("others", self._counted_as(request, caller), 1, windows)

    async def charge_key_attempt(self, request: Request, cost: int = 1) -> float:
        """Counts an API key that was typed into the consent page. A cost of -1 takes it back.

        The count is apart from that of bad tokens, which would stop people from signing in again.
        """
        return await self._charge("keys", self.client_address(request), cost, self._failure_windows)

    async def charge_sign_in(self, request: Request) -> float:
        return await self._charge("sign-ins", self.client_address(request), 1, _SIGN_IN_WINDOWS)

    async def charge_auth_failure(self, request: Request) -> float:
        address = self.client_address(request)
        if wait := await self._charge("failures", address, 1, self._failure_windows):
            await self._throttled.put(address, "throttled", wait)
        return wait

    async def is_throttled(self, request: Request) -> bool:
        """Whether the request's address is over its limit of bad tokens."""
        return await self._throttled.get(self.client_address(request)) is not None

    def client_address(self, request: Request) -> str:
        """The client's IP address. IPv6 addresses are grouped by /64, as one client owns many."""
        hops = ",".join(request.headers.getlist("x-forwarded-for")).split(",")
        hops = [*filter(None, map(str.strip, hops)), request.client.host if request.client else ""]
        # Only the entries that our own proxies added can be trusted.
        address = hops[max(len(hops) - 1 - self._proxies, 0)]
        # Some proxies add the client's port, which is new with each connection.
        if match := _WITH_PORT.fullmatch(address):
            address = match[1] or match[2]
        try:
            parsed = ipaddress.IPv6Address(address)
        except ValueError:
            return address
        return str(parsed.ipv4_mapped or ipaddress.IPv6Network((int(parsed), 64), strict=False))

    def _counted_as(self, request: Request, caller: Caller) -> str:
        return self.client_address(request) if caller.identity == "local" else caller.identity

    async def _charge(self, kind: str, subject: str, cost: int, windows: list[Window]) -> float:
        if not windows:
            return 0
        return await self._store.charge(f"limit:{kind}:{sha256_hex(subject)[:32]}", cost, windows)


def _strictest(given: list[Window]) -> list[Window]:
    """Among windows of the same length, keeps the one with the smallest allowance."""
    return list({window.seconds: window for window in sorted(given, reverse=True)}.values())
