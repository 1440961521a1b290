"""What a formation or court changed in its workspace: showing it, and taking it back."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from runner.audit.changes import Change, content_of, digest_of
from runner.audit.drift import CurrentTree, Drift, find_drift, net_changes, unaudited
from runner.audit.ledger import Ledger, has_baseline
from runner.audit.originals import Originals
from runner.audit.patch import unified_diff
from runner.audit.restore import Restorer
from runner.audit.scanner import Incomplete
from runner.kinds import KINDS
from runner.model.errors import Refused
from runner.model.globs import is_git_metadata
from runner.model.state import State
from runner.model.status import Status
from runner.service.caller import Caller
from runner.service.errors import system_errors
from runner.service.runs.steering import end_leftover_processes, opened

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
    if unaudited(state) and state.status is not Status.RUNNING:
        drift = find_drift(ledger, state, _look(caller, state, ledger, originals), folder.last_beat())
    return unified_diff(net_changes(ledger, state, drift), originals)


def undo(caller: Caller, name: str) -> Undone:
    folder = caller.run(name)
    with system_errors(), opened(folder) as journal:
        state = journal.state
        ledger = _ledger(caller, state)
        if name == "last":
            _require_this_project(caller, state)
        end_leftover_processes(state)
        roots = [Path(state.workspace, root).resolve() for root in ledger.watch.roots]
        with caller.home.claim(folder.id, roots, writes=True):
            current = _look(caller, state, ledger, ledger.originals())
            drift = find_drift(ledger, state, current, folder.last_beat())
            wanted, left = _sort_out(net_changes(ledger, state, drift), current)
            restorer = Restorer(current.scanner, current.originals, ledger.new_backup_dir(), clear_way=False)
            result = restorer.revert(wanted)
    unsure = {change.path for change in drift.other if unaudited(state)} - set(result.done)
    left = dict.fromkeys(sorted(unsure), "changed after the run was cut off") | left | result.failed
    return Undone(sorted(result.done), left, result.saved)


def _require_this_project(caller: Caller, state: State) -> None:
    """`last` is the newest run of any project, and another project's files are not to change by surprise."""
    places, run = (state.workspace, state.started.origin.directory), state.started.id
    if not any(
        caller.directory.is_relative_to(each) or caller.directory in Path(each).parents for each in places
    ):
        raise Refused(f"the last run was in {state.workspace}, not here. To undo it there: runner undo {run}")


def _sort_out(changes: list[Change], current: CurrentTree) -> tuple[list[Change], dict[str, str]]:
    """Those to take back, and the files to leave alone."""
    standing = [change for change in changes if not current.holds(change.path, change.before)]
    lost = {
        content_of(before): path
        for path, before, _ in standing
        if before
        and not is_git_metadata(path)
        and content_of(before)
        and not current.originals.has(digest_of(before))
    }
    left = {}
    for path, _, after in standing:
        if not current.holds(path, after):
            left[path] = "edited since the run" if path in current.snapshot else "gone since the run"
        elif after and content_of(after) in lost:
            left[path] = f"it is the only copy of what was {lost[content_of(after)]}"
    return [change for change in standing if change.path not in left], left


def _ledger(caller: Caller, state: State) -> Ledger:
    run = state.started
    if not KINDS[run.kind].has_agents:
        raise Refused(
            f"run {run.id} is a {run.kind}, and only formations and courts keep track of the workspace"
        )
    if not has_baseline(state):
        raise Refused(f"run {run.id} never got as far as recording the workspace, so it changed nothing")
    return Ledger(caller.home.path, caller.home.private(run.id))


def _look(caller: Caller, state: State, ledger: Ledger, originals: Originals) -> CurrentTree:
    scanner = ledger.scanner(Path(state.workspace), caller.environ, originals)
    try:
        return CurrentTree(scanner, scanner.scan(salvage=True), originals)
    except Incomplete as error:
        raise Refused(f"the workspace cannot be read: {error}") from error
    finally:
        originals.flush()
