"""An HTTP request, as it will be sent."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
PLACEHOLDER = re.compile(r"\{([^{}]*)\}")


@dataclass
class Request:
    """An HTTP request. Its query pairs and cookies are already encoded."""

    method: str
    address: str
    query: list[str] = field(default_factory=list)
    headers: dict[str, str] = field(default_factory=dict)
    cookies: list[str] = field(default_factory=list)
    body: bytes | None = None

    @property
    def url(self) -> str:
        return f"{self.address}?{'&'.join(self.query)}" if self.query else self.address

    def set_header(self, name: str, value: str) -> None:
        for other in [key for key in self.headers if key.lower() == name.lower()]:
            del self.headers[other]
        self.headers[name] = value

    def all_headers(self) -> dict[str, str]:
        return {**self.headers, "Cookie": "; ".join(self.cookies)} if self.cookies else self.headers
