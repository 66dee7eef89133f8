"""Gives a brief view what it needs from the call: the API's addresses, and the masks."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from ..catalog.model import Tool
from ..masks.replies import masked
from ..results.brief.view import brief_of, may_be_brief
from ..results.presenter import Briefing
from ..upstream.client import Upstream
from ..values.caller import RequestContext
from ..values.reply import Reply


def briefing_for(
    tool: Tool, reply: Reply, upstream: Upstream, context: RequestContext
) -> Briefing | None:
    if not tool.brief or tool.endpoint is None or not may_be_brief(reply.body, tool):
        return None

    def mask(decoded: Reply) -> Reply:
        decoded = replace(decoded, credentials=reply.credentials | upstream.credentials.secrets)
        return masked(upstream.redacted(decoded), tool, context.masked_values)

    # Behind a proxy, the API's links still name the host in its document.
    servers = (upstream.addresses.base_url(tool.endpoint.server), tool.endpoint.server)
    origins = ("/".join(each.split("/")[:3]) + "/" for each in servers if "://" in each)
    return partial(brief_of, tool=tool, origins=("/", *origins), mask=mask)
