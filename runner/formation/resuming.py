"""Which roles a resume runs again, and when there may be none."""

from runner.audit.drift import Drift
from runner.engine.briefing import step_facts
from runner.engine.graph import with_descendants
from runner.engine.procedure import Redo, Resume
from runner.engine.run import Run
from runner.formation import judging
from runner.formation.case import Case
from runner.formation.facts import SentBack
from runner.formation.roles import FINAL, GATE, STAGES, SUB
from runner.model import events as ev
from runner.model.errors import Refused
from runner.model.state import State
from runner.model.status import Outcome, Status
from runner.model.text import listing, suggestion


def roles_to_redo(run: Run, case: Case, request: Resume, drift: Drift) -> Redo:
    state = case.state
    named = _named(state, request.start) if request.start else set()
    refusing = [role.node.id for role in case.all_played() if role.said_fail]
    if refusing and not (drift.changed or request.start or request.note):
        raise Refused(
            f"{listing(refusing)} said fail, and nothing has changed since. Asking again would only roll the "
            "dice: change the files, or give --from ROLE or --note TEXT."
        )
    failures = judging.judge(case) if state.status is Status.FAILED else judging.judge_so_far(case)
    unfinished = {failure.node for failure in failures} | {
        node
        for node in state.nodes
        if state.outcome(node) in (None, Outcome.STOPPED, Outcome.FAILED, Outcome.BLOCKED)
    }
    stale = {"work" if _is_the_runs_own_change(state, drift) else STAGES[0]} if drift.changed else set()
    nodes = with_descendants(state.started.plan, unfinished | named | stale | {GATE})

    if not (request.start or request.note):
        return Redo(nodes, [] if _message_is_pending(state) else [SentBack((), None, (), ())])

    told = named or {node for node in unfinished if not unfinished.intersection(state.nodes[node].after)}
    steps = [step for role in case.all_played() for step in step_facts(run, role.attempt)]
    failed = tuple(step for step in steps if step["status"] == Outcome.FAILED)
    what = tuple(f"{failure.rule}, at {failure.node}: {failure.what}" for failure in failures)
    return Redo(nodes, [SentBack(tuple(sorted(told)), request.note, what, failed)])


def _message_is_pending(state: State) -> bool:
    """Whether a role that an earlier resume sent work back to has yet to get through it."""
    sent = state.last(SentBack)
    return sent is not None and any(
        state.outcome(node) not in (Outcome.DONE, Outcome.WARN) for node in sent.nodes
    )


def _named(state: State, start: str) -> set[str]:
    roles = [node for node in state.nodes.values() if node.id not in (GATE, FINAL) and node.role != SUB]
    if found := {node.id for node in roles if start in (node.id, node.role)}:
        return found
    known = dict.fromkeys(name for node in roles for name in (node.role, node.id))
    raise Refused(f"--from: there is no role '{start}'. {suggestion(start, known)}")


def _is_the_runs_own_change(state: State, drift: Drift) -> bool:
    """If not, the formation gates a change made elsewhere, and each of its roles has judged that change.

    What `isolate` installs is no part of the change, unless it is all that has drifted.
    """
    if not drift.other:
        return True
    return any(
        any(set(audit.paths) - set(audit.outside) for audit in attempt.all(ev.Audited))
        # A writer that was cut off before its audit is taken to have written.
        or (
            attempt.all(ev.AuditOpened)
            and not attempt.closing_audit
            and state.nodes[attempt.node].writes != ()
        )
        for attempt in state.attempts
        if attempt.node != "isolate"
    )
