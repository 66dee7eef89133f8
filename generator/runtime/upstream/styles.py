"""Writes one value as its parameter style says. Values are percent-encoded; delimiters are not."""

from __future__ import annotations

import base64
import re
from collections.abc import Callable, Iterator
from urllib.parse import quote

from ..catalog.model import Argument, Json
from ..errors import InvalidArgumentsError
from ..values.jsontext import dumps, scalar_text

Encode = Callable[[str], str]

_DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}
_EMPTY: tuple[Json, ...] = (None, [], {})
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


def percent(text: str) -> str:
    return quote(text, safe="")


def _percent_but_reserved(text: str) -> str:
    # `&`, `#` and `+` would change the query's meaning, so they are encoded even here.
    return re.sub(r"%25([0-9A-Fa-f]{2})", r"%\1", quote(text, safe=":/?@!$'()*,;=[]"))


def path_text(argument: Argument, value: Json) -> str:
    def encode(text: str) -> str:
        # Some servers decode %2F before they route, so dots are refused between slashes too.
        segments = re.split(r"[/\\]", text)
        if not text or {".", ".."} & set(segments) or (argument.reserved and "" in segments):
            raise InvalidArgumentsError(
                f'{argument.name} is part of the path, so it can\'t be empty, "." or "..".'
            )
        text = text.replace("'", "''") if argument.quoted else text
        return quote(text, safe="/" if argument.reserved else "")

    if value in _EMPTY:
        encode("")  # Refused, as an empty text is.
    if argument.style == "label":
        return "." + _joined(argument, value, encode, "." if argument.explode else ",")
    if argument.style == "matrix":
        return "".join(f";{key}={text}" for key, text in pairs(argument, value, encode))
    return _joined(argument, value, encode)


def header_text(argument: Argument, value: Json) -> str:
    text = _joined(argument, value, str)
    if _CONTROL.search(text):
        raise InvalidArgumentsError(
            f"{argument.name} is sent as a header, so it can't hold a line break or another "
            "control character."
        )
    return text


def query_pairs(argument: Argument, value: Json) -> list[str]:
    encode = _percent_but_reserved if argument.reserved else percent
    return [f"{key}={text}" for key, text in pairs(argument, value, encode)]


def cookie_pairs(argument: Argument, value: Json) -> list[str]:
    encode = cookie_text if argument.style == "cookie" else percent
    return [f"{key}={text}" for key, text in pairs(argument, value, encode)]


def cookie_text(text: str) -> str:
    """Only what a cookie can't hold is encoded."""
    return quote(text, safe="!#$%&'()*+/:<=>?@[]^`{|}")


def pairs(argument: Argument, value: Json, encode: Encode) -> Iterator[tuple[str, str]]:
    key = encode(argument.key)
    if argument.style == "json":
        yield key, encode(dumps(value))
    elif value in _EMPTY:
        yield key, ""
    elif argument.style == "deepObject":
        yield from ((encode(name), encode(text)) for name, text in _nested(argument.key, value))
    elif argument.style == "plain":
        for item in value if isinstance(value, list) else [value]:
            yield key, encode(dumps(item) if isinstance(item, dict | list) else scalar_text(item))
    elif argument.explode and isinstance(value, dict):
        for name, member in value.items():
            items = member or [None] if isinstance(member, list) else [member]
            yield from ((encode(name), encode(_flat(argument, item))) for item in items)
    elif argument.explode and isinstance(value, list):
        yield from ((key, encode(_flat(argument, item))) for item in value)
    else:
        yield key, _joined(argument, value, encode)


def _joined(argument: Argument, value: Json, encode: Encode, delimiter: str = ",") -> str:
    if argument.style == "json":
        return encode(dumps(value))
    if argument.style in _DELIMITERS:
        delimiter = encode(_DELIMITERS[argument.style])
    if isinstance(value, dict):
        between = "=" if argument.explode else delimiter
        return delimiter.join(
            encode(name) + between + encode(_flat(argument, item)) for name, item in value.items()
        )
    if not isinstance(value, list):
        return encode(scalar_text(value))
    items = [encode(_flat(argument, item)) for item in value]
    if argument.style in _DELIMITERS and any(delimiter in item for item in items):
        raise InvalidArgumentsError(
            f"The items of {argument.name} are separated by {_DELIMITERS[argument.style]!r}, "
            "so none can contain it."
        )
    return delimiter.join(items)


def _flat(argument: Argument, value: Json) -> str:
    if isinstance(value, dict | list):
        raise InvalidArgumentsError(
            f"{argument.name} can't hold nested objects or arrays: the API's document gives no "
            "way to write them."
        )
    return "" if value is None else scalar_text(value)


def _nested(key: str, value: Json) -> Iterator[tuple[str, str]]:
    if value in _EMPTY:
        yield key, ""
    elif isinstance(value, dict | list):
        for name, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _nested(f"{key}[{name}]", item)
    else:
        yield key, scalar_text(value)


def basic_text(user_and_password: str) -> str:
    pair = user_and_password if ":" in user_and_password else f"{user_and_password}:"
    return base64.b64encode(pair.encode()).decode()
