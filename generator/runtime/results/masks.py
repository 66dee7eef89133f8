"""The `mask` key: replaces fields of a reply before anything but `custom.py` sees them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import msgspec

from ..upstream.redaction import MASK
from ..values.raw_json import RawJson
from ..values.reply import Reply

WITHHELD = "The reply is withheld: it is not JSON, so its secret fields could not be masked."


def masked(reply: Reply, paths: Sequence[str]) -> Reply:
    if not paths or not reply.body or not reply.is_text:
        return reply
    try:
        text = (
            _masked_json(reply.raw_json, paths) if reply.raw_json else _masked_lines(reply, paths)
        )
    except RecursionError:
        text = None
    if text is None:
        return reply.with_text("[withheld]").with_note(WITHHELD)
    return reply.with_text(text)


def _masked_json(value: RawJson, paths: Sequence[str]) -> str:
    return RawJson.of(_without(value, frozenset(paths))).text


def _masked_lines(reply: Reply, paths: Sequence[str]) -> str | None:
    """Masks a stream of JSON values. None if a secret field may stand in other text."""
    names = {path.rpartition(".")[2].strip("*") for path in paths}
    is_plain_error = reply.status >= 400 and not reply.text.lstrip().startswith(("{", "["))
    lines = reply.text.split("\n")
    for at, line in enumerate(lines):
        if line.strip() and any(name in line for name in names):
            opening = "data:" if line.startswith("data:") else ""
            value = RawJson.parse(line.removeprefix(opening).encode())
            if value and value.kind in ("object", "array") and not line[0].isspace():
                lines[at] = opening + _masked_json(value, paths)
            elif not is_plain_error:
                return None
    return "\n".join(lines)


def _without(value: RawJson, paths: frozenset[str]) -> object:
    """The value with what the paths name replaced. Lists are passed through."""
    if "" in paths and value.text != "null":
        return MASK
    if value.kind == "array" and paths:
        return [msgspec.Raw(RawJson.of(_without(RawJson(raw), paths)).data) for raw in value.items]
    if value.kind != "object" or not paths:
        return msgspec.Raw(value.data)
    return {
        key: _without(RawJson(raw), rest) if (rest := frozenset(_past(key, paths))) else raw
        for key, raw in value.members.items()
    }


def _past(key: str, paths: frozenset[str]) -> Iterator[str]:
    """What is left of each path after this key. `*` is any one key, and `**` any number."""
    for path in paths:
        if path.startswith("**."):
            yield path
            path = path.removeprefix("**.")
        for step in (key, "*"):
            if path == step or path.startswith(f"{step}."):
                yield path[len(step) + 1 :]
