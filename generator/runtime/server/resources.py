"""Serves reads as resources, under their tools' filters and scopes."""

from __future__ import annotations

from mcp.shared.uri_template import UriTemplate

from ..calls.pipeline import Pipeline
from ..catalog.model import Json, Tool
from ..errors import Outcome, ProtocolError, ToolError
from ..values.caller import Caller, RequestContext


class Resources:
    """The reads that are also served at a URI."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self._registry = pipeline, pipeline.registry
        self.served = [
            (tool, UriTemplate.parse(tool.resource))
            for tool in self._registry.exposed
            if tool.resource
        ]

    def listing(self, caller: Caller, templates: bool) -> list[Json]:
        return [
            {
                "uriTemplate" if templates else "uri": tool.resource,
                "name": tool.name,
                "title": tool.title,
                "description": tool.description,
                **_media_type(tool),
            }
            for tool, template in self.served
            if bool(template.variable_names) == templates and self._registry.shows(tool, caller)
        ]

    def target(self, uri: Json, caller: Caller) -> tuple[Tool, dict[str, Json]] | None:
        # A fixed URI wins over a template that also matches it.
        for tool, template in sorted(self.served, key=lambda pair: len(pair[1].variable_names)):
            arguments = template.match(uri) if isinstance(uri, str) else None
            if arguments is not None:
                return (tool, dict(arguments)) if self._registry.lookup(tool.name, caller) else None
        return None

    async def read(self, uri: str, request_context: RequestContext) -> list[Json]:
        found = self.target(uri, request_context.caller)
        if found is None:
            raise ProtocolError(f"Unknown resource {uri[:200]}")
        result = await self._pipeline.call(*found, request_context, is_resource=True)
        result.sources = result.sources or [found[0].name]
        await self._pipeline.presenter(request_context.caller, result).fit()
        if result.is_error:
            message = "\n".join(block.get("text", "") for block in result.content)
            is_refused = result.outcome in (Outcome.INVALID, Outcome.REFUSED)
            error = (ProtocolError if is_refused or result.status == 404 else ToolError)(message)
            error.outcome = result.outcome
            raise error
        body: dict[str, Json] = result.first or {"text": ""}
        body = body.get("resource", body)
        blob = body.get("blob") or body.get("data")
        own = {"blob": blob} if blob else {"text": body["text"]}
        contents = [{"uri": uri, "mimeType": result.media_type or "text/plain", **own}]
        if notes := result.notes_text:
            contents.append({"uri": uri, "mimeType": "text/plain", "text": notes})
        return contents


def _media_type(tool: Tool) -> dict[str, str]:
    accept = tool.endpoint.accept if tool.endpoint else "*/*"
    return {} if "," in accept or "*" in accept else {"mimeType": accept}
