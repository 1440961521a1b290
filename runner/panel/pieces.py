"""Long lists that a page fetches piece by piece, while the run may go on."""

import hashlib
from collections.abc import Sequence

from starlette.datastructures import QueryParams

from runner.model.errors import Refused


def version_of(items: Sequence[object]) -> str:
    """The browser keeps what it has fetched of a list for as long as this stays the same."""
    return hashlib.sha256(ascii(items).encode()).hexdigest()[:16]


def require_version(query: QueryParams, items: Sequence[object]) -> None:
    """A position in one version of a list means something else in the next."""
    if "version" in query and query["version"] != version_of(items):
        raise Refused("the run has gone on since this page showed it")


def number_in(query: QueryParams, name: str) -> int:
    digits = query.get(name, "0")
    if not digits.isdecimal() or len(digits) > 9:
        raise Refused(f"`{name}` must be a whole number")
    return int(digits)
