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

from ..catalog.model import Json
from . import jsontext
from .raw_json import RawJson

_TEXTUAL = re.compile(r"^text/|json|[/+]xml$|yaml|javascript|x-www-form-urlencoded|toml")


@lru_cache(maxsize=256)
def _parse_content_type(header: str) -> tuple[str, str | None]:
    message = Message()
    message["content-type"] = header
    return message.get_content_type() if header else "", message.get_content_charset()


@dataclass(frozen=True)
class Reply:
    """The API's answer to one request."""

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
