"""Taking out of a worktree what a clone of its commit would lack, and keeping what only a role had."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path

from runner.git.command import git
from runner.git.queries import is_top
from runner.languages.file_kinds import TestFiles
from runner.model.caches import is_cache
from runner.store.files import place_for, remove
from runner.trees.files import files_below, is_copy_of
from runner.trees.ignored_files import is_in_build_folder
from runner.trees.index import submodules
from runner.trees.packages import layout_of
from runner.trees.worktree import Worktree

_test_files = cache(TestFiles)  # on first use, since compiling its globs takes 50 ms


def clear_untracked(
    worktree: Worktree, environ: Mapping[str, str], keep: set[str], made_by_steps: Callable[[Path], bool]
) -> None:
    """Remove all that git does not track, except the package folders in `keep` and the user's settings.

    A file that somebody wrote by hand is moved to the worktree's `set_aside` folder.
    """
    top, record = worktree.top, worktree.record
    settings = set(record.installed).difference(record.built)

    def clear(name: str) -> None:
        path = top / name
        is_folder = path.is_dir() and not path.is_symlink()
        if is_folder and name in keep:
            return
        if is_folder and not _is_disposable(path):
            path.chmod(0o700 | path.stat().st_mode)
            for entry in os.listdir(path):
                clear(f"{name}/{entry}")
            if not any(path.iterdir()):
                path.rmdir()
        elif name in settings and _is_as_installed(worktree, name):
            return
        elif not _is_disposable(path) and _is_new(worktree, path) and not made_by_steps(path):
            remove(worktree.set_aside / name)
            shutil.move(path, place_for(name, worktree.set_aside))
        else:
            remove(path)

    for name in _untracked(top, "", environ):
        clear(name)


def ignored_work(worktree: Worktree, environ: Mapping[str, str]) -> list[str]:
    """The ignored files in the tree that were written after it was made, and may be somebody's work."""

    def files_at(name: str) -> Iterator[str]:
        path = worktree.top / name
        if path.is_symlink() or _is_disposable(path):
            return
        if path.is_dir():
            for entry in os.listdir(path):
                yield from files_at(f"{name}/{entry}")
        elif path.is_file() and _is_new(worktree, path):
            yield name

    entries = _untracked(worktree.top, "", environ, "--ignored", "--exclude-standard")
    return sorted({name for entry in entries for name in files_at(entry) if _may_be_work(name)})


def work_set_aside(worktree: Worktree) -> list[str]:
    """What `clear_untracked` has set aside, and no step has made since."""

    def is_back(name: str) -> bool:
        return os.path.lexists(worktree.top / name) and name not in worktree.record.installed

    return [name for name in files_below(worktree.set_aside) if _may_be_work(name) and not is_back(name)]


def _untracked(top: Path, repository: str, environ: Mapping[str, str], *options: str) -> Iterator[str]:
    """Outermost paths, in submodules too."""
    listed = git(top / repository, environ, "ls-files", "-z", "--others", "--directory", *options)
    yield from (os.path.join(repository, name.rstrip("/")) for name in listed.split("\0")[:-1])
    if (top / repository / ".gitmodules").exists():
        for name in submodules(top / repository, environ):
            if is_top(top / repository / name):
                yield from _untracked(top, os.path.join(repository, name), environ, *options)


def _is_disposable(path: Path) -> bool:
    is_cache_of_a_tool = is_cache(path.name) and not path.name.endswith(".egg-info")
    return is_cache_of_a_tool or path.name == ".git" or layout_of(str(path)) is not None


def _is_as_installed(worktree: Worktree, name: str) -> bool:
    original, path = worktree.original(name), worktree.top / name
    return not _is_new(worktree, path) and original.is_file() and is_copy_of(str(original), str(path))


def _is_new(worktree: Worktree, path: Path) -> bool:
    return path.lstat().st_ctime_ns > (worktree.folder / "worktree.json").stat().st_mtime_ns


def _may_be_work(name: str) -> bool:
    """False for what a build or a test run leaves behind, whoever started it."""
    is_log = name.endswith(".log") and name not in _test_files()
    return not (is_log or is_in_build_folder(name) or ".egg-info/" in name)
