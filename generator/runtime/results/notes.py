"""What a reply says outside its body: its status, and the headers that a model needs."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ..catalog.model import Tool
from ..errors import UNKNOWN_OUTCOME
from ..upstream.credentials import is_secret_header
from ..values.reply import Reply

_MAX_MASKED_NAMES = 12
_MAX_HEADERS = 30
_MAX_HEADER_CHARS = 4000
_ALWAYS_SHOWN = ("Location", "Retry-After")
_PAGING = re.compile(
    r"next|pag(e|ing|ination)(?!-?speed)|cursor|continuation|marker|offset|scroll|has-?more|total"
    r"|content-range|(^|^x-|item|record|result|row|object|resource)s?-?count$"
)
_NOT_PAGING = re.compile(r"limit-(total|next)|nextjs|time|cache|cookie|^access-control-")
# These end like the name of a secret, but mark a place in a list or a version of a record.
_POSITION_TOKEN = re.compile(r"(next|page|paging|pagination|cursor|continuation|sync|lock)-?token$")


def notes_on(reply: Reply, tool: Tool) -> list[str]:
    notes = list(filter(None, [_status_note(reply)]))
    if reply.still_streaming:
        notes.append(
            f"The stream was still open after {tool.timeout:g} s. These are the events that came "
            "by then, and there may be more."
        )
    if reply.failure and 300 <= reply.status < 400 and "location" in reply.headers:
        notes.append(
            "The redirect was not followed. Within the API's origin, a write follows only 307 and "
            "308. Beyond it, only a read follows, and only to a download at a public https address."
        )
    if reply.outcome_unknown:
        notes.append(UNKNOWN_OUTCOME)
    notes += filter(None, [masks_note(reply)])
    headers = [f"{name}: {value}" for name, value in shown_headers(reply, tool).items()]
    # The reply's own notes go last, since they may end with the arguments of the next call.
    return [*notes, *headers[:_MAX_HEADERS], *reply.notes]


def masks_note(reply: Reply) -> str | None:
    names = reply.masked_fields
    return f"Secrets are masked in: {listed(names, _MAX_MASKED_NAMES)}." if names else None


def listed(names: Iterable[str], limit: int = 8) -> str:
    shown = [name[:60] for name in names]
    return ", ".join(shown[:limit]) + (" and more" if len(shown) > limit else "")


def _status_note(reply: Reply) -> str | None:
    if reply.failure:
        return reply.failure
    if reply.status == 202:
        return "HTTP 202: the API accepted the request, and may not have finished it yet."
    if reply.status == 304:
        return "HTTP 304: nothing has changed."
    if reply.status >= 300:
        return f"HTTP {reply.status}: it succeeded, and the reply points to the result."
    if reply.body or reply.on_disk:
        return None
    return f"HTTP {reply.status}: it succeeded, and the reply has no body."


def shown_headers(reply: Reply, tool: Tool) -> dict[str, str]:
    """Those that a model needs, and that hold no secret, under the document's names for them."""
    declared = tool.endpoint.reply_headers if tool.endpoint else ()
    named = {name.lower(): name for name in (*declared, *_ALWAYS_SHOWN)}
    shown = {}
    for name, value in reply.headers.items():
        if name == "link" and (url := reply.next_link):
            shown["Link"] = f'<{url[:_MAX_HEADER_CHARS]}>; rel="next"'
        elif (name in named or _says_paging(name)) and value and _is_showable(name, value):
            shown[named.get(name) or name.title()] = value[:_MAX_HEADER_CHARS]
    return shown


def _says_paging(name: str) -> bool:
    return bool(_PAGING.search(name)) and not _NOT_PAGING.search(name)


def _is_showable(name: str, value: str) -> bool:
    if name == "content-type" or name.startswith("access-control-") or "cookie" in name:
        return False
    is_position = _POSITION_TOKEN.search(name) or (_says_paging(name) and name.endswith("key"))
    return bool(is_position) or not is_secret_header(name, value)
