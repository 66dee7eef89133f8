"""Finds the secrets that show by their form, in plain text or inside the strings of JSON."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from ..values.masked_values import Span, quick_search
from .names import POSITION, SECRET_NAME, is_card_number, judge_for

# No pattern takes in a bare quote or half an escape, so masked JSON stays valid.
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----"
    r"(?:[A-Za-z0-9+/=:,.\s]|\\+(?:[nrt/]|u00[0-9a-fA-F]{2})|-[A-Za-z0-9]){40,}"
    r"(?:-----END [A-Z ]{0,40}-----)?"
)
_JWT = r"eyJ[A-Za-z0-9_-]{10,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}"
_VENDOR_KEY = (
    r"(?:gh[pousr]_|github_pat_|glpat-|xox[abpr]-|[sr]k_live_|whsec_|sk-proj-|sk-ant-)"
    r"[A-Za-z0-9_-]{20,}"
)
# The second form is a generated password that nobody has escaped. It can't be a port and a path.
_PASSWORD = r'[^\s"\\/?#]{1,200}|[A-Za-z0-9]*[A-Za-z][A-Za-z0-9]*[/?#][^\s"\\@:,]{0,100}'
_URL_PASSWORD = rf':\\?/\\?/[^\s"\\/:?#]{{0,100}}:({_PASSWORD})@(sha256:)?'
_CARD = r"[2-6][0-9]{3}(?:[ -][0-9]{4,6}){2}[ -][0-9]{3,5}|(?i:card)[A-Za-z_ :#=]{1,15}[0-9]{13,19}"
_BARE = r"""((?:(?i:bearer|basic|token) )?[^\s"'\\&;,<>(){}\[\]]{1,4000}+)"""
_REST_OF_SETTING = re.compile(rb"""[^\s"'\\;,<)]{0,200}""")
# Read backwards from the sign, which is far quicker than trying each place before it.
_NAME_BACKWARDS = re.compile(
    rb"""[ \t]*(["']\\*|;\w{2,4}#?&)?((?:[\w.-](?!\\)){3,60})(?:[nrt]\\)?(.{0,12})"""
)
_FIELD_OR_LINK_BEFORE = re.compile(rb'"([\w.-]{1,60})": ?"$|(?:[?&]|u0026)[\w-]+=$|\w\\?/$')
# The next three are keyed by whether the text is JSON, in which a bare quote ends the string.
_QUOTE = {True: r"""(?:\\+"|')""", False: r"""(?:\\*["']|&quot;|&#x27;|&#39;)"""}
_SIGN = {True: re.compile(rb'[=:>](?<![^\\]":)'), False: re.compile(rb"[=:>]")}
_QUOTED = {True: r'(?:[^"\\]|\\[^n])', False: r"(?:[^\\\n]|\\.)"}
_PROSE = re.compile(rb"(?i)\b(?:is|are|must|be|not|the|your|for|to|of|pass\w+|secret|key)\b|^\W")
# A type or a variable, whose digits don't make it random.
_IDENTIFIER = re.compile(
    rb"[A-Za-z_.]*(?i:int(?:8|32|64)|base64|utf8|sha256|oauth2|x509|25519)[A-Za-z_.]*"
    rb"|[\w.]+(?:Key|Token|_key|_token)"
).fullmatch
_WINDOW = 4096


def secrets_in(text: bytes, is_json: bool) -> Iterator[Span]:
    assignment = rf"(?i-u:{SECRET_NAME})(?:{_QUOTE[is_json]})?[ \t]*[=:>]"
    if not quick_search("|".join([*_FORMS, assignment]))(text):
        return
    for pattern, secret_of in _FORMS.items():
        if quick_search(pattern)(text):
            # A word that is no JWT is passed over whole, and not read from each `eyJ` in it.
            skipped = r"|eyJ(?P<skipped>[\w-]+)" if pattern is _JWT else ""
            found = re.finditer((pattern + skipped).encode(), text)
            yield from filter(None, (secret_of(m) for m in found if m.lastgroup is None))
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
    """Not a placeholder, an image's tag before its digest, or a port before a mail address."""
    return None if match[2] or re.match(rb"[${<]|\*{3}|\[red|\d+,", match[1]) else match.span(1)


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
    _VENDOR_KEY: re.Match.span,
    _URL_PASSWORD: _url_password,
    _CARD: _card,
}


def _assigned(text: bytes, start: int, is_json: bool) -> Iterator[Span]:
    """Values as in `password='x'`, `DB_PASSWORD=x`, `"secret": "x"` and `<password>x`."""
    quoted = rf"({_QUOTE[is_json]})({_QUOTED[is_json]}{{0,4000}}?)(?<!\\)\1"
    assigned, done = re.compile(rf"(?:=>?|:=?|>)[ \t]*(?:{quoted}|{_BARE})".encode()), start
    for at in map(re.Match.start, _SIGN[is_json].finditer(text, start, start + _WINDOW)):
        before = at >= done and _NAME_BACKWARDS.match(text[max(at - 80, 0) : at][::-1])
        judge = before and judge_for(before[2][::-1].decode())
        if before and judge and (value := assigned.match(text, at)):
            if judge((value[2] or value[3] or b"").decode(errors="replace")):
                yield from _literal(before, value)
            # Else each sign in a long value would read the rest of it again.
            done = value.end() if value.end() - at > 100 else at


def _literal(before: re.Match[bytes], value: re.Match[bytes]) -> Iterator[Span]:
    """Tells a secret from source code, prose, and the token of a download link."""
    name, lead, text = before[2][::-1], before[3][::-1], value.string
    written, (start, end) = value[2] or value[3], value.span(value.lastindex or 0)
    in_query = lead.endswith((b"?", b"&", b"&amp;")) or name.startswith(b"0026")
    if re.match(rb"[{<%]|\$(?:[({]|[A-Za-z_]*$)", written) or lead.endswith(b"/"):
        return
    if in_query and text.rfind(b"?", max(start - 4000, 0), start) >= 0:
        is_secret = not re.search(rb"(?i)(token|jwt|credential|access.?key)$", name)
    elif value[0].startswith(b">"):
        is_secret = value[0] == b">" + written and bool(re.search(rb"<(?:[\w-]+:)?$", lead))
    elif value[1]:
        # As in `EXPIRED_TOKEN = "expired-token"`.
        is_own_name = _letters(name).endswith(_letters(written)) and len(_letters(written)) > 5
        is_prose = written.count(b" ") > 1 and (not before[1] or _PROSE.search(written))
        is_secret = not is_own_name and not is_prose
    elif written.startswith(b"$") or text[end : end + 1] in (b"(", b"[") or name == b"PASS":
        return
    elif value[0] == b"=" + written and (name.isupper() or lead.rstrip().endswith(b";")):
        is_secret, end = True, end + len(_REST_OF_SETTING.findall(text, end, end + 200)[0])
    else:
        is_random = len(written) >= 6 and re.search(rb"\d", written) and not _IDENTIFIER(written)
        # A name between colons is a part of an id, such as an ARN.
        is_secret = bool(is_random) and not (lead.endswith(b":") and value[0] == b":" + written)
    if is_secret:
        yield start, end


def _letters(name: bytes) -> bytes:
    return name.translate(None, b"_-").lower()
