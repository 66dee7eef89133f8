"""The server's CPU time for a call over HTTP."""

import asyncio
import json
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from subprocess import DEVNULL, PIPE
from urllib.parse import parse_qsl

import aiohttp

from .figures import paired, ratios, report
from .messages import call_headers, request
from .processes import PROGRAMS, RENTALS, Program, cpu_seconds, ours, peer

ROUNDS, CALLERS, CALLS_EACH = 9, 8, 100
BOOKINGS = {"status": "confirmed", "arrives_from": "2027-03-01"}, "limit"
ISSUES = {"state": "open", "sort": "created"}, "per_page"


def measure_calls(corpus: Path, peer_python: str, work: Path) -> None:
    with ExitStack() as running:
        _, api = running.enter_context(Program([sys.executable, f"{PROGRAMS}/api.py"]).listening())

        def measure(program: Program, *flags: str, **call: object) -> Callable[[], float]:
            pid, url = running.enter_context(program.listening(*flags))
            _milliseconds(pid, url, **call)
            return lambda: _milliseconds(pid, url, **call)

        http, search = ("--http", "--port"), {"tool": "search_reservations", "query": BOOKINGS}
        store = {"auth": "keys", "store_path": f"{work}/store.db", "rate_limit": "1000000/hour"}
        hosting = ours(RENTALS, work / "hosted", "--hosting", base_url=api, **store)
        key = hosting.start("keys", "add", "bench", stdout=PIPE, stderr=DEVNULL).stdout
        floor = Program([sys.executable, f"{PROGRAMS}/floor.py", api])
        us, fastmcp, relay, hosted = paired(
            ROUNDS,
            measure(ours(RENTALS, work / "rentals", base_url=api), *http, **search),
            measure(peer(peer_python, RENTALS, api), tool="listReservations", query=BOOKINGS),
            measure(floor, **search),
            measure(hosting, *http, **search, key=key.read().decode().strip()),
        )
        report("CPU per call: xmcpgen", us, "ms")
        report("CPU per call: FastMCP", fastmcp, "ms")
        report("CPU per call: the bare relay", relay, "ms")
        report("CPU per call: xmcpgen with keys, limits and audit", hosted, "ms")
        report("  xmcpgen / FastMCP", ratios(us, fastmcp))
        report("  xmcpgen / the bare relay", ratios(us, relay), at_most=1.15)

        github, issues = corpus / "github.json", {"tool": "issues_list", "query": ISSUES}
        few = ("--overlay", str(_twenty_tools(github, work / "twenty.json")))
        large, small = paired(
            ROUNDS,
            measure(ours(github, work / "github", "--all", base_url=api), *http, **issues),
            measure(ours(github, work / "twenty", *few, base_url=api), *http, **issues),
        )
        report("CPU per call: GitHub, all tools", large, "ms")
        report("  all tools / 20 tools", ratios(large, small), at_most=1.1)


def measure_brief(_: Path, peer_python: str, work: Path) -> None:
    """The document gives no schema, so FastMCP has nothing to validate."""
    page = {"name": "page", "in": "query", "schema": {"type": "integer"}}
    read = {
        "operationId": "tickets",
        "parameters": [page],
        "responses": {"200": {"description": "."}},
    }
    info, paths = {"title": "Tickets", "version": "1"}, {"/tickets": {"get": read}}
    document = {"openapi": "3.1.0", "info": info, "x-mcp": {"brief": True}, "paths": paths}
    (spec := work / "tickets.json").write_text(json.dumps(document))
    with ExitStack() as running:
        _, api = running.enter_context(Program([sys.executable, f"{PROGRAMS}/api.py"]).listening())
        brief = ours(spec, work / "brief", "--all", base_url=api).listening("--http", "--port")
        servers = map(running.enter_context, (brief, peer(peer_python, spec, api).listening()))
        runs = [
            partial(_milliseconds, *server, "tickets", ({}, "page"), holds=sign)
            for server, sign in zip(servers, ('"_rows"', '"milestone"'), strict=True)
        ]
        paired(1, *runs)  # To warm up.
        us, fastmcp = paired(ROUNDS, *runs)
    report("CPU for 80 kB: xmcpgen, in brief", us, "ms")
    report("CPU for 80 kB: FastMCP, passing it on", fastmcp, "ms")
    report("  xmcpgen / FastMCP", ratios(us, fastmcp), at_most=1)


def _twenty_tools(github: Path, overlay: Path) -> Path:
    paths = json.loads(github.read_bytes())["paths"]
    chosen = ["/issues", *(path for path in paths if "get" in paths[path])][:20]
    actions = [{"target": f"$.paths['{path}'].get", "update": {"x-mcp": True}} for path in chosen]
    overlay.write_text(json.dumps({"overlay": "1.0.0", "actions": actions}))
    return overlay


def _milliseconds(
    pid: int, url: str, tool: str, query: tuple, key: str = "", holds: str = ""
) -> float:
    headers = call_headers(tool) | ({"Authorization": f"Bearer {key}"} if key else {})
    fixed, counter = query

    async def caller(session: aiohttp.ClientSession) -> None:
        for number in range(CALLS_EACH):
            arguments = {**fixed, counter: number % 50 + 1}
            message = request("tools/call", name=tool, arguments=arguments)
            async with session.post(f"{url}/mcp", json=message, headers=headers) as response:
                result = (await response.json())["result"]
            body = json.loads(result["content"][0]["text"])
            # FastMCP wraps a body whose schema is an allOf.
            asked = body.get("result", body)["request_id"].partition("?")[2]
            assert not result.get("isError") and holds in result["content"][0]["text"], result
            assert dict(parse_qsl(asked)) == {k: str(v) for k, v in arguments.items()}, asked

    async def load() -> None:
        async with asyncio.timeout(300), aiohttp.ClientSession() as session:
            await asyncio.gather(*(caller(session) for _ in range(CALLERS)))

    before = cpu_seconds(pid)
    asyncio.run(load())
    return (cpu_seconds(pid) - before) * 1000 / (CALLERS * CALLS_EACH)
