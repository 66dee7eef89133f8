"""What the API answered."""

from __future__ import annotations

import dataclasses
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from email.message import Message
from functools import cached_property, lru_cache

from pydantic_core import to_json

from . import jsontext
from .catalog import Json, Tool
from .raw_json import RawJson, stops_early

_TEXTUAL = re.compile(r"^text/|json|[/+]xml$|yaml|javascript|x-www-form-urlencoded|toml")


@lru_cache(maxsize=256)
def _parse_content_type(header: str) -> tuple[str, str | None]:
    message = Message()
    message["content-type"] = header
    return message.get_content_type() if header else "", message.get_content_charset()


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes = b""
    headers: Mapping[str, str] = dataclasses.field(default_factory=dict)
    """By lower-case name."""
    failure: str | None = None
    """Why this reply is a failure, if it is one."""
    outcome_unknown: bool = False
    """It is a failure, but the write may have taken effect all the same."""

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

    @cached_property
    def is_text(self) -> bool:
        if _TEXTUAL.search(self.media_type):
            return True
        if self.media_type.startswith(("image/", "audio/", "video/", "application/pdf")):
            return False
        # Files and error pages often come unlabelled, or as application/octet-stream.
        if self.media_type and not self.charset and self.status < 300:
            return False
        return "\ufffd" not in self.text and "\x00" not in self.text

    @cached_property
    def utf8(self) -> bytes:
        if self.body.isascii() and self.charset in (None, "utf-8"):
            return self.body
        return self.text.removeprefix("\ufeff").encode(errors="replace")

    @cached_property
    def raw_json(self) -> RawJson | None:
        return RawJson.parse(self.utf8) if self.is_text else None

    def field(self, dotted: str) -> Json:
        """The JSON value at a dotted path, or `jsontext.MISSING`."""
        found = self.raw_json and self.raw_json.field(dotted)
        return found.value if found else jsontext.MISSING

    def json(self) -> Json:
        return json.loads(self.text.removeprefix("\ufeff"))

    @cached_property
    def exact_json(self) -> Json:
        """The body with its numbers' digits kept, or `jsontext.MISSING`."""
        return jsontext.loads(self.text.removeprefix("\ufeff"))

    def with_text(self, text: str) -> Reply:
        """A copy with another body of the same kind."""
        content_type = f"{self.media_type or 'text/plain'}; charset=utf-8"
        headers = {**self.headers, "content-type": content_type}
        return replace(self, body=text.encode(errors="replace"), headers=headers)

    def with_json(self, value: object) -> Reply:
        """A copy with another body, for a hook to return."""
        headers = {**self.headers, "content-type": "application/json"}
        return replace(self, body=to_json(value), headers=headers)


def judged(reply: Reply, tool: Tool) -> Reply:
    """The reply with its failure set, if it is one."""
    if not 200 <= reply.status < 300:
        failure: str | None = f"The API answered HTTP {reply.status}."
        # A 303 is how many APIs say that a write is done.
        unsure = reply.status >= 500 or (
            reply.status in (301, 302, 303) and "location" in reply.headers
        )
    elif failure := _unreadable(reply, tool):
        unsure = True
    else:
        failure, unsure = _reported_failure(reply, tool), False
    if failure is None:
        return replace(reply, outcome_unknown=False) if reply.outcome_unknown else reply
    unknown = not tool.read_only and (unsure or reply.outcome_unknown)
    return replace(reply, failure=failure, outcome_unknown=unknown)


def _unreadable(reply: Reply, tool: Tool) -> str | None:
    if not reply.body or reply.raw_json or tool.endpoint is None:
        return None
    is_json = reply.media_type.endswith(("/json", "+json"))
    is_lines = reply.media_type.endswith(("ndjson", "jsonl", "jsonlines"))
    last = reply.utf8.rstrip().rpartition(b"\n")[2] if is_lines else reply.utf8
    if (is_json or is_lines or not reply.media_type) and stops_early(last):
        return f"HTTP {reply.status}, but the reply's JSON stops in the middle: it is incomplete."
    # A download has no envelope, but a maintenance page or a broken reply is no success.
    is_page = reply.media_type.endswith("html") and "html" not in tool.endpoint.accept
    if tool.endpoint.success and (is_page or is_json):
        return f"HTTP {reply.status}, but the reply is not JSON, so success is unconfirmed."
    return None


def _reported_failure(reply: Reply, tool: Tool) -> str | None:
    rule = tool.endpoint and tool.endpoint.success
    if not rule or reply.raw_json is None or reply.raw_json.kind != "object":
        return None
    found = reply.field(rule.field)
    if any(jsontext.same(found, each) for each in rule.values):
        return None
    shown = "missing" if found is jsontext.MISSING else jsontext.dumps(found)[:200]
    return f"The API reported a failure under HTTP {reply.status}: {rule.field} is {shown}."
