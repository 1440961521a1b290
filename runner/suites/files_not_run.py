"""The test files whose edited or removed tests are in no report of the old tests."""

from collections.abc import Sequence

from runner.languages.language import Definition
from runner.suites.cases import Result
from runner.suites.change import SplitChange
from runner.suites.facts import ChangeFacts, Source
from runner.suites.raw_runs import RawRun
from runner.suites.record import Combination


def files_not_run(change: SplitChange, facts: ChangeFacts, runs: Sequence[RawRun]) -> list[str]:
    """The steps may not be meant to run a file, so it counts only with a sign that they are.

    The sign is that the ordinary run has the test, or that the steps failed and so may have stopped early.
    """
    old_forms = Combination.OLD_TESTS if facts.code_changed else Combination.BEFORE
    old_runs = [run for run in runs if run.planned.combination is old_forms]
    edited = _edited_tests(change, facts)
    if not old_runs or not edited:
        return []
    if all(run.succeeded for run in old_runs):
        reported = set().union(*(run.ids() for run in old_runs))
        only_new = {change.old_locator.locate(case) for case in runs[0].cases if case.id not in reported}
        edited = [(path, test) for path, test in edited if _is_among(path, test, only_new)]
    if not edited:
        return []
    cases = {case.id: case for run in old_runs for case in run.cases}.values()
    ran = set(map(change.old_locator.locate, cases))
    # These have findings of their own. A test that is not found in its file may be any test of that file.
    unloaded = {change.old_locator.file_of(case) for case in cases if case.result is Result.UNLOADED}
    covered = unloaded | {source.file for source in ran if not source.text}
    return sorted({path for path, test in edited if path not in covered and not _is_among(path, test, ran)})


def _edited_tests(change: SplitChange, facts: ChangeFacts) -> list[tuple[str, Definition]]:
    """As the old tree has them. A move is no edit, and a change to the helpers in a test's file is one."""
    paths = [file.path for file in facts.test_files]
    with_new_helpers = {file.path for file in facts.test_files if file.support_changed}
    kept = {tuple(test.text.split()) for path in paths for test in change.new_locator.definitions(path)}
    old_tests = [(path, test) for path in paths for test in change.old_locator.definitions(path)]
    return [
        (path, test)
        for path, test in old_tests
        if path in with_new_helpers or tuple(test.text.split()) not in kept
    ]


def _is_among(path: str, test: Definition, sources: set[Source]) -> bool:
    """A test with subtests is reported as those, or they as the test, so shared lines are enough."""
    return any(
        each.file == path and each.line <= test.last_line and test.line <= each.last_line for each in sources
    )
