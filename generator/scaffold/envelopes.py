"""Notices APIs that put the outcome in the reply, where a failure can come with HTTP 200."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ..compiler.keywords import is_of, retyped
from ..compiler.replies import Replies
from ..compiler.shapes import Shape
from ..compiler.words import joined_words
from ..runtime.catalog.model import Json
from ..spec.model import Operation

_FLAGS = ("ok", "success", "succeeded", "issuccess", "successful")
_CODES = ("errorcode", "errcode", "errno", "resultcode", "returncode", "retcode", "ret")
# A resource may have a `status` or `code` of its own, so these count only beside a payload.
_VAGUE = ("status", "code", "statuscode", "result")
_COMPANIONS = {"data", "result", "results", "payload", "message", "msg", "error", "errors"}
_SAYS_SUCCESS = re.compile(
    r"[`'\"]?\b(\d+)\b[`'\"]?\s*(?:[:=-]|is|for|on|means|indicates|if)?\s*(?:a\s+)?(?:success|ok\b|成功)"
    r"|success\w*\s*(?:[:=]|is)\s*[`'\"]?(\d+)\b",
    re.IGNORECASE,
)
_GOOD_WORDS = ("ok", "success", "succeeded", "successful")
# Words only: as a number, 201 means failure in some envelopes where 200 means success.
_STATUS_WORDS = {"201": "created", "202": "accepted"}


@dataclass(frozen=True)
class Envelope:
    """The field in which replies report success or failure."""

    field: str
    values: list[Json]
    """Empty where the document doesn't say which mean success."""
    operations: list[Operation]
    exceptions: list[Operation]
    """Operations whose reply clearly has no envelope."""


def find_envelope(operations: Sequence[Operation], replies: Replies) -> Envelope | None:
    all_fields = {each: replies.of(each).shape.fields for each in operations}
    described = {operation: fields for operation, fields in all_fields.items() if fields}
    uses = Counter(name for fields in described.values() for name in fields)
    candidates = [name for name in uses if joined_words(name) in (*_FLAGS, *_CODES, *_VAGUE)]
    for name in sorted(candidates, key=lambda name: (joined_words(name) in _VAGUE, -uses[name])):
        having = [each for each in described if name in described[each]]
        if _is_envelope(name, [described[each] for each in having], len(described)):
            shared = {other for other, count in uses.items() if count > len(having) / 2}
            values = [value for each in having for value in _success_values(described[each][name])]
            statuses = {status for each in having for status in replies.of(each).statuses}
            values += _status_words(values, statuses)
            exceptions = [each for each in described if shared.isdisjoint(described[each])]
            return Envelope(name, list(dict.fromkeys(values)), having, exceptions)
    return None


def _is_envelope(name: str, having: list[dict[str, Shape]], total: int) -> bool:
    scalars = [fields for fields in having if _is_scalar(fields[name])]
    if joined_words(name) not in _VAGUE:
        return len(scalars) >= total / 2
    companions = _COMPANIONS - {name}
    wrapping = [each for each in scalars if len(each) <= 6 and companions.intersection(each)]
    return len(wrapping) > total / 2 and len(scalars) >= total * 0.8


def _is_scalar(shape: Shape) -> bool:
    return not (shape.is_record or shape.items or shape.types in (["object"], ["array"]))


def _success_values(shape: Shape) -> list[Json]:
    kinds, said = shape.types, shape.keywords
    listed = said.get("enum", [])
    if kinds == ["boolean"] or any(value is True for value in listed):
        return [True]
    described = [a or b for a, b in _SAYS_SUCCESS.findall(said.get("description", ""))]
    shown = [*said.get("examples", ()), said.get("default"), *listed]
    good = [value for value in shown if str(value).lower() in (*_GOOD_WORDS, "0", "200")]
    values = [
        retyped(value, kinds or ["integer"]) if value in described else value
        for value in good + described
    ]
    return [value for value in values if not kinds or is_of(value, kinds)]


def _status_words(values: list[Json], statuses: set[str]) -> list[str]:
    """An envelope that says "ok" under HTTP 200 may say "accepted" under 202."""
    others = [word for status, word in _STATUS_WORDS.items() if status in statuses]
    spellings = (str.lower, str.upper, str.title)
    return [spell(word) for spell in spellings if spell("ok") in values for word in others]
