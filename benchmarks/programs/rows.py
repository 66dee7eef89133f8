"""An API of long lists. Usage: PORT

`/ANYTHING?rows=N` answers N rows of 145 bytes, and `&pages=P&page=K` the Kth of P such pages.
Each row has a token. They count up, or with a large odd `&spread=S` look random, as real ones do.
"""

import json
import sys
from functools import cache

from aiohttp import web


@cache
def page_of(rows: int, pages: int, page: int, spread: int) -> bytes:
    numbers = range((page - 1) * rows, page * rows if page <= pages else 0)
    items = [
        {
            "id": 1_000_000 + n,
            "name": f"row {n:06}",
            "owner": {
                "name": "Mina Okafor",
                "token": f"secret-{pow(2 * n + 1, spread, 2**64):016x}",
            },
            "tags": ["quiet", "sea", "garden"],
        }
        for n in numbers
    ]
    return json.dumps({"total": rows * pages, "items": items}).encode()


async def answer(request: web.Request) -> web.Response:
    body = page_of(
        *(int(request.query.get(name, 1)) for name in ("rows", "pages", "page", "spread"))
    )
    return web.Response(body=body, content_type="application/json")


app = web.Application()
app.router.add_get("/{path:.*}", answer)
web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), access_log=None, print=None)
