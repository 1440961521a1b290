"""What a built-in check is given, and what it answers."""

import threading
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct, field

from runner.change.base import Base, Commit, commits_since, resolve_base
from runner.change.git_change import GitChange
from runner.change.working_tree import WorkingTree
from runner.git.command import GitError
from runner.git.repository import Repository
from runner.model.step import Step
from runner.trees.worktree import Worktree

T = TypeVar("T")

CLEAN = 0
HIT = 1
COULD_NOT_LOOK = 2


class CheckError(Exception):
    """The check could not look. The message says why."""


class Task(Struct, frozen=True):
    """What the steps of `work` need in order to prepare a private worktree for its verifiers."""

    worktree: Worktree
    base: str  # the first parent of its commit
    merges: str | None  # the second, for an update
    installed_for: Sequence[str]  # the commits whose manifests the checkout's packages may follow
    steps: Sequence[Step]
    has_run: Callable[[Step], bool]
    made_by_steps: Callable[[Path], bool]
    is_leftover: Callable[[str], bool]


class CheckContext(Struct, frozen=True):
    workspace: Path
    environ: Mapping[str, str]
    """The step's environment, which holds settings such as PROBE_EXCLUDE."""
    base: str | None
    home: Path
    scratch: Path
    """It must last as long as `shared`."""
    ignore: tuple[str, ...] = ()
    policy_files: tuple[Path, ...] = ()
    working_tree: bool = False
    """The change is the working tree as it stands, uncommitted and new files included, and not HEAD."""
    cancelled: threading.Event = field(default_factory=threading.Event)
    shared: dict[Hashable, Any] = {}
    """What earlier checks have read. It is emptied whenever a command or an agent may have changed that."""
    newly_ignored: Callable[[], Iterable[str]] = tuple
    """Lists the files that the run made and told git to ignore, from the top. They count as new."""
    task: Task | None = None

    @property
    def repository(self) -> Repository:
        return Repository.around(self.workspace, self.environ, self.cancelled)

    def read_once(self, what: Hashable, read: Callable[[], T]) -> T:
        key = self.workspace, what  # a step may have a folder of its own
        try:
            answer: T = self.shared[key]
        except KeyError:
            answer = self.shared[key] = read()
        return answer

    def resolved_base(self) -> Base:
        if self.base is None and not self.working_tree:
            raise CheckError("this check judges a change, so the document needs a `base`")
        return self.read_once("base", lambda: resolve_base(self.repository, self.base or "HEAD"))

    def commits(self) -> list[Commit]:
        return self.read_once("commits", lambda: commits_since(self.repository, self.resolved_base()))

    def change(self) -> GitChange:
        base = self.resolved_base()
        if not self.working_tree:
            return GitChange(self.repository, base.fork, base.head)
        files = self.read_once("files", lambda: WorkingTree(self.scratch, self.home, self.newly_ignored))
        return GitChange(self.repository, base.fork, files)


class CheckResult(Struct, frozen=True):
    exit_code: int
    output: str
    summary: str | None = None
    """One plain line, which becomes the step's reason and the text of its warning."""
    warnings: tuple[str, ...] = ()
    variables: Mapping[str, str] = {}
    """For the later steps, as a command sets them through $FORMATION_ENV."""
    secrets: tuple[str, ...] = ()
    """Texts that it found, and that the run's records must not show."""


class Check(Struct, frozen=True):
    name: str
    description: str
    function: Callable[[CheckContext], CheckResult]

    def run(self, context: CheckContext) -> CheckResult:
        """Blocks until the check is done. A check that cannot look never counts as clean."""
        try:
            return self.function(context)
        except (CheckError, GitError, OSError) as error:
            summary = f"Could not look, which counts as a failure: {error}"
            return CheckResult(COULD_NOT_LOOK, summary + "\n", summary)
