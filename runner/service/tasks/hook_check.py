"""The check that the Stop hook runs, or the verdict of an earlier one on the same files.

The engine is imported only when something must run, since the hook is called at every stop.
"""

import contextlib
import os
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import filelock
from msgspec.structs import replace

from runner.git.queries import top_of
from runner.git.repository import Repository
from runner.model.errors import Refused, RunnerError
from runner.model.events import Approval, Origin
from runner.model.listener import Listener
from runner.service.caller import Caller
from runner.service.tasks.hook_answers import Verdict, read_verdict
from runner.service.tasks.hook_base import session_base
from runner.service.tasks.hook_session import LastCheck, Memory, Start, tree_key
from runner.service.tasks.moved_policies import later_folder
from runner.store.folder import Busy, RunFolder
from runner.trees.checkout import find_checkout, refusing_git_errors

if TYPE_CHECKING:
    from runner.model.state import State

_PAUSE = 0.5  # seconds between two tries, while another run has the checkout


def judge(caller: Caller, start: Start, deadline: "Deadline") -> tuple[str, Verdict | None]:
    """The tree's key, and its verdict. There is none if the session has changed nothing."""
    home, top = caller.home, top_of(Path(start.policy.directory))
    memory = Memory(home, "check", start.policy.directory)
    with _locked(memory, deadline), refusing_git_errors():
        head = find_checkout(top, caller.environ)[1]
        base = session_base(start, head, Repository.around(top, caller.environ))
        judged_by = f"{base} {start.policy.policy_commit} {start.detected}"
        tree = tree_key(top, head, judged_by, home, caller.environ)
        last = memory.read(LastCheck)
        # Since it was judged, the run may have been approved, pruned, or resumed on other files.
        earlier = read_verdict(home.runs / last.run) if last.run else None
        if last.tree == tree and (last.run is None or (earlier and not earlier.ran_again)):
            return tree, earlier
        approval = (earlier and earlier.approval) or last.approval
        run = _run_check(caller, start, base, approval, deadline)
        is_unchanged = tree_key(top, head, judged_by, home, caller.environ) == tree
        memory.write(LastCheck(tree if is_unchanged else None, run, approval))
        if last.run and not (earlier and (earlier.approval or earlier.ran_again)):
            _remove_superseded(caller, last.run)
        return tree, read_verdict(home.runs / run) if run else None


def record_reasons(caller: Caller, verdict: Verdict, reasons: Mapping[str, str]) -> None:
    """So that the run's report has them, for the person who decides. They are by test."""
    from runner.formation.events import Explained
    from runner.service.runs.control import opened
    from runner.service.runs.loader import masker_of
    from runner.service.runs.results import publish

    folder = caller.run(verdict.run)
    with opened(folder) as journal:
        mask = masker_of(caller, folder, journal.state)
        for test, reason in reasons.items():
            journal.append(Explained(test, mask(reason)))
        publish(folder, journal)


@contextlib.contextmanager
def _locked(memory: Memory, deadline: "Deadline") -> Iterator[None]:
    """Another session's check is waited for, since its verdict may serve this one too."""
    try:
        with memory.lock().acquire(timeout=deadline.seconds_left):
            yield
    except filelock.Timeout:
        raise RunnerError(f"it waited for another check of this checkout, and {deadline.reason}") from None


def _remove_superseded(caller: Caller, run: str) -> None:
    """A run stays if it waits for a person."""
    from runner.service.runs.prune import remove_runs

    with contextlib.suppress(OSError):  # the verdict stands, and `prune` tries again
        remove_runs(caller, [run])


def _run_check(
    caller: Caller, session: Start, base: str, approval: Approval | None, deadline: "Deadline"
) -> str | None:
    from runner.service.runs.kept_documents import discarded_if_refused, keep_document
    from runner.service.runs.start import start
    from runner.service.tasks.check import Target, load_check

    origin = replace(_where_it_is_now(session.policy, base, caller), approval=approval)
    caller = replace(caller, directory=Path(origin.directory), listener=deadline)
    if session.detected:
        origin = replace(origin, source=keep_document(caller, origin.source, session.detected))
    loaded = load_check(caller, Target(top_of(caller.directory), origin, base, base))
    if loaded is None:
        return None
    with contextlib.closing(deadline), discarded_if_refused(caller, origin.source):
        while True:
            try:
                result = start(caller, loaded)
                break
            except Busy:
                if deadline.seconds_left < _PAUSE:
                    raise
                time.sleep(_PAUSE)
    if read_verdict(result.folder) is None:
        raise RunnerError(f"run {result.id} ended without a verdict: {result.data['reason']}")
    return result.id


def _where_it_is_now(policy: Origin, base: str, caller: Caller) -> Origin:
    """The session may have renamed the project's folder."""
    project = Path(policy.directory)
    if project.is_dir():
        return policy
    renamed = later_folder(project, top_of(project), base, caller.environ)
    if renamed is None:
        raise Refused(f"the project's folder {project} is gone")
    return replace(policy, directory=str(renamed), source=os.path.relpath(project / policy.source, renamed))


class Deadline(Listener):
    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds
        self.reason = f"it took longer than {seconds:g} seconds"
        self._timer: threading.Timer | None = None

    @property
    def seconds_left(self) -> float:
        return max(0, self._end - time.monotonic())

    def launched(self, state: "State", folder: Path) -> None:
        request = {"action": "stop", "reason": self.reason}
        self._timer = threading.Timer(self.seconds_left, RunFolder(folder).request, [request])
        self._timer.start()

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
