"""Finds the secrets that show by their form, in plain text or inside the strings of JSON."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from ..values.masked_values import Span
from ..values.quick_search import quick_search
from .names import POSITION, SECRET_NAME, is_card_number, judge_for

# No pattern takes in a bare quote or half an escape, so masked JSON stays valid.
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----"
    r"(?:[A-Za-z0-9+/=:,.\s]|\\+(?:[nrt/]|u00[0-9a-fA-F]{2})|-[A-Za-z0-9]){40,}"
    r"(?:-----END [A-Z ]{0,40}-----)?"
)
_JWT = r"eyJ[A-Za-z0-9_-]{10,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}"
_URL_PASSWORD = r':\\?/\\?/[^\s"\\/:?#]{0,100}:([^\s"\\/?#]{1,200})@'
_CARD = r"[2-6][0-9]{3}(?:[ -][0-9]{4,6}){2}[ -][0-9]{3,5}|(?i:card)[A-Za-z_ :#=]{1,15}[0-9]{13,19}"
_BARE = r"""((?:Bearer |Basic )?[^\s"'\\&;,<>(){}\[\]]{1,4000}+)(?![(\[])"""
# Read backwards from the sign, which is far quicker than trying each place before it.
_NAME_BACKWARDS = re.compile(rb"""[ \t]?(?:["']\\*)?((?:[\w.-](?!\\)){3,60})(?:[nrt]\\)?(.{0,5})""")
_FIELD_OR_LINK_BEFORE = re.compile(rb'"([\w.-]{1,60})": ?"$|[?&][\w-]+=$|u0026[\w-]+=$')
# The next two are keyed by whether the text is JSON, in which a bare quote ends the string.
_QUOTE = {True: r"""(?:\\+"|')""", False: r"""\\*["']"""}
_SIGN = {True: re.compile(rb'[=:>](?<![^\\]":)'), False: re.compile(rb"[=:>]")}
_WINDOW = 4096


def secrets_in(text: bytes, is_json: bool) -> Iterator[Span]:
    assignment = rf"(?i-u:{SECRET_NAME})(?:{_QUOTE[is_json]})?[ \t]?[=:>]"
    if not quick_search("|".join([*_FORMS, assignment]))(text):
        return
    for pattern, secret_of in _FORMS.items():
        if quick_search(pattern)(text):
            yield from filter(None, map(secret_of, re.finditer(pattern.encode(), text)))
    for start in range(0, len(text), _WINDOW):
        window = text[max(start - 80, 0) : start + _WINDOW]
        if quick_search(assignment)(window.decode(errors="ignore")):
            yield from _assigned(text, start, is_json)


def _jwt(match: re.Match[bytes]) -> Span | None:
    """One that signs a download link, or marks a place in a list, is needed as it is."""
    before = _FIELD_OR_LINK_BEFORE.search(match.string, max(match.start() - 70, 0), match.start())
    is_needed = before and (not before[1] or POSITION.search(before[1].decode()))
    return None if is_needed else match.span()


def _url_password(match: re.Match[bytes]) -> Span | None:
    return None if match[1].startswith((b"$", b"{", b"<", b"***", b"[red")) else match.span(1)


def _card(match: re.Match[bytes]) -> Span | None:
    number = re.sub(rb"^\D+", b"", match[0])
    before, after = (match.string[at : at + 1] for at in (match.start() - 1, match.end()))
    # An id such as a UUID has groups of digits too.
    is_alone = not re.search(rb"[\w-]", after + (before if number == match[0] else b""))
    is_card = is_alone and is_card_number(number.decode())
    return (match.end() - len(number), match.end()) if is_card else None


_FORMS: dict[str, Callable[[re.Match[bytes]], Span | None]] = {
    _PRIVATE_KEY: re.Match.span,
    _JWT: _jwt,
    _URL_PASSWORD: _url_password,
    _CARD: _card,
}


def _assigned(text: bytes, start: int, is_json: bool) -> Iterator[Span]:
    """Values as in `password='x'`, `DB_PASSWORD=x`, `"secret": "x"` and `<password>x`."""
    quote = _QUOTE[is_json]
    assigned = re.compile(
        rf"""(?:=>?|:|>)[ \t]?(?:{quote}([^"'\\\n]{{1,4000}}){quote}|{_BARE})""".encode()
    )
    for sign in _SIGN[is_json].finditer(text, start, start + _WINDOW):
        at = sign.start()
        before = _NAME_BACKWARDS.match(text[max(at - 80, 0) : at][::-1])
        if before and (judge := judge_for((name := before[1][::-1]).decode())):
            value = assigned.match(text, at)
            written = value and value[value.lastindex or 0].decode(errors="replace")
            if value and written and judge(written) and _is_literal(before[2][::-1], name, value):
                yield value.span(value.lastindex or 0)


def _is_literal(lead: bytes, name: bytes, value: re.Match[bytes]) -> bool:
    """Tells a secret from source code, prose, and the token of a download link."""
    written = value[value.lastindex or 0]
    if written.startswith((b"$", b"{", b"<", b"%")) or lead.endswith(b"/"):
        return False
    if lead.endswith((b"?", b"&", b"&amp;")) or name.startswith(b"0026"):
        return not re.search(rb"(?i)(token|jwt|credential|access.?key)$", name)
    if value[0].startswith(b">"):
        return lead.endswith(b"<")
    if value[1]:
        return written.count(b" ") < 2
    is_setting = value[0] == b"=" + written and (name.isupper() or lead.endswith(b";"))
    return is_setting or bool(len(written) >= 6 and re.search(rb"\d", written))
