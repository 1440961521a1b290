"""The one list of what tools leave behind in a checkout, whether or not a .gitignore names it."""

import fnmatch
import re

CACHES = (
    *("__pycache__", ".pytest_cache", ".ruff_cache", ".mypy_cache", ".dmypy.json", ".hypothesis"),
    *(".import_linter_cache", ".pytype", ".pyre", ".ipynb_checkpoints", ".benchmarks"),
    *(".venv", ".tox", ".nox", ".eggs", "*.egg-info", ".coverage", ".coverage.*"),
    *("node_modules", ".eslintcache", ".nyc_output", ".parcel-cache", ".turbo", "*.tsbuildinfo"),
    *(".gradle", ".DS_Store", "Thumbs.db"),
)
_CACHE_NAME = re.compile("|".join(map(fnmatch.translate, CACHES)))


def is_cache(name: str) -> bool:
    """`name` is that of one file or folder, without the folders above it."""
    return _CACHE_NAME.match(name) is not None
