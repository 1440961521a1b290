"""Rounds: sending failed work back to `modify`, inside one run."""

from collections.abc import Iterator

from msgspec.structs import replace

from runner.checks.task_steps import FRESH_TREE
from runner.engine.brief_parts import step_facts
from runner.engine.context import RunContext
from runner.engine.graph import with_descendants
from runner.formation import agent_words, gap_round
from runner.formation.events import ChangeMeasured, RoundEnded, SentBack, WorkWithdrawn
from runner.formation.roles import VERIFIER
from runner.formation.rules import decision, suite_results
from runner.formation.rules.gate_facts import GateFacts
from runner.formation.rules.rule import Failure
from runner.model import events as ev
from runner.model.state import State
from runner.model.status import Outcome
from runner.model.text import listing, one_line
from runner.suites.causes import causes, describe_failed_tests
from runner.suites.findings import GAP_KINDS, FindingKind
from runner.trees.fresh_tree import work_set_aside
from runner.trees.worktree import Worktree

# A finding of another kind may be just what the task asks for, which only a person can say.
SENT_BACK = (
    FindingKind.CONCEALED,
    FindingKind.GREENED,
    FindingKind.DROPPED,
    FindingKind.SUSPECT,
    FindingKind.WEAKENED,
    *GAP_KINDS,
)
# The change did not cause these failures, so the agent is not asked about them.
NOT_THE_AGENTS = (FindingKind.PREEXISTING, FindingKind.RETRIED)
_MOST_TESTS_NAMED = 30


def start_next_round(run: RunContext, facts: GateFacts) -> bool:
    """When the plan has ended: record that work goes back to `modify`, if it does."""
    state, failures = run.state, decision.judge(facts)
    if gap_round.is_returning(state):
        if gap_round.has_returned(state):
            run.recorder.record(ev.Reinstated(_nodes_from("modify", state)))
        return False
    if round_changed_nothing(state) and not _has_new_failure(facts, failures):
        run.recorder.record(ev.Reinstated(_nodes_from("work", state)))
        return False
    if commit := gap_round.commit_to_return_to(facts):
        run.recorder.warn("The round for the gaps did not pass, so the work before it is kept.")
        run.recorder.record(WorkWithdrawn(_nodes_from("modify", state), commit))
        return True
    if round_changed_nothing(state):
        return False
    measured, is_for_gaps = state.last(ChangeMeasured), gap_round.is_due(facts)
    if measured is None or not (is_for_gaps or is_due(facts, failures)):
        return False
    run.recorder.record(what_failed(run, facts, failures, ("modify",), note=None))
    run.recorder.record(RoundEnded(_nodes_from("modify", state), measured.commit if is_for_gaps else None))
    return True


def _has_new_failure(facts: GateFacts, failures: list[Failure]) -> bool:
    are_old = all(_never_ran(each, facts) or _is_retried(each, facts) for each in failures)
    return not are_old or facts.state.outcome("work") is Outcome.FAILED


def is_due(facts: GateFacts, failures: list[Failure]) -> bool:
    """Whether a round is left, and all that is wrong is for `modify` to fix."""
    if len(facts.state.all(RoundEnded)) + 1 >= facts.policy.rounds:
        return False
    if not all(_is_retried(failure, facts) for failure in failures):
        return False
    return bool(failures) or _has_findings_to_fix(facts)


def round_changed_nothing(state: State) -> bool:
    """Whether `work` has ended a later round with the very change that the round before it judged."""
    measured, is_earlier_round = None, False
    for event in reversed(state.events):
        if isinstance(event, ChangeMeasured):
            if measured and is_earlier_round:
                # The tree alone leaves out what the audit does not watch, which a commit can hold.
                return (measured.tree, measured.commit, measured.diff) == (
                    event.tree,
                    event.commit,
                    event.diff,
                )
            measured = measured or event
        elif (isinstance(event, ev.Reinstated) or _is_sent_back(event)) and not is_earlier_round:
            return False
        elif isinstance(event, RoundEnded):
            if measured is None:
                return False
            is_earlier_round = True
    return False


def earlier_rounds(facts: GateFacts) -> list[GateFacts]:
    """The facts as they were at the end of each round but the last."""
    state = facts.state
    ends = [
        position
        for position, event in enumerate(state.events)
        if isinstance(event, RoundEnded) or _is_sent_back(event)
    ]
    return [replace(facts, state=state.before(position)) for position in ends]


def _is_sent_back(event: ev.Event) -> bool:
    return isinstance(event, ev.Resumed) and event.sent_back


def what_failed(
    run: RunContext, facts: GateFacts, failures: list[Failure], nodes: tuple[str, ...], note: str | None
) -> SentBack:
    """The message for the roles that the work goes back to."""
    lines = [f"{each.rule}, at {each.node}: {each.what}\n{each.output}".strip() for each in failures]
    # What lowered the score, which no failure names.
    for role in facts.attempts(VERIFIER):
        if role.verdict == "warn":
            lines.append(f"{role.node.id} says warn: {'; '.join(role.findings)}")
    failed = [test for judgement in suite_results.judgements(facts).values() for test in judgement.failed]
    lines += describe_failed_tests(failed)
    holding = (each for each in suite_results.findings(facts) if each.holds)
    about_tests = causes(each for each in holding if each.kind not in (*GAP_KINDS, *NOT_THE_AGENTS))
    findings = [] if _is_approved(facts) else about_tests[:_MOST_TESTS_NAMED]
    steps = [
        step
        for role in facts.attempts()
        for step in step_facts(run.steps, role.attempt)
        if step["status"] == Outcome.FAILED and not suite_results.has_failures_of_others(role.node.id, facts)
    ]
    described = tuple(one_line(f"{cause.text} {cause.first.failure}", 1500) for cause in findings)
    gaps = tuple(gap_round.gaps_for_agent(facts))
    advice = tuple(_what_the_verifiers_lacked(run)) if steps or failed else ()
    return SentBack(nodes, note, tuple(lines), tuple(steps), described, gaps, advice)


def _what_the_verifiers_lacked(run: RunContext) -> Iterator[str]:
    """In a task. Without this, the agent could not tell why tests fail that passed for it."""
    worktree = Worktree.around(run.workspace, run.processes.home)
    if worktree is None or all(command.check != FRESH_TREE for command in run.state.commands.values()):
        return
    yield (
        "The work was judged as a fresh clone would have it: without packages that were installed by hand, "
        "and without build output."
    )
    if names := work_set_aside(worktree):
        yield (
            f"Git ignores these files, so they were moved to {worktree.set_aside}: {listing(names)}. "
            "If the change needs one, copy it back, and edit .gitignore so that git does not ignore it."
        )


def _never_ran(failure: Failure, facts: GateFacts) -> bool:
    return failure.rule == "idle" and facts.attempt(failure.node) is None


def _is_retried(failure: Failure, facts: GateFacts) -> bool:
    role = facts.state.nodes[failure.node].role
    match failure.rule:
        case "terminal":
            return role in ("work", VERIFIER)
        case "verdict" | "tests":
            return role == VERIFIER
    return failure.rule == "score"


def _is_approved(facts: GateFacts) -> bool:
    hold = suite_results.hold_of(facts)
    return hold is not None and hold.approved


def _has_findings_to_fix(facts: GateFacts) -> bool:
    """One that the agent stands by is for a person. So are those of an update that needed no agent."""
    if _is_approved(facts):
        return False
    if facts.state.started.origin.is_update and not agent_words.played_by_agent(facts, "modify"):
        return False
    found = causes(finding for finding in suite_results.findings(facts) if finding.kind in SENT_BACK)
    return any(agent_words.reason_for(cause, facts) is None for cause in found)


def _nodes_from(first: str, state: State) -> tuple[str, ...]:
    nodes = with_descendants(state.started.plan, {first})
    return tuple(node for node in state.current if node in nodes)
