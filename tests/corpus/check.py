"""Calls every tool of every document in a folder, and shows that nothing is lost on the way.

Usage: python -m tests.corpus.check FOLDER [FILE...]
"""

import csv
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from xmcpgen.diagnostics import Diagnostics
from xmcpgen.project.building import build
from xmcpgen.project.job import Job

from ..support.api import Api
from ..support.projects import generate
from .judge import AGREES, Judge
from .values import calls_for, lost_values, without_read_only_ids

LEAST_JUDGED, LEAST_AGREEING = 0.70, 0.99


def check_document(spec):
    """The faults found, and each call's tool and verdict."""
    built = build(Job(spec=str(spec), expose_all=True), Diagnostics())
    catalog, judge, faults, verdicts = built.catalog, Judge(spec), [], []
    tokens = {f"token_{scheme}": "corpus:token" for scheme in catalog.schemes}
    with tempfile.TemporaryDirectory() as folder, Api() as api:
        project = generate(Path(folder), spec, "--all")
        imports = f"import {project.module}.models, {project.module}.api"
        subprocess.run([sys.executable, "-c", imports], env=project.environment(), check=True)
        with project.stdio(api, confirm="client", **tokens) as client:
            for tool in catalog.exposed:
                calls = calls_for(tool, catalog.definitions)
                untried = set(tool.exact_schema["properties"]).difference(*calls)
                if untried or not calls:
                    faults.append(f"{tool.name}: no valid call gives {sorted(untried)}")
                for arguments in calls:
                    api.reset()
                    result = client.call(tool.name, **arguments)
                    if not api.seen:
                        faults.append(f"{tool.name}: {result.text}")
                        continue
                    if lost := lost_values(tool, arguments, api.only):
                        faults.append(f"{tool.name}: not in the request: {lost}")
                    plain = without_read_only_ids(
                        arguments, [tool.exact_schema], catalog.definitions
                    )
                    if plain != arguments:
                        api.reset()
                        client.call(tool.name, **plain)
                    operation = built.compiled.operations[tool.name]
                    verdict = judge.verdict(operation.method, operation.path, api.only)
                    verdicts.append((tool.name, verdict))
    return faults, verdicts


def main(folder, *names):
    with open(Path(folder, "MANIFEST.tsv"), encoding="utf-8") as manifest:
        names = names or [row["file"] for row in csv.DictReader(manifest, delimiter="\t")]
    failed, kinds = False, defaultdict(Counter)
    with ProcessPoolExecutor() as pool:
        results = pool.map(check_document, (Path(folder, name).resolve() for name in names))
        for name, (faults, verdicts) in zip(names, results, strict=True):
            print(f"{name}: {len(verdicts)} calls", *faults, sep="\n  FAULT ", flush=True)
            failed = failed or bool(faults)
            for tool, (judged, kind) in verdicts:
                kinds[judged, kind][name] += 1
                if judged and kind != AGREES:
                    print(f"  {tool}: objects to {kind}")
    print()
    for (judged, kind), where in sorted(kinds.items()):
        if kind != AGREES:
            places = ", ".join(f"{name} {count}" for name, count in where.most_common())
            print(f"{'objects to' if judged else 'not judged:'} {kind}: {where.total()} ({places})")
    calls = sum(where.total() for where in kinds.values())
    judged = sum(where.total() for (is_judged, _), where in kinds.items() if is_judged)
    agreeing = kinds[True, AGREES].total()
    print(
        f"\nOf {calls} calls, {judged} are judged ({judged / calls:.1%}); "
        f"of those, {agreeing} agree ({agreeing / max(judged, 1):.2%})."
    )
    return failed or judged < calls * LEAST_JUDGED or agreeing < judged * LEAST_AGREEING


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
