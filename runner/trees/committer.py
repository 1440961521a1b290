"""Turning a worktree's files into a commit.

The user's own settings, filters and index entries decide what is stored, and not those of the private
repository, which a role can write. New objects stay in the worktree's folder until the commit is delivered.
"""

import filecmp
import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path

from msgspec import Struct

from runner.change.git_change import GitChange
from runner.git.command import NO_HOOKS, ask_git, git, git_bytes
from runner.git.queries import common_folder, is_top
from runner.git.repository import Repository
from runner.model.text import encode_lossy, listing
from runner.store.files import remove
from runner.trees.files import TreeError, tree_errors
from runner.trees.index import new_files, submodules
from runner.trees.packages import layout_of
from runner.trees.worktree import Worktree

_SETTINGS = ("safecrlf=false", "splitIndex=false", "trustctime=true", "checkStat=default")
_OPTIONS = (*NO_HOOKS, *(word for each in _SETTINGS for word in ("-c", f"core.{each}")))


class StoredTree(Struct, frozen=True):
    id: str
    ignored: list[str]  # files in it that the change also tells git to ignore
    leftovers: list[str]  # files that a role committed, and that are not in it


class Committer:
    """Names are relative to the worktree's top. Its methods raise GitError or TreeError."""

    def __init__(self, worktree: Worktree, environ: Mapping[str, str]) -> None:
        self.worktree, self._environ = worktree, environ
        self._top, self._registration = worktree.top, Path(worktree.record.registration)
        self._index, self._objects = worktree.folder / "index", worktree.folder / "objects"
        self._options: tuple[str, ...] = _OPTIONS
        with tree_errors("store the worktree's files"):
            # The verifiers saw the files' real modes, if this file system has them. The checkout's may not.
            if os.name == "posix" and not (worktree.folder / "worktree.json").stat().st_mode & stat.S_IXUSR:
                self._options += ("-c", "core.fileMode=true")
            self._users_objects = common_folder(Path(worktree.record.checkout), environ) / "objects"
            _set_alternates(self._objects, [self._users_objects, self._top / ".git/objects"])
        self._variables = {
            "GIT_DIR": str(self._registration),
            "GIT_WORK_TREE": str(self._top),
            "GIT_INDEX_FILE": str(self._index),
            "GIT_OBJECT_DIRECTORY": str(self._objects),
        }

    def git(
        self, *arguments: str, stdin: str = "", absent: int | None = None, variables: Mapping[str, str] = {}
    ) -> str:
        """Git with the user's settings, on the worktree's files."""
        return git(
            self._top,
            self._environ,
            *self._options,
            *arguments,
            stdin=os.fsencode(stdin),
            absent=absent,
            variables={**self._variables, **variables},
        )

    def names(self, *arguments: str, stdin: str = "", absent: int | None = None) -> list[str]:
        """The answer of a command that was given `-z`."""
        return self.git(*arguments, stdin=stdin, absent=absent).split("\0")[:-1]

    def store_tree(
        self,
        judged: Collection[str] | None = None,
        is_watched: Callable[[str], bool] = lambda name: True,
        is_leftover: Callable[[str], bool] = lambda name: False,
    ) -> StoredTree:
        """`judged` is given once verifiers have seen the files: it has those that the audit saw appear.

        Then no ignore rule that is new keeps a file out. A new file that the audit does not watch is stored
        only if a role committed it, and it is no leftover.
        """
        top, record = self._top, self.worktree.record
        with tree_errors("store the worktree's files"):
            shutil.copy2(self._registration / "index", self._index)
            before = submodules(top, self._environ, self._variables)
            self.git("add", "--update")
            tracked = set(self.names("ls-files", "-z"))
            by_role = set(ask_git(top, self._environ, "ls-files", "-z").split("\0")[:-1])

            untracked = (name.rstrip("/") for name in new_files(top, self._environ, self._variables))
            new = {name for name in filter(is_watched, untracked) if not _lies_in(name, record.packages)}
            if judged is None:
                self._require_unedited(new.intersection(record.installed))
            new.difference_update(record.installed)
            committed = {name for name in by_role - tracked if _can_be_stored(top / name)}
            dropped = set(filter(is_leftover, committed))
            new |= committed - dropped
            ignored = sorted(name for name in set(judged or ()) - tracked - new if is_own_file(top, name))
            present = [name for name in (*new, *ignored) if _can_be_stored(top / name)]
            self._update_index(present, "--add", "--replace")
            if judged is None:
                self._update_index(self._ignored_among(tracked - by_role), "--force-remove")

            for name, commit in submodules(top, self._environ, self._variables).items():
                self._require_reproducible(name, commit, before.get(name))
            leftovers = sorted(name for name in dropped if not is_top(top / name))
            return StoredTree(self.git("write-tree").strip(), ignored, leftovers)

    def changed_names(self, base: str, tree: str) -> list[str]:
        repository = Repository(self._top, self._environ, variables=self._variables)
        return [each.name for each in GitChange(repository, base, tree).entries]

    def parents(self, base: str, merges: str | None = None) -> list[str]:
        """`base`, and the commits of other branches that a role has merged. A role's own are left out.

        `merges` is a commit that the result must contain, whatever a role did to HEAD.
        """
        required = [merges] if merges else []
        heads = [*self._private_commits("HEAD", "MERGE_HEAD"), *required]
        if heads == [base]:
            return [base]
        fetched = ask_git(self._top, self._environ, "rev-parse", "--remotes").split()
        published = [base, *required, *self.worktree.record.tips, *fetched, *self._last_fetched()]
        asked = "".join([*(f"{each}\n" for each in heads), *(f"^{each}\n" for each in published)])
        listed = self.git("rev-list", "--boundary", "--ignore-missing", "--stdin", stdin=asked).split()
        merged = [each[1:] for each in listed if each.startswith("-")]
        merged += [each for each in heads if each not in listed]
        return self.independent(base, merged)

    def independent(self, first: str, others: Iterable[str]) -> list[str]:
        """`first`, and those of the other commits that add to its history."""
        newest = self.git("merge-base", "--independent", first, *others).split()
        return [first, *(each for each in newest if each != first)]

    def commit(
        self, tree: str, parents: Iterable[str], message: str, variables: Mapping[str, str] = {}
    ) -> str:
        options = [word for parent in parents for word in ("-p", parent)]
        command = ("-c", "i18n.commitEncoding=UTF-8", "commit-tree", *options, tree)
        return self.git(*command, stdin=encode_lossy(message).decode(), variables=variables).strip()

    def check_out(self, commit: str, changed: Collection[str]) -> None:
        """Make the commit of the stored tree the private HEAD, with its files as a clone would have them."""
        private = self._top / ".git"
        with tree_errors("commit the work"), tempfile.TemporaryDirectory(dir=self.worktree.folder) as scratch:
            # A filter or a rule about line endings may give other bytes than a role wrote.
            files = set(changed).intersection(self.names("ls-files", "-z"))
            files = {
                name for name in files if not (self._top / name).is_symlink() and (self._top / name).is_file()
            }
            self.git("checkout-index", f"--prefix={scratch}/", "-z", "--stdin", stdin=_nul(files))
            differing = [
                name for name in files if not filecmp.cmp(f"{scratch}/{name}", self._top / name, False)
            ]
            for name in differing:
                os.replace(f"{scratch}/{name}", self._top / name)
            self._update_index(differing)

            _set_alternates(private / "objects", [self._users_objects, self._objects])
            for name in ("index", "index.lock", "MERGE_HEAD", "MERGE_MSG", "MERGE_MODE"):
                remove(private / name)
            shutil.copy2(self._index, private / "index")
            git(self._top, self._environ, *NO_HOOKS, "update-ref", "HEAD", commit)

    def deliver(self, commit: str, base: str) -> None:
        """Copy the commit's new objects into the user's repository."""
        arguments = ("pack-objects", "--revs", "--stdout", "--quiet")
        asked = f"{commit}\n^{base}\n".encode()
        pack = git_bytes(self._top, self._environ, *arguments, stdin=asked, variables=self._variables)
        git(Path(self.worktree.record.checkout), self._environ, "unpack-objects", "-q", stdin=pack)

    def patch(self, tree: str) -> bytes:
        """Against the commit that the worktree began with."""
        arguments = ("diff-tree", "-p", "--binary", self.worktree.record.commit, tree)
        return git_bytes(self._top, self._environ, *arguments, variables=self._variables)

    def _require_unedited(self, names: Collection[str]) -> None:
        """These are copies of the user's ignored files, which the change no longer ignores."""
        pairs = {name: (self.worktree.original(name), self._top / name) for name in sorted(names)}
        edited = [
            name
            for name, (theirs, ours) in pairs.items()
            if theirs.is_file() and ours.is_file() and not filecmp.cmp(theirs, ours, shallow=False)
        ]
        if edited:
            raise TreeError(
                f"the change edits files that git ignores in the user's checkout, and stops ignoring them: "
                f"{listing(edited, 5)}. They may hold secrets, so no commit can have them. Use other names"
            )

    def _update_index(self, names: Collection[str], *options: str) -> None:
        if names:
            self.git("update-index", *options, "-z", "--stdin", stdin=_nul(names))

    def _ignored_among(self, names: Collection[str]) -> list[str]:
        """Those that are on disk. After `git rm --cached`, a file that git ignores is no longer tracked."""
        # With `./`, git reads no name as a pattern.
        asked = _nul(f"./{name}" for name in names if is_own_file(self._top, name))
        listed = (
            self.names("check-ignore", "--no-index", "-z", "--stdin", stdin=asked, absent=1) if asked else []
        )
        return [name.removeprefix("./") for name in listed]

    def _last_fetched(self) -> list[str]:
        """The commits in FETCH_HEAD, unless they are a role's own, as after `git pull . BRANCH`."""
        path = self._top / ".git/FETCH_HEAD"
        lines = os.fsdecode(path.read_bytes()).splitlines() if path.is_file() else []
        remotes = ask_git(self._top, self._environ, "config", "--get-regexp", r"^remote\..*\.url$")
        known = [self.worktree.record.checkout, *(line.partition(" ")[2] for line in remotes.splitlines())]
        folders = {each.rstrip("/").removesuffix(".git").rstrip("/") for each in known}

        def is_foreign(line: str) -> bool:
            source = line.rpartition("\t")[2].rpartition("' of ")[2]
            return source.rstrip("/") in folders or (":" in source and not source.startswith("file:"))

        return [line.partition("\t")[0] for line in lines if is_foreign(line)]

    def _private_commits(self, *names: str) -> list[str]:
        found = (
            ask_git(self._top, self._environ, "rev-parse", "--quiet", "--verify", name) for name in names
        )
        return list(filter(None, found))

    def _require_reproducible(self, name: str, commit: str, earlier: str | None) -> None:
        """A commit holds only a submodule's id, which must give a clone the files that were judged."""
        folder, environ = self._top / name, self._environ
        if not is_top(folder):
            if folder.is_dir() and any(folder.iterdir()):
                raise TreeError(
                    f"{name} is a submodule that is not checked out, so git cannot store files in it"
                )
            return
        with tempfile.TemporaryDirectory() as scratch:
            private, _ = Repository(folder, environ).private_copy(Path(scratch))
            options = ("--porcelain", "--untracked-files=normal", "--ignore-submodules=none")
            edits = [line[3:] for line in private.git("status", *options).splitlines()]
        if edits:
            raise TreeError(
                f"a commit cannot hold the edits inside the submodule {name}: {listing(edits, 5)}"
            )
        if commit == earlier:
            return
        declared = ask_git(
            self._top, environ, "config", "-z", "--file", ".gitmodules", "--get-regexp", r"\.path$"
        )
        if f"\n{name}\0" not in declared:
            raise TreeError(
                f"{name} is a git repository but not a submodule, so a commit cannot hold its files"
            )
        original = Path(self.worktree.record.checkout, name)
        is_published = ask_git(
            folder, environ, "for-each-ref", "--count=1", "--contains", commit, "refs/remotes"
        )
        if not is_published and not (
            is_top(original) and ask_git(original, environ, "cat-file", "-t", commit)
        ):
            raise TreeError(
                f"the submodule {name} is at the commit {commit[:12]}, which only the worktree has"
            )


def is_own_file(top: Path, name: str) -> bool:
    """False inside a nested repository, or a folder of packages that a step installed."""
    folders = [top / each for each in Path(name).parents[:-1]]
    return not any(is_top(each) or layout_of(str(each)) for each in folders) and _can_be_stored(top / name)


def _can_be_stored(path: Path) -> bool:
    if path.parent.resolve() != path.parent:
        return False  # a folder above it has become a link
    return path.is_symlink() or path.is_file() or is_top(path)


def _lies_in(name: str, folders: Iterable[str]) -> bool:
    return any(name.startswith(f"{folder}/") for folder in folders)


def _nul(names: Iterable[str]) -> str:
    return "".join(f"{name}\0" for name in names)


def _set_alternates(objects: Path, others: Iterable[Path]) -> None:
    """Let git read the objects of other folders too."""
    (objects / "info").mkdir(parents=True, exist_ok=True)
    remove(objects / "info/alternates")
    lines = (f"{each}\n" for each in others if each.is_dir())
    (objects / "info/alternates").write_bytes(os.fsencode("".join(lines)))
