"""JSON that stays text, and is opened a level at a time.

Parsed whole, a 30 MB reply takes ten times that in memory and holds up every other call.
"""

from __future__ import annotations

import json
from collections.abc import Iterable
from decimal import Decimal
from functools import cached_property
from typing import Literal

import msgspec

from ..catalog.model import Json
from . import jsontext

Kind = Literal["object", "array", "string", "other"]
Step = str | int

_KINDS: dict[int, Kind] = {ord("{"): "object", ord("["): "array", ord('"'): "string"}
_WORTH_KEEPING_OPEN = 4096
_MEMBERS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_ITEMS = msgspec.json.Decoder(list[msgspec.Raw])
_WHOLE = msgspec.json.Decoder(float_hook=msgspec.Raw)
_ENCODER = msgspec.json.Encoder(decimal_format="number")


class RawJson:
    """One compact, valid JSON value in UTF-8. Its numbers keep their digits."""

    def __init__(self, data: bytes | msgspec.Raw) -> None:
        self.data = memoryview(data)
        self.kind = _KINDS.get(self.data[0], "other")
        self._opened: dict[Step, RawJson] = {}

    @classmethod
    def parse(cls, data: bytes) -> RawJson | None:
        """None if the data is not JSON."""
        try:
            return cls(msgspec.json.format(data, indent=-1))
        except RecursionError:
            return None
        except msgspec.DecodeError:
            pass
        if not data.rstrip().endswith((b"}", b"]")):
            return None
        try:
            # APIs do send NaN, raw line breaks and half an emoji, which only this parser takes.
            value = json.loads(data, parse_float=Decimal, parse_constant=str, strict=False)
            return cls(jsontext.dumps(value).encode(errors="replace"))
        except (ValueError, ArithmeticError, RecursionError):
            return None

    @classmethod
    def of(cls, value: Json) -> RawJson:
        """The value may hold `msgspec.Raw` parts, which are copied as they are."""
        return cls(_ENCODER.encode(value))

    @property
    def text(self) -> str:
        return str(self.data, "utf-8")

    @property
    def as_bytes(self) -> bytes:
        """Copied only if the value is a part of a larger one."""
        whole = self.data.obj
        return whole if isinstance(whole, bytes) else bytes(self.data)

    @cached_property
    def value(self) -> Json:
        return jsontext.loads(self.text)

    def editable(self) -> Json:
        """A new parsed copy, quickly. Its fractions stay `msgspec.Raw`, to be written back."""
        return _WHOLE.decode(self.data)

    @cached_property
    def members(self) -> dict[str, msgspec.Raw]:
        return _MEMBERS.decode(self.data) if self.kind == "object" else {}

    @cached_property
    def items(self) -> list[msgspec.Raw]:
        return _ITEMS.decode(self.data) if self.kind == "array" else []

    @property
    def steps(self) -> range | list[str]:
        """The indexes of an array, or the keys of an object."""
        return range(len(self.items)) if self.kind == "array" else list(self.members)

    def __getitem__(self, step: Step) -> RawJson:
        raw = self.items[step] if isinstance(step, int) else self.members[step]
        if len(raw) < _WORTH_KEEPING_OPEN:
            return RawJson(raw)
        return self._opened.setdefault(step, RawJson(raw))

    def at(self, path: Iterable[Step]) -> RawJson | None:
        part = self
        try:
            for step in path:
                part = part[step]
        except LookupError:
            return None
        return part

    def field(self, dotted: str) -> RawJson | None:
        """The member at a dotted path. A key that itself holds the dots wins."""
        return self.at([dotted]) or self.at(dotted.split("."))


def stops_early(data: bytes) -> bool:
    """Whether data that is not JSON is the start of an object, array or string."""
    data = data.strip()
    if not data.startswith((b"{", b"[", b'"')):
        return False
    try:
        msgspec.json.decode(data, type=msgspec.Raw)
    except msgspec.DecodeError as error:
        return "truncated" in str(error) or not data.endswith((b"}", b"]", b'"'))
    except RecursionError:
        pass
    return False
