"""The entry point. It is installed as `formation_runner`, a name that no project is likely to have.

People set `PYTHONPATH=.` for their tests. A `runner.py` or `click.py` in their project must not
replace the runner's own modules. The variable itself stays as it is, for the steps.
"""

import contextlib
import importlib
import os
import sys


def prefer_own_modules() -> None:
    """Search PYTHONPATH last. It cannot be left out, since some installers put libraries only there."""
    if not os.environ.get("PYTHONPATH"):
        return
    named = {os.path.abspath(entry) for entry in os.environ["PYTHONPATH"].split(os.pathsep)}
    moved = [entry for entry in sys.path if entry in named]
    sys.path[:] = [entry for entry in sys.path if entry not in named]
    # An editable installation is found only after all of sys.path has been searched.
    with contextlib.suppress(ModuleNotFoundError):
        importlib.import_module("runner")
    sys.path += moved


def main() -> None:
    prefer_own_modules()
    importlib.import_module("runner.cli.main").main()
