"""`runner do --list`: each task is an ordinary run in a process of its own. This starts and watches them."""

import contextlib
import json
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait

from msgspec import Struct
from msgspec.structs import replace

from runner.engine.driver import stop_signals
from runner.model.codec import decode, encode
from runner.model.errors import Refused, RunnerError
from runner.model.status import Status
from runner.service.caller import Caller
from runner.service.runs import background, control, results, run_index
from runner.service.runs.kept_documents import discard_document, discarded_if_refused
from runner.service.runs.pull_request import find_destination, open_pull_request
from runner.service.tasks.do import TaskRequest, prepare_task
from runner.service.tasks.list_progress import UNDECIDED, ListResult, TaskList, TaskRow
from runner.store.folder import RunFolder
from runner.trees.worktree import Worktree

DEFAULT_JOBS, MOST_JOBS = 2, 32
_TICK = 0.1


class ListRequest(Struct, frozen=True):
    file: str
    options: TaskRequest = TaskRequest()  # for each task
    jobs: int | None = None
    budget: int | None = None  # for all tasks together
    pr: bool = False


class Backlog:
    """Making one raises Refused if no task of the list could start."""

    def __init__(self, caller: Caller, request: ListRequest) -> None:
        _check_request(request)
        self._caller, self._request = caller, request
        self._list = TaskList(caller, request.file)
        self._options = replace(request.options, commit=self._list.head)
        trial = prepare_task(caller, replace(self._options, task="Try the options"))
        discard_document(caller, trial.loaded.origin.source)
        if request.pr:
            find_destination(caller, trial.loaded.origin)
        self.notes = trial.notes
        self._own_budget = trial.loaded.procedure.budget.total  # the policy's, for one task
        self._rows: list[TaskRow] = []
        self._why_to_stop: str | None = None
        self._signal: int | None = None

    def run(self, show: Callable[[list[TaskRow]], None] = lambda rows: None) -> ListResult:
        """`show` is called at the start, several times a second, and at the end."""
        with (
            self._list.claim(),
            self._stopping_on_signals(),
            ThreadPoolExecutor(self._request.jobs or DEFAULT_JOBS) as pool,
        ):
            self._rows = self._list.settled_rows()
            for row in self._rows:
                if not row.skipped and row.status not in UNDECIDED:
                    row.forget_run()  # it failed, or its branch was removed, so it starts again
            # Those that a killed list left running come first, since they take a place already.
            in_order = sorted(self._rows, key=lambda row: row.status is not Status.RUNNING)
            try:
                show(self._rows)
                jobs = [pool.submit(self._do, row) for row in in_order]
                while wait(jobs, _TICK).not_done:
                    show(self._rows)
            except BaseException:
                self._why_to_stop = "its list has ended"
                raise
        for job in jobs:
            job.result()
        show(self._rows)
        return ListResult(self._rows, self._signal)

    def _do(self, row: TaskRow) -> None:
        try:
            if not row.skipped:
                if row.status is not Status.RUNNING:
                    if self._reason_to_stop():
                        return
                    self._start(row)
                self._follow(row)
            if self._request.pr and row.branch and not self._signal:
                self._open_pull_request(row)
        except RunnerError as error:
            row.error = str(error)

    def _start(self, row: TaskRow) -> None:
        if row.status in UNDECIDED:
            try:
                background.detach(self._caller, "resume", run=row.id, budget=self._budget(row.tokens))
            except Refused:
                if self._has_work(row):
                    raise
            else:
                return
        row.forget_run()
        origin = prepare_task(
            self._caller, replace(self._options, task=row.task, item=row.item)
        ).loaded.origin
        with discarded_if_refused(self._caller, origin.source):
            row.id = background.detach_apply(self._caller, origin, self._budget(0))

    def _has_work(self, row: TaskRow) -> bool:
        """Whether a new run would pay again for what this one has."""
        return row.id is not None and Worktree(self._caller.home, row.id).is_complete

    def _follow(self, row: TaskRow) -> None:
        assert row.id
        folder = RunFolder(self._caller.home.runs / row.id)
        while True:
            is_live = folder.is_live()
            if run := run_index.progress(folder):
                row.update(run)
            if not is_live:
                break
            if reason := self._reason_to_stop():
                control.stop(self._caller, row.id, reason)
            time.sleep(_TICK)
        if row.status is Status.INTERRUPTED:
            row.error = "its process died. Run the list again to resume it"

    def _open_pull_request(self, row: TaskRow) -> None:
        """Not for a task whose run was pruned, or whose branch was merged and removed."""
        if row.id and row.status:
            result = results.status(self._caller, row.id)
            if result.data["branch"] == row.branch:
                row.pull_request = open_pull_request(self._caller, result).data.get("pullRequest")

    def _spent(self) -> int:
        return sum(row.tokens for row in self._rows)

    def _budget(self, spent_by_run: int) -> int:
        """A run's own limit, which also holds if this process is killed."""
        if not self._request.budget:
            return self._own_budget
        limit = spent_by_run + max(1, self._request.budget - self._spent())
        return min(limit, self._own_budget or limit)

    def _reason_to_stop(self) -> str | None:
        if self._request.budget and self._spent() >= self._request.budget:
            return f"the list's token budget is spent: {self._spent():,} of {self._request.budget:,}"
        return self._why_to_stop

    @contextlib.contextmanager
    def _stopping_on_signals(self) -> Iterator[None]:
        def on_signal(number: int, frame: object) -> None:
            self._signal, self._why_to_stop = number, f"its list got {signal.Signals(number).name}"

        earlier = {number: signal.signal(number, on_signal) for number in stop_signals()}
        try:
            yield
        finally:
            for number, handler in earlier.items():
                signal.signal(number, handler or signal.SIG_DFL)


def _check_request(request: ListRequest) -> None:
    options = request.options
    if options.task or options.update or options.onto is not None or options.branch is not None:
        raise Refused(
            "--list gives each task a new branch, so it takes no TASK, --onto, --update or --branch"
        )
    if request.jobs is not None and request.jobs not in range(1, MOST_JOBS + 1):
        raise Refused(f"--jobs is a whole number from 1 to {MOST_JOBS}")
    if request.budget is not None and not (type(request.budget) is int and request.budget >= 0):
        raise Refused("a number of tokens is a whole number, 0 or more")


def detach_list(caller: Caller, request: ListRequest) -> ListResult:
    """Returns once a background process has taken the list."""
    background.spawn(caller, "runner.service.tasks.backlog", encode(request))
    return ListResult(TaskList(caller, request.file).rows())


def _serve() -> None:
    caller, request = Caller(), decode(ListRequest, json.loads(sys.stdin.buffer.readline()))
    accepted = threading.Event()

    def announce(rows: list[TaskRow]) -> None:
        if not accepted.is_set():
            accepted.set()
            background.answer({})

    with background.answering_errors(caller):
        Backlog(caller, request).run(announce)


if __name__ == "__main__":
    _serve()
