"""The `list` and `call` commands, for trying the server without a client."""

from __future__ import annotations

import sys

from . import jsontext
from .callers import LOCAL, Visit
from .calls import Calls
from .catalog import Json, Tool
from .confirmation import Person
from .errors import Invalid, Refused
from .project import Project
from .store import MemoryStore


def list_tools(project: Project) -> None:
    tools = Calls(project, MemoryStore()).registry.visible(LOCAL)
    width = max((len(tool.name) for tool in tools), default=0)
    for tool in tools:
        kind = "confirm" if tool.requires_confirmation else "read" if tool.read_only else "write"
        print(f"{tool.name:{width}}  {kind:7}  {tool.title}")


async def call_tool(project: Project, name: str, text: str, dry_run: bool) -> int:
    given = jsontext.loads(text)
    if not isinstance(given, dict):
        raise Invalid("""The arguments must be a JSON object, such as '{"id": 1}'.""")
    calls = Calls(project, MemoryStore())
    tool = calls.registry.find(name, LOCAL)
    if dry_run:
        await _show_request(calls, tool, given)
        return 0

    async def ask(question: str) -> bool:
        if not sys.stdin.isatty():
            raise Refused(
                f"{tool.name} needs confirmation. Run this in a terminal, or "
                f"set {project.catalog.prefix}CONFIRM=client."
            )
        print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
        return sys.stdin.readline().strip().lower() in ("y", "yes")

    try:
        result = await calls.call(tool, given, Visit(), Person(ask=ask))
    finally:
        await calls.upstream.close()
    if result.first:
        shown = result.first.get("text", f"({result.media_type}, not shown)")
        print(shown, file=sys.stdout if result.status else sys.stderr)
    for note in result.notes:
        print(note, file=sys.stderr)
    return int(result.is_error)


async def _show_request(calls: Calls, tool: Tool, given: dict[str, Json]) -> None:
    arguments = (await calls.prepare(tool, given, LOCAL)).action.arguments
    if tool.endpoint is None:
        print(f"{tool.name}({jsontext.dumps(arguments)}) is written in Python, and was not run.")
        return
    # The stand-in lets a request be seen before any credential is set.
    signed = calls.upstream.credentials.secrets or tool.endpoint.anonymous
    request = calls.upstream.preview(tool, arguments, None if signed else "stand-in")
    print(request.method, request.url)
    for name, value in request.all_headers().items():
        print(f"{name}: {value}")
    if request.body is not None:
        print(f"\n{request.body.decode(errors='backslashreplace')}")
