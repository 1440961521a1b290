"""The directory that holds every run of one user."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from runner.model.errors import Refused
from runner.model.text import listing
from runner.store.files import read_json, write_json
from runner.store.folder import RunFolder


class Home:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.runs = path / "runs"

    @classmethod
    def find(cls, environ: Mapping[str, str], directory: Path) -> "Home":
        if named := environ.get("FORMATION_HOME"):
            return cls((directory / os.path.expanduser(named)).resolve())
        import platformdirs

        return cls(platformdirs.user_state_path("formation-runner", appauthor=False).resolve())

    def private(self, run_id: str) -> Path:
        """What a run keeps unmasked, and so outside the folder that may be uploaded."""
        return self.path / "private" / run_id

    def make(self, directory: Path) -> Path:
        """Create a directory in the home that only its user can enter."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        return directory

    def new_run(self) -> RunFolder:
        # Ids sort by time, to the millisecond, so `last` needs no look inside any folder.
        now = time.time()
        stamp = f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime(now))}-{int(now % 1 * 1000):03}"
        path = self.make(self.runs) / f"{stamp}{os.urandom(3).hex()}"
        path.mkdir(mode=0o700)
        return RunFolder(path)

    def folders(self) -> Iterator[RunFolder]:
        """Runs, newest first. A folder without state.json is a run that has not begun."""
        for name in sorted(os.listdir(self.runs) if self.runs.is_dir() else (), reverse=True):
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
    for held in map(Path, other["roots"] if writes or other["writes"] else ()):
        if any(root.is_relative_to(held) or held.is_relative_to(root) for root in roots):
            raise Refused(
                f"run {claim.stem} is at work in {held}, and the audit could not tell the two runs' edits "
                f"apart. Wait for it, or: runner stop {claim.stem}"
            )
