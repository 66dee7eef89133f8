"""The time and memory of `xmcpgen generate`."""

import json
import shutil
import time
from collections.abc import Callable
from pathlib import Path

from .figures import paired, ratios, report
from .processes import RENTALS, SILENT, generator, peak_megabytes, peer
from .starting import first_list

ROUNDS = 5
FEW_OPERATIONS = 500


def measure_generation(corpus: Path, peer_python: str, work: Path) -> None:
    github, out = corpus / "github.json", work / "generated"
    (rentals,) = paired(ROUNDS, _run(RENTALS, work / "small"))
    report("generate, the rentals example", _seconds(rentals), "s", 2)

    def peers_start() -> float:
        return first_list(peer(peer_python, github)).seconds

    whole, fastmcp = paired(ROUNDS, _run(github, out, "--all"), peers_start)
    report("generate --all, GitHub", _seconds(whole), "s")
    report("  peak memory", _megabytes(whole), "MB", 1000)
    report("  generate / one start of FastMCP", ratios(_seconds(whole), fastmcp), at_most=2)

    again, check = paired(
        ROUNDS,
        _run(github, out, "--all", fresh=False),
        _run(github, out, "--all", "--check", fresh=False),
    )
    report("generate with nothing changed, GitHub", _seconds(again), "s", 2.5)
    report("generate --check with nothing changed, GitHub", _seconds(check), "s", 2.5)

    sizes = (FEW_OPERATIONS, 10 * FEW_OPERATIONS)
    few, many = paired(3, *(_run(_made_up(n, work), work / f"of{n}", "--all") for n in sizes))
    report(f"generate --all, {sizes[1]} made-up operations", _seconds(many), "s")
    report(f"  time / that of {sizes[0]}", ratios(_seconds(many), _seconds(few)), at_most=12)
    report(f"  memory / that of {sizes[0]}", ratios(_megabytes(many), _megabytes(few)), at_most=12)


def _run(spec: Path, out: Path, *flags: str, fresh: bool = True) -> Callable[[], tuple]:
    def measure() -> tuple[float, float]:
        if fresh:
            shutil.rmtree(out, ignore_errors=True)
        began, peaks = time.perf_counter(), {}
        process = generator(spec, out, *flags).start(**SILENT)
        while process.poll() is None:
            peaks |= peak_megabytes(process.pid)
            time.sleep(0.01)
        seconds = time.perf_counter() - began
        assert process.returncode == 0 and (out / "TOOLS.md").exists()
        return seconds, sum(peaks.values())

    return measure


def _seconds(runs: list[tuple]) -> list[float]:
    return [seconds for seconds, _ in runs]


def _megabytes(runs: list[tuple]) -> list[float]:
    return [megabytes for _, megabytes in runs]


def _made_up(operations: int, work: Path) -> Path:
    """Copies of the rentals document, each with paths, names and schemas of its own."""
    original = json.loads(RENTALS.read_bytes())
    whole = {key: original[key] for key in ("openapi", "info", "servers")}
    paths, components, made = {}, {}, 0
    while made < operations:
        text = json.dumps(original).replace('"#/components/', f'"#/components/{made}/')
        for section in original["components"]:
            text = text.replace(f"/{made}/{section}/", f"/{section}/C{made}")
        copy, mark = json.loads(text), f"C{made}"
        for section, named in copy["components"].items():
            components.setdefault(section, {}).update({mark + k: v for k, v in named.items()})
        for path, item in copy["paths"].items():
            for operation in (each for each in item.values() if "operationId" in each):
                operation.pop("x-mcp", None)
                operation["operationId"] += mark
                made += 1
            paths[f"/{mark}{path}"] = item
    file = work / f"made-up-{operations}.json"
    file.write_text(json.dumps({**whole, "paths": paths, "components": components}))
    return file
