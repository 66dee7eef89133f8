"""The floor: the SDK and aiohttp, relaying one read with no checks. Usage: API_URL PORT"""

import sys
from functools import cache
from typing import Any

import aiohttp
import uvicorn
from mcp.server.lowlevel import Server

session = cache(aiohttp.ClientSession)


async def relay(_: Any, params: Any) -> Any:
    async with session().get(f"{sys.argv[1]}/reservations", params=params.arguments) as reply:
        text = (await reply.read()).decode()
    return {"resultType": "complete", "content": [{"type": "text", "text": text}]}


server = Server("floor", on_call_tool=relay, get_tool_input_schema=lambda name: None)
app = server.streamable_http_app(stateless_http=True)
uvicorn.run(app, port=int(sys.argv[2]), log_level="warning", access_log=False)
