"""From starting a server on stdio to holding its tool list."""

import json
import time
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import NamedTuple

from .figures import Runs, paired, ratios, report
from .messages import request
from .processes import Program, ours, peak_megabytes, peer


class Start(NamedTuple):
    seconds: float
    megabytes: float
    list_megabytes: float
    tools: int


def first_list(program: Program) -> Start:
    began = time.perf_counter()
    process = program.start(stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
    try:
        process.stdin.write(json.dumps(request("tools/list")).encode() + b"\n")
        process.stdin.flush()
        line = process.stdout.readline()
        seconds, megabytes = time.perf_counter() - began, peak_megabytes(process.pid)[process.pid]
    finally:
        process.kill()
        process.wait()
    names = {tool["name"] for tool in json.loads(line)["result"]["tools"]}
    return Start(seconds, megabytes, len(line) / 1e6, len(names - {"read_result"}))


def measure_starts(corpus: Path, peer_python: str, work: Path) -> None:
    _compare("GitHub", corpus / "github.json", peer_python, work, rounds=3, share=1 / 6, most=150)
    _compare("Stripe", corpus / "stripe.yaml", peer_python, work, rounds=1, share=1 / 40)


def _compare(
    name: str, spec: Path, python: str, work: Path, rounds: int, share: float, most: int = 0
) -> None:
    server = ours(spec, work / spec.stem, "--all")
    # The first start compiles the package, as installing it does.
    first_list(server)
    us, them = paired(rounds, lambda: first_list(server), lambda: first_list(peer(python, spec)))
    assert len({each.tools for each in (*us, *them)}) == 1, (us, them)
    for who, starts in (("xmcpgen", us), ("FastMCP", them)):
        limit = most if most and starts is us else None
        report(f"Start to first list, {name}: {who}", _of("seconds", starts), "s")
        report("  peak memory", _of("megabytes", starts), "MB", limit)
        report(f"  the list of {starts[0].tools} tools", _of("list_megabytes", starts), "MB")
    report("  xmcpgen / FastMCP", ratios(_of("seconds", us), _of("seconds", them)), at_most=share)


def _of(figure: str, starts: list[Start]) -> Runs:
    return [getattr(each, figure) for each in starts]
