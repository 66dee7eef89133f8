"""A small, in-memory Rentals API. Like some real ones, it answers failures with HTTP 200.

Run it alone with `python backend.py [PORT]`.
"""

from __future__ import annotations

import json
import re
import sys
import threading
import uuid
from collections.abc import Callable
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, unquote

Json = Any
TOKENS = {"demo-read-token": ["read"], "demo-write-token": ["read", "write"]}


class Failure(Exception):
    """Its arguments are the error code and the message."""


def _reservation(code: str, home: int, check_in: str, check_out: str, guest: Json) -> Json:
    dates = {"check_in": check_in, "check_out": check_out}
    return {"code": code, "status": "confirmed", "property_id": home, **dates, "guest": guest}


def _nights(given: Json) -> list[str]:
    first, last = date.fromisoformat(given["from"]), date.fromisoformat(given["to"])
    return [str(first + timedelta(n)) for n in range(min((last - first).days + 1, 366))]


def _page(items: list[Json], given: Json) -> list[Json]:
    return items[int(given.get("offset", 0)) :][: int(given.get("limit", 20))]


def _find(items: list[Json], key: str, wanted: str) -> Json:
    for item in items:
        if str(item[key]) == wanted:
            return item
    raise Failure(404, f"Nothing has the {key} {wanted}.")


class Rentals:
    def __init__(self) -> None:
        self.properties = [
            {"id": 1, "title": "Harbour loft", "city": "Lisbon", "max_guests": 2},
            {"id": 2, "title": "Pine cabin", "city": "Tromsø", "max_guests": 6},
        ]
        self.reservations = [
            _reservation("R-1001", 1, "2027-03-05", "2027-03-08", {"name": "Mina Okafor"}),
            _reservation("R-1002", 2, "2027-03-12", "2027-03-14", {"name": "Jonas Berg"}),
        ]
        self.payments = {"R-1001": [{"amount": 420}], "R-1002": [{"amount": 280}]}
        self.reviews = [{"id": 1, "rating": 3, "text": "Lovely view, noisy street."}]
        self.messages: dict[str, list[Json]] = {}
        self.cleanings: list[Json] = []
        self.reports: list[Json] = []
        self.prices: dict[tuple[str, str], float] = {}
        self.blocked: set[tuple[str, str]] = set()
        self.booked_by_key: dict[str, Json] = {}

    def routes(self) -> dict[str, Callable[..., Json]]:
        """A handler takes the query and body as one dict, then the path's values."""
        return {
            "GET /properties": lambda given: _page(
                [each for each in self.properties if given.get("city") in (None, each["city"])],
                given,
            ),
            "GET /properties/*": lambda _, home: self.home(home),
            "PATCH /properties/*": lambda given, home: self.change(self.home(home), given),
            "GET /properties/*/calendar": self.calendar,
            "PUT /properties/*/prices": lambda given, home: self.prices.update(
                {(home, night): given["price"] for night in _nights(given)}
            ),
            "POST /properties/*/blocks": lambda given, home: self.blocked.update(
                (home, night) for night in _nights(given)
            ),
            "GET /reservations": self.search,
            "POST /reservations": self.book,
            "GET /reservations/*": lambda _, code: self.booking(code),
            "PATCH /reservations/*": lambda given, code: self.change(self.booking(code), given),
            "POST /reservations/*/cancel": lambda _, code: self.move(code, "cancelled"),
            "POST /reservations/*/check-in": lambda _, code: self.move(code, "checked_in"),
            "GET /reservations/*/payments": lambda _, code: self.log(self.payments, code),
            "POST /reservations/*/refunds": self.refund,
            "GET /reservations/*/messages": lambda _, code: self.log(self.messages, code),
            "POST /reservations/*/messages": lambda given, code: self.log(
                self.messages, code
            ).append({"sender": "host", "text": given["text"]}),
            "GET /reviews": lambda given: _page(
                [r for r in self.reviews if r["rating"] <= int(given.get("max_rating", 5))], given
            ),
            "POST /reviews/*/reply": lambda given, review: self.change(
                _find(self.reviews, "id", review), {"reply": given["text"]}
            ),
            "POST /reports": self.start_report,
            "GET /reports/*": lambda _, number: self.report(number),
            "GET /cleanings": lambda given: _page(self.cleanings, given),
            "POST /cleanings": self.schedule,
            "DELETE /cleanings/*": lambda _, cleaning: self.cleanings.remove(
                _find(self.cleanings, "id", cleaning)
            ),
        }

    def home(self, number: str) -> Json:
        return _find(self.properties, "id", number)

    def booking(self, code: str) -> Json:
        return _find(self.reservations, "code", code)

    def change(self, item: Json, fields: Json) -> Json:
        item.update(fields)
        return item

    def log(self, logs: dict[str, list[Json]], code: str) -> list[Json]:
        return logs.setdefault(self.booking(code)["code"], [])

    def is_free(self, home: str, night: str) -> bool:
        stays = (r for r in self.reservations if r["status"] != "cancelled")
        taken = (
            r["check_in"] <= night < r["check_out"] for r in stays if str(r["property_id"]) == home
        )
        return not any(taken) and (home, night) not in self.blocked

    def calendar(self, given: Json, home: str) -> Json:
        self.home(home)
        return [
            {"date": n, "free": self.is_free(home, n), "price": self.prices.get((home, n), 140)}
            for n in _nights(given)
        ]

    def search(self, given: Json) -> Json:
        found = [
            each
            for each in self.reservations
            if given.get("guest", "").lower() in each["guest"]["name"].lower()
            and given.get("status") in (None, each["status"])
            and given.get("property_id") in (None, str(each["property_id"]))
            and each["check_in"] >= given.get("arrives_from", "")
        ]
        return _page(found, given)

    def book(self, given: Json) -> Json:
        key = given.get("idempotency_key") or str(uuid.uuid4())
        if key not in self.booked_by_key:
            home, first, last = (
                self.home(str(given["property_id"])),
                given["check_in"],
                given["check_out"],
            )
            if not all(
                self.is_free(str(home["id"]), n) for n in _nights({"from": first, "to": last})[:-1]
            ):
                raise Failure(409, "Those nights are taken.")
            code = f"R-{1001 + len(self.reservations)}"
            self.booked_by_key[key] = _reservation(code, home["id"], first, last, given["guest"])
            self.reservations.append(self.booked_by_key[key])
        return self.booked_by_key[key]

    def move(self, code: str, status: str) -> Json:
        if self.booking(code)["status"] != "confirmed":
            raise Failure(409, f"{code} is already {self.booking(code)['status']}.")
        return self.change(self.booking(code), {"status": status})

    def refund(self, given: Json, code: str) -> None:
        payments = self.log(self.payments, code)
        if given["amount"] > sum(each["amount"] for each in payments):
            raise Failure(422, "That is more than was paid.")
        payments.append({"amount": -given["amount"]})

    def start_report(self, given: Json) -> Json:
        self.reports.append(
            {"id": len(self.reports) + 1, "month": given["month"], "state": "running"}
        )
        return self.reports[-1]

    def report(self, number: str) -> Json:
        """A real API would work on it in the background. Here it is ready when first asked for."""
        report = _find(self.reports, "id", number)
        stays = (r["code"] for r in self.reservations if r["check_in"].startswith(report["month"]))
        earnings = sum(each["amount"] for code in stays for each in self.payments.get(code, []))
        return self.change(report, {"state": "ready", "earnings": earnings})

    def schedule(self, given: Json) -> Json:
        self.cleanings.append(
            {"id": 1 + max((c["id"] for c in self.cleanings), default=0), **given}
        )
        return self.cleanings[-1]


class Backend(ThreadingHTTPServer):
    def __init__(self, port: int = 0, log: Callable[[str], object] = print) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.rentals, self.tokens, self.log = Rentals(), dict(TOKENS), log
        self._one_at_a_time = threading.Lock()

    def answer(self, method: str, path: str, token: str, given: Json) -> Json:
        if token not in self.tokens:
            raise Failure(401, "Unknown token.")
        if method != "GET" and "write" not in self.tokens[token]:
            raise Failure(403, "This token is read-only.")
        if path == "/account":
            return {"name": "Demo host", "scopes": self.tokens[token]}
        for route, handler in self.rentals.routes().items():
            if match := re.fullmatch(route.replace("*", "([^/]+)"), f"{method} {path}"):
                with self._one_at_a_time:
                    return handler(given, *map(unquote, match.groups()))
        raise Failure(404, "No such endpoint.")


class _Handler(BaseHTTPRequestHandler):
    server: Backend

    def respond(self) -> None:
        path, _, query = self.path.removeprefix("/v1").partition("?")
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        reply: Json = {"request_id": f"req-{uuid.uuid4().hex[:8]}", "error_code": 0}
        try:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            given = {**dict(parse_qsl(query)), **json.loads(body or "{}")}
            if key := self.headers.get("Idempotency-Key"):
                given["idempotency_key"] = key
            reply["data"] = self.server.answer(self.command, path, token, given)
        except Failure as failure:
            reply["error_code"], reply["error_msg"] = failure.args
        except (ValueError, KeyError) as error:
            reply["error_code"], reply["error_msg"] = 400, f"Bad request: {error}"
        self.server.log(f"{reply['request_id']} {self.command} {self.path} {reply['error_code']}")
        content = json.dumps(reply).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond

    def log_message(self, format: str, *args: Any) -> None:
        """`respond` logs, with the request's id."""


if __name__ == "__main__":
    backend = Backend(int(sys.argv[1]) if sys.argv[1:] else 8080)
    print(f"Serving {backend.url}; the tokens are {' and '.join(TOKENS)}")
    backend.serve_forever()
