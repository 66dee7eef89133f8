"""The time and memory of what a server does with replies, short and long, on stdio."""

import json
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen

from .figures import Usage, paired, ratios, report, report_usage
from .messages import request
from .processes import PROGRAMS, Program, ours, watched_megabytes

ROUNDS = 3
ROWS = {"1.4 kB": 10, "2.9 MB": 20_000, "29 MB": 200_000}
PAGED = {"pagination": {"style": "page", "argument": "page", "first": 1, "items": "items"}}
MASKS = {"masked": "items.owner.token", "deeply_masked": "**.token", "by_name": "default"}
TOOLS = {
    "plain": {"select": True, "mask": []},
    "paged": PAGED,
    **{tool: {} if path == "default" else {"mask": [path]} for tool, path in MASKS.items()},
}


class Session:
    """A server that has been started, and whose API has nothing left to prepare."""

    def __init__(self, process: Popen[bytes]) -> None:
        self._process = process

    def call(self, tool: str, expected: str, **arguments: object) -> str:
        message = request("tools/call", name=tool, arguments=arguments)
        self._process.stdin.write(json.dumps(message).encode() + b"\n")
        self._process.stdin.flush()
        result = json.loads(self._process.stdout.readline())["result"]
        text = "\n".join(block["text"] for block in result["content"])
        assert not result.get("isError") and expected in text, text[-1000:]
        return text

    def measure(self, tool: str, expected: str, **arguments: object) -> Usage:
        def seconds() -> float:
            began = time.perf_counter()
            self.call(tool, expected, **arguments)
            return time.perf_counter() - began

        with ThreadPoolExecutor() as pool:
            calling = pool.submit(seconds)
            megabytes = watched_megabytes(self._process.pid, until=calling.done)
        return Usage(calling.result(), megabytes)


Job = Callable[[Session], Usage]


def measure_masks(_: Path, __: str, work: Path) -> None:
    with _measuring(work) as measure:
        replies = {size: {"rows": rows} for size, rows in ROWS.items()}
        replies["29 MB with random tokens"] = {"rows": ROWS["29 MB"], "spread": 65537}
        for size, arguments in replies.items():
            plain, *masked = measure(
                _call("plain", "secret-", **arguments),
                *(_call(tool, '"token":"[', **arguments) for tool in MASKS),
            )
            report_usage(f"A reply of {size}, unmasked", plain, "ms")
            for path, runs in zip(MASKS.values(), masked, strict=True):
                report_usage(f"A reply of {size}, masked by {path}", runs, "ms")
                times = ([each.seconds for each in usages] for usages in (runs, plain))
                report("  time / that of the unmasked", ratios(*times))


def measure_pages(_: Path, __: str, work: Path) -> None:
    with _measuring(work) as measure:
        for pages, rows in ((3, 10), (190, 100), (190, 1000)):
            whole = f"all {pages * rows} items"
            (runs,) = measure(_call("paged", whole, rows=rows, pages=pages, _all_pages=True))
            report_usage(f"_all_pages, {pages} pages of {rows} rows", runs, "ms")


def measure_reading(_: Path, __: str, work: Path) -> None:
    with _measuring(work) as measure:
        for size, rows in {"72 kB": 500, "29 MB": ROWS["29 MB"]}.items():
            last = f"row {rows - 1:06}"
            ways = {
                "the last part": {"path": "items", "offset": -100},
                "find": {"path": "items", "find": last},
                "_select": {"_select": "items[-1].name"},
            }
            measured = measure(*(partial(_read, rows, last, each) for each in ways.values()))
            for way, runs in zip(ways, measured, strict=True):
                report_usage(f"read_result of {size}, {way}", runs, "ms")


def measure_scripts(_: Path, __: str, work: Path) -> None:
    count = "len((await api.plain(rows={}))['items'])".format
    scripts = {
        "with no call": ("6 * 7", 42),
        "that reads 1.4 kB": (count(10), 10),
        "that reads 2.9 MB": (count(20_000), 20_000),
        "that reads 190 pages, 27 MB": (
            "total = 0\n"
            "async for page in api.pages(api.paged, rows=1000, pages=190):\n"
            "    total += len(page['items'])\n"
            "total",
            190_000,
        ),
        "that makes 400 calls": (
            "import asyncio\nlen(await asyncio.gather(*[api.plain(rows=10) for _ in range(400)]))",
            400,
        ),
    }
    with _measuring(work, tool_mode="code", search_model="off") as measure:
        for name, (code, value) in scripts.items():
            (runs,) = measure(_call("run_script", str(value), code=code))
            report_usage(f"A script {name}", runs, "ms")


def _call(tool: str, expected: str, **arguments: object) -> Job:
    return lambda session: session.measure(tool, expected, **arguments)


def _read(rows: int, expected: str, arguments: dict[str, object], session: Session) -> Usage:
    cut = session.call("plain", '"result":', rows=rows)
    handle = json.loads(cut[cut.rindex("{") :])["result"]
    return session.measure("read_result", expected, result=handle, **arguments)


@contextmanager
def _measuring(work: Path, **settings: str) -> Iterator[Callable[..., list[list[Usage]]]]:
    """Each run has a server of its own, since a process's peak memory never falls."""
    with Program([sys.executable, f"{PROGRAMS}/rows.py"]).listening() as (_, api):
        server = ours(_document(work), work / "results", "--all", base_url=api, **settings)

        def run(job: Job) -> Usage:
            with server.start(stdin=PIPE, stdout=PIPE, stderr=DEVNULL) as process:
                session = Session(process)
                _warm_up(session, scripts=bool(settings))
                return job(session)

        def measure(*jobs: Job) -> list[list[Usage]]:
            # The API builds each reply the first time that it is asked for it.
            run(jobs[0])
            return paired(ROUNDS, *(partial(run, job) for job in jobs))

        yield measure


def _warm_up(session: Session, scripts: bool) -> None:
    """A server imports some libraries on first use, which is no part of these figures."""
    if scripts:
        session.call("run_script", "row 0", code="await api.plain(rows=1)")
    else:
        session.call("plain", "row 0", rows=1, _select="items")


def _document(work: Path) -> Path:
    parameters = [
        {"name": name, "in": "query", "schema": {"type": "integer"}}
        for name in ("rows", "pages", "page", "spread")
    ]
    common = {"parameters": parameters, "responses": {"200": {"description": "Rows."}}}
    paths = {
        f"/{tool}": {"get": {"operationId": tool, "summary": "Lists rows", "x-mcp": keys, **common}}
        for tool, keys in TOOLS.items()
    }
    info = {"title": "Rows", "version": "1"}
    file = work / "rows.json"
    file.write_text(json.dumps({"openapi": "3.1.0", "info": info, "paths": paths}))
    return file
