"""What the API answered."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from email.message import Message
from functools import cached_property, lru_cache

from pydantic_core import to_json

from . import jsontext
from .catalog import Endpoint, Json


@lru_cache(maxsize=256)
def _parse_content_type(header: str) -> tuple[str, str | None]:
    message = Message()
    message["content-type"] = header
    return message.get_content_type() if header else "", message.get_content_charset()


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes = b""
    headers: Mapping[str, str] = field(default_factory=dict)
    """By lower-case name."""
    failure: str | None = None
    """Why this reply is a failure, if it is one."""

    @property
    def media_type(self) -> str:
        return _parse_content_type(self.headers.get("content-type", ""))[0]

    @property
    def charset(self) -> str | None:
        return _parse_content_type(self.headers.get("content-type", ""))[1]

    @cached_property
    def text(self) -> str:
        try:
            return self.body.decode(self.charset or "utf-8", errors="replace")
        except LookupError:
            return self.body.decode(errors="replace")

    def json(self) -> Json:
        return json.loads(self.text.removeprefix("\ufeff"))

    @cached_property
    def exact_json(self) -> Json:
        """The body with its numbers' digits kept, or `jsontext.MISSING`."""
        return jsontext.loads(self.text.removeprefix("\ufeff"))

    def with_json(self, value: object) -> Reply:
        """A copy with another body, for a hook to return."""
        headers = {**self.headers, "content-type": "application/json"}
        return replace(self, body=to_json(value), headers=headers)


def judged(reply: Reply, endpoint: Endpoint) -> Reply:
    failure = _failure_of(reply, endpoint)
    return replace(reply, failure=failure) if failure else reply


def _failure_of(reply: Reply, endpoint: Endpoint) -> str | None:
    if not 200 <= reply.status < 300:
        return f"The API answered HTTP {reply.status}."
    rule = endpoint.success
    if rule is None or not reply.body:
        return None
    value = reply.exact_json
    if value is jsontext.MISSING:
        # A download has no envelope, but a maintenance page or a broken reply is no success.
        is_page = reply.media_type.endswith("html") and "html" not in endpoint.accept
        unreadable = f"HTTP {reply.status}, but the reply is not JSON, so success is unconfirmed."
        return unreadable if is_page or reply.media_type.endswith(("/json", "+json")) else None
    if not isinstance(value, dict):
        return None
    found = jsontext.field_at(value, rule.field)
    if any(jsontext.same(found, each) for each in rule.values):
        return None
    shown = "missing" if found is jsontext.MISSING else jsontext.dumps(found)[:200]
    return f"The API reported a failure under HTTP {reply.status}: {rule.field} is {shown}."
