"""The facts at the top of a gate's report: the commit, its size, and what was run on it."""

from collections.abc import Iterator

from runner.engine.receipt import current_branch
from runner.engine.step_report import StepResult
from runner.formation import agent_words
from runner.formation.events import ChangedFile, ChangeMeasured, Merged
from runner.formation.report.gate_result import GateResult, JudgedTests
from runner.formation.report.proof_review import proof_facts
from runner.formation.roles import ADVERSARY, STAGES
from runner.formation.rules.suite_results import Hold
from runner.model.events import Audited, BranchMade, NodeStarted
from runner.model.globs import is_git_metadata
from runner.model.report import Fact, code
from runner.model.state import State
from runner.model.text import counted, listing, one_line

_FILES_SHOWN = 6
_PROBE_CHECKS = ("conflict-markers", "private-keys", "access-tokens", "breakpoints", "focused-tests")


def overview(gate: GateResult, steps: list[StepResult]) -> Iterator[Fact]:
    state = gate.facts.state
    yield from _commit(gate)
    yield from _files(state)
    if gate.tests:
        yield from _tests(gate.tests)
    yield from proof_facts(gate.proof)
    # In a task the built-in probes run in `work`, on the finished change.
    probes = [step for step in steps if step.node == ADVERSARY or step.check in _PROBE_CHECKS]
    if clean := [step.name for step in probes if step.status == "done"]:
        yield Fact("Probes", f"clean: {listing((one_line(name, 60) for name in clean), 8)}")
    if len(gate.rounds) > 1:
        yield Fact("Rounds", ", then ".join(each.verdict or "no verdict" for each in gate.rounds))
    if reply := agent_words.reply_without_edits(gate.facts):
        yield Fact("Reply", f"The agent changed nothing, and says: {one_line(' '.join(reply), 1500)}")
    merged = state.last(Merged)
    if merged and merged.parts and not gate.facts.part:
        yield Fact("Parts", f"merged from {counted(len(merged.parts), 'part')}")
    if gate.hold:
        yield from _approval(gate.hold)


def _commit(gate: GateResult) -> Iterator[Fact]:
    state = gate.facts.state
    change = state.last(ChangeMeasured)
    if worktree := state.started.origin.worktree:  # the commits in it are private, and end with it
        base = code(worktree.commit[:10])
        if follow_up := state.started.origin.follow_up:
            base = code(follow_up.tip[:10])
            fork = code(state.started.origin.inputs["base"][:10])
            yield Fact("Judged", f"all of {code(follow_up.branch)}, against {fork}")
        if branch := current_branch(state):
            yield Fact("Branch", code(branch.name))
            yield Fact("Commit", f"{code(branch.commit[:10])}, on top of {base}")
        else:
            if earlier := state.last(BranchMade):
                yield Fact("Branch", f"{code(earlier.name)} still holds the work of an earlier round")
            yield Fact("Base", base)
    elif commit := (change and change.commit) or gate.commit:
        text = code(commit[:10])
        if change and change.branch:
            text += f" on {code(change.branch)}"
        if change and change.base and change.fork:
            text += f", against {code(change.base)} at {code(change.fork[:10])}"
        yield Fact("Commit", text)


def _files(state: State) -> Iterator[Fact]:
    change = state.last(ChangeMeasured)
    if change and change.files:
        files = sorted(change.files, key=lambda file: -file.added - file.removed)
        added, removed = sum(file.added for file in files), sum(file.removed for file in files)
        names = listing(map(_file, files), _FILES_SHOWN)
        when = "as last judged, before the run went on: " if audits_since_measured(state) is not None else ""
        yield Fact("Change", f"{when}{counted(len(files), 'file')}, +{added:,} -{removed:,}: {names}")
    elif paths := written_paths(state):
        yield Fact("Change", f"{counted(len(paths), 'file')}: {listing(map(code, paths), _FILES_SHOWN)}")


def audits_since_measured(state: State) -> list[Audited] | None:
    """None if the recorded change is the present one, because no stage has begun since."""
    audits, has_gone_on = list[Audited](), False
    for event in reversed(state.events):
        if isinstance(event, ChangeMeasured):
            return audits if has_gone_on else None
        if isinstance(event, Audited):
            audits.append(event)
        has_gone_on |= isinstance(event, NodeStarted) and event.node in STAGES
    return None


def written_paths(state: State) -> list[str]:
    """Those that the run's own roles added, changed or removed."""
    paths = {path for audit in state.all(Audited) for path in (*audit.added, *audit.changed, *audit.removed)}
    return sorted(path for path in paths if not (state.started.origin.worktree and is_git_metadata(path)))


def _file(file: ChangedFile) -> str:
    if not (file.added or file.removed):
        return code(file.path)
    return f"{code(file.path)} +{file.added:,} -{file.removed:,}"


def _tests(tests: JudgedTests) -> Iterator[Fact]:
    counts = tests.counts
    if not counts.run:
        yield Fact("Tests", "none ran")
        return
    numbers = {"passed": counts.passed, "failed": counts.failed, "skipped": counts.skipped}
    results = ", ".join(f"{number:,} {word}" for word, number in numbers.items() if number)
    changes = f"{counts.added:,} added, {counts.removed:,} removed, {counts.proven:,} proven"
    yield Fact("Tests", f"{counts.run:,} run ({results}), {changes}")
    if tests.renames:
        renames = (f"{code(old)} to {code(new)}" for old, new in tests.renames.items())
        yield Fact("Renamed", f"in the code and its tests: {listing(renames, 5)}")
    if tests.proven:
        yield Fact("Proven", f"failing without the change: {listing(map(code, tests.proven), 5)}")


def _approval(hold: Hold) -> Iterator[Fact]:
    if hold.ruling and hold.ruling.by:
        note = f": {one_line(hold.ruling.note, 500)}" if hold.ruling.note else ""
        yield Fact("Approved" if hold.approved else "Rejected", f"by {code(hold.ruling.by)}{note}")
    elif not hold.approved:
        yield Fact("Digest", f"{code(hold.digest)} (for `apply --approve`)")
