"""What the Stop hook remembers: about one session of an agent, and about the last tree that it judged."""

import contextlib
import hashlib
import itertools
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from runner.change.git_change import GitChange
from runner.change.working_tree import temporary_working_tree
from runner.git.command import ask_git
from runner.git.queries import is_top, top_of, unambiguous
from runner.git.repository import Repository
from runner.languages.file_kinds import TestFiles
from runner.model.codec import decode, encode
from runner.model.events import Approval
from runner.model.version import VERSION
from runner.store.files import read_json, write_json
from runner.store.home import Home

T = TypeVar("T")

# As the reflog words it. The remote `.` is this repository.
_FROM_ELSEWHERE = re.compile(r"(pull|fetch)\b(?!.* \. ).*: fast-forward$", re.IGNORECASE)
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-][\d:]+)")


class Start(Struct, frozen=True):
    """Where the base was when the session began. Nothing that the agent commits can move it."""

    project: str
    base: str
    commit: str
    detected: bool = False  # there was no policy, so one that the agent writes does not count


class Session(Struct):
    start: Start | None = None
    blocks: int = 0  # in a row
    let_go: str | None = None  # the tree with which the agent was allowed to stop after too many blocks
    told_of_error: bool = False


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

    def write(self, value: object) -> None:
        self._home.make(self._path.parent)
        write_json(self._path, encode(value))


def memory_of_session(home: Home, session: str, directory: Path, environ: Mapping[str, str]) -> Memory:
    """An agent may have moved to a subfolder since its last stop, or into a submodule."""
    top = inner = top_of(directory)
    while session and any(map(is_top, inner.parents)):
        if not (outer := ask_git(inner, environ, "rev-parse", "--show-superproject-working-tree")):
            break
        if (memory := Memory(home, "session", session, outer)).read(Session).start:
            return memory
        inner = Path(outer)
    return Memory(home, "session", session, str(top))


def base_at_first_message(
    base: str, transcript: str | None, top: Path, environ: Mapping[str, str]
) -> str | None:
    """For a session whose start the hook did not see. Git's reflog knows where the base was then."""
    with contextlib.suppress(OSError), open(transcript or os.devnull, "rb") as file:
        for line in itertools.islice(file, 20):
            with contextlib.suppress(ValueError, KeyError, TypeError):
                if _TIMESTAMP.fullmatch(time := json.loads(line)["timestamp"]):
                    moment = f"{unambiguous(base, top, environ)}@{{{time}}}"
                    return ask_git(top, environ, "rev-parse", "--verify", "--end-of-options", moment) or None
    return None


def base_now(start: Start, top: Path, environ: Mapping[str, str]) -> str:
    """The base as the session found it, moved on only over commits that were pulled from elsewhere."""
    ref = unambiguous(start.base, top, environ)
    log = ask_git(
        top, environ, "log", "--walk-reflogs", "-500", "--format=%H %gs", "--end-of-options", ref, "--"
    )
    entries = [(line.partition(" ")[0], line.partition(" ")[2]) for line in log.splitlines()]
    since = list(itertools.takewhile(lambda entry: entry[0] != start.commit, entries))
    # A clone has no entry for where a remote's branch first stood.
    if len(since) == len(entries) and not (since and _contains(top, environ, since[-1][0], start.commit)):
        return start.commit
    pulled = list(itertools.takewhile(lambda entry: _FROM_ELSEWHERE.match(entry[1]), reversed(since)))
    return pulled[-1][0] if pulled else start.commit


def tests_lost_by_rewriting(
    start: Start, top: Path, head: str, home: Home, environ: Mapping[str, str]
) -> list[str]:
    """Test files that the gate cannot compare, since the commits that last changed them were rewritten.

    After `git commit --amend` on the base, the change begins at the commit before the amended one.
    """
    base = start.commit
    fork = base if head == base else ask_git(top, environ, "merge-base", base, head)
    if fork in ("", base) or _contains(top, environ, unambiguous(start.base, top, environ), base):
        return []
    repository = Repository.around(top, environ)
    rewritten = [each.path for each in GitChange(repository, fork, base).paths]
    with temporary_working_tree(home.path) as files:
        changed = {each.path for each in GitChange(repository, base, files).paths}
    return sorted(filter(TestFiles().__contains__, changed.intersection(rewritten)))


def _contains(top: Path, environ: Mapping[str, str], revision: str, commit: str) -> bool:
    return ask_git(top, environ, "merge-base", "--end-of-options", revision, commit) == commit


def tree_key(top: Path, head: str, base: str, home: Home, environ: Mapping[str, str]) -> str:
    """Equal as long as the base, HEAD and every uncommitted file are the same."""
    with temporary_working_tree(home.path) as files:
        change = GitChange(Repository.around(top, environ), head, files)
        # A tree's id may not show new line endings or a new mode, and either can make a step pass.
        on_disk = [(top / each.path).lstat() for each in change.paths if each.in_new]
        key = VERSION, head, base, change.new_id, [(each.st_mode, each.st_size) for each in on_disk]
    return hashlib.sha256(ascii(key).encode()).hexdigest()
