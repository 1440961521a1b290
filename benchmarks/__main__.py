"""Runs each case in turns with its peer, and prints the ratio of their medians.

uv run --group bench python -m benchmarks [CASE...] [--rounds N]
"""

import argparse
import os
import platform
import tempfile
from pathlib import Path

from benchmarks.cases import CASES
from benchmarks.measuring import Bench


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of: {', '.join(CASES)} (default: all)")
    parser.add_argument("--rounds", type=int, default=5, help="timed runs of each side (default: 5)")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - CASES.keys():
        parser.error(f"there is no case {', '.join(unknown)}")

    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    print(f"{machine}, Python {platform.python_version()}\n")
    print(
        "| Work | Ours | Against | Result | Must reach | Aim | |\n|---|---|---|---|---|---|---|", flush=True
    )
    for name in arguments.cases or CASES:
        with tempfile.TemporaryDirectory(prefix="formation-bench-") as root:
            for row in CASES[name](Bench(Path(root), arguments.rounds)):
                print(row, flush=True)


main()
