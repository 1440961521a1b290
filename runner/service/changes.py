"""What a formation or court changed in its workspace: showing it, and taking it back."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from runner.audit.changes import Change, Snapshot, alike
from runner.audit.drift import Drift, find_drift, net_changes
from runner.audit.ledger import Ledger, has_baseline
from runner.audit.originals import Originals
from runner.audit.patch import unified_diff
from runner.audit.restore import Restorer
from runner.audit.scanner import Incomplete, Scanner
from runner.model.errors import Refused
from runner.model.state import State
from runner.model.status import Status
from runner.service.caller import Caller
from runner.service.faults import system_errors
from runner.service.steering import end_what_was_left, opened
from runner.store.folder import RunFolder

_KEPT_OF_A_CRASH = 1 << 30


@dataclass(frozen=True)
class Undone:
    undone: list[str]
    left: dict[str, str]  # each path with the reason
    saved: Path | None  # where the run's versions of the files now are


def diff(caller: Caller, name: str) -> Iterator[str]:
    folder = caller.run(name)
    state = folder.state()
    ledger, drift = _ledger(caller, state), Drift()
    originals = ledger.originals(allowance=_KEPT_OF_A_CRASH)
    if state.status is Status.INTERRUPTED:  # what it was doing when it died is in no record
        drift = _look(caller, folder, state, ledger, originals)[2]
    return unified_diff(net_changes(ledger, state, drift), originals)


def undo(caller: Caller, name: str) -> Undone:
    folder = caller.run(name)
    with system_errors(), opened(folder) as journal:
        state, workspace = journal.state, Path(journal.state.started.workspace)
        ledger = _ledger(caller, state)
        end_what_was_left(state)
        with caller.home.claim(folder.id, [workspace], writes=True):
            scanner, now, drift = _look(caller, folder, state, ledger, None)
            wanted: list[Change] = []
            left = {}
            for change in net_changes(ledger, state, drift):
                if now.get(change.path) == change.after:
                    wanted.append(change)
                elif not alike(now.get(change.path), change.before):
                    left[change.path] = "edited since the run"
            restorer = Restorer(
                workspace, scanner.elsewhere, ledger.originals(), ledger.new_attic(), clear_way=False
            )
            result = restorer.revert(wanted)
    unsure = {
        change.path: "changed after the runner died"
        for change in drift.other
        if state.status is Status.INTERRUPTED
    }
    return Undone(sorted(result.done), unsure | left | result.failed, result.saved)


def _ledger(caller: Caller, state: State) -> Ledger:
    run = state.started
    if run.kind == "pipeline":
        raise Refused(
            f"run {run.id} is a pipeline, and only formations and courts keep track of the workspace"
        )
    if not has_baseline(state):
        raise Refused(f"run {run.id} never got as far as recording the workspace, so it changed nothing")
    return Ledger(caller.home.path, caller.home.private(run.id))


def _look(
    caller: Caller, folder: RunFolder, state: State, ledger: Ledger, originals: Originals | None
) -> tuple[Scanner, Snapshot, Drift]:
    scanner = ledger.scanner(Path(state.started.workspace), caller.environ, originals)
    try:
        now = scanner.scan()
    except Incomplete as error:
        raise Refused(f"the workspace cannot be read: {error}") from error
    finally:
        if originals:
            originals.flush()
    return scanner, now, find_drift(ledger, state, scanner, now, folder.last_beat())
