"""The `list`, `call` and `prepare` commands, which work on the tools without a client."""

from __future__ import annotations

import sys

from ..calls.conditions import needs_confirmation
from ..calls.pipeline import Pipeline
from ..catalog.model import Json, Tool
from ..config.project import Project
from ..errors import DeclinedError, InvalidArgumentsError, RefusedError
from ..search.meaning import MeaningIndex
from ..store import MemoryStore
from ..values import jsontext
from ..values.caller import LOCAL, ConfirmationChannel, RequestContext


def list_tools(project: Project) -> None:
    tools = Pipeline(project, MemoryStore()).registry.visible(LOCAL)
    width = max((len(tool.name) for tool in tools), default=0)
    for tool in tools:
        kind = "confirm" if tool.requires_confirmation else "read" if tool.read_only else "write"
        print(f"{tool.name:{width}}  {kind:7}  {tool.title}")


async def call_tool(project: Project, name: str, text: str, dry_run: bool) -> int:
    given = jsontext.loads(text)
    if not isinstance(given, dict):
        raise InvalidArgumentsError("""The arguments must be a JSON object, such as '{"id": 1}'.""")
    pipeline = Pipeline(project, MemoryStore())
    tool = pipeline.registry.find(name, LOCAL)
    if dry_run:
        await _show_request(pipeline, tool, given)
        return 0

    async def ask(question: str) -> bool:
        if not sys.stdin.isatty():
            raise RefusedError(
                f"{tool.name} needs confirmation. Run this in a terminal, or "
                f"set {project.catalog.prefix}CONFIRM=client."
            )
        print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise DeclinedError("Nothing was done: you did not confirm.")
        return True

    try:
        result = await pipeline.call(tool, given, RequestContext(channel=ConfirmationChannel(ask)))
    finally:
        await pipeline.upstream.close()
    if result.first:
        shown = result.first.get("text", f"({result.media_type}, not shown)")
        print(shown, file=sys.stdout if result.status else sys.stderr)
    # Kept results end with this process, so the tool that reads them is of no use here.
    whole = f"Set {project.catalog.prefix}MAX_RESULT_CHARS=0 to see it all."
    hint = whole if result.is_cut or result.way_to_whole else None
    for note in filter(None, [*result.notes, hint, None if result.is_cut else result.way_on]):
        print(note, file=sys.stderr)
    return int(result.is_error)


async def _show_request(pipeline: Pipeline, tool: Tool, given: dict[str, Json]) -> None:
    arguments = (await pipeline.operations.prepare(tool, given, RequestContext())).arguments
    if tool.endpoint is None:
        print(f"{tool.name}({jsontext.dumps(arguments)}) is written in Python, and was not run.")
        return
    # With a stand-in credential, the request can be shown before a real one is set.
    signed = pipeline.upstream.credentials.secrets or tool.endpoint.anonymous
    request = pipeline.upstream.preview(tool, arguments, None if signed else "stand-in")
    print(request.method, request.url)
    for name, value in request.all_headers().items():
        print(f"{name}: {value}")
    if request.body is not None:
        print(f"\n{request.body.decode(errors='backslashreplace')}")
    if needs_confirmation(tool, arguments, pipeline.registry.definitions(tool)):
        print("A real call asks for confirmation first.", file=sys.stderr)
    if tool.merge:
        print(f"A real call adds the other fields, from {tool.merge.tool}.", file=sys.stderr)


def prepare(project: Project) -> None:
    """Leaves search mode nothing to fetch or embed when it starts."""
    catalog, model = project.catalog, project.settings.search_model
    if model == "off":
        print(f"{catalog.prefix}SEARCH_MODEL is off, so there is nothing to prepare.")
        return
    tools = [tool for tool in project.tools if not tool.internal]
    embedded, path = MeaningIndex(tools, model, catalog.command).wait_until_saved()
    print(
        f"Search is ready. Tools: {len(tools)}. Texts newly embedded: {embedded}. Vectors: {path}"
    )
