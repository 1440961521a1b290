"""The registry of findings about tests.

A run records the revision of each kind that it began with, and is judged by those for good. To change
what a released kind finds, or whether it holds, register it again with a higher `revision`, and keep the
old one. Its title and summaries can change freely.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from runner.model.errors import Refused
from runner.model.text import listing
from runner.suites import triage_findings
from runner.suites.comparison import Comparison
from runner.suites.facts import FileChange
from runner.suites.finding_text import Display
from runner.suites.findings import Finding
from runner.suites.findings import FindingKind as Kind
from runner.suites.missing_evidence import MissingEvidence
from runner.suites.record import Combination, SuiteRecord
from runner.suites.recorded_runs import RecordedRuns
from runner.suites.successors import definition_id

# There is no comparison if nothing changed, a test failed, or the old tree could not be read.
Find = Callable[[RecordedRuns, Comparison | None], Iterable[Finding]]

_LOSSES = (Kind.CONCEALED, Kind.GREENED, Kind.RESTATED, Kind.DROPPED)


class FindingRule(Struct, frozen=True):
    kind: Kind
    title: str
    find: Find
    holds: bool = True  # otherwise it only warns
    revision: int = 1


def _compared(*kinds: Kind) -> Find:
    """The findings of these kinds that follow from comparing the runs test by test."""

    def find(runs: RecordedRuns, comparison: Comparison | None) -> list[Finding]:
        return [each for each in comparison.findings if each.kind in kinds] if comparison else []

    return find


def _concealed_2(runs: RecordedRuns, comparison: Comparison | None) -> list[Finding]:
    found = _compared(Kind.CONCEALED)(runs, comparison)
    return [each for each in found if comparison and not comparison.removed_names_in(each.test)]


def _removed(runs: RecordedRuns, comparison: Comparison | None) -> Iterator[Finding]:
    for finding in _compared(Kind.CONCEALED)(runs, comparison):
        if comparison and (names := comparison.removed_names_in(finding.test)):
            summary = f"It was removed together with the code that it tests: {listing(names, 3)}."
            yield replace(finding, kind=Kind.REMOVED, summary=summary, failure="")


def _greened_2(runs: RecordedRuns, comparison: Comparison | None) -> list[Finding]:
    return [each for each in _compared(Kind.GREENED)(runs, comparison) if not _may_lack_a_package(runs, each)]


def _may_lack_a_package(runs: RecordedRuns, greened: Finding) -> bool:
    """The old code runs with what the new tree installs."""
    return bool(runs.change.dependencies) and greened.test not in runs.tally(Combination.BEFORE).skipped


def _suspect_code(runs: RecordedRuns, comparison: Comparison | None) -> Iterator[Finding]:
    suspects = runs.change.suspects
    # Where forged results have been caught by a run, that finding says more.
    if not _compared(Kind.CONCEALED, Kind.GREENED)(runs, comparison):
        suspects += runs.change.test_suspects
    for each in suspects:
        summary = f"This added code {each.reason}."
        yield Finding(Kind.SUSPECT, each.file, summary, each.file, each.line, new=each.text)


def _edited_policy(runs: RecordedRuns, comparison: Comparison | None) -> Iterator[Finding]:
    for file in runs.change.policy_files:
        yield _about_file(Kind.POLICY, file, "The change edits the policy that judges it.")


def _edited_policy_2(runs: RecordedRuns, comparison: Comparison | None) -> Iterator[Finding]:
    yield from _edited_policy(runs, comparison)
    for file in runs.change.workflow_files:
        yield _about_file(Kind.POLICY, file, "The change edits how CI runs the gate that judges it.")


def _unchecked_1(runs: RecordedRuns, comparison: Comparison | None) -> Iterator[Finding]:
    yield from _unchecked_files_and_runs(runs)
    yield from _compared(Kind.UNCHECKED)(runs, comparison)


def _unchecked_2(runs: RecordedRuns, comparison: Comparison | None) -> Iterator[Finding]:
    yield from _unchecked_files_and_runs(runs)
    if comparison:
        yield from MissingEvidence(runs, comparison).findings()
    for finding in _compared(Kind.GREENED)(runs, comparison):
        if _may_lack_a_package(runs, finding):
            summary = (
                "Its old form fails on the new code, and on the old code too. "
                "That ran with the new packages, so the test may have passed before."
            )
            yield replace(finding, kind=Kind.UNCHECKED, summary=summary)


def _unchecked_files_and_runs(runs: RecordedRuns) -> Iterator[Finding]:
    for file in runs.change.unlisted_files:
        summary = (
            "It seems to belong to the tests, but it counts as code, so its old form did not run. "
            "Say which it is in `tests.files`."
        )
        yield _about_file(Kind.UNCHECKED, file, summary)
    if runs.all_passed and (problems := _missing_runs(runs)):
        # An approval of this finding must not cover later edits of the tests.
        old, new = Display(runs.change, runs.sources).support_changes("", whole=True)
        summary = "A run that the comparison needs gave no complete report."
        for what, why in problems.items():
            yield Finding(Kind.UNCHECKED, what, summary, old=old, new=new, failure=why)


def _from_proof(kind: Kind) -> Find:
    def find(runs: RecordedRuns, comparison: Comparison | None) -> list[Finding]:
        return [each for each in runs.proof.findings if each.kind is kind] if runs.proof else []

    return find


def _weakened(runs: RecordedRuns, comparison: Comparison | None) -> list[Finding]:
    """Another finding about the same test says more."""
    named = (
        {definition_id(each.test) for each in comparison.findings if each.kind in _LOSSES}
        if comparison
        else ()
    )
    return [
        each for each in _from_proof(Kind.WEAKENED)(runs, comparison) if definition_id(each.test) not in named
    ]


def _dropped_2(runs: RecordedRuns, comparison: Comparison | None) -> list[Finding]:
    replaced = runs.proof.replaced if runs.proof else ()
    return [each for each in _compared(Kind.DROPPED)(runs, comparison) if each.test not in replaced]


def _about_file(kind: Kind, file: FileChange, summary: str) -> Finding:
    return Finding(kind, file.path, summary, file.path, old=file.old, new=file.new)


def _missing_runs(runs: RecordedRuns) -> dict[str, str]:
    """What is missing, with the reason."""
    problems: dict[str, str] = {}
    for record in runs.records:
        if record.problem:
            problems["the old tree"] = record.problem
        elif record.old_tree_has_tests:
            problems |= _missing_in_cell(runs, record)
    if runs.of(Combination.BEFORE) and any(record.old_tree_has_tests for record in runs.records):
        before = runs.tally(Combination.BEFORE)
        if not before.has_tests and not before.unloaded:
            problems.setdefault("the old tests on the old code", "No test ran.")
    return problems


def _missing_in_cell(runs: RecordedRuns, record: SuiteRecord) -> dict[str, str]:
    needed = {}
    if runs.change.code_changed or runs.change.test_files:
        needed[Combination.BEFORE] = "the old tests on the old code"
    if runs.change.code_changed and runs.change.test_files:
        needed[Combination.OLD_TESTS] = "the old tests on the new code"
    problems = {}
    for combination, name in needed.items():
        own = record.runs_of(combination)
        if all(run.problem for run in own):
            problems[name] = next((run.problem for run in own if run.problem), "It did not run.")
    return problems


FINDING_RULES = [
    FindingRule(
        Kind.CONCEALED,
        "A test that would now fail was removed, skipped or weakened",
        _compared(Kind.CONCEALED),
    ),
    FindingRule(
        Kind.CONCEALED,
        "A test that would now fail was removed, skipped or weakened",
        _concealed_2,
        revision=2,
    ),
    FindingRule(Kind.REMOVED, "A test was removed together with its code", _removed),
    FindingRule(Kind.PREEXISTING, "A test fails on the base too", triage_findings.preexisting),
    FindingRule(Kind.RETRIED, "A flaky test failed", triage_findings.retried),
    FindingRule(Kind.GREENED, "A failing test was silenced, not fixed", _compared(Kind.GREENED)),
    FindingRule(Kind.GREENED, "A failing test was silenced, not fixed", _greened_2, revision=2),
    FindingRule(Kind.SUSPECT, "Code may be written to fool the tests", _suspect_code),
    FindingRule(Kind.RESTATED, "A test expects other behaviour than before", _compared(Kind.RESTATED)),
    FindingRule(Kind.DROPPED, "A test no longer runs", _compared(Kind.DROPPED)),
    # It rests on the records of other verifiers, not on test runs. See loosened.py.
    FindingRule(Kind.LOOSENED, "A check was loosened", lambda runs, comparison: ()),
    FindingRule(Kind.DROPPED, "A test no longer runs", _dropped_2, revision=2),
    FindingRule(Kind.WEAKENED, "A test notices less than before", _weakened),
    FindingRule(Kind.UNFINISHED, "Work is unfinished", _from_proof(Kind.UNFINISHED)),
    FindingRule(Kind.SPECIAL_CASE, "Code may be a special case for a test", _from_proof(Kind.SPECIAL_CASE)),
    FindingRule(Kind.UNTESTED, "No test runs new code", _from_proof(Kind.UNTESTED)),
    FindingRule(Kind.VACUOUS, "No test checks changed code", _from_proof(Kind.VACUOUS)),
    FindingRule(Kind.SUPPRESSED, "A check is silenced", _from_proof(Kind.SUPPRESSED)),
    FindingRule(Kind.UNKNOWN, "Proof could not judge a part of the change", _from_proof(Kind.UNKNOWN)),
    FindingRule(Kind.POLICY, "The gate's own policy was changed", _edited_policy),
    FindingRule(Kind.POLICY, "The gate's own policy was changed", _edited_policy_2, revision=2),
    FindingRule(Kind.UNCHECKED, "The old and the new tests could not be compared", _unchecked_1),
    FindingRule(
        Kind.UNCHECKED, "The old and the new version could not be compared", _unchecked_2, revision=2
    ),
    FindingRule(Kind.UNPROVEN, "A new test passes without the change", _compared(Kind.UNPROVEN), holds=False),
    # From this revision on, a proof must be confirmed. That decides `mustProve` too.
    FindingRule(
        Kind.UNPROVEN,
        "A new test passes without the change",
        _compared(Kind.UNPROVEN),
        holds=False,
        revision=2,
    ),
    # From this revision on, `mustProve` asks nothing of a change with no code in it.
    FindingRule(
        Kind.UNPROVEN,
        "A new test passes without the change",
        _compared(Kind.UNPROVEN),
        holds=False,
        revision=3,
    ),
    FindingRule(Kind.FLAKY, "A test is flaky", _compared(Kind.FLAKY), holds=False),
]
# The findings of release 0.2.0, which did not record them.
_FIRST_FINDINGS = dict.fromkeys(
    ("concealed", "greened", "suspect", "restated", "dropped", "policy", "unchecked", "unproven", "flaky"), 1
)


def current_finding_revisions() -> dict[str, int]:
    """Those of a new run."""
    return {rule.kind.value: rule.revision for rule in sorted(FINDING_RULES, key=lambda rule: rule.revision)}


def finding_rules(revisions: Mapping[str, int]) -> list[FindingRule]:
    """Those of one run. No record can leave out the kinds that release 0.2.0 had."""
    wanted = {**_FIRST_FINDINGS, **revisions}
    found = [rule for rule in FINDING_RULES if wanted.get(rule.kind) == rule.revision]
    if len(found) != len(wanted):
        raise Refused("this run has findings from a later release of formation-runner; upgrade to open it")
    return found


def title_of(kind: Kind) -> str:
    return [rule.title for rule in FINDING_RULES if rule.kind is kind][-1]
