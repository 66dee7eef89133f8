"""The time and memory of `xmcpgen generate`."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path

from .figures import Usage, paired, ratios, report
from .processes import RENTALS, generating, peer
from .starting import first_list

ROUNDS = 3
FEW_OPERATIONS = 500


def measure_generation(corpus: Path, peer_python: str, work: Path) -> None:
    github, out = corpus / "github.json", work / "generated"
    (rentals,) = paired(ROUNDS, _run(RENTALS, work / "small"))
    report("generate, the rentals example", _seconds(rentals), "s", 3)
    (qdrant,) = paired(ROUNDS, _run(corpus / "qdrant.json", work / "ordinary", "--all"))
    report("generate --all, Qdrant's 69 tools", _seconds(qdrant), "s", 3)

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

    (reworded,) = paired(ROUNDS, _rewording(github, out, work / "reworded.json"))
    report("generate with one description changed, GitHub", _seconds(reworded), "s")

    sizes = (FEW_OPERATIONS, 10 * FEW_OPERATIONS)
    few, many = paired(1, *(_run(_made_up(n, work), work / f"of{n}", "--all") for n in sizes))
    report(f"generate --all, {sizes[1]} made-up operations", _seconds(many), "s")
    report(f"  time / that of {sizes[0]}", ratios(_seconds(many), _seconds(few)), at_most=12)
    report(f"  memory / that of {sizes[0]}", ratios(_megabytes(many), _megabytes(few)), at_most=12)


def _run(spec: Path, out: Path, *flags: str, fresh: bool = True) -> Callable[[], Usage]:
    def measure() -> Usage:
        if fresh:
            shutil.rmtree(out, ignore_errors=True)
        usage = generating(spec, out, *flags).usage()
        assert (out / "TOOLS.md").exists()
        return usage

    return measure


def _rewording(github: Path, out: Path, file: Path) -> Callable[[], Usage]:
    document = json.loads(github.read_bytes())

    def measure() -> Usage:
        operation = document["paths"]["/issues"]["get"]
        operation["description"] = f"Reworded. {operation['description']}"
        file.write_text(json.dumps(document))
        return _run(file, out, "--all", fresh=False)()

    return measure


def _seconds(runs: list[Usage]) -> list[float]:
    return [seconds for seconds, _ in runs]


def _megabytes(runs: list[Usage]) -> list[float]:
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
