"""Usage: python -m benchmarks.run CORPUS PEER_PYTHON [PART]..."""

import os
import sys
import tempfile
from pathlib import Path

from .calling import measure_brief, measure_calls
from .commands import measure_commands
from .generating import measure_generation
from .results import measure_masks, measure_pages, measure_reading, measure_scripts
from .starting import measure_starts

PARTS = {
    "calls": measure_calls,
    "brief": measure_brief,
    "starts": measure_starts,
    "generation": measure_generation,
    "commands": measure_commands,
    "masks": measure_masks,
    "pages": measure_pages,
    "read_result": measure_reading,
    "scripts": measure_scripts,
}


def main(corpus: str, peer_python: str, *parts: str) -> None:
    if unknown := set(parts) - set(PARTS):
        sys.exit(f"No part is named {min(unknown)}. The parts are: {' '.join(PARTS)}")
    print(f"Medians of paired runs (least to most), on {os.cpu_count()} cores.")
    with tempfile.TemporaryDirectory() as work:
        for part in parts or PARTS:
            print()
            PARTS[part](Path(corpus).resolve(), os.path.abspath(peer_python), Path(work))


if __name__ == "__main__":
    main(*sys.argv[1:])
