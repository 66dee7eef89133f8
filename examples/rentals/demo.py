"""Has the SDK's client page, wait for a report and cancel a booking. Usage: demo.py PROJECT"""

from __future__ import annotations

import asyncio
import json
import sys
import textwrap
import threading
from pathlib import Path
from typing import Any

from backend import Backend
from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult


async def agree(context: object, question: Any) -> ElicitResult:
    print(
        f"  The person is asked:\n{textwrap.indent(question.message, '  | ', bool)}\n  They agree."
    )
    return ElicitResult(action="accept", content={"confirm": True})


async def call(client: Client, tool: str, **arguments: object) -> Any:
    print(f"\n{tool} {json.dumps(arguments)}")
    result: Any = await client.call_tool(tool, arguments)
    print(f"  {'Failed' if result.is_error else 'Result'}: {result.content[0].text}")
    if result.is_error:
        raise SystemExit(1)
    return json.loads(result.content[0].text)["data"]


async def main(project: Path) -> None:
    backend = Backend(log=lambda line: print(f"  The API received: {line}"))
    threading.Thread(target=backend.serve_forever, daemon=True).start()
    environment = {
        "PYTHONPATH": str(project.resolve() / "src"),
        "RENTALS_MCP_BASE_URL": backend.url,
        "RENTALS_MCP_TOKEN": "demo-write-token",
    }
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "rentals_mcp"], env=environment
    )
    async with Client(server, elicitation_callback=agree) as client:
        print(f"\nThe server lists {len((await client.list_tools()).tools)} tools.")
        await call(client, "list_properties", limit=1, _all_pages=True)
        await call(client, "create_report", month="2027-03")
        (found,) = await call(client, "search_reservations", guest="Berg")
        await call(client, "cancel_reservation", code=found["code"], reason="guest_request")


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1])))
