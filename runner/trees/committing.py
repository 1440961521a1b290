"""Turning a worktree's files into a tree in the user's repository.

The user's own settings, filters and index entries decide what is stored, and not those of the private
repository, which a role can write.
"""

import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from runner.git.command import ask_git, git, git_bytes
from runner.git.queries import is_top
from runner.languages import is_source
from runner.languages.file_kinds import TestFiles
from runner.model.caches import is_cache
from runner.model.text import listing
from runner.trees.files import TreeError, tree_errors
from runner.trees.index import copy_index, new_files, submodules
from runner.trees.packages import policy_for
from runner.trees.worktree import NO_HOOKS, Worktree

_SETTINGS = ("safecrlf=false", "splitIndex=false", "trustctime=true", "checkStat=default")
_OPTIONS = (*NO_HOOKS, *(word for each in _SETTINGS for word in ("-c", f"core.{each}")))
_test_files = cache(TestFiles)  # on first use, since compiling its globs takes 50 ms


class StoredTree(NamedTuple):
    id: str
    ignored: list[str]  # files in it that the change also tells git to ignore
    left_out: list[str]  # ignored source and test files that were written after the worktree was made
    leftovers: list[str]  # files that a role committed, and that are not in it


def store_tree(
    worktree: Worktree,
    environ: Mapping[str, str],
    created: Collection[str] = (),
    is_watched: Callable[[str], bool] = lambda name: True,
    is_leftover: Callable[[str], bool] = lambda name: False,
) -> StoredTree:
    """Names are relative to the worktree's top.

    `created` are the files that the audit saw appear. They were judged, so they are stored even if a new
    rule ignores them. A new file that the audit does not watch is stored only if a role committed it,
    and it is no leftover.
    """
    top, record = worktree.top, worktree.record
    with (
        tree_errors("store the worktree's files"),
        tempfile.TemporaryDirectory(dir=worktree.folder) as scratch,
    ):
        made = (worktree.folder / "worktree.json").stat()
        options: tuple[str, ...] = _OPTIONS
        # The verifiers saw the files' real modes, if this file system has them. The checkout's may have none.
        if os.name == "posix" and not made.st_mode & stat.S_IXUSR:
            options += ("-c", "core.fileMode=true")
        index = shutil.copy2(Path(record.registration, "index"), scratch)
        variables = {"GIT_DIR": record.registration, "GIT_WORK_TREE": str(top), "GIT_INDEX_FILE": str(index)}

        def users_git(*arguments: str, names: Iterable[str] = ()) -> str:
            stdin = os.fsencode("".join(f"{name}\0" for name in names))
            return git(top, environ, *options, *arguments, stdin=stdin, variables=variables)

        before = submodules(top, environ, variables)
        users_git("add", "--update")
        tracked = set(users_git("ls-files", "-z").split("\0"))
        new = {name.rstrip("/") for name in new_files(top, environ, variables) if is_watched(name)}
        new = {name for name in new - set(record.installed) if not _lies_in(name, record.packages)}
        committed = set(ask_git(top, environ, "ls-files", "-z").split("\0")[:-1]) - tracked
        committed = {name for name in committed if _can_be_stored(top / name)}
        dropped = set(filter(is_leftover, committed))
        new |= committed - dropped
        ignored = sorted(name for name in set(created) - tracked - new if is_own_file(top, name))
        if present := [name for name in (*new, *ignored) if _can_be_stored(top / name)]:
            users_git("update-index", "--add", "--replace", "-z", "--stdin", names=present)
        for name, commit in submodules(top, environ, variables).items():
            _require_reproducible(worktree, name, commit, before.get(name), environ)
        absent = users_git("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        files = (file for name in absent.split("\0")[:-1] for file in _own_files(top / name))
        written = {str(file.relative_to(top)) for file in files if file.stat().st_mtime_ns > made.st_mtime_ns}
        left_out = sorted(filter(_is_source_or_test, written))
        leftovers = sorted(name for name in dropped if not is_top(top / name))
        return StoredTree(users_git("write-tree").strip(), ignored, left_out, leftovers)


def unsaved_work(worktree: Worktree, environ: Mapping[str, str], created: Collection[str] = ()) -> bytes:
    """A patch against the commit that the worktree began with. Raises TreeError if none can hold the work."""
    if not worktree.is_complete:
        return b""
    tree, record = store_tree(worktree, environ, created), worktree.record
    if tree.left_out:
        tree = store_tree(worktree, environ, [*created, *tree.left_out])
    with tree_errors("read the worktree's changes"):
        return git_bytes(
            Path(record.registration), environ, "diff-tree", "-p", "--binary", record.commit, tree.id
        )


def _own_files(path: Path) -> Iterator[Path]:
    """The file, or those in the folder. Caches and installed packages are not the project's own."""
    if path.is_symlink() or is_cache(path.name):
        return
    if path.is_file():
        yield path
    elif path.is_dir() and not policy_for(str(path)):
        for entry in path.iterdir():
            yield from _own_files(entry)


def _is_source_or_test(name: str) -> bool:
    return is_source(name) or name in _test_files()


def _lies_in(name: str, folders: Iterable[str]) -> bool:
    return any(name.startswith(f"{folder}/") for folder in folders)


def is_own_file(top: Path, name: str) -> bool:
    """False inside a nested repository, or a folder of packages that a step installed."""
    folders = [top / each for each in Path(name).parents[:-1]]
    return not any(is_top(each) or policy_for(str(each)) for each in folders) and _can_be_stored(top / name)


def _can_be_stored(path: Path) -> bool:
    if path.parent.resolve() != path.parent:
        return False  # a folder above it has become a link
    return path.is_symlink() or path.is_file() or is_top(path)


def _require_reproducible(
    worktree: Worktree, name: str, commit: str, earlier: str | None, environ: Mapping[str, str]
) -> None:
    """A commit holds only a submodule's id, so whoever checks it out must get the files that were judged."""
    folder = worktree.top / name
    if not is_top(folder):
        if folder.is_dir() and any(folder.iterdir()):
            raise TreeError(f"{name} is a submodule that is not checked out, so git cannot store files in it")
        return
    with tempfile.TemporaryDirectory() as scratch:
        index = copy_index(folder, environ, Path(scratch))
        options = ("--porcelain", "--untracked-files=normal", "--ignore-submodules=none")
        edits = [line[3:] for line in git(folder, environ, "status", *options, variables=index).splitlines()]
    if edits:
        raise TreeError(f"a commit cannot hold the edits inside the submodule {name}: {listing(edits, 5)}")
    if commit == earlier:
        return
    declared = ask_git(
        worktree.top, environ, "config", "-z", "--file", ".gitmodules", "--get-regexp", r"\.path$"
    )
    if f"\n{name}\0" not in declared:
        raise TreeError(f"{name} is a git repository but not a submodule, so a commit cannot hold its files")
    original = Path(worktree.record.checkout, name)
    is_published = ask_git(folder, environ, "for-each-ref", "--count=1", "--contains", commit, "refs/remotes")
    if not is_published and not (is_top(original) and ask_git(original, environ, "cat-file", "-t", commit)):
        raise TreeError(f"the submodule {name} is at the commit {commit[:12]}, which only the worktree has")
