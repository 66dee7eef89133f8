"""The API behind every server: it answers JSON that quotes the request. Usage: PORT

That is 1 kB, or 80 kB at /tickets.
"""

import json
import sys

from aiohttp import web

GUEST = {"name": "Mina Okafor"}
BOOKING = {"status": "confirmed", "check_in": "2027-03-05", "check_out": "2027-03-08"}
DATA = [{"code": f"R-{n}", "property_id": n, "guest": GUEST, **BOOKING} for n in range(7)]


async def answer(request: web.Request) -> web.Response:
    return web.json_response({"error_code": 0, "request_id": request.path_qs, "data": DATA})


def user(number: int) -> dict[str, object]:
    links = {f"{name}_url": f"/users/{number}/{name}" for name in ("teams", "tickets", "events")}
    unset = dict.fromkeys(("location", "website", "language", "description"), "")
    flags = {f"may_{verb}": number % 2 == 0 for verb in ("read", "write", "invite", "remove")}
    named = {"id": number, "login": f"user{number}", "email": f"user{number}@acme.example"}
    return {**named, "url": f"/users/{number}", **links, **unset, **flags}


def ticket(number: int) -> dict[str, object]:
    return {
        "id": number,
        "url": f"/tickets/{number}",
        "title": f"Checkout fails for order {number}",
        "body": f"Order {number} fails when the coupon is applied. " * 5,
        "state": "open",
        "author": user(number % 5),
        "assignees": [user(number % 3), user(3 + number % 2)],
        "labels": [{"id": n, "name": f"area {n}", "color": "ee0701"} for n in range(number % 4)],
        "created_at": f"2027-03-05T10:{number:02}:00Z",
        **dict.fromkeys(("closed_at", "due_date", "milestone")),
    }


TICKETS = json.dumps([ticket(number) for number in range(59)], separators=(",", ":"))


async def tickets(request: web.Request) -> web.Response:
    text = f'{{"request_id":{json.dumps(request.path_qs)},"data":{TICKETS}}}'
    return web.json_response(text=text)


app = web.Application()
app.router.add_get("/tickets", tickets)
app.router.add_get("/{path:.*}", answer)
web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), access_log=None, print=None)
