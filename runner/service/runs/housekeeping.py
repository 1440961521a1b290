"""What keeps the home from growing without end. None of it is the only copy of anything."""

import contextlib
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from runner.model.text import listing
from runner.store.folder import RunFolder
from runner.store.home import Home
from runner.store.temporary import TemporaryFolders
from runner.trees.backup import Backup
from runner.trees.files import remove_soon

_DAY = 24 * 3600
_DAYS_UNUSED = {"cache/packages/*": 14, "cache/tests/*": 30, "hooks/*": 90}


def remove_crash_leftovers(home: Home) -> Iterator[str]:
    """The temporary files of runs that were killed. Yields a notice for each backup that was needed."""
    for folders in TemporaryFolders.abandoned(home):
        for backup in Backup.all_in(folders.in_home):
            if changed := backup.changed():
                place = home.rescued / folders.in_home.name
                backup.rescue(changed, place)
                yield (
                    f"Run {backup.run_id} was killed, and files in {backup.top} have changed since it began: "
                    f"{listing(changed, 5)}. The earlier versions are in {place}"
                )
        folders.remove()


def remove_leftovers_in_private_folders(home: Home) -> None:
    """Release 0.2.0 kept a run's temporary files there."""
    for folder in home.path.glob("private/*/tmp-*"):
        if not RunFolder(home.runs / folder.parent.name).is_live():
            shutil.rmtree(folder, ignore_errors=True)


def tidy_daily(home: Home) -> None:
    """At most once a day. It never fails the run that has just ended."""
    mark = home.path / "tidied"
    with contextlib.suppress(OSError):
        is_due = mark.exists() and _days_since_use(mark) >= 1
        if is_due or not mark.exists():
            mark.touch()
        if is_due:
            from runner.audit.ledger import drop_unneeded_originals  # a pipeline needs no audit otherwise

            for pattern, days in _DAYS_UNUSED.items():
                for path in home.path.glob(pattern):
                    if _days_since_use(path) >= days:
                        remove_soon(path)
            drop_unneeded_originals(home)


def _days_since_use(path: Path) -> float:
    return (time.time() - path.lstat().st_mtime) / _DAY
