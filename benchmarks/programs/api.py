"""The API behind every server: it answers 1 kB of JSON that quotes the request. Usage: PORT"""

import sys

from aiohttp import web

GUEST = {"name": "Mina Okafor"}
BOOKING = {"status": "confirmed", "check_in": "2027-03-05", "check_out": "2027-03-08"}
DATA = [{"code": f"R-{n}", "property_id": n, "guest": GUEST, **BOOKING} for n in range(7)]


async def answer(request: web.Request) -> web.Response:
    return web.json_response({"error_code": 0, "request_id": request.path_qs, "data": DATA})


app = web.Application()
app.router.add_get("/{path:.*}", answer)
web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), access_log=None, print=None)
