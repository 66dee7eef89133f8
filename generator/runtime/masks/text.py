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
_URL_PASSWORD = rf':\\?/\\?/[^\s"\\/:?#]{{0,100}}:({_PASSWORD})@(?:sha256:)?'
# Go's database drivers write `user:password@tcp(host)/name`.
_DSN_PASSWORD = r'[A-Za-z0-9]:([^\s"\\/][^\s"\\]{0,200})@(?:tcp|unix)\('
# XML and YAML may put a name and its value apart. The hint spares judging every name.
_HINTED_NAME = (
    r"([A-Za-z0-9_.-]{0,40}(?i:pass|pwd|secret|token|key|credential)[A-Za-z0-9_.-]{0,20})"
)
_ANY_QUOTE, _GAP = r"""\\*["']""", r"(?:\s|\\[nrt]){0,80}+"
# In JSON, what follows a string's closing quote is no value.
_VALUE = r"""([^\s"'\\<,:}\]](?:[^"\\<\r\n]|\\[^"nr]){0,200}?)"""
_CONTENT = rf"{_GAP}(?:<!\[CDATA\[)?{_VALUE}(?:\]\]>)?{_GAP}<\\?/"
_END_OF_LINE = r"(?:[\r\n]|\\[nr]|$)"
_BREAK, _BLOCK_LINE = r"(?:\r?\n|(?:\\r)?\\n)", r'(?:[^\s"\\=:,]|\\/){1,4000}+=*+'
_NAME_ATTRIBUTE = rf" (?i:name|key)={_ANY_QUOTE}{_HINTED_NAME}{_ANY_QUOTE}"
_NAMED_VALUES = (
    rf"{_NAME_ATTRIBUTE}{_GAP}(?i:value)={_ANY_QUOTE}{_VALUE}{_ANY_QUOTE}[\s/>\\]",
    rf"{_NAME_ATTRIBUTE}>{_CONTENT}",
    rf"<(?i:name|key)>{_HINTED_NAME}<[\\/A-Za-z]{{4,6}}>{_GAP}<(?i:value|string)>{_CONTENT}",
    rf"<(?:[A-Za-z0-9]{{1,20}}:)?{_HINTED_NAME}(?: [^<>]{{1,300}})?>{_CONTENT}",
    rf"name: {_HINTED_NAME}{_GAP}value: (?:{_ANY_QUOTE})?{_VALUE}(?:\\*\"|'?{_END_OF_LINE})",
)
# As in `password: |`. Its value is every following line that is indented like the first.
_YAML_BLOCK = (
    rf"\b{_HINTED_NAME}: [|>][1-9+-]{{0,2}}{_BREAK}( {{1,80}}+)"
    rf'({_BLOCK_LINE}(?:{_BREAK}\2{_BLOCK_LINE}){{0,200}})(?:"|{_END_OF_LINE})'
)
# Rust's engine is slow with the counted repeats above, so it only looks for a sign of them.
_SIGN_OF_NAMED_VALUE = (
    rf"""(?i-u:{SECRET_NAME}(?:\\*["']>|<\\?/(?:name|key)>|><!\[| [a-z:]+=\\*["']"""
    r"""|\\*["']?(?:\s|\\[nrt])+value[=:]|>(?:\s|\\[nrt])|: [|>]))"""
)
_SIGNS = {
    _DSN_PASSWORD: r"@(?:tcp|unix)\(",
    **dict.fromkeys((*_NAMED_VALUES, _YAML_BLOCK), _SIGN_OF_NAMED_VALUE),
}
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
_ASSIGNING = {True: re.compile(rb'[=:>](?<![^\\]":)'), False: re.compile(rb"[=:>]")}
_QUOTED = {True: r'(?:[^"\\]|\\[^n])', False: r"(?:[^\\\n]|\\.)"}
_PROSE = re.compile(rb"(?i)\b(?:is|are|must|be|not|the|your|for|to|of|pass\w+|secret|key)\b|^\W")
# A type or a variable, whose digits don't make it random.
_IDENTIFIER = re.compile(
    rb"[A-Za-z_.]*(?i:int(?:8|32|64)|base64|utf8|sha256|oauth2|x509|25519)[A-Za-z_.]*"
    rb"|[\w.]+(?:Key|Token|_key|_token)"
).fullmatch
_NAMES = re.compile(rb"[A-Za-z_\s\\-]+").fullmatch
_WINDOW = 4096


def secrets_in(text: bytes, is_json: bool) -> Iterator[Span]:
    assignment = rf"(?i-u:{SECRET_NAME})(?:{_QUOTE[is_json]})?[ \t]*[=:>]"
    if not quick_search(f"{_ANY_FORM}|{assignment}")(text):
        return
    for pattern, secret_of in _FORMS.items():
        if quick_search(_SIGNS.get(pattern, pattern))(text):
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
    is_placeholder = re.match(rb"[${<]|%[sv]$|\*{3}|\[red|\d+,", match[1])
    return None if is_placeholder or match[0].endswith(b"sha256:") else match.span(1)


def _named_value(match: re.Match[bytes]) -> Span | None:
    """Not a label, such as "Enter your password"."""
    name, value = match[1], match[2]
    is_prose = b" " in value and _PROSE.search(value)
    # An `<input>` holds no text, so what follows it is its label.
    tag = match.string[max(match.start() - 300, 0) : match.start() + 1].rpartition(b"<")[2]
    follows_input = match[0].endswith(b"/") and tag.startswith(b"input ")
    return match.span(2) if _is_secret(name, value) and not (is_prose or follows_input) else None


def _yaml_block(match: re.Match[bytes]) -> Span | None:
    """Under `secrets: |`, plain words are the secrets' names, not their values."""
    name, value = match[1], match[3]
    lists_names = name.lower().endswith(b"secrets") and _NAMES(value)
    return match.span(3) if _is_secret(name, value) and not lists_names else None


def _is_secret(name: bytes, value: bytes) -> bool:
    """Not a template's placeholder, or the name said again."""
    judge = judge_for(name.decode())
    is_stand_in = re.match(rb"[{%@]", value) or _letters(name).endswith(_letters(value))
    return bool(judge and judge(value.decode(errors="replace")) and not is_stand_in)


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
    _DSN_PASSWORD: _url_password,
    _CARD: _card,
    **dict.fromkeys(_NAMED_VALUES, _named_value),
    _YAML_BLOCK: _yaml_block,
}
_ANY_FORM = "|".join(dict.fromkeys(_SIGNS.get(pattern, pattern) for pattern in _FORMS))


def _assigned(text: bytes, start: int, is_json: bool) -> Iterator[Span]:
    """Values as in `password='x'`, `DB_PASSWORD=x`, `"secret": "x"` and `<password>x`."""
    quoted = rf"({_QUOTE[is_json]})({_QUOTED[is_json]}{{0,4000}}?)(?<!\\)\1"
    assigned, done = re.compile(rf"(?:=>?|:=?|>)[ \t]*(?:{quoted}|{_BARE})".encode()), start
    for at in map(re.Match.start, _ASSIGNING[is_json].finditer(text, start, start + _WINDOW)):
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
