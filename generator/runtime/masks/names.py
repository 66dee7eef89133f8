"""The names under which a value is plainly a secret, and the values that are none even there."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache

Judge = Callable[[str], object]

_GAP = "[-_. ]?"
_KEYS = "api|access|secret|private|encryption|master|auth|hmac"
_PLAIN = (
    f"pass(?:words?|wd|phrase|code)|(?:db|smtp|user|auth|admin){_GAP}(?:pass|pwd)|secrets?|jwt"
    f"|(?:{_KEYS}){_GAP}keys?|(?:api|access|refresh|auth|bearer|session|private){_GAP}tokens?"
    f"|(?:recovery|backup){_GAP}codes?"
)
_VAGUE = 'token|credentials?|pwd|(?:^|")pass'
_VAGUE_KEY = f"(?:signing|admin|licen[sc]e|shared|account|app|application|subscription){_GAP}key"
_SUFFIX = rf"(?:{_GAP}(?:value|plain|plaintext|pem|data|string|base|base64|confirmation|\d))?"
_CARD_CODE = f"cv[cv]2?|(?:card|security){_GAP}code"
_CARD_NUMBER = f"card|(?:card|cc){_GAP}(?:number|num|no)|^number|^pan"
SECRET_NAME = f"(?:{_PLAIN}|{_VAGUE}|{_VAGUE_KEY}|authorization|cookie|{_CARD_CODE}){_SUFFIX}"
"""How the name of any secret but a card's number ends, in a form that Rust's engine reads too."""

_PAGING = "next|prev|previous|pag(?:e|es|ing|ination)|continu(?:e|ation)|cursor|scroll"
_POSITION = (
    f"(?:next{_GAP})?(?:{_PAGING}|sync|resume|start|end|from|last|more|after|before|forward|backward"
    "|marker|bookmark|checkpoint|skip|delta|offset|sequence|idempotency|deduplication|request|lock"
    f"|etag|version|concurrency|^change)|next{_GAP}(?:batch|results?|link)"
)
POSITION = re.compile(
    f"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))(?i:(?:{_POSITION}){_GAP}(?:token|id)?)$"
)
"""Names a place in a list or a version of a record. Such a token opens nothing."""
PAGING = f"(?:{_PAGING}){_GAP}(?:token)?"
"""Ends a name such as `paging`. A `token` inside such a record is only a cursor."""
LONG_WORD = rb"[A-Za-z0-9][\w+/=.!@-]{11,}+"

# An answer, a date, a link, a reference to a variable, or what the API has hidden by itself.
_NO_SECRET = (
    r"(?!\s*$|https?://|arn:|/[a-z0-9._-]{2,}/[\w./-]*$|\$\{|\$[A-Z_]+$|\{\{|[^*•]*+[*•]{4}|[*•]+$"
    r"|(?i:\W?(?:true|false|yes|no|none|null|required|optional|missing|invalid|enabled|disabled"
    r"|redacted|filtered|hidden|string|read|write|same-origin|[01])\W?$)"
    r"|\d{4}-\d\d-\d\d(?:T[\d:.+Z-]+)?$)"
)
_ANY_VALUE = re.compile(_NO_SECRET).match
# A `token` is as often a word of a text, or a currency's symbol or address.
_RANDOM_VALUE = re.compile(
    rf"{_NO_SECRET}(?![^\W\d_]{{1,11}}$|[<\[#]|0x\w{{40}}$)(?:[A-Z]\w+ )?\S{{6,}}$"
).match
is_long_key = re.compile(rf"{_NO_SECRET}(?=.*\d)\S{{16,}}$").match
_CARD = re.compile(r"(?:4|5[1-5]|2[2-7]|3[04-8]|6[0245])\d{12,18}")


def is_card_number(text: str) -> bool:
    digits = text.replace(" ", "").replace("-", "")
    if not _CARD.fullmatch(digits):
        return False
    # The Luhn checksum.
    doubled = (sum(divmod(int(each) * 2, 10)) for each in digits[-2::-2])
    return (sum(map(int, digits[::-2])) + sum(doubled)) % 10 == 0


is_card_code = re.compile(r"\d{3,4}").fullmatch
_JUDGES: dict[str, Judge] = {
    f"(?:{_PLAIN}){_SUFFIX}": _ANY_VALUE,
    f"(?:{_VAGUE}){_SUFFIX}": _RANDOM_VALUE,
    f"{_VAGUE_KEY}{_SUFFIX}": is_long_key,
    "authorization": re.compile(rf"{_NO_SECRET}\w+ \S{{6,}}$").match,
    "cookie": re.compile(rf"{_NO_SECRET}[\w.-]+=\S{{6}}").match,
    _CARD_CODE: is_card_code,
    _CARD_NUMBER: is_card_number,
}


@lru_cache(maxsize=4096)
def judge_for(name: str) -> Judge | None:
    """The test of whether a value under this name is a secret. None if no value is."""
    ending = name[-60:].lower()
    if not re.search(f"(?:{SECRET_NAME}|{_CARD_NUMBER})$", ending) or POSITION.search(name[-60:]):
        return None
    return next((judge for key, judge in _JUDGES.items() if re.search(f"(?:{key})$", ending)), None)


def takes_any_long_word(name: str) -> bool:
    """Whether every `LONG_WORD` under this name is a secret."""
    return judge_for(name) in (_ANY_VALUE, _RANDOM_VALUE)
