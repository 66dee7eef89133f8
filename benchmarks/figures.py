"""Takes paired measurements, and prints their medians beside the targets."""

from collections.abc import Callable
from statistics import median
from typing import NamedTuple

Runs = list[float]


class Usage(NamedTuple):
    seconds: float
    megabytes: float


def paired(rounds: int, *measures: Callable[[], object]) -> list[list[object]]:
    """Each round takes every measure once, so that the machine's moods reach all alike."""
    results: list[list[object]] = [[] for _ in measures]
    for number in range(rounds):
        turns = list(zip(measures, results, strict=True))
        for measure, taken in reversed(turns) if number % 2 else turns:
            taken.append(measure())
    return results


def ratios(ours: Runs, theirs: Runs) -> Runs:
    return [one / other for one, other in zip(ours, theirs, strict=True)]


def report(label: str, runs: Runs, unit: str = "", at_most: float | None = None) -> None:
    figure = f"{_rounded(median(runs))} {unit}".rstrip()
    verdict = ""
    if at_most is not None:
        verdict = f"{'meets' if median(runs) <= at_most else 'MISSES'} {_rounded(at_most)}"
    spread = f"({_rounded(min(runs))} to {_rounded(max(runs))})"
    print(f"{label:58} {figure:>10} {spread:20} {verdict}".rstrip(), flush=True)


def report_usage(label: str, runs: list[Usage], unit: str = "s") -> None:
    report(label, [each.seconds * {"s": 1, "ms": 1000}[unit] for each in runs], unit)
    report("  peak memory", [each.megabytes for each in runs], "MB")


def _rounded(number: float) -> str:
    return f"{number:.3g}" if number < 999 else f"{number:.0f}"
