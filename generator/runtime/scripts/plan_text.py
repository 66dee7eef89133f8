"""What the model is told of a plan, and what the person who must agree to it is shown."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import Sequence

from ..calls.operations import Operations, PreparedCall
from ..calls.questions import abridged, lost_lines, preview_of, shown_arguments
from ..catalog.model import Json
from ..values import jsontext
from ..values.caller import RequestContext

_EXAMPLES = 3
_MAX_PREVIEWS = 12
_MAX_VALUE_CHARS = 200
_MAX_JSON_CHARS = 350
_MAX_GROUP_CHARS = 10_000


def counts_of(calls: Sequence[PreparedCall]) -> str:
    """Such as `40 update_note, 1 delete_note`."""
    counts = Counter(call.tool.name for call in calls)
    return ", ".join(f"{count} {name}" for name, count in counts.items())


def in_brief(call: PreparedCall) -> str:
    """For the model, so without what hooks added."""
    return f"{call.tool.name} {_arguments_text(call.given, is_whole=False)}"


def overview_of(calls: Sequence[PreparedCall]) -> str:
    first: dict[str, PreparedCall] = {}
    for call in calls:
        first.setdefault(call.tool.name, call)
    examples = [f"- {in_brief(call)}" for call in first.values()]
    return "\n".join([f"Planned, and not sent yet: {counts_of(calls)}. Such as:", *examples])


async def question_about(
    calls: Sequence[PreparedCall], operations: Operations, context: RequestContext
) -> str:
    """Calls that would each need confirmation come first, and are listed one by one."""
    groups: dict[tuple[bool, str, tuple[str, ...]], list[PreparedCall]] = {}
    for call in calls:
        key = operations.needs_agreement(call), call.tool.name, call.lost
        groups.setdefault(key, []).append(call)
    ordered = sorted(groups.items(), key=lambda group: (not group[0][0], len(group[1])))
    shown = [(asks, group, group if asks else _examples(group)) for (asks, *_), group in ordered]
    previewed = [call for *_, listed in shown for call in listed[:_EXAMPLES] if call.tool.preview]
    reading = {id(c): preview_of(operations, c, context) for c in previewed[:_MAX_PREVIEWS]}
    previews = dict(zip(reading, await asyncio.gather(*reading.values()), strict=True))
    lines = [f"Apply a plan of {len(calls)} calls: {counts_of(calls)}."]
    for asks, group, listed in shown:
        tool, room, unlisted = group[0].tool, _MAX_GROUP_CHARS, len(group)
        warning = ", which would each need confirmation" if asks else ""
        lines += ["", f"{len(group)} × {tool.title} ({tool.name}){warning}:"]
        for call in listed:
            lines.append(f"- {_arguments_text(shown_arguments(operations, call), is_whole=asks)}")
            room, unlisted = room - len(lines[-1]), unlisted - 1
            lines += [f"    {line}" for line in previews.get(id(call), ())]
            if room < 0:
                break
        if unlisted:
            lines.append(f"- and {unlisted} more, not shown")
        lines += lost_lines(group[0])
    return "\n".join(map(jsontext.printable, lines))


def _examples(calls: list[PreparedCall]) -> list[PreparedCall]:
    """Calls that give other arguments than the rest come before those that are alike."""
    kinds = {tuple(call.arguments): call for call in reversed(calls)}
    chosen = list(dict.fromkeys(map(id, [*kinds.values(), calls[-1], *calls])))[:_EXAMPLES]
    return [call for call in calls if id(call) in chosen]


def _arguments_text(arguments: dict[str, Json], is_whole: bool) -> str:
    """With `is_whole`, every field is shown, since any may be the reason for asking."""
    pairs = []
    # A vector tells a reader nothing.
    for name, value in abridged(arguments, _MAX_VALUE_CHARS, cuts_vectors=True).items():
        text = jsontext.dumps(value)
        # With no count, which would leave out what was cut above.
        text = text if is_whole or len(text) <= _MAX_JSON_CHARS else f"{text[:_MAX_JSON_CHARS]}…"
        pairs.append(f"{jsontext.dumps(name)}: {text}")
    return f"{{{', '.join(pairs)}}}"
