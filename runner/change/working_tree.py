"""The files on disk as a tree of git's. The user's index and objects stay as they are."""

import contextlib
import os
import stat
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from runner.git.command import NO_HOOKS
from runner.git.repository import Repository
from runner.model.caches import CACHES

LARGEST_NEW_FILE = 32 << 20  # a larger one is not copied
_NEVER_IN_A_CHANGE = (*CACHES, "formation.schema.json")
_SETTINGS = (
    *("core.trustctime=true", "core.checkStat=default", "core.ignoreStat=false"),  # these can hide an edit
    *("core.safecrlf=false", "core.splitIndex=false", "core.looseCompression=1"),
)


class WrittenTree(Struct, frozen=True):
    """Names are relative to the top of the repository."""

    id: str
    variables: dict[str, str] = {}  # with which git finds its objects
    nested: tuple[str, ...] = ()  # submodules and other repositories, whose files it does not hold
    large: tuple[str, ...] = ()  # new files of which it holds only the size and the times


class WorkingTree:
    """Git writes it once, at the first use, below `scratch`. The caller removes that folder.

    `home` is the runner's, which may lie in the checkout. `newly_ignored` lists files, from the top, that
    count as new although git ignores them. Without `with_new_files`, only tracked files are in the tree.
    """

    def __init__(
        self,
        scratch: Path,
        home: Path,
        newly_ignored: Callable[[], Iterable[str]] = tuple,
        with_new_files: bool = True,
    ) -> None:
        self._scratch, self._home = scratch, home
        self._newly_ignored, self._with_new_files = newly_ignored, with_new_files
        self._written: WrittenTree | None = None
        self._nested: dict[str, WorkingTree] = {}

    def written(self, repository: Repository) -> WrittenTree:
        if self._written is None:
            self._written = self._write(repository, Path(tempfile.mkdtemp(dir=self._scratch)))
        return self._written

    def nested(self, name: str) -> "WorkingTree":
        """That of a repository inside this one."""
        if name not in self._nested:
            self._nested[name] = WorkingTree(self._scratch, self._home, tuple, self._with_new_files)
        return self._nested[name]

    def _write(self, repository: Repository, folder: Path) -> WrittenTree:
        private, nested = repository.private_copy(folder)
        # Git LFS would otherwise copy each changed file into the user's repository.
        settings = (*_SETTINGS, f"lfs.storage={folder / 'lfs'}")
        options = (*NO_HOOKS, *(word for each in settings for word in ("-c", each)))
        private.git(*options, "add", "--update", "--sparse", "--force")

        new = []
        if self._with_new_files:
            new = untracked_files(private, [self._home, self._scratch], "--exclude-standard")
            new += self._newly_ignored()
        nested += [name.removesuffix("/") for name in new if name.endswith("/")]
        files = [name for name in new if not name.endswith("/")]
        large = {name: status for name in files if (status := _status_if_large(repository.top / name))}
        if small := "".join(f"{name}\0" for name in files if name not in large):
            # With --remove, a file that has just been deleted is no error.
            command = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
            private.git(*options, *command, stdin=os.fsencode(small))
        for name, status in large.items():
            # The NUL byte makes a diff show it as a binary file.
            placeholder = f"\0{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}".encode()
            blob = private.git("hash-object", "-w", "--stdin", stdin=placeholder).strip()
            mode = "100755" if status.st_mode & stat.S_IXUSR else "100644"
            private.git(*options, "update-index", "--add", "--replace", "--cacheinfo", mode, blob, name)

        # A partial clone lacks the content of files that are not checked out.
        tree = private.git(*options, "write-tree", "--missing-ok").strip()
        return WrittenTree(tree, dict(private.variables), tuple(nested), tuple(large))


@contextlib.contextmanager
def temporary_working_tree(home: Path, with_new_files: bool = True) -> Iterator[WorkingTree]:
    """For a caller outside a run, which has no folder for temporary files."""
    with tempfile.TemporaryDirectory() as scratch:
        yield WorkingTree(Path(scratch), home, with_new_files=with_new_files)


def untracked_files(repository: Repository, own_folders: Iterable[Path], *options: str) -> list[str]:
    """Paths from the top, without caches and the runner's own folders. A repository's ends in a slash.

    `options` say which ignore rules apply.
    """
    top, paths = repository.top.resolve(), []
    for folder in map(Path.resolve, own_folders):
        if top in folder.parents:
            paths.append(f":(exclude,literal){folder.relative_to(top)}")
    excludes = exclude_options(_NEVER_IN_A_CHANGE)
    return repository.records("ls-files", "-z", "--others", *options, *excludes, "--", ".", *paths)


def exclude_options(patterns: Iterable[str]) -> list[str]:
    return [f"--exclude={pattern}" for pattern in patterns]


def _status_if_large(path: Path) -> os.stat_result | None:
    try:
        status = path.lstat()
    except FileNotFoundError:
        return None
    return status if status.st_size > LARGEST_NEW_FILE else None
