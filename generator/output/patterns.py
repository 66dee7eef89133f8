"""Makes up a text that a regular expression matches, for example calls."""

from __future__ import annotations

import re
import string
import warnings

_TOKEN = re.compile(
    r"""(?P<open>\((?:\?(?:<?[=!]|P?<\w+>|[a-z-]*:?))?)
      | (?P<repeat>[*+?]|\{(?P<least>\d{1,9})(?P<comma>,(?P<most>\d{0,9}))?\})[?+]?
      | (?P<anchor>[$^]|\\[AZzbB])
      | (?P<set>\[\^?\]?(?:\\.|[^\]\\])*\]|\\[pP]\{[^}]*\}|\\u\w{4}|\\x\w\w|\\.|\.)
      | .""",
    re.VERBOSE | re.DOTALL,
)
_LOOKAROUNDS = ("(?=", "(?!", "(?<=", "(?<!")
_PREFERRED = "a1A_-. /:@" + string.printable
_LONGEST = 1000


def text_matching(pattern: str, repeats: int) -> str:
    """A guess, which the caller checks. An open repetition is taken `repeats` times."""
    # For each group that is open: how it opened, and its pieces so far.
    groups: list[tuple[str, list[str | None]]] = [("", [])]
    for token in _TOKEN.finditer(pattern):
        pieces = groups[-1][1]
        if token["open"]:
            groups.append((token["open"], []))
        elif token[0] == ")" and len(groups) > 1:
            opening, _ = groups.pop()
            groups[-1][1].append("" if opening in _LOOKAROUNDS else _first_alternative(pieces))
        elif token[0] == "|":
            pieces.append(None)
        elif token["repeat"] and pieces and pieces[-1] is not None:
            pieces[-1] = (pieces[-1] * _times(token, repeats))[:_LONGEST]
        elif not token["anchor"]:
            pieces.append(_member(token["set"]) if token["set"] else token[0])
    return _first_alternative(groups[0][1])


def _first_alternative(pieces: list[str | None]) -> str:
    """`None` stands for the `|` between alternatives."""
    return "".join(filter(None, pieces[: [*pieces, None].index(None)]))[:_LONGEST]


def _times(token: re.Match[str], repeats: int) -> int:
    least = int(token["least"] or token["repeat"] == "+")
    if token["least"] and not token["comma"]:
        return min(least, _LONGEST)
    most = 1 if token["repeat"] == "?" else int(token["most"] or _LONGEST)
    return min(max(least, min(repeats, most)), _LONGEST)


def _member(characters: str) -> str:
    """One character that a class such as `[0-9a-f]` or `\\d` matches."""
    # Python has no Unicode properties. Most that documents use are of letters.
    characters = re.sub(r"\\p\{[^}]*\}", "a", characters)
    escaped = [chr(int(code, 16)) for code in re.findall(r"\\u([0-9A-Fa-f]{4})", characters)]
    try:
        with warnings.catch_warnings(action="ignore"):
            matches = re.compile(characters).fullmatch
    except re.error:
        return ""
    return next(filter(matches, [*_PREFERRED, *characters, *escaped]), "")
