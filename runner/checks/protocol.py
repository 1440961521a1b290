"""What a built-in check is given, and what it answers."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from runner.git.command import GitError
from runner.model.step import Step
from runner.trees.worktree import Worktree

CLEAN = 0
HIT = 1
COULD_NOT_LOOK = 2


class CheckError(Exception):
    """The check could not look. The message says why."""


class Commits(NamedTuple):
    head: str
    base: str
    fork: str


Compared = dict[tuple[Path, str, str], Commits]  # by repository, name of the base, and HEAD


@dataclass(frozen=True)
class Task:
    """What the steps of `work` need in order to prepare a private worktree for its verifiers."""

    worktree: Worktree
    base: str  # the commit that the branch starts from
    steps: Sequence[Step]
    has_run: Callable[[Step], bool]
    made_by_steps: Callable[[Path], bool]
    is_leftover: Callable[[str], bool]


@dataclass(frozen=True)
class CheckContext:
    workspace: Path
    environ: Mapping[str, str]
    """The step's environment, which holds settings such as PROBE_EXCLUDE."""
    base: str | None
    home: Path
    scratch: Path
    ignore: tuple[str, ...] = ()
    policy_files: tuple[Path, ...] = ()
    working_tree: bool = False
    """The change is the working tree as it stands, uncommitted and new files included, and not HEAD."""
    cancelled: threading.Event = field(default_factory=threading.Event)
    shared: dict[str, object] = field(default_factory=dict)
    """Lives while a role runs nothing but checks, so that they ask git each question once."""
    compared: Compared = field(default_factory=dict)
    """The same across roles: it lives until a step runs a command."""
    newly_ignored: Callable[[], Iterable[str]] = tuple
    """Lists the files that the run made and told git to ignore, from the top. They count as new."""
    task: Task | None = None


@dataclass(frozen=True)
class CheckResult:
    exit_code: int
    output: str
    summary: str | None = None
    """One plain line, which becomes the step's reason and the text of its warning."""
    warnings: tuple[str, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    """For the later steps, as a command sets them through $FORMATION_ENV."""
    secrets: tuple[str, ...] = ()
    """Texts that it found, and that the run's records must not show."""


@dataclass(frozen=True)
class Check:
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
