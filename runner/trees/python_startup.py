"""Copied beside a tree as `sitecustomize`, so that any Python imports the tree's code.

It serves the interpreters that cannot be copied: conda's, the system's, or one named by its full path.
Their editable installs point at the original project. It must run on old versions of Python too.
"""

import os
import sys

MOVES = {}  # type: dict[str, str]


def _moved(path):  # type: (str) -> str
    if not os.path.isabs(path):
        return path
    real = os.path.realpath(path)
    for old in sorted(MOVES, key=len, reverse=True):
        if real == old or real.startswith(old + os.sep):
            return MOVES[old] + real[len(old) :]
    return path


def _run_next_sitecustomize():  # type: () -> None
    """Python imports only the first one on its path, and this file must not hide another."""
    from importlib.machinery import PathFinder

    here = os.path.dirname(__file__)
    later = sys.path[sys.path.index(here) + 1 :] if here in sys.path else []
    found = PathFinder.find_spec("sitecustomize", later)
    if found and found.origin and found.origin.endswith(".py"):
        with open(found.origin, "rb") as file:
            code = compile(file.read(), found.origin, "exec")
        exec(code, {"__name__": "sitecustomize", "__file__": found.origin})


def _redirect_imports():  # type: () -> None
    sys.path[:] = [_moved(entry) for entry in sys.path]
    tables = []
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):  # setuptools
            tables += [getattr(module, "MAPPING", {}), getattr(module, "NAMESPACES", {})]
    for finder in sys.meta_path:  # hatchling and PDM, then scikit-build-core
        tables += [getattr(finder, "_redirections", {}), getattr(finder, "known_source_files", {})]
    for table in tables:
        for name, place in table.items():
            table[name] = _moved(place) if isinstance(place, str) else [_moved(each) for each in place]


if __name__ == "sitecustomize":
    _run_next_sitecustomize()
    _redirect_imports()
