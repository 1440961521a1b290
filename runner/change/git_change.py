"""A change between two trees of git's. It is read with plumbing, which no `diff.*` setting alters."""

import hashlib
import os
import posixpath
import tempfile
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from runner.change.base import Commit
from runner.change.lines import AddedLines, Hunk, lines_of_new_file, read_added_lines, read_hunks
from runner.change.two_trees import ChangedPath
from runner.change.working_tree import WorkingTree, WrittenTree, untracked_files
from runner.git.command import NO_HOOKS
from runner.git.queries import is_top
from runner.git.repository import SUBMODULE_MODE, Repository

_ABSENT_MODE = "000000"
# --text, so that neither an attribute nor a NUL byte makes git skip a file as binary.
_ALL_LINES = ("-p", "-U0", "--text", "--no-prefix")
# Git shows a larger file as binary, which bounds the diff of each file.
_LARGEST_SHOWN = "8m"


class TreeEntry(NamedTuple):
    """A file, link or submodule that differs. `name` is relative to the top of the repository."""

    name: str
    old_mode: str
    new_mode: str

    @property
    def in_old(self) -> bool:
        """Whether it was a file or a link."""
        return self.old_mode not in (_ABSENT_MODE, SUBMODULE_MODE)

    @property
    def in_new(self) -> bool:
        return self.new_mode not in (_ABSENT_MODE, SUBMODULE_MODE)


class GitChange:
    """A Change. `old` names a commit or a tree, and so does `new`, unless it is the working tree.

    What only this class has uses names from the top of the repository, and not paths from the workspace.
    """

    def __init__(
        self, repository: Repository, old: str, new: str | WorkingTree, workspace: Path | None = None
    ) -> None:
        self._repository, self._old, self._new = repository, old, new
        self._workspace = (workspace or repository.top).relative_to(repository.top).as_posix()

    @cached_property
    def old_id(self) -> str:
        tree = self._repository.git("rev-parse", "--verify", f"{self._old}^{{tree}}")
        return hashlib.sha256(os.fsencode(f"{tree.strip()} {self._workspace}")).hexdigest()

    @property
    def new_id(self) -> str:
        """The new tree's id, and those of the working trees inside it."""
        return " ".join(
            [self._new_tree.id, *(f"{name}:{each.new_id}" for name, each in self._nested.items())]
        )

    @cached_property
    def entries(self) -> list[TreeEntry]:
        """Without the files of nested repositories."""
        fields = self._diff("--raw", "-z").split("\0")[:-1]
        pairs = zip(fields[::2], fields[1::2], strict=True)
        return [TreeEntry(name, *facts[1:].split(" ")[:2]) for facts, name in pairs]

    @cached_property
    def paths(self) -> list[ChangedPath]:
        """With the files of nested repositories, if the new tree is the working tree."""
        old = set(self._old_names)
        new = {each.name for each in self.entries if each.in_new}
        for folder, inner in self._nested.items():
            old.update(f"{folder}/{each.path}" for each in inner.paths if each.in_old)
            new.update(f"{folder}/{each.path}" for each in inner.paths if each.in_new)
        return sorted(ChangedPath(self._path_of(name), name in old, name in new) for name in old | new)

    @property
    def is_empty(self) -> bool:
        return not self.entries and all(inner.is_empty for inner in self._nested.values())

    def hunks(self, path: str) -> list[Hunk]:
        change, name = self._locate(path)
        if name in change._new_tree.large:
            count = sum(len(each.lines) for each in lines_of_new_file(change._repository.top, name))
            return [Hunk(range(1, 1), range(1, count + 1))]
        # The name also matches the files of a folder that has replaced the file.
        only_this = [f":(literal){name}", f":(exclude,literal){name}/"]
        return read_hunks(os.fsencode(change._diff(*_ALL_LINES, pathspecs=only_this)))

    def write_old(self, paths: Collection[str], workspace: Path) -> None:
        top = Path(os.path.normpath(workspace / self._path_of(".")))
        names: dict[GitChange, list[str]] = {}
        for change, name in map(self._locate, paths):
            names.setdefault(change, []).append(name)
        for change, own in names.items():
            change._check_out_old(own, top / change._repository.top.relative_to(self._repository.top))

    def old_text(self, name: str) -> str:
        """As git stores it. Empty if there is no such file."""
        return self._repository.git("cat-file", "blob", f"{self._old}:{name}", absent=128)

    def new_text(self, name: str) -> str:
        return self._with_objects.git("cat-file", "blob", f"{self._new_tree.id}:{name}")

    def added_lines(self, excluded: Sequence[str]) -> Iterator[AddedLines]:
        """`excluded` are pathspecs. The files of nested repositories are left out."""
        command = self._diff_command("-M", *_ALL_LINES)
        patch = self._with_objects.stream("-c", "core.quotePath=true", *command, *_all_but(excluded))
        for added in read_added_lines(patch):
            if added.path in self._new_tree.large:
                yield from lines_of_new_file(self._repository.top, added.path)
            else:
                yield added

    def diffstat(self) -> bytes:
        return b"".join(self._with_objects.stream(*self._diff_command("-M", "--stat=160", "--summary")))

    def whitespace_errors(self) -> str:
        """The report of `git diff --check`."""
        command = self._diff_command("--check")
        return self._with_objects.git("-c", "core.quotePath=false", *command, absent=2)

    def patch(self, folder: str = "") -> str:
        """A submodule appears as its commit, followed by what is not committed in it.

        `folder` is the path of this repository in an outer one, with a final slash.
        """
        # Git gives the names of a renamed file without the prefix.
        renames = "--no-renames" if folder else "-M"
        command = self._diff_command(
            "--patch", renames, f"--src-prefix=a/{folder}", f"--dst-prefix=b/{folder}"
        )
        patch = self._with_objects.git("-c", f"core.bigFileThreshold={_LARGEST_SHOWN}", *command)
        for name in self._nested_names:
            patch += self._inside(name, self._new_tree.id).patch(f"{folder}{name}/")
        return patch

    @cached_property
    def _new_tree(self) -> WrittenTree:
        return WrittenTree(self._new) if isinstance(self._new, str) else self._new.written(self._repository)

    @cached_property
    def _old_names(self) -> set[str]:
        return {each.name for each in self.entries if each.in_old}

    @property
    def _with_objects(self) -> Repository:
        return self._repository.with_variables(self._new_tree.variables)

    def _diff_command(self, *options: str) -> list[str]:
        return ["diff-tree", "-r", "--ignore-submodules=none", *options, self._old, self._new_tree.id, "--"]

    def _diff(self, *options: str, pathspecs: Sequence[str] = ()) -> str:
        return self._with_objects.git(*self._diff_command(*options), *pathspecs)

    @property
    def _nested_names(self) -> list[str]:
        if isinstance(self._new, str):
            return []
        # The index did not list a repository that has taken the place of a tracked file.
        replacing = (each.name for each in self.entries if each.new_mode == SUBMODULE_MODE)
        folders = {name: self._repository.top / name for name in (*self._new_tree.nested, *replacing)}
        return sorted(name for name, folder in folders.items() if is_top(folder) and not folder.is_symlink())

    @cached_property
    def _nested(self) -> dict[str, "GitChange"]:
        return {name: self._inside(name, self._old) for name in self._nested_names}

    def _inside(self, name: str, tree: str) -> "GitChange":
        """The change in a nested repository since the commit that `tree` records. With none, all is new."""
        assert isinstance(self._new, WorkingTree)
        inner = self._repository.nested(name)
        entry = self._with_objects.git("--literal-pathspecs", "ls-tree", tree, "--", name).split()
        if entry and entry[0] == SUBMODULE_MODE:
            start = entry[2]
        else:
            start = inner.git("hash-object", "-t", "tree", "--stdin").strip()
        return GitChange(inner, start, self._new.nested(name))

    def _locate(self, path: str) -> tuple["GitChange", str]:
        """The change that holds the file, which may be a nested repository's, and the file's name in it."""
        name = posixpath.normpath(posixpath.join(self._workspace, path))
        for folder, inner in self._nested.items():
            # A folder that has become a submodule has its old files in the outer tree.
            if name.startswith(f"{folder}/") and name not in self._old_names:
                return inner._locate(name.removeprefix(f"{folder}/"))
        return self, name

    def _check_out_old(self, names: list[str], top: Path) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            private = self._repository.with_variables({"GIT_INDEX_FILE": os.path.join(scratch, "index")})
            whole = ("-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false")
            private.git(*NO_HOOKS, *whole, "read-tree", self._old)
            command = ("checkout-index", "--force", f"--prefix={top}/", "-z", "--stdin")
            private.git(*command, stdin=os.fsencode("\0".join(names)))

    def _path_of(self, name: str) -> str:
        return posixpath.relpath(f"/{name}", f"/{self._workspace}")


def added_by_each_commit(
    repository: Repository, commits: Sequence[Commit], excluded: Sequence[str]
) -> Iterator[AddedLines]:
    """Of a merge, only the lines that none of its parents has."""
    ids = "".join(f"{commit.id}\n" for commit in commits).encode()
    command = ("diff-tree", "--stdin", "-r", "-c", "--root", "-M", *_ALL_LINES, "--", *_all_but(excluded))
    return read_added_lines(repository.stream("-c", "core.quotePath=true", *command, stdin=ids))


def patch_for_agents(repository: Repository, old: str, scratch: Path, home: Path) -> str:
    """From `old` to the working tree. Untracked files are only named, since one may be a user's secret."""
    patch = GitChange(repository, old, WorkingTree(scratch, home, with_new_files=False)).patch()
    options = ("--exclude-standard", "--directory", "--no-empty-directory")
    untracked = untracked_files(repository, [home, scratch], *options)
    return patch + "".join(f"# Untracked, and not shown: {name}\n" for name in untracked)


def _all_but(excluded: Sequence[str]) -> list[str]:
    return [":/", *(f":(top,exclude){path}" for path in excluded)]
