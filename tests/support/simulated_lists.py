"""Seeded APIs that combine the habits of real ones. Each knows its true list.

`python -m tests.support.simulated_lists FIRST LAST` measures those seeds.
"""

import json
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

from .api import Answer, Api
from .documents import INTEGER, document, operation, parameter
from .projects import generate

RULES = {
    "page_from_0": {"style": "page", "argument": "page", "first": 0},
    "page_stated_0": {"style": "page", "argument": "page"},
    "page_from_1": {"style": "page", "argument": "page", "first": 1},
    "offset": {"style": "offset", "argument": "offset"},
    "cursor": {"style": "cursor", "argument": "cursor", "next": "next"},
    "last_id": {"style": "last_id", "argument": "after"},
    "next_url": {"style": "next_url", "next": "next"},
    "link": {"style": "next_url", "next_header": "Link"},
}
PARAMETERS = [parameter(name, schema=INTEGER) for name in ("offset", "after", "limit")]
SPEC = document(
    {
        f"GET /{name}": operation(
            name,
            *PARAMETERS,
            parameter("page", schema=INTEGER | ({"minimum": 0} if "stated" in name else {})),
            parameter("cursor"),
            pagination={**rule, "items": "data"},
        )
        for name, rule in RULES.items()
    }
)
FAILURES = [
    Answer({"message": "no"}, 403),
    Answer({"message": "no"}, 500),
    Answer({"error": "rate limited"}),
    Answer(""),
    Answer("<html>Back soon</html>", headers={"Content-Type": "text/html"}),
]


class SimulatedList:
    """One API. What leaves no trace in its replies is not drawn, since no client could know."""

    def __init__(self, seed):
        draw = random.Random(seed)

        def chance(share):
            return draw.random() < share

        self.tool = draw.choice(list(RULES))
        style = RULES[self.tool]["style"]
        self.counts = counts = style in ("page", "offset")
        self.cap = draw.choice([2, 3, 5, 10, 20])
        self.limit = draw.choice([None, None, self.cap, 100])
        self.size = self.cap
        length = draw.choice([0, 1, self.cap, self.cap * 3, *[draw.randrange(self.cap * 6)] * 4])
        self.rows = list(range(100, 100 + length))
        self.has_ids = style == "last_id" or chance(0.8)
        self.all_equal = not self.has_ids and chance(0.3)
        self.signs = not self.all_equal and chance(0.3)
        self.total = draw.choice([None, None, "body", "nested", "header"])
        self.lie = draw.choice([*[None] * 7, "page", "low", "high"]) if self.total else None
        self.is_honest = is_honest = bool(self.total and not self.lie)
        self.has_flag, self.echoes = chance(0.25), counts and chance(0.3)
        self.has_page_count = style == "page" and chance(0.2)
        self.first = int(chance(0.6) if self.tool.endswith("0") else not is_honest or chance(0.9))
        self.below_first = draw.choice(["first", "first", "everything", "empty", 400])
        self.below_first = "first" if self.all_equal else self.below_first
        self.past_the_end = draw.choice(["empty", "empty", "empty", 400, 404, "last"])
        self.always_points_on, self.wrong_origin = chance(0.1), chance(0.3)
        self.gives_urls, self.includes_cursor = chance(0.2), chance(0.1)
        self.hidden = set()
        if style != "last_id" and chance(0.15):
            start = draw.randrange(100 + (not is_honest), 102 + length)
            self.hidden = {*range(start, start + self.cap), *draw.sample(self.rows, length // 8)}
        self.trouble = draw.choice(
            [*[None] * 12, "fails", "fails", "ignores", "window", "insert", "delete", "reorder"]
        )
        if self.trouble in ("window", "delete", "reorder") and not (is_honest and self.has_ids):
            self.trouble = None
        if self.trouble in ("insert", "ignores") and not (self.has_ids or is_honest):
            self.trouble = None
        if self.trouble == "ignores" and self.lie and self.cap < 10:
            self.trouble = None
        self.trouble_at, self.failure = draw.randrange(2, 5), draw.choice(FAILURES)
        self.requests, self.before = 0, self._visible()

    def _visible(self):
        return [0 if self.all_equal else n for n in self.rows if n not in self.hidden]

    @property
    def arguments(self):
        return {"_all_pages": True, **({"limit": self.limit} if self.limit else {})}

    def is_the_list(self, numbers):
        """As it was at the start, or at the end."""
        if self.trouble == "reorder":
            return sorted(numbers) == self.before
        return numbers in (self.before, self._visible())

    def __call__(self, request, _):
        self.requests += 1
        if self.requests == self.trouble_at:
            if self.trouble == "fails":
                return self.failure
            self._change()
        start = self._start({} if self.trouble == "ignores" else request.query)
        size = self.size
        if start is None or start < 0:
            if start is not None and self.below_first == 400:
                return Answer({"detail": "Invalid page."}, 400)
            if start is not None and self.below_first == "empty":
                return self._page(0, 0)
            start, size = 0, len(self.rows) if self.below_first == "everything" else size
        if self.counts and start and start >= len(self.rows):
            if self.past_the_end in (400, 404):
                return Answer({"detail": "Invalid page."}, self.past_the_end)
            if self.past_the_end == "last" and self.tool != "offset":
                start = max(len(self.rows) - 1, 0) // size * size
        return self._page(start, size)

    def _change(self):
        if self.trouble == "insert":
            self.rows.insert(0, 99)
        elif self.trouble == "delete":
            del self.rows[:1]
        elif self.trouble == "reorder":
            self.rows.reverse()

    def _start(self, query):
        if self.tool.startswith("page"):
            return (int(query["page"]) - self.first) * self.size if "page" in query else None
        if "after" in query:
            later = [at for at, n in enumerate(self.rows) if n == int(query["after"])]
            return later[0] + (not self.includes_cursor) if later else len(self.rows)
        return int(query.get("offset") or query.get("cursor", "at0")[2:])

    def _page(self, start, size):
        served = self.rows[: self.cap * 2] if self.trouble == "window" else self.rows
        items = [self._item(n) for n in served[start : start + size] if n not in self.hidden]
        end, body, headers = start + size, {"data": items}, {}
        has_more = end < len(served)
        lies = {"page": len(items), "low": len(self.rows) // 2, "high": len(self.rows) + 7}
        total = lies.get(self.lie, len(self.rows))
        if self.total == "header":
            headers["X-Total-Count"] = total
        elif self.total:
            body |= {"total_count": total} if self.total == "body" else {"meta": {"total": total}}
        if self.has_flag:
            body["has_more"] = has_more
        if self.has_page_count:
            body["total_pages"] = -(-len(self.rows) // self.size)
        if self.echoes and self.tool == "offset":
            body |= {"offset": start, "limit": self.size}
        elif self.echoes:
            body |= {"page": start // self.size + self.first, "per_page": self.size}
        points_on = has_more or self.always_points_on
        url = f"{'http://127.0.0.1:9' * self.wrong_origin}/{self.tool}?cursor=at{end}"
        if self.tool == "link":
            headers["Link"] = f'</link>; rel="first"{f", <{url}>; rel=next" * points_on}'
        elif self.tool in ("cursor", "next_url"):
            token = url if self.gives_urls or self.tool == "next_url" else f"at{end}"
            body["next"] = token if points_on else None
        return Answer(body, headers=headers)

    def _item(self, number):
        item = {"n": 0} if self.all_equal else {"n": number, "name": f"row {number}"}
        item |= {"id": number} if self.has_ids else {}
        return item | ({"url": f"/files?expires={self.requests}"} if self.signs else {})


def verdict(client, api, seed):
    """One of: whole, wrongly doubted, rightly doubted, wrong."""
    api.reset()
    api.default = simulated = SimulatedList(seed)
    result = client.call(simulated.tool, **simulated.arguments, _select="data[].n")
    says_whole = not result.failed and "These are all" in result.text
    is_the_list = result.body.startswith("[") and simulated.is_the_list(json.loads(result.body))
    if says_whole:
        return "whole" if is_the_list else "wrong"
    return "wrongly doubted" if is_the_list else "rightly doubted"


def is_sound(simulated):
    """Whether the API's counts are true, and nothing goes wrong while it is read."""
    return not (simulated.trouble or simulated.lie in ("low", "high") or simulated.hidden)


def measure(seeds):
    with (
        tempfile.TemporaryDirectory() as folder,
        Api() as api,
        generate(Path(folder), SPEC).stdio(api) as client,
    ):
        verdicts = {seed: verdict(client, api, seed) for seed in seeds}
    print("All APIs:", Counter(verdicts.values()))
    print("Sound APIs:", Counter(v for k, v in verdicts.items() if is_sound(SimulatedList(k))))
    print("Wrong:", [seed for seed, each in verdicts.items() if each == "wrong"])


if __name__ == "__main__":
    measure(range(int(sys.argv[1]), int(sys.argv[2]) + 1))
