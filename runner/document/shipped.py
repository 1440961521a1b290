"""The schemas and built-in documents that are installed with the runner."""

from importlib import import_module
from pathlib import Path


def folder_of(package: str) -> Path:
    """`importlib.resources` would do the same, but takes 4 ms of every start to import."""
    return Path(import_module(package).__path__[0])
