"""Shows base64 that holds text as `{"text": ...}`, the form in which a write takes it back."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator

from ...catalog.model import Json
from ...catalog.schemas import ANY_FIELD
from ...upstream.bodies import from_base64
from ...values.jsontext import records_in
from ...values.reply import Reply
from .tables import Record

Mask = Callable[[Reply], Reply]

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f\x7f-\x9f]")
_NOT_ENCODED = ("utf-8", "utf8", "text", "none")
_BESIDE_ENCODING = ("content", "data", "body")


def decode_fields(reply: Json, paths: Iterable[str], mask: Mask) -> dict[str, bool]:
    """Changes the reply in place. Gives each decoded field, and whether it had a secret."""
    places = [place for path in paths for place in _places(reply, path.split("."))]
    for record in records_in([reply], at_any_depth=True):
        if record.get("encoding") == "base64":
            places += [(record, key) for key in _BESIDE_ENCODING if key in record]
    decoded: dict[str, bool] = {}
    for record, key in places:
        # The document may say base64 where this reply says otherwise.
        if record.get("encoding") not in _NOT_ENCODED and (text := text_in_base64(record[key])):
            is_table = str(record.get("name") or record.get("path")).endswith(".csv")
            true = Reply(200, headers={"content-type": "text/csv" if is_table else "text/plain"})
            shown = mask(true.with_text(text))
            # A note says that the text is withheld.
            if not shown.notes:
                is_masked = shown.body != text.encode()
                record[key] = {"text": shown.text if is_masked else text}
                decoded[key] = is_masked or decoded.get(key, False)
    return decoded


def _places(value: Json, steps: list[str]) -> Iterator[tuple[Record, str]]:
    if type(value) is list:
        for item in value:
            yield from _places(item, steps)
    elif type(value) is dict:
        for key in value if steps[0] == ANY_FIELD else value.keys() & steps[:1]:
            yield from _places(value[key], steps[1:]) if steps[1:] else [(value, key)]


def text_in_base64(value: Json) -> str | None:
    try:
        text = from_base64(value).decode() if type(value) is str else ""
    except ValueError:
        return None
    return None if _CONTROL.search(text) or text.startswith("%PDF") else text
