"""The directory that holds every run of one user."""

import errno
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from runner.model.errors import Refused, RunnerError
from runner.model.text import listing
from runner.store.files import read_json, write_json
from runner.store.folder import Busy, RunFolder

# A full disk is not among these: it is no fault in the request.
_UNUSABLE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOTDIR, errno.EEXIST, errno.ELOOP, errno.ENOENT)


class Home:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.runs = path / "runs"
        self.worktrees = path / "worktrees"
        self.temporary = path / "tmp"
        self.locks = path / "locks"
        self.cache = path / "cache"  # anything in it can be made again
        self.rescued = path / "rescued"  # what `prune` found no other copy of

    @classmethod
    def find(cls, environ: Mapping[str, str], directory: Path) -> "Home":
        if named := environ.get("FORMATION_HOME"):
            path = directory / os.path.expanduser(named)
        else:
            import platformdirs

            path = platformdirs.user_state_path("formation-runner", appauthor=False)
        return cls(Path(os.path.realpath(path)))

    def private(self, run_id: str) -> Path:
        """What a run keeps unmasked, and so outside the folder that may be uploaded."""
        return self.path / "private" / run_id

    def make(self, directory: Path) -> Path:
        """Create a directory in the home that only its user can enter."""
        with self._explaining_if_unusable():
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        return directory

    @contextmanager
    def _explaining_if_unusable(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno not in _UNUSABLE:
                raise
            raise RunnerError(
                f"the runner cannot keep its records in {self.path}: {error.strerror} ({error.filename}). "
                "Set FORMATION_HOME to a folder that you can write."
            ) from error

    def new_run(self) -> RunFolder:
        # Ids sort by time, to the millisecond, so `last` needs no look inside any folder.
        now = time.time()
        stamp = f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime(now))}-{int(now % 1 * 1000):03}"
        path = self.make(self.runs) / f"{stamp}{os.urandom(3).hex()}"
        with self._explaining_if_unusable():
            path.mkdir(mode=0o700)
        return RunFolder(path)

    def folders(self) -> Iterator[RunFolder]:
        """Runs, newest first. A folder without state.json is a run that has not begun."""
        with self._explaining_if_unusable():
            names = os.listdir(self.runs) if self.runs.is_dir() else []
        for name in sorted(names, reverse=True):
            if os.path.exists(os.path.join(self.runs, name, "state.json")):
                yield RunFolder(self.runs / name)

    def folder(self, name: str) -> RunFolder:
        """The run with this id or unique prefix, or the `last` one."""
        found = []
        for folder in self.folders():
            if name in ("last", folder.id):
                return folder
            if name and folder.id.startswith(name):
                found.append(folder)
        if len(found) > 1:
            raise Refused(f"'{name}' fits several runs: {listing((each.id for each in found), 5)}")
        if not found:
            raise Refused(f"there is no run '{name}' in {self.runs}; `runner status` lists the runs")
        return found[0]

    def pipelines_in(self, roots: Sequence[Path], since: float) -> Iterator[str]:
        """The ids of the pipelines that were running in one of `roots` at some time after `since`.

        A pipeline makes no claim, so it may write where a formation or court is being audited.
        """
        for folder in self.folders():
            with suppress(OSError, ValueError, KeyError, TypeError):
                run = read_json(folder.path / "state.json")
                is_here = run["kind"] == "pipeline" and _overlaps(Path(run["workspace"]), roots)
                if is_here and (folder.is_live() or folder.journal.stat().st_mtime >= since):
                    yield folder.id

    @contextmanager
    def claims(self) -> Iterator[list[Path]]:
        """The claims of live runs. No other is made until this is left."""
        import filelock

        directory = self.make(self.path / "claims")
        with filelock.FileLock(directory / "lock"):
            for path in directory.glob("*.json"):
                if not RunFolder(self.runs / path.stem).is_live():
                    path.unlink(missing_ok=True)
            yield list(directory.glob("*.json"))

    @contextmanager
    def claim(self, run_id: str, roots: Sequence[Path], writes: bool) -> Iterator[None]:
        """Hold `roots` for a locked run. Runs share a tree only if neither may write."""
        own = self.path / "claims" / f"{run_id}.json"
        own.unlink(missing_ok=True)  # from before a crash
        with self.claims() as others:
            for other in others:
                _refuse_overlap(other, roots, writes)
            write_json(own, {"roots": list(map(str, roots)), "writes": writes})
        try:
            yield
        finally:
            own.unlink(missing_ok=True)


def _refuse_overlap(claim: Path, roots: Sequence[Path], writes: bool) -> None:
    try:
        other = read_json(claim)
    except FileNotFoundError:
        return  # that run has just ended
    if not (writes or other["writes"]):
        return
    for held in map(Path, other["roots"]):
        if _overlaps(held, roots):
            raise Busy(
                f"run {claim.stem} is at work in {held}, and the audit could not tell the two runs' edits "
                f"apart. Wait for it, or: runner stop {claim.stem}"
            )


def _overlaps(folder: Path, roots: Sequence[Path]) -> bool:
    return any(root.is_relative_to(folder) or folder.is_relative_to(root) for root in roots)
