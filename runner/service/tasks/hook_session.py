"""What the Stop hook remembers: about one session of an agent, and about the last tree that it judged."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

import filelock
from msgspec import Struct

from runner.change.git_change import GitChange
from runner.change.working_tree import temporary_working_tree
from runner.git.repository import Repository
from runner.model.codec import decode, encode
from runner.model.events import Approval, Origin
from runner.model.version import VERSION
from runner.store.files import read_json, write_json
from runner.store.home import Home

T = TypeVar("T")


class Start(Struct, frozen=True):
    """What was so when the session began. Nothing that the agent does can change it."""

    policy: Origin
    detected: str | None  # the policy's text, if the project had none
    head: str
    files: str  # a commit with the uncommitted work too
    branch: str | None
    tips: dict[str, str] = {}  # the commit of each local and remote branch, by its full name


class Session(Struct):
    start: Start | None = None
    blocks: int = 0  # in a row
    let_go: str | None = None  # the tree with which the agent was allowed to stop after too many blocks
    told_of_error: bool = False
    waited_for: list[str] = []  # the background tasks for which a stop has passed unchecked
    asked: dict[str, str | None] = {}  # each finding that blocked, by its digest, with the agent's reason


class LastCheck(Struct):
    tree: str | None = None
    run: str | None = None  # None if there was no change
    approval: Approval | None = None  # the newest that a person gave


class Memory:
    def __init__(self, home: Home, *key: str) -> None:
        self._home = home
        self._path = home.path / "hooks" / f"{hashlib.sha256(ascii(key).encode()).hexdigest()[:32]}.json"

    def read(self, kind: type[T]) -> T:
        try:
            return decode(kind, read_json(self._path))
        except (OSError, ValueError, TypeError):
            return kind()

    def lock(self) -> filelock.BaseFileLock:
        self._home.make(self._path.parent)
        return filelock.FileLock(self._path.with_suffix(".lock"))

    def write(self, value: object) -> None:
        self._home.make(self._path.parent)
        write_json(self._path, encode(value))


def tree_key(top: Path, head: str, judged_by: str, home: Home, environ: Mapping[str, str]) -> str:
    """Equal as long as `judged_by`, HEAD and every uncommitted file are the same."""
    with temporary_working_tree(home.path) as files:
        change = GitChange(Repository.around(top, environ), head, files)
        # A tree's id may not show new line endings or a new mode, and either can make a step pass.
        on_disk = [(top / each.path).lstat() for each in change.paths if each.in_new]
        key = VERSION, head, judged_by, change.new_id, [(each.st_mode, each.st_size) for each in on_disk]
    return hashlib.sha256(ascii(key).encode()).hexdigest()
