"""Keeps credentials out of results: APIs echo them in links and error messages."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from ..values.jsontext import dumps
from ..values.masked_values import DISTINCTIVE
from ..values.reply import Reply
from .styles import basic_text

MASK = "[redacted]"
_SHORTEST_NUMBER = 6
_JSON_TOKEN = re.compile(r'("(?:[^"\\]++|\\.)*+")(\s*:)?|-?\d[\d.eE+-]*')
_JSON_TOKENS = re.compile(r'(?:"(?:[^"\\]++|\\.)*+"(?:\s*:)?|[^"]++){1,500}+')
_ESCAPED_ALPHANUMERIC = re.compile(rb"\\u00(3\d|[46][1-9a-fA-F]|[57][\daA])")
_ENTITIES = {"&": "&amp;", '"': "&quot;", "'": "&apos;", "<": "&lt;", ">": "&gt;"}


class Redactor:
    """Masks some credentials in replies, however they are escaped. JSON stays valid."""

    def __init__(self, credentials: frozenset[str], query_keys: tuple[str, ...]) -> None:
        secrets = {secret for each in credentials for secret in _secrets_in(each)}
        self._secrets = sorted(secrets, key=len, reverse=True)
        self._long = [each for each in self._secrets if len(each) >= DISTINCTIVE]
        words = (re.findall(b"[A-Za-z0-9]+", each.encode()) for each in secrets)
        self._words = [sorted(each, key=len, reverse=True) for each in words]
        self._query_keys = query_keys

    def reply(self, reply: Reply) -> Reply:
        if self._header(values := "\n".join(reply.headers.values())) != values:
            headers = {name: self._header(value) for name, value in reply.headers.items()}
            # Hiding a password such as "json" must not change how the body is read.
            headers |= {name: reply.headers[name] for name in headers.keys() & {"content-type"}}
            reply = replace(reply, headers=headers)
        if not self._secrets:
            return reply
        if reply.failure and (failure := self._header(reply.failure)) != reply.failure:
            reply = replace(reply, failure=failure)
        if not reply.is_text:
            body = reply.body
            for secret in self._long:
                body = body.replace(secret.encode(), b"*" * len(secret.encode()))
            return replace(reply, body=body)
        if not self._may_hold_secret(reply.utf8):
            return reply
        if reply.raw_json is None:
            text = _pattern(*self._secrets).sub(MASK, reply.text)
        else:
            text = _JSON_TOKENS.sub(self._json_tokens, reply.text)
        return reply if text == reply.text else reply.with_text(text)

    def _may_hold_secret(self, data: bytes) -> bool:
        """A quick test: encoders seldom escape a letter or a digit."""
        has_every_word = any(all(word in data for word in words) for words in self._words)
        return has_every_word or bool(_ESCAPED_ALPHANUMERIC.search(data))

    def _json_tokens(self, run: re.Match[str]) -> str:
        """Most runs of tokens hold no secret, and needn't be looked at one by one."""
        is_suspect = self._may_hold_secret(run[0].encode(errors="replace"))
        return _JSON_TOKEN.sub(self._json_token, run[0]) if is_suspect else run[0]

    def _json_token(self, match: re.Match[str]) -> str:
        if not match[1]:
            is_secret = len(match[0]) >= _SHORTEST_NUMBER and match[0] in self._secrets
            return dumps(MASK) if is_secret else match[0]
        # A field's name is the API's own word, even where someone chose it as a password.
        secrets = self._long if match[2] else self._secrets
        text = json.loads(match[1], strict=False) if "\\" in match[1] else match[1][1:-1]
        masked = _pattern(*secrets).sub(MASK, text) if secrets else text
        return match[0] if masked == text else dumps(masked) + (match[2] or "")

    def _header(self, text: str) -> str:
        for key in self._query_keys:
            text = re.sub(rf"([?&]{re.escape(key)}=)[^&>\s]*", rf"\1{MASK}", text)
        if self._secrets and self._may_hold_secret(text.encode(errors="replace")):
            return _pattern(*self._secrets).sub(MASK, text)
        return text


redactor_for = lru_cache(maxsize=1024)(Redactor)


def _secrets_in(credential: str) -> Iterator[str]:
    """The credential, and each part or form of it that is enough to use it."""
    parts = [credential.removesuffix(":")]
    if scheme := re.fullmatch(r"[A-Za-z]+ (?:token=)?(\S+)", credential):
        parts = [scheme[1]] if len(scheme[1]) >= _SHORTEST_NUMBER else parts
    if credential.lower().startswith("basic "):
        with suppress(ValueError):
            yield from _secrets_in(base64.b64decode(parts[0], validate=True).decode())
    user, colon, password = parts[0].partition(":")
    if colon:
        parts.append(password)
        # Some APIs take their key as the user, with a filler word as the password.
        if len(user) >= 20 and "@" not in user and re.fullmatch(r"[A-Za-z_-]{1,15}", password):
            parts.append(user)
    yield from (part for part in parts if len(part) > 1)
    if len(credential) > 2:
        yield basic_text(credential)


@lru_cache(maxsize=1024)
def _pattern(*secrets: str) -> re.Pattern[str]:
    def spelt(secret: str) -> str:
        pattern = "".join(map(_spellings, secret))
        if len(secret) >= DISTINCTIVE:
            return pattern
        after_escape = r"(?<=%[0-9A-Fa-f]{2})|(?<=\\[nrt])|(?<=\\u[0-9A-Fa-f]{4})"
        return rf"(?:(?<![^\W_])|{after_escape}){pattern}(?![^\W_])"

    return re.compile("|".join(map(spelt, secrets)))


def _spellings(character: str) -> str:
    """A pattern for the character as JSON, a URL or HTML may write it, once or twice over."""
    as_json = r"\\{1,4}u".join(["", *character.encode("utf-16-be").hex(" ", 2).split()])
    if character.isascii() and character.isalnum():
        return f"(?:{character}|(?i:{as_json}))"
    as_url = "".join(f"%(?:25)?{byte:02x}" for byte in character.encode())
    as_html = f"&#0*{ord(character)};|&#x0*{ord(character):x};"
    other = "[+]" if character == " " else _ENTITIES.get(character, as_html)
    return rf"(?:(?i:{as_json}|{as_url}|{as_html})|{other}|\\{{0,3}}{re.escape(character)})"
