"""The tree that a change started from: a commit, or the audit's snapshot.

Paths are relative to the workspace. If that is a subfolder of the repository, some begin with `../`.
"""

import hashlib
import os
import posixpath
import stat
import tempfile
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol

from runner.audit.changes import Snapshot, compare, digest_of, mode_of, tree_digest
from runner.audit.originals import NotKept, Originals
from runner.git.command import git, git_bytes
from runner.git.queries import is_top, top_of
from runner.model.globs import is_git_metadata
from runner.trees.files import TreeError, clear_path, tree_errors
from runner.trees.index import SUBMODULE_MODE, copy_index, new_files

_ABSENT_MODE = "000000"


class ChangedPath(NamedTuple):
    path: str
    in_old: bool
    in_new: bool


class OldTree(Protocol):
    """Every member raises TreeError if the old tree cannot be read."""

    @property
    def identity(self) -> str:
        """Equal for equal content, in any run and any checkout. It does not cover what is installed."""

    @property
    def changes(self) -> list[ChangedPath]:
        """The files that differ in the workspace, sorted. The workspace is read once, at the first use."""

    def read(self, path: str) -> bytes | None:
        """The old bytes of any file, as they would be on disk. None if the old tree has no such file."""

    def write(self, paths: Collection[str], workspace: Path) -> None:
        """Create the old version of these changed files in a copy, whose workspace is given."""


class CommitTree:
    """`newly_ignored` lists files that count as new although git ignores them. It is called in `changes`."""

    def __init__(
        self,
        workspace: Path,
        commit: str,
        environ: Mapping[str, str],
        newly_ignored: Callable[[], Iterable[str]] = tuple,
    ) -> None:
        self._top, self._commit, self._environ = top_of(workspace), commit, environ
        self._newly_ignored = newly_ignored
        self._prefix = workspace.relative_to(self._top).as_posix()
        self._submodules: dict[str, CommitTree] = {}  # those that changed; filled by `changes`

    @cached_property
    def identity(self) -> str:
        with tree_errors("read the old commit"):
            tree = git(self._top, self._environ, "rev-parse", "--verify", f"{self._commit}^{{tree}}")
        return hashlib.sha256(os.fsencode(f"{tree.strip()} {self._prefix}")).hexdigest()

    @cached_property
    def changes(self) -> list[ChangedPath]:
        with tree_errors("compare the workspace with the old commit"):
            return sorted(each._replace(path=self._from_workspace(each.path)) for each in self._from_git)

    def read(self, path: str) -> bytes | None:
        with tree_errors(f"read the old version of {path}"):
            tree, name = self._locate(path)
            entry = tree._git("--literal-pathspecs", "ls-tree", "-z", tree._commit, "--", name)
            if entry.split(" ")[1:2] != ["blob"]:
                return None
            return git_bytes(tree._top, self._environ, "cat-file", "--filters", f"{tree._commit}:{name}")

    def write(self, paths: Collection[str], workspace: Path) -> None:
        top = Path(os.path.normpath(workspace / self._from_workspace(".")))
        with tree_errors("write the old files"):
            names: dict[CommitTree, list[str]] = {}
            for tree, name in map(self._locate, paths):
                names.setdefault(tree, []).append(name)
            for tree, own in names.items():
                tree._check_out(own, top / tree._top.relative_to(self._top))

    @cached_property
    def _from_git(self) -> list[ChangedPath]:
        """The changes, relative to the top of the repository."""
        with tempfile.TemporaryDirectory() as scratch:
            index = copy_index(self._top, self._environ, Path(scratch))
            options = ("--raw", "-z", "--no-renames", "--no-abbrev", "--ignore-submodules=none")
            arguments = ("-c", "diff.autoRefreshIndex=true", "diff", *options, self._commit, "--")
            fields = git(self._top, self._environ, *arguments, variables=index).split("\0")[:-1]
            untracked = [*new_files(self._top, self._environ, index), *self._newly_ignored()]
        found: dict[str, ChangedPath] = {}
        for entry, name in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old_id = entry[1:].split(" ")[:3]
            if SUBMODULE_MODE in (old_mode, new_mode):
                for each in self._changes_inside(name, old_id if old_mode == SUBMODULE_MODE else None):
                    found[each.path] = each
            in_old, in_new = (mode not in (_ABSENT_MODE, SUBMODULE_MODE) for mode in (old_mode, new_mode))
            if in_old or in_new:
                found[name] = ChangedPath(name, in_old, in_new)
        for name in untracked:
            if name.endswith("/"):
                found.update((each.path, each) for each in self._changes_inside(name[:-1], None))
            else:
                # After `git rm --cached`, a file is both removed and untracked.
                found[name] = ChangedPath(name, name in found, True)
        return list(found.values())

    def _changes_inside(self, name: str, commit: str | None) -> list[ChangedPath]:
        if not is_top(self._top / name):
            return []  # a submodule that is not checked out
        commit = commit or git(self._top / name, self._environ, "hash-object", "-t", "tree", "--stdin")
        inner = self._submodules[name] = CommitTree(self._top / name, commit.strip(), self._environ)
        return [each._replace(path=f"{name}/{each.path}") for each in inner._from_git]

    def _locate(self, path: str) -> tuple["CommitTree", str]:
        """The tree that holds the file, which may be a submodule's, and the file's name in it."""
        name = posixpath.normpath(posixpath.join(self._prefix, path))
        if self.changes:
            for folder, inner in self._submodules.items():
                if name.startswith(f"{folder}/"):
                    return inner._locate(name.removeprefix(f"{folder}/"))
        return self, name

    def _check_out(self, names: list[str], top: Path) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            index = {"GIT_INDEX_FILE": os.path.join(scratch, "index")}
            whole = ("-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false")
            git(self._top, self._environ, *whole, "read-tree", self._commit, variables=index)
            arguments = ("checkout-index", "--force", f"--prefix={top}/", "-z", "--stdin")
            git(self._top, self._environ, *arguments, stdin=os.fsencode("\0".join(names)), variables=index)

    def _from_workspace(self, name: str) -> str:
        return posixpath.relpath(f"/{name}", f"/{self._prefix}")

    def _git(self, *arguments: str) -> str:
        return git(self._top, self._environ, *arguments)


class SnapshotTree:
    """`before` and `now` are scans of one workspace. `originals` holds the content of `before`."""

    def __init__(self, before: Snapshot, now: Snapshot, originals: Originals) -> None:
        self._before, self._now, self._originals = before, now, originals

    @cached_property
    def identity(self) -> str:
        return tree_digest(self._before)

    @cached_property
    def changes(self) -> list[ChangedPath]:
        return [
            ChangedPath(path, _is_file(before), _is_file(after))
            for path, before, after in compare(self._before, self._now)
            if not is_git_metadata(path) and (_is_file(before) or _is_file(after))
        ]

    def read(self, path: str) -> bytes | None:
        version = self._before.get(path)
        if version is None or not _is_file(version):
            return None
        try:
            return b"".join(self._originals.read(digest_of(version)))
        except (NotKept, OSError) as error:
            raise TreeError(f"cannot read the old version of {path}: {error}") from error

    def write(self, paths: Collection[str], workspace: Path) -> None:
        for path in paths:
            content, mode = self.read(path) or b"", mode_of(self._before[path])
            target = Path(os.path.normpath(workspace / path))
            with tree_errors(f"write the old version of {path}"):
                clear_path(target)
                if stat.S_ISLNK(mode):
                    target.symlink_to(os.fsdecode(content))
                else:
                    target.write_bytes(content)
                    target.chmod(stat.S_IMODE(mode))


def _is_file(version: str | None) -> bool:
    return version is not None and stat.S_IFMT(mode_of(version)) in (stat.S_IFREG, stat.S_IFLNK)
