"""What the commit of a run says: the task, the agent's summary, and what was verified."""

from collections.abc import Iterator

from runner.engine.context import RunContext
from runner.formation import agent_words
from runner.formation.report.gate_result import GateResult, gate_result
from runner.formation.rules.decision import decide
from runner.kinds import KINDS
from runner.model.text import counted, listing
from runner.trees.commit_message import LIST_ITEM, RUN, VERDICT, commit_message
from runner.trees.worktree import Worktree


def describe_commit(run: RunContext, worktree: Worktree, task: str, replies_are_private: bool) -> str:
    started = run.state.started
    summary, verified, trailers = list[str](), list[str](), dict[str, str]()
    if KINDS[started.kind].has_gate:
        gate = gate_result(run.state, run.recorder.folder.evidence)
        if not replies_are_private:
            summary = [each.replace(f"{worktree.top}/", "") for each in agent_words.summary(gate.facts)]
        verified = list(_verified(gate))
        trailers[VERDICT] = str(decide(gate.facts).verdict)
    if started.origin.task and started.origin.task.item:
        trailers[LIST_ITEM] = started.origin.task.item.key
    elif started.origin.follow_up and started.origin.follow_up.list_key:
        trailers[LIST_ITEM] = started.origin.follow_up.list_key
    return run.recorder.masker(commit_message(task, summary, verified, trailers | {RUN: started.id}))


def _verified(gate: GateResult) -> Iterator[str]:
    yield "Verifiers: " + listing(f"{name} ({verdict})" for name, verdict in gate.facts.verdicts.items())
    if gate.tests is None:
        return
    counts = gate.tests.counts
    yield f"Tests: {counts.passed:,} passed, {counts.failed:,} failed, {counts.skipped:,} skipped"
    if gate.tests.proven:
        yield f"Failing without the change: {listing(gate.tests.proven, 5)}"
    if gate.proof and gate.proof.gaps:
        yield f"Not proven: {counted(len(gate.proof.gaps), 'gap')}"
    if gate.hold:
        tests = listing(dict.fromkeys(each.test for _, each in gate.tests.findings if each.holds), 5)
        yield f"{'Approved' if gate.hold.approved else 'Held for a person'}: {tests}"
