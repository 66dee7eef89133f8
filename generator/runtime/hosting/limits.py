"""Rate limits: on each caller's calls and, apart from those, on each address's bad tokens."""

from __future__ import annotations

import ipaddress
import re
import time

from starlette.requests import Request

from ..errors import SettingsError
from .auth.methods import fingerprint
from .settings import DEFAULT_RATE_LIMIT, HostingSettings, Window, windows
from .stores.shared import SharedStore

# Lists, pings and handshakes don't use up a caller's calls, but aren't without end either.
_OTHER_REQUESTS = [Window(1200, 60)]
_SIGN_INS = [Window(120, 60)]
_MOST_SUSPECTS = 10_000
_WITH_PORT = re.compile(r"([\d.]+):\d+|\[(.+)\](?::\d+)?")


class Limits:
    def __init__(
        self, store: SharedStore, settings: HostingSettings, prefix: str, authenticates: bool
    ) -> None:
        self._store, self._proxies = store, settings.trusted_proxies
        self.rate = settings.rate_limit or (DEFAULT_RATE_LIMIT if authenticates else "off")
        self.write_cost = settings.write_cost
        self._calls = _strictest(windows(self.rate))
        self._failures = _strictest(windows(settings.auth_failure_limit))
        self._suspect_until: dict[str, float] = {}
        if any(window.allowance < self.write_cost for window in self._calls):
            raise SettingsError(
                f"{prefix}WRITE_COST is over {prefix}RATE_LIMIT: no write would fit."
            )

    async def spend_call(self, identity: str, cost: int) -> float:
        """The seconds to wait; 0 if the call may go ahead."""
        return await self._spend("calls", identity, cost, self._calls)

    async def spend_other(self, identity: str) -> float:
        return await self._spend("others", identity, 1, _OTHER_REQUESTS if self._calls else [])

    async def spend_sign_in(self, request: Request) -> float:
        return await self._spend("sign-ins", self.address_of(request), 1, _SIGN_INS)

    async def spend_failure(self, request: Request) -> float:
        address = self.address_of(request)
        if wait := await self._spend("failures", address, 1, self._failures):
            if len(self._suspect_until) >= _MOST_SUSPECTS:
                self._suspect_until.clear()
            self._suspect_until[address] = time.monotonic() + wait
        return wait

    def is_suspect(self, request: Request) -> bool:
        return self._suspect_until.get(self.address_of(request), 0) > time.monotonic()

    def address_of(self, request: Request) -> str:
        hops = ",".join(request.headers.getlist("x-forwarded-for")).split(",")
        hops = [*filter(None, map(str.strip, hops)), request.client.host if request.client else ""]
        # Only the entries that our own proxies added can be believed.
        address = hops[max(len(hops) - 1 - self._proxies, 0)]
        # Some proxies add the client's port, which is new with each connection.
        if match := _WITH_PORT.fullmatch(address):
            address = match[1] or match[2]
        try:
            parsed = ipaddress.IPv6Address(address)
        except ValueError:
            return address
        return str(parsed.ipv4_mapped or ipaddress.IPv6Network((int(parsed), 64), strict=False))

    async def _spend(self, kind: str, who: str, cost: int, limits: list[Window]) -> float:
        if not limits:
            return 0
        return await self._store.spend(f"limit:{kind}:{fingerprint(who)[:32]}", cost, limits)


def _strictest(given: list[Window]) -> list[Window]:
    return list({window.seconds: window for window in sorted(given, reverse=True)}.values())
