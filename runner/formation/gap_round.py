"""The one round in which an agent may close gaps that only warn, and the way back if that round fails."""

from collections.abc import Iterator

from runner.checks.task_steps import is_task
from runner.engine.context import RunContext
from runner.engine.ignored_guard import Activity
from runner.formation.events import ChangeMeasured, RoundEnded, WorkWithdrawn
from runner.formation.rules import suite_results
from runner.formation.rules.decision import Verdict, decide
from runner.formation.rules.gate_facts import GateFacts
from runner.git.command import NO_HOOKS, GitError, git
from runner.git.queries import top_of
from runner.model import events as ev
from runner.model.cancellation import in_thread
from runner.model.state import State
from runner.model.status import Outcome
from runner.model.text import one_line

_MOST_GAPS_NAMED = 30


def is_due(facts: GateFacts) -> bool:
    """Only in a task, whose passing work is a commit that the run can return to."""
    state, proof = facts.state, suite_results.proof_of(facts)
    earlier = state.all(RoundEnded)
    if len(earlier) + 1 >= facts.policy.rounds or any(each.passed for each in earlier):
        return False
    if not is_task(state) or state.started.origin.is_update:
        return False
    return bool(proof and proof.gaps and not proof.holds) and decide(facts).verdict is Verdict.PASS


def gaps_for_agent(facts: GateFacts) -> Iterator[str]:
    proof = suite_results.proof_of(facts)
    if proof is None or not proof.gaps:
        return
    for gap in proof.gaps[:_MOST_GAPS_NAMED]:
        shown = gap.after if gap.before == gap.after else f"{gap.before.strip()}  ->  {gap.after.strip()}"
        yield one_line(f"{gap.kind} {gap.file}:{gap.line}: {gap.summary}. {shown}", 1000)


def commit_to_return_to(facts: GateFacts) -> str | None:
    """If the round that has just ended was for gaps, and did not pass."""
    turn = _last_turn(facts.state)
    if isinstance(turn, RoundEnded) and turn.passed and decide(facts).verdict is not Verdict.PASS:
        return turn.passed
    return None


def is_running(state: State) -> bool:
    turn = _last_turn(state)
    return isinstance(turn, RoundEnded) and turn.passed is not None


def is_returning(state: State) -> bool:
    return isinstance(_last_turn(state), WorkWithdrawn)


def has_returned(state: State) -> bool:
    """Whether `work` has made the very commit again that passed."""
    turn, measured = _last_turn(state), state.last(ChangeMeasured)
    if not isinstance(turn, WorkWithdrawn) or state.outcome("work") not in (Outcome.DONE, Outcome.WARN):
        return False
    return measured is not None and measured.commit == turn.commit


async def put_work_back(run: RunContext, writes: tuple[str, ...] | None) -> Outcome:
    """In the place of `modify`, and audited as its work. The worktree is private."""
    withdrawn, top = run.state.last(WorkWithdrawn), top_of(run.workspace)
    assert withdrawn and run.state.started.origin.worktree

    def reset() -> None:
        options = ("--quiet", "--hard", "--no-recurse-submodules")
        git(top, run.environ, *NO_HOOKS, "reset", *options, withdrawn.commit)
        git(top, run.environ, "clean", "--quiet", "--force", "-d")

    try:
        async with run.auditor.watching("modify", run.auditor.watch.scope(writes), Activity.NOTHING):
            await in_thread(reset)
    except GitError as error:
        run.recorder.warn(f"The work that had passed could not be put back: {error}")
        return Outcome.FAILED
    return Outcome.DONE


def _last_turn(state: State) -> ev.Event | None:
    turns = (ev.Superseded, ev.Reinstated, ev.Resumed)
    return next((event for event in reversed(state.events) if isinstance(event, turns)), None)
