"""The errors that a user is meant to see. Any other exception is a bug."""

from collections.abc import Iterable
from typing import NamedTuple


class RunnerError(Exception):
    """The runner itself could not go on."""

    exit_code = 4


class Refused(RunnerError):
    """The request was wrong. Nothing ran and nothing was overwritten."""

    exit_code = 2


class Place(NamedTuple):
    """A position in a document, counted from 1, with the line of source that it is on."""

    file: str
    line: int = 1
    column: int = 1
    source: str = ""


class Problem(NamedTuple):
    place: Place
    message: str

    def as_warning(self) -> str:
        return str(Problem(self.place, f"warning: {self.message}"))

    def __str__(self) -> str:
        at = self.place
        heading = f"{at.file}:{at.line}:{at.column}: {self.message}"
        if not at.source.strip():
            return heading
        # Generated JSON is often one enormous line: show only the part around the column.
        start = max(0, at.column - 80)
        excerpt = at.source[start : start + 140].replace("\t", " ")
        return f"{heading}\n    {excerpt}\n    {' ' * (at.column - 1 - start)}^"


class InvalidDocument(Refused):
    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = sorted(set(problems))
        super().__init__("\n".join(map(str, self.problems)))


def missing_extra(extra: str, purpose: str) -> Refused:
    return Refused(
        f"{purpose} needs the '{extra}' extra. In a checkout of formation-runner, run: "
        f"uv tool install --force '.[{extra}]'  (or: pip install '.[{extra}]')"
    )
