"""Which roles a resume runs again, and when there may be none."""

from itertools import filterfalse
from posixpath import normpath

from runner.audit.drift import Drift
from runner.engine.context import RunContext
from runner.engine.graph import with_descendants
from runner.engine.procedure import Redo, Resume
from runner.formation import recorded_base, rounds
from runner.formation.events import BaseCompared, SentBack
from runner.formation.roles import ADVERSARY, FINAL, GATE, STAGES, SUB
from runner.formation.rules import decision
from runner.formation.rules.gate_facts import GateFacts
from runner.formation.rules.rule import Failure
from runner.formation.settings import FormationSettings
from runner.model import events as ev
from runner.model.errors import Refused
from runner.model.globs import is_git_metadata
from runner.model.state import State
from runner.model.status import Outcome, Status
from runner.model.text import listing, suggestion
from runner.model.variables import VariablesSet

_UNFINISHED = (None, Outcome.STOPPED, Outcome.FAILED, Outcome.BLOCKED)


def roles_to_redo(
    run: RunContext, settings: FormationSettings, facts: GateFacts, request: Resume, drift: Drift
) -> Redo:
    state = facts.state
    if settings.base:
        recorded_base.require_whole_change(run, settings.base)
    named = _named(state, request.start) if request.start else set()
    stale = _stale(run, settings.base, drift) | _undone(state, drift)
    failures = decision.judge(facts) if state.status is Status.FAILED else decision.judge_so_far(facts)
    unprompted = not (drift.changed or request.start or request.note)
    if unprompted and not stale and state.status.paused and rounds.is_due(facts, failures):
        # The run was cut off in a round that has failed. That failure stands, and goes back to `modify`.
        cut_off = {node for node in state.nodes if state.outcome(node) in (None, Outcome.STOPPED)}
        refusals = {role.node.id for role in facts.attempts() if role.said_fail}
        return Redo(
            with_descendants(state.started.plan, (cut_off - refusals) | {GATE}),
            _as_failed(refusals & cut_off),
        )
    refusing = [role.node.id for role in facts.attempts() if role.said_fail]
    if refusing and unprompted:
        raise Refused(
            f"{listing(refusing)} said fail. Nothing has changed since, so the verdict would not either. "
            "Change the files, or give --from ROLE or --note TEXT."
        )
    unfinished = {node for node in state.nodes if state.outcome(node) in _UNFINISHED}
    unfinished |= {node for failure in failures for node in _involved(failure, facts, drift)}
    nodes = with_descendants(state.started.plan, unfinished | named | stale | {GATE})
    if nodes != {GATE} and _lost_its_installs(state):
        nodes |= with_descendants(state.started.plan, {"isolate"})
    if not nodes.isdisjoint(STAGES):
        # A secret that a stage set for later stages was not saved, so that stage must set it again.
        lost = run.steps.shared_variables.lost()
        setters = {each.node for each in state.all(VariablesSet) if each.index in lost}
        nodes |= with_descendants(state.started.plan, setters)

    if not (request.start or request.note):
        return Redo(nodes, [] if _message_is_pending(state) else [SentBack((), None, (), ())])
    told = named or (_earliest(state, unfinished) | _earliest(state, nodes)) - {GATE}
    if not told:
        raise Refused("every role has finished, so nobody would read the note. Add --from ROLE.")
    return Redo(nodes, [rounds.what_failed(run, facts, failures, tuple(sorted(told)), request.note)])


def _lost_its_installs(state: State) -> bool:
    """A worktree is removed when its branch is made, and the next one has only what the checkout has."""
    made, installed = state.last(ev.BranchMade), state.current.get("isolate")
    is_removed = made and any(each.at >= made.at for each in state.all(ev.RunEnded))
    return bool(made and is_removed and installed and installed.events[-1].at < made.at)


def _as_failed(nodes: set[str]) -> list[ev.Event]:
    return [ev.NodeEnded(node, Outcome.FAILED) for node in sorted(nodes)]


def _undone(state: State, drift: Drift) -> set[str]:
    """The roles whose work was taken back: one of their files is as before, and none is as they left it."""
    written: dict[str, set[str]] = {}
    for attempt in state.attempts:
        for audit in attempt.all(ev.Audited):
            paths = set(audit.paths).difference(audit.outside)
            written.setdefault(attempt.node, set()).update(filterfalse(is_git_metadata, paths))
    changed, lasting = set(drift.changed), _lasting_paths(state)
    taken_back = changed & drift.taken_back
    return {node for node, paths in written.items() if paths & taken_back and paths & lasting <= changed}


def _lasting_paths(state: State) -> set[str]:
    """The paths that the run changed, less the files that it made and removed again."""
    created, changed = set[str](), set[str]()
    for audit in state.all(ev.Audited):
        created |= set(audit.added) - changed
        changed = (changed | set(audit.paths)) - (created & set(audit.removed))
    return changed


def _involved(failure: Failure, facts: GateFacts, drift: Drift) -> set[str]:
    """The roles that must run again for the failure to go away."""
    node = facts.state.nodes[failure.node]
    if node.parallel and failure.rule in ("writes", "read-only", "snapshot"):
        # Those that had their turn later judged the tree with the forbidden write in it.
        return {each.id for each in facts.state.nodes.values() if each.role == node.role}
    if failure.rule in ("collision", "evidence"):
        # The adversary chose its subs' citations, and its own were hashed when it ran.
        chosen = {name for _, names in facts.dispatched.values() for name in names}
        own = {each.path for role in facts.attempts(ADVERSARY) for each in role.documents}
        if not chosen.union(name for name in own if normpath(name) in drift.changed).isdisjoint(
            failure.paths
        ):
            return {node.id, ADVERSARY}
    return {node.id}


def _earliest(state: State, nodes: set[str]) -> set[str]:
    return {node for node in nodes if nodes.isdisjoint(state.nodes[node].after)}


def _message_is_pending(state: State) -> bool:
    """Whether a role that an earlier resume sent work back to has yet to get through it."""
    sent = state.last(SentBack)
    return sent is not None and any(
        state.outcome(node) not in (Outcome.DONE, Outcome.WARN) for node in sent.nodes
    )


def _named(state: State, start: str) -> set[str]:
    roles = [node for node in state.nodes.values() if node.id not in (GATE, FINAL) and node.role != SUB]
    if found := {node.id for node in roles if start in (node.id, node.role, node.id.partition("[")[0])}:
        return found
    known = dict.fromkeys(name for node in roles for name in (node.role, node.id))
    raise Refused(f"--from: there is no role '{start}'. {suggestion(start, known)}")


def _stale(run: RunContext, base_ref: str | None, drift: Drift) -> set[str]:
    """The first role whose judgement was of other code than is there now.

    Where a formation gates a change that was made elsewhere, each of its roles has judged that change.
    """
    began_with_a_change = base_ref is not None and not _began_at_the_base(run.state)
    gates_only = began_with_a_change or not _has_written(run.state, drift)
    if (base_ref and recorded_base.has_moved(run, base_ref)) or (
        drift.changed and drift.other and gates_only
    ):
        return {STAGES[0]}
    return {"work"} if drift.changed else set()


def _began_at_the_base(state: State) -> bool:
    """As a task does. Only in a worktree is it certain that there was no uncommitted change either."""
    worktree, compared = state.started.origin.worktree, state.last(BaseCompared)
    if state.started.origin.follow_up:
        return True  # its planning roles judged the task, and not the branch's earlier work
    return bool(worktree and compared and compared.fork == worktree.commit)


def _has_written(state: State, drift: Drift) -> bool:
    """What `isolate` installs is no part of the change."""
    wrote_unaudited = bool(drift.own) or any(resumed.own_delta for resumed in state.all(ev.Resumed))
    for attempt in state.attempts:
        if attempt.node != "isolate" and state.nodes[attempt.node].writes != ():
            was_cut_off = attempt.all(ev.AuditOpened) and not attempt.closing_audit
            wrote = any(set(each.paths) - set(each.outside) for each in attempt.all(ev.Audited))
            if wrote or (was_cut_off and wrote_unaudited):
                return True
    return False
