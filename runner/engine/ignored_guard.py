"""Putting back the user's ignored files when a read-only role deletes or rewrites them.

The audit does not watch such files, and git has no copy of them. Caches and packages are left alone.
"""

import contextlib
import os
from collections.abc import Iterable, Mapping
from enum import Flag, auto
from pathlib import Path

import psutil
from msgspec import Struct

from runner.audit.scanner import Scanner
from runner.git.queries import top_of
from runner.model.caches import is_cache
from runner.model.globs import Globs
from runner.model.text import listing
from runner.trees.backup import Backup
from runner.trees.ignored_files import is_build_output, is_settings
from runner.trees.inventory import ignored_only


class Activity(Flag):
    """What happens in the workspace while a node runs."""

    NOTHING = 0
    REVIEWS = auto()  # an agent or an adversary that may write nothing at all
    BUILDS = auto()  # the project's own commands, which may make ignored files, but leave its settings alone
    WRITES = auto()


class _Period(Struct):
    """The time in which some node is running."""

    activity: Activity = Activity.NOTHING
    nodes: list[str] = []
    backup: Backup | None = None
    entries: dict[str, str] = {}  # each file with the outermost ignored path


class IgnoredGuard:
    """Its methods block. `temporary` is where the copies are kept."""

    def __init__(self, scanner: Scanner, home: Path, temporary: Path, run_id: str) -> None:
        self._scanner, self._home, self._temporary, self._run_id = scanner, home, temporary, run_id
        self._top = top_of(scanner.workspace)
        self._period = _Period()

    def begin(self, node: str, activity: Activity) -> None:
        period = self._period
        is_covered = Activity.REVIEWS in period.activity or activity in period.activity
        period.activity |= activity
        period.nodes.append(node)
        if is_covered or Activity.WRITES in period.activity:
            return
        entries = self._ignored_files(only_settings=Activity.REVIEWS not in activity)
        if entries:
            period.backup = period.backup or Backup.new(self._temporary, self._top, self._run_id)
            period.backup.add(entries)
            period.entries |= entries

    def end(self, rescued: Path, has_head_moved: bool) -> list[str]:
        """When no node is running. Returns warnings. What is replaced or not put back goes to `rescued`."""
        period, self._period = self._period, _Period()
        if period.backup is None:
            return []
        damaged = [name for name in period.backup.changed() if self._counts(name, period)]
        # A program that has the file open is the user's own, such as a server with its database.
        may_restore = set() if has_head_moved else set(damaged) - _open_files(self._top, damaged)
        restored = [name for name in sorted(may_restore) if period.backup.restore(name, rescued / "replaced")]
        left = [name for name in damaged if name not in restored]
        period.backup.rescue(left, rescued / "checkout")
        period.backup.remove()

        what, warnings = f"Ignored files were deleted or rewritten during {listing(period.nodes, 3)}", []
        if restored:
            saved = (
                f". What that replaced is in {rescued / 'replaced'}"
                if (rescued / "replaced").exists()
                else ""
            )
            warnings.append(f"{what}, and are put back: {listing(restored, 10)}{saved}")
        if left:
            warnings.append(
                f"{what}: {listing(left, 10)}. The earlier versions are in {rescued / 'checkout'}"
            )
        return warnings

    def _counts(self, name: str, period: _Period) -> bool:
        entry, is_deleted = period.entries[name], not os.path.lexists(self._top / name)
        if Activity.WRITES in period.activity or (name.endswith(".log") and not is_deleted):
            return False
        if Activity.BUILDS in period.activity:
            return (is_deleted or is_settings(entry)) and not is_build_output(self._top, entry, name)
        return True

    def _ignored_files(self, only_settings: bool) -> dict[str, str]:
        scanner = self._scanner
        tops = (Path(os.path.normpath(scanner.workspace / name)) for name in scanner.rules.repositories)
        repositories = [_relative(each, self._top) for each in tops if each.is_relative_to(self._top)]

        def is_wanted(entry: str) -> bool:
            return not is_cache(os.path.basename(entry)) and (is_settings(entry) or not only_settings)

        found = ignored_only(self._top, repositories, scanner.environ, [self._home], is_wanted).ignored
        return _outside(found, Globs(scanner.watch.ignore), self._top, scanner.workspace)


def _relative(path: Path, top: Path) -> str:
    return "" if path == top else str(path.relative_to(top))


def _outside(files: Mapping[str, str], ignore: Globs, top: Path, workspace: Path) -> dict[str, str]:
    """`ignore` names what the user expects tools to write."""
    return {
        name: entry
        for name, entry in files.items()
        if not ignore or os.path.relpath(top / name, workspace) not in ignore
    }


def _open_files(top: Path, names: Iterable[str]) -> set[str]:
    paths = {str(top / name): name for name in names if os.path.lexists(top / name)}
    found = set()
    for process in psutil.process_iter() if paths else ():
        with contextlib.suppress(psutil.Error):
            found |= {paths[each.path] for each in process.open_files() if each.path in paths}
    return found
