"""What every change offers, whether git or the audit's snapshots hold its two trees."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple, Protocol

from runner.change.lines import Hunk


class ChangedPath(NamedTuple):
    path: str
    in_old: bool
    in_new: bool


class Change(Protocol):
    """An old tree and a new one. Every member raises GitError or OSError if a tree cannot be read.

    Paths are relative to the workspace. If that is a subfolder of the repository, some begin with `../`.
    """

    @property
    def old_id(self) -> str:
        """Equal for equal content, in any run and any checkout. It does not cover what is installed."""

    @property
    def paths(self) -> list[ChangedPath]:
        """The files and links that differ, sorted. The workspace is read once, at the first use."""

    def hunks(self, path: str) -> list[Hunk]:
        """The lines of a file that differ. A renamed file is one that was removed and one that is new."""

    def write_old(self, paths: Collection[str], workspace: Path) -> None:
        """Create the old version of these files in a copy, whose workspace is given."""
