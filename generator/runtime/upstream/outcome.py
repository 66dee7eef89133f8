"""Judges whether a reply is a success."""

from __future__ import annotations

import re
from dataclasses import replace

from ..catalog.model import Tool
from ..catalog.outlines import NO_CONTENT
from ..values import jsontext
from ..values.raw_json import stops_early
from ..values.reply import Reply

_HTML_TYPES = ("/html", "/xhtml+xml")
_TAG = re.compile(rb"<[a-z!][^<>]*>", re.IGNORECASE)
_HTML_DOCUMENT = re.compile(
    rb"(?:\s|<!--.*?-->|<\?xml[^>]*>)*+<(?:!doctype\s+html|html)\b", re.IGNORECASE | re.DOTALL
)


def judged(reply: Reply, tool: Tool) -> Reply:
    """The reply with its failure set, if it is one."""
    failure: str | None
    if reply.failure:
        failure, unsure = reply.failure, True
    elif tool.endpoint and reply.status in tool.endpoint.redirect_outcomes:
        failure, unsure = None, False
    elif not 200 <= reply.status < 300:
        failure = f"The API answered HTTP {reply.status}."
        # Many APIs answer a write that is done with a redirect, without saying so.
        unsure = reply.status >= 500 or (
            reply.status in (301, 302, 303) and "location" in reply.headers
        )
    elif reply.still_streaming:
        failure, unsure = None if tool.read_only else "The call did not end in time.", True
    elif failure := _unreadable(reply, tool):
        unsure = True
    else:
        failure, unsure = _reported_failure(reply, tool), False
    if failure is None:
        return replace(reply, outcome_unknown=False) if reply.outcome_unknown else reply
    unknown = not tool.read_only and (unsure or reply.outcome_unknown)
    return replace(reply, failure=failure, outcome_unknown=unknown)


def _unreadable(reply: Reply, tool: Tool) -> str | None:
    if not reply.body or reply.raw_json or tool.endpoint is None:
        return None
    is_json = reply.media_type.endswith(("/json", "+json"))
    is_lines = reply.media_type.endswith(("ndjson", "jsonl", "jsonlines"))
    last = reply.utf8.rstrip().rpartition(b"\n")[2] if is_lines else reply.utf8
    if (is_json or is_lines or not reply.media_type) and stops_early(last):
        return f"HTTP {reply.status}, but the reply's JSON stops in the middle: it is incomplete."
    if _declares_data(tool) and is_unwanted_page(reply, tool.endpoint.accept):
        return (
            f"HTTP {reply.status}, but the reply is a web page, such as a sign-in or maintenance "
            "page, and not the API's answer."
        )
    # A download has no envelope, but a maintenance page or a broken reply is no success.
    is_page = is_unwanted_page(reply, tool.endpoint.accept, label_suffices=True)
    if tool.endpoint.success and (is_page or is_json):
        return f"HTTP {reply.status}, but the reply is not JSON, so success is unconfirmed."
    return None


def _declares_data(tool: Tool) -> bool:
    """JSON by its media type, or under any type a JSON structure or no body at all."""
    accept, schema = tool.endpoint.accept if tool.endpoint else "", tool.reply or {}
    if accept == "*/*":
        return "properties" in schema or "items" in schema or schema == NO_CONTENT
    return "json" in accept


def is_unwanted_page(reply: Reply, accept: str, label_suffices: bool = False) -> bool:
    """Whether a web page came in place of the data. An attached page is a file like any other."""
    is_labelled = reply.media_type.endswith(_HTML_TYPES)
    # Under text/plain, a page is more likely a file's source.
    may_be_page = is_labelled or "json" in reply.media_type or not reply.media_type
    if not may_be_page or "html" in accept or reply.is_attachment:
        return False
    start = replace(reply, body=reply.body[:4096])
    if not start.is_text:
        return False
    if is_labelled:
        # Express and PHP label even a bare "OK" as HTML, so the label alone proves nothing.
        return label_suffices or bool(_TAG.search(start.utf8))
    return bool(_HTML_DOCUMENT.match(start.utf8))


def _reported_failure(reply: Reply, tool: Tool) -> str | None:
    rule = tool.endpoint and tool.endpoint.success
    if not rule or reply.raw_json is None or reply.raw_json.kind != "object":
        return None
    found = reply.field(rule.field)
    if any(jsontext.same(found, each) for each in rule.values):
        return None
    shown = "missing" if found is jsontext.MISSING else jsontext.dumps(found)[:200]
    return f"The API reported a failure under HTTP {reply.status}: {rule.field} is {shown}."
