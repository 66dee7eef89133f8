"""Shows base64 that holds text as `{"text": ...}`, the form in which a write takes it back."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ...catalog.model import Json
from ...catalog.schemas import ANY_FIELD
from ...values.base64_text import text_in_base64
from ...values.jsontext import records_in
from .tables import Record

_NOT_ENCODED = ("utf-8", "utf8", "text", "none")
_BESIDE_ENCODING = ("content", "data", "body")


def decode_fields(reply: Json, paths: Iterable[str]) -> list[str]:
    """Changes the reply, which is masked already, in place. Gives the decoded fields' names."""
    places = [place for path in paths for place in _places(reply, path.split("."))]
    for record in records_in([reply], at_any_depth=True):
        if record.get("encoding") == "base64":
            places += [(record, key) for key in _BESIDE_ENCODING if key in record]
    decoded: dict[str, None] = {}
    for record, key in places:
        # The document may say base64 where this reply says otherwise.
        if record.get("encoding") not in _NOT_ENCODED and (text := text_in_base64(record[key])):
            record[key], decoded[key] = {"text": text}, None
    return list(decoded)


def _places(value: Json, steps: list[str]) -> Iterator[tuple[Record, str]]:
    if type(value) is list:
        for item in value:
            yield from _places(item, steps)
    elif type(value) is dict:
        for key in value if steps[0] == ANY_FIELD else value.keys() & steps[:1]:
            yield from _places(value[key], steps[1:]) if steps[1:] else [(value, key)]
