"""Where each task of a list stands. It is read from the runs and the branches, so a list keeps no state."""

import os
import time
from contextlib import AbstractContextManager
from pathlib import Path

from msgspec import Struct

from runner.git.command import ask_git
from runner.git.queries import common_folder
from runner.model.codec import Json
from runner.model.events import ListItem
from runner.model.status import Status
from runner.service.caller import Caller
from runner.service.runs import run_index
from runner.service.runs.list_claims import claim, is_claimed
from runner.service.tasks.task_list import read_task_list
from runner.store.folder import RunFolder
from runner.trees import branches
from runner.trees.checkout import POLICY, find_checkout, folders_up_to, refusing_git_errors
from runner.trees.commit_message import LIST_ITEM, RUN, VERDICT, RunCommit, read_commits

UNDECIDED = (Status.RUNNING, Status.STOPPED, Status.INTERRUPTED)
_VERDICTS = {Status.DONE: "PASS", Status.AWAITING_APPROVAL: "HOLD", Status.FAILED: "FAIL"}


class TaskRow(Struct):
    task: str
    item: ListItem
    id: str | None = None
    status: Status | None = None  # None while it has no run
    verdict: str | None = None
    branch: str | None = None
    skipped: bool = False
    tokens: int = 0
    working_on: str = ""
    cause: str | None = None  # of a FAIL, a HOLD or a stop
    pull_request: str | None = None
    error: str | None = None

    def update(self, run: Json) -> None:
        """From a run's state.json."""
        self.id, self.status, self.tokens = run["id"], Status(run["status"]), run["tokens"] or 0
        self.verdict, self.branch = _VERDICTS.get(self.status), run.get("branch")
        self.cause = run.get("cause") or run["reason"]
        self.working_on, self.pull_request = ", ".join(run["running"]), run.get("pullRequest")

    def forget_run(self) -> None:
        self.id = self.status = self.verdict = self.cause = self.pull_request = None
        self.tokens = 0

    def as_json(self) -> Json:
        fields = {
            name: getattr(self, name) for name in ("task", "id", "verdict", "branch", "skipped", "error")
        }
        return fields | {"status": self.status and self.status.value, "pullRequest": self.pull_request}


class ListResult(Struct, frozen=True):
    """How the tasks of a list ended. `data` is what `--json` prints."""

    tasks: list[TaskRow]
    signal: int | None = None

    @property
    def data(self) -> Json:
        return {"tasks": [row.as_json() for row in self.tasks]}

    @property
    def exit_code(self) -> int:
        if self.signal:
            return 128 + self.signal
        if any(row.verdict == "FAIL" or row.error for row in self.tasks):
            return 1
        return 0 if all(row.verdict == "PASS" for row in self.tasks) else 3

    @property
    def ok(self) -> bool:
        return self.exit_code == 0


class TaskList:
    def __init__(self, caller: Caller, file: str) -> None:
        self._caller, self.path = caller, Path(os.path.realpath(caller.directory / file))
        self.top, self.head = find_checkout(caller.directory, caller.environ)
        folders = folders_up_to(self.top, caller.directory)
        project = next((each for each in folders if (each / POLICY).exists()), self.top)
        self._tasks = read_task_list(self.path, project.relative_to(self.top).as_posix())

    def claim(self) -> AbstractContextManager[None]:
        """For the process that works through the list."""
        refusal = f"another process is working through {self.path}"
        return claim(self._caller.home, str(self.top), str(self.path), refusal)

    def is_going(self) -> bool:
        return is_claimed(self._caller.home, str(self.top), str(self.path))

    def settled_rows(self) -> list[TaskRow]:
        """A list that was killed may have left a run that is still making its worktree. This waits for it."""
        home, top = self._caller.home, str(self.top)
        while True:
            claimed = {task.key for task in self._tasks if is_claimed(home, top, task.key)}
            rows = self.rows()
            if all(row.status is Status.RUNNING for row in rows if row.item.key in claimed):
                return rows
            time.sleep(0.2)

    def rows(self) -> list[TaskRow]:
        """Each with its newest run. One whose commit a branch has is `skipped`."""
        environ = self._caller.environ
        with refusing_git_errors():
            repository = common_folder(self.top, environ)
            found = read_commits(self.top, environ, "--branches", "--date-order", f"--grep=^{LIST_ITEM}: ")
        commits = {each.trailers.get(LIST_ITEM): each for each in reversed(found)}
        runs = [run for run in run_index.recent(self._caller.home) if "list" in run]
        checkouts = {run["worktree"]["checkout"] for run in runs}
        own = {each for each in checkouts if self._repository_of(each) == repository}
        runs = [run for run in runs if run["worktree"]["checkout"] in own]
        newest = {run["list"]["key"]: run for run in reversed(runs)}
        rows = []
        for task in self._tasks:
            row = TaskRow(task.text, ListItem(str(self.path), task.key))
            if task.key in newest:
                row.update(newest[task.key])
            if row.status not in UNDECIDED:
                self._find_branch(row, commits.get(task.key))
            rows.append(row)
        return rows

    def _repository_of(self, checkout: str) -> Path:
        """The same for all linked worktrees."""
        folder = ask_git(Path(checkout), self._caller.environ, "rev-parse", "--git-common-dir")
        return Path(checkout, folder).resolve()

    def _find_branch(self, row: TaskRow, commit: RunCommit | None) -> None:
        """`commit` is the task's newest, which may be a follow-up's. Its run has the branch's verdict."""
        environ = self._caller.environ
        if commit and (name := commit.trailers.get(RUN)) and name != row.id:
            if run := run_index.progress(RunFolder(self._caller.home.runs / name)):
                row.update(run)
            else:  # it was pruned, or is another person's
                row.id, row.status, row.verdict = name, None, commit.trailers.get(VERDICT)
        if not (row.branch and branches.tip_of(row.branch, self.top, environ)):
            row.branch = None
            if commit:  # it was renamed, or merged into another
                options = ("--count=1", "--format=%(refname:lstrip=2)", "--sort=committerdate")
                row.branch = ask_git(
                    self.top, environ, "for-each-ref", *options, "--contains", commit.id, "refs/heads"
                )
        row.skipped = bool(row.branch)
