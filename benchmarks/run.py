"""Usage: python -m benchmarks.run CORPUS PEER_PYTHON [calls|starts|generation]..."""

import os
import sys
import tempfile
from pathlib import Path

from .calling import measure_calls
from .generating import measure_generation
from .starting import measure_starts

PARTS = {"calls": measure_calls, "starts": measure_starts, "generation": measure_generation}


def main(corpus: str, peer_python: str, *parts: str) -> None:
    print(f"Medians of paired runs (least to most), on {os.cpu_count()} cores.")
    with tempfile.TemporaryDirectory() as work:
        for part in parts or PARTS:
            print()
            PARTS[part](Path(corpus).resolve(), os.path.abspath(peer_python), Path(work))


if __name__ == "__main__":
    main(*sys.argv[1:])
