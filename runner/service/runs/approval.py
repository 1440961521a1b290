"""A person's ruling on a gate that holds, and the rejection of a court's orders."""

from pathlib import Path

from runner.audit.changes import compare
from runner.audit.ledger import Ledger
from runner.audit.scanner import Incomplete
from runner.court.events import Rescript
from runner.court.routes import conclusion
from runner.court.state import CourtState
from runner.engine.procedure import Resume
from runner.formation.events import Ruled
from runner.formation.rules.decision import Verdict, decide
from runner.formation.rules.gate_facts import GateFacts
from runner.formation.rules.suite_results import hold_of
from runner.model import events as ev
from runner.model.errors import Refused
from runner.model.globs import is_git_metadata
from runner.model.state import State
from runner.model.status import Outcome, Status
from runner.model.text import listing
from runner.service.caller import Caller
from runner.service.errors import system_errors
from runner.service.runs.approver import name_of_person, require_person
from runner.service.runs.control import opened
from runner.service.runs.loader import masker_of
from runner.service.runs.ownership import project_folder, require_own_branch
from runner.service.runs.results import Result, publish
from runner.store.folder import RunFolder
from runner.store.journal import Journal
from runner.trees.branches import require_unmoved


def rule_on_hold(caller: Caller, folder: RunFolder, request: Resume) -> Result:
    """Turn HOLD into PASS or FAIL. No role runs again, so it needs neither the document nor its secrets."""
    require_person(caller)
    with system_errors(), opened(folder) as journal:
        state = journal.state
        facts = GateFacts.of(state, folder.evidence)
        hold = hold_of(facts)
        if state.status is not Status.AWAITING_APPROVAL or hold is None:
            raise Refused(f"run {folder.id} is not waiting for approval; its status is {state.status}")
        if request.digest not in (None, hold.digest):
            raise Refused("the findings are no longer those that you saw. Look at the run again")
        project = caller.directory  # a merged run has no workspace, and may come from another machine
        if not state.started.merged:
            require_own_branch(folder, state, caller.environ)
            project = project_folder(state)
        if request.approved:
            _require_same_tree(caller, state)
        note = request.note and masker_of(caller, folder, state)(request.note)
        journal.append(Ruled(hold.digest, bool(request.approved), name_of_person(project, caller), note))
        passed = decide(facts)[0] is Verdict.PASS
        journal.append(ev.RunEnded(Status.DONE if passed else Status.FAILED))
        return publish(folder, journal)


def reject_orders(caller: Caller, folder: RunFolder, journal: Journal, note: str | None) -> Result:
    """End a court that waits for a ruling. No office works again, so this needs no document either."""
    for event in (
        Rescript(approved=False, note=note and masker_of(caller, folder, journal.state)(note)),
        ev.Superseded(("approval",)),
        ev.NodeStarted("approval"),
        ev.NodeEnded("approval", Outcome.DONE),
    ):
        journal.append(event)
    journal.append(ev.RunEnded(*conclusion(CourtState(journal.state))))
    return publish(folder, journal)


def _require_same_tree(caller: Caller, state: State) -> None:
    if state.started.merged:
        return  # it has no workspace, and its verdict names the tree that its parts judged
    if worktree := state.started.origin.worktree:
        if worktree.makes_branch:  # else it judged a commit, which cannot change
            require_unmoved(state, project_folder(state), caller.environ)
        return
    ledger = Ledger(caller.home.path, caller.home.private(state.started.id))
    try:
        now = ledger.scanner(Path(state.workspace).resolve(), caller.environ, ledger.originals()).scan()
    except Incomplete as error:
        raise Refused(f"cannot tell whether the tree has changed since the run: {error}") from error
    # Committing the very files that were judged is no change.
    changed = [each.path for each in compare(ledger.checkpoint(state), now) if not is_git_metadata(each.path)]
    if changed:
        raise Refused(
            f"the tree has changed since it was judged: {listing(changed, 5)}. "
            f"Judge it as it is now with: runner resume {state.started.id}"
        )
