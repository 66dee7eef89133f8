"""What the API answered."""

from __future__ import annotations

import dataclasses
import json
import mimetypes
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from email.errors import HeaderParseError
from email.header import decode_header, make_header
from email.message import Message
from email.utils import collapse_rfc2231_value
from functools import cached_property, lru_cache
from pathlib import Path
from urllib.parse import quote, unquote

from pydantic_core import to_json

from ..catalog.model import Json
from ..errors import Outcome
from . import jsontext
from .raw_json import RawJson

_TEXTUAL = re.compile(r"^text/|json|[/+]xml$|yaml|javascript|x-www-form-urlencoded|toml")
_CONTROL = re.compile(r"[\x00-\x06\x0e-\x1a\x1c-\x1f]")
_IMAGE = re.compile(
    rb"(?P<png>\x89PNG)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF.{4}WEBP)", re.DOTALL
)
_XML_ENCODING = re.compile(r"""\A(<\?xml[^>]*?encoding\s*=\s*["'])[\w.-]+""")
_NEXT_LINK = re.compile(r"""<([^<>]*)>[^<]*?rel=["']?[^"'<,]*\bnext\b[^<]*""", re.IGNORECASE)
_ESCAPE = rb"\\u(?!00[0-7])[0-9a-fA-F]{4}"
# An escaped backslash is matched too, so that a `u` after it starts no escape.
_ESCAPES = re.compile(rb'\\\\|%b(?:[^"\\\x00-\x1f]*+%b)*+' % (_ESCAPE, _ESCAPE))
_has_escape = re.compile(_ESCAPE).search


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
    still_streaming: bool = False
    """The body is only what a stream had sent when the time ran out."""
    on_disk: Path | None = None
    """The partial file with a download that is too large to hold. The body is only its start."""
    notes: tuple[str, ...] = ()
    """What the model should know about how the reply came about."""
    next_page: str | None = None
    """The offer of the next page: a sentence that ends with its arguments. It is shown last."""
    before_hooks: Reply | None = dataclasses.field(default=None, repr=False)
    """The reply as it came, if an `after_call` hook has replaced it."""
    before_masks: Reply | None = dataclasses.field(default=None, repr=False)
    """The reply with its true values, if anything in it has been masked."""
    masked_fields: tuple[str, ...] = ()
    """The names of the fields that were masked."""
    started_by: Reply | None = None
    """If this is the state of a job: the masked reply of the call that started the job."""
    job_unfinished: bool = False
    """The job was waited for, and how it ends is still not known."""
    credentials: frozenset[str] = dataclasses.field(default=frozenset(), repr=False)
    """The server's and the caller's credentials, which the API may have echoed."""

    @property
    def outcome(self) -> Outcome:
        failed = Outcome.UNKNOWN if self.outcome_unknown else Outcome.ERROR
        return Outcome.OK if self.failure is None else failed

    @property
    def unmasked(self) -> Reply:
        """For `custom.py` and the server's own steps. A model is never shown it."""
        return self.before_masks or self

    @property
    def as_sent(self) -> Reply:
        """As the API sent it, before any hook or mask."""
        return self.before_hooks or self.unmasked

    @property
    def media_type(self) -> str:
        return _parse_content_type(self.headers.get("content-type", ""))[0]

    @property
    def charset(self) -> str | None:
        return _parse_content_type(self.headers.get("content-type", ""))[1]

    @cached_property
    def text(self) -> str:
        if self._is_ascii:
            return self.body.decode()
        from bs4.dammit import EncodingDetector, UnicodeDammit

        declared = self.charset or EncodingDetector.find_declared_encoding(self.body)
        declared = declared or ("utf-8" if "json" in self.media_type else None)
        # A byte order mark wins. One stray byte must not turn declared UTF-8 into Windows text.
        decoded = UnicodeDammit(
            self.body,
            user_encodings=[declared] if declared else ["utf-8", "windows-1252"],
            exclude_encodings=["windows-1252"] if declared == "utf-8" else [],
        )
        return decoded.unicode_markup or ""

    @property
    def _is_ascii(self) -> bool:
        is_default = self.charset in (None, "utf-8") and not self.body.startswith(b"<?xml")
        return is_default and self.body.isascii()

    @cached_property
    def image_type(self) -> str | None:
        """The true type of an image that models can take, whatever its label."""
        found = _IMAGE.match(self.body)
        return f"image/{found.lastgroup}" if found else None

    @cached_property
    def is_text(self) -> bool:
        """By the content, since labels are often wrong."""
        if self.image_type or self.body.startswith((b"%PDF", b"PK\3\4", b"\x1f\x8b")):
            return False
        if _TEXTUAL.search(self.media_type):
            return True
        if self.media_type.startswith(("audio/", "video/")) and self.status < 300:
            return False
        start = replace(self, body=self.body[:4096]).text
        return not _CONTROL.search(start) and "\ufffd" not in start[:-1] and "\0" not in self.text

    @property
    def is_attachment(self) -> bool:
        return self.headers.get("content-disposition", "").lower().startswith("attachment")

    @property
    def file_name(self) -> str | None:
        return _file_name_in(self.headers.get("content-disposition", ""))

    @property
    def next_link(self) -> str | None:
        """The URL that the Link header gives for the next page."""
        found = _NEXT_LINK.search(self.headers.get("link", "")[:16_000])
        # Sentry always sends the link, and marks it when it leads to nothing.
        return found[1] if found and 'results="false"' not in found[0] else None

    @cached_property
    def utf8(self) -> bytes:
        if self._is_ascii:
            return self.body
        return self.text.encode(errors="replace")

    @cached_property
    def raw_json(self) -> RawJson | None:
        return RawJson.parse(self.utf8) if self.is_text else None

    @property
    def readable_text(self) -> str:
        """The text with JSON's `\\uXXXX` escapes written as letters, which are far shorter."""
        if _has_escape(self.utf8) and (self.raw_json or "json" in self.media_type):
            return _ESCAPES.sub(_as_letters, self.utf8).decode()
        return self.text

    @property
    def readable_content(self) -> RawJson | str:
        """Like `readable_text`, but as JSON where the body is that."""
        if (value := self.raw_json) is None:
            return self.readable_text
        return RawJson(_ESCAPES.sub(_as_letters, value.data)) if _has_escape(value.data) else value

    def field(self, dotted: str) -> Json:
        """The JSON value at a dotted path, or `jsontext.MISSING`."""
        found = self.raw_json and self.raw_json.field(dotted)
        return found.value if found else jsontext.MISSING

    def json(self) -> Json:
        return json.loads(self.text)

    def with_note(self, note: str) -> Reply:
        return replace(self, notes=(*self.notes, note))

    def with_text(self, text: str) -> Reply:
        """A copy with another body of the same kind."""
        content_type = f"{self.media_type or 'text/plain'}; charset=utf-8"
        headers = {**self.headers, "content-type": content_type}
        text = _XML_ENCODING.sub(r"\1UTF-8", text) if text.startswith("<?xml") else text
        return replace(self, body=text.encode(errors="replace"), headers=headers)

    def with_json(self, value: object) -> Reply:
        """A copy with another body, for a hook to return."""
        headers = {**self.headers, "content-type": "application/json"}
        return replace(self, body=to_json(value), headers=headers)


@dataclass(frozen=True)
class File:
    """An image or another file, for a custom tool to return."""

    content: bytes
    name: str = ""
    media_type: str = ""
    """By default, it is guessed from the name."""

    def as_reply(self) -> Reply:
        media_type = self.media_type or mimetypes.guess_type(self.name)[0]
        headers = {"content-type": media_type or "application/octet-stream"}
        if self.name:
            headers["content-disposition"] = f"attachment; filename*=UTF-8''{quote(self.name)}"
        return Reply(200, self.content, headers)


def _as_letters(run: re.Match[bytes]) -> bytes:
    if run[0] == b"\\\\":
        return run[0]
    return jsontext.printable(json.loads(b'"%b"' % run[0])).encode()


def _file_name_in(disposition: str) -> str | None:
    """`filename*` wins over `filename`, which is then only its stand-in (RFC 6266)."""
    message = Message()
    # Bytes that are not UTF-8 arrive as surrogates, and are Latin-1.
    message["content-disposition"] = re.sub(
        "[\udc80-\udcff]", lambda byte: chr(ord(byte[0]) & 0xFF), disposition
    )
    parameters = message.get_params([], "content-disposition")
    names = [value for key, value in parameters if key.lower() == "filename"]
    for name in sorted(names, key=lambda each: isinstance(each, str)):
        with suppress(ValueError, LookupError, HeaderParseError):
            if not isinstance(name, str):
                return collapse_rfc2231_value(name, errors="strict")
            # Neither encoding is standard here, but servers use both, and browsers read them.
            if name.startswith("=?"):
                return str(make_header(decode_header(name)))
            return unquote(name, errors="strict")
    return message.get_filename()
