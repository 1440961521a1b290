"""What a formation or court changed in its workspace: showing it, and taking it back."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from runner.audit.changes import Difference
from runner.audit.drift import CurrentTree, Drift, find_drift, net_changes, unaudited
from runner.audit.ledger import Ledger, has_baseline
from runner.audit.originals import Originals
from runner.audit.patch import PatchWriter
from runner.audit.scanner import Incomplete
from runner.audit.undo import Undo, Undone
from runner.audit.written_secrets import WrittenSecrets
from runner.kinds import KINDS
from runner.model.errors import Refused
from runner.model.events import BranchMade
from runner.model.state import State
from runner.model.status import Status
from runner.model.text import listing
from runner.service.caller import Caller
from runner.service.errors import system_errors
from runner.service.runs.control import end_leftover_processes, opened
from runner.store.folder import RunFolder
from runner.terminal.masker import Masker

_ALLOWANCE_AFTER_A_CRASH = 1 << 30


class Diff(Struct, frozen=True):
    """Iterating gives each file's patch."""

    changes: list[Difference]
    writer: PatchWriter

    def __iter__(self) -> Iterator[bytes]:
        return self.writer.patches(self.changes)

    @property
    def masked(self) -> list[str]:
        """Of the files so far, those whose patch is not exact, because a secret in it is masked."""
        return self.writer.masked


def diff(caller: Caller, name: str) -> Diff:
    folder = caller.run(name)
    state = folder.state()
    ledger = _ledger_of(caller, state)
    originals = ledger.originals(allowance=_ALLOWANCE_AFTER_A_CRASH)
    drift = unrecorded_drift(caller, folder, state, ledger, originals)
    secrets = WrittenSecrets(ledger, originals)
    known = {name: caller.environ.get(name, "") for name in secrets.variables}
    writer = PatchWriter(originals, caller.environ, Masker(secrets.values()) or None)
    if unsearched := {change.path for change in (*drift.own, *drift.maybe_own)}:
        # The run never looked for its secrets in these files, so their values are needed now.
        writer.mask = Masker([*secrets.values(), *known.values()]) or None
        if unset := [name for name, value in known.items() if not value]:
            writer.withheld = unsearched
            writer.why_withheld = f"it may hold a secret. To see it, set {listing(unset)} as the run had it"
    return Diff(net_changes(ledger, state, drift), writer)


def unrecorded_drift(
    caller: Caller, folder: RunFolder, state: State, ledger: Ledger, originals: Originals
) -> Drift:
    """The workspace is read only if the run ended with a role that was never audited."""
    if not unaudited(state) or state.status is Status.RUNNING or _worktree_is_gone(caller, state):
        return Drift()
    return find_drift(ledger, state, _scan(caller, state, ledger, originals), folder.last_beat())


def undo(caller: Caller, name: str) -> Undone:
    folder = caller.run(name)
    with system_errors(), opened(folder) as journal:
        state = journal.state
        ledger = _ledger_of(caller, state)
        if _worktree_is_gone(caller, state):
            made = state.last(BranchMade)
            raise Refused(
                f"run {folder.id} did not change your checkout, and its private worktree has been removed."
                + (f" To delete its branch: git branch -D {shlex.quote(made.name)}" if made else "")
            )
        if name == "last":
            _require_this_project(caller, state)
        end_leftover_processes(state)
        roots = [Path(os.path.realpath(Path(state.workspace, root))) for root in ledger.watch.roots]
        with caller.home.claim(folder.id, roots, writes=True):
            current = _scan(caller, state, ledger, ledger.originals())
            return Undo(ledger, state, current, folder.last_beat()).perform()


def _worktree_is_gone(caller: Caller, state: State) -> bool:
    workspace = Path(state.workspace)
    return workspace.is_relative_to(caller.home.worktrees) and not workspace.exists()


def _require_this_project(caller: Caller, state: State) -> None:
    """`last` may be a run of another project, whose files are not to change by surprise."""
    for place in map(Path, (state.workspace, state.started.origin.directory)):
        if caller.directory.is_relative_to(place) or place.is_relative_to(caller.directory):
            return
    worktree = state.started.origin.worktree
    project = worktree.checkout if worktree else state.workspace
    raise Refused(
        f"the last run was in {project}, not here. To undo it there: runner undo {state.started.id}"
    )


def _ledger_of(caller: Caller, state: State) -> Ledger:
    run = state.started
    if not KINDS[run.kind].has_agents:
        raise Refused(
            f"run {run.id} is a {run.kind}, and only formations and courts keep track of the workspace"
        )
    if run.merged:
        raise Refused(f"run {run.id} was merged from parts, so it has no workspace and changed nothing")
    if not has_baseline(state):
        raise Refused(f"run {run.id} ended before it had recorded the workspace, so it changed nothing")
    return Ledger(caller.home.path, caller.home.private(run.id))


def _scan(caller: Caller, state: State, ledger: Ledger, originals: Originals) -> CurrentTree:
    scanner = ledger.scanner(Path(state.workspace), caller.environ, originals)
    try:
        return CurrentTree(scanner, scanner.scan(salvage=True), originals)
    except Incomplete as error:
        raise Refused(f"the workspace cannot be read: {error}") from error
