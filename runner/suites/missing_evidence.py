"""The findings about tests and steps whose old form gave no result that can be trusted.

Such a test is a finding only if the change touches it. One that the change leaves alone has run in its
old form already, in the ordinary run.
"""

import re
from collections.abc import Iterator

from runner.suites.cases import Case
from runner.suites.comparison import Comparison
from runner.suites.edits import same_but_for_layout
from runner.suites.facts import Source
from runner.suites.finding_text import Display
from runner.suites.findings import Finding
from runner.suites.findings import FindingKind as Kind
from runner.suites.record import Combination, SuiteRecord, SuiteRun
from runner.suites.recorded_runs import RecordedRuns
from runner.suites.successors import find_successors

_SKIP_MARK = re.compile(
    r"^[ \t]*(?:@[\w.]*\bskip\w*(?:\(.*\))?|#\[ignore\b[^\]\n]*\]|(?:pytest|self|t)\.[sS]kip\w*\(.*\))$"
    r"|\.skip(?=\()",
    re.MULTILINE,
)
_EMPTY_TEST = re.compile(r"\s*(?:def \w+\(\w*\):\s*(?:pass|\.\.\.)|(?:it|test)\.todo\([^()]*\);?)\s*")
_WORD = re.compile(r"\w+")


class MissingEvidence:
    def __init__(self, runs: RecordedRuns, comparison: Comparison) -> None:
        self._runs, self._comparison = runs, comparison
        self._display = Display(runs.change, runs.sources)
        self._changed = {file.path: file for file in runs.change.test_files}
        self._helper_changed = any(not file.defines_tests for file in self._changed.values())
        self._old_form_runs = Combination.OLD_TESTS if runs.change.code_changed else Combination.BEFORE
        self._ordinary, self._control = runs.tally(Combination.ORDINARY), runs.tally(Combination.CONTROL)
        self._before, self._old_forms = runs.tally(Combination.BEFORE), runs.tally(self._old_form_runs)

    def findings(self) -> list[Finding]:
        """All of the kind `unchecked` that follow from comparing the runs."""
        left_alone = self._untouched_files_that_no_copy_loads()
        held = [each for each in self._comparison.findings if each.kind not in (Kind.FLAKY, Kind.UNPROVEN)]
        found = [each for each in held if each.kind is Kind.UNCHECKED and each.test not in left_alone]
        if self._changed:
            named = {each.test for each in held}
            found += self._about_tests(named)
            found += self._about_files_not_run({each.file for each in held if each.test not in left_alone})
            found += self._about_failed_steps()
            found += self._about_stopped_steps()
        return found

    def _old(self, test: str) -> Source:
        return self._runs.sources.old.get(test, Source())

    def _new(self, test: str) -> Source:
        return self._runs.sources.new.get(test, Source())

    def _untouched_files_that_no_copy_loads(self) -> set[str]:
        if self._helper_changed:
            return set()
        everywhere = [case for test, case in self._before.unloaded.items() if test in self._control.unloaded]
        return {self._old(case.id).file or case.file or case.id for case in everywhere} - self._changed.keys()

    def _about_tests(self, named: set[str]) -> Iterator[Finding]:
        untrusted = {test: why for test, why in self._untrusted_tests().items() if test not in named}
        gone = [test for test in untrusted if test not in self._ordinary]
        gained = [
            test for test in (*self._ordinary.passed, *self._ordinary.skipped) if test not in self._before
        ]
        successors = find_successors(gone, gained, self._runs.sources)
        for test, (why, case) in untrusted.items():
            successor = successors.get(test, test)
            if self._is_touched(test, successor):
                summary = f"The change edits or removes it, or what it uses, and {why}."
                message = case.message if case else ""
                yield self._display.about_test(Kind.UNCHECKED, test, successor, summary, message)

    def _untrusted_tests(self) -> dict[str, tuple[str, Case | None]]:
        """Each with the reason, and with the result that shows it."""
        before, old_forms = self._before, self._old_forms
        found: dict[str, tuple[str, Case | None]] = {}
        for test, case in (before.skipped | old_forms.skipped).items():
            still_passes = test in old_forms.passed and test in self._ordinary.passed
            if not (case.expected_failure or test in before.passed or still_passes):
                found[test] = "its old form was skipped in the copy", case
        for test, case in before.failed.items():
            if test in self._control.failed and test not in old_forms.passed:
                found[test] = "it fails in every copy of the workspace", case
        for test in sorted(before.flaky | old_forms.flaky):
            found[test] = "its old form gave different results from run to run", old_forms.failed.get(test)
        return found

    def _is_touched(self, test: str, successor: str) -> bool:
        old, new = self._old(test), self._new(successor)
        if _EMPTY_TEST.fullmatch(_SKIP_MARK.sub("", old.text)):
            return False  # it checked nothing that could be lost
        old_text = _SKIP_MARK.sub("", old.text) if successor in self._ordinary.passed else old.text
        if old.text and not any(same_but_for_layout(text, new.text) for text in (old.text, old_text)):
            return True
        was, now = self._before.skipped.get(test), self._ordinary.skipped.get(successor)
        if was and now and was.message == now.message:
            return False  # it runs nowhere, for the same reason as before, so no helper can have weakened it
        if self._helper_changed:
            return True
        if not old.file:
            return successor not in self._ordinary
        if not old.text:
            return old.file in self._changed
        return any(map(self._support_changed, (old.file, new.file)))

    def _support_changed(self, path: str) -> bool:
        """Imports count only if they lose a name, since a new test often needs one more."""
        file = self._changed.get(path)
        if file is None:
            return False
        kept = set(_WORD.findall(file.new_support))
        return file.support_changed or not kept.issuperset(_WORD.findall(file.old_support))

    def _about_files_not_run(self, named: set[str]) -> Iterator[Finding]:
        if self._old_forms.problems:
            return  # the finding is about the whole run
        # Another cell of the matrix may have run them.
        paths = set.intersection(*(set(record.files_not_run) for record in self._runs.records))
        for path in sorted(paths - named):
            summary = "The change edits or removes tests in it whose old form did not run in the copy."
            yield Finding(Kind.UNCHECKED, path, summary, path, 0, *self._display.support_changes(path, True))

    def _about_failed_steps(self) -> Iterator[Finding]:
        for record in self._runs.records:
            run = self._unexplained_failure(record, self._old_form_runs)
            if run is None or not record.old_tree_has_tests:
                continue
            # A script that reports nothing is a helper. If none changed, these two causes hide no old test.
            fails_in_any_copy = self._unexplained_failure(record, Combination.CONTROL) is not None
            if self._helper_changed or not (run.below_coverage or fails_in_any_copy):
                summary = "The steps fail with the old tests, but the report shows no failure."
                old, new = self._display.support_changes("", whole=True)
                what = "the steps with the old tests"
                yield Finding(Kind.UNCHECKED, what, summary, old=old, new=new, failure=run.failed_output)
                return

    def _about_stopped_steps(self) -> Iterator[Finding]:
        """A failure that is not the change's fault may keep a later command from running the old tests."""
        if not self._helper_changed:
            return
        for record in self._runs.records:
            failed = self._runs.triage(record).failed
            runs = record.runs_of(self._old_form_runs)[:1] if failed else []
            cases = (case for run in runs if not run.succeeded for case in self._runs.cases(run))
            if stopping := next((case.id for case in cases if case.is_failure and case.id in failed), None):
                summary = f"{stopping} could not be left out, and may have stopped the steps early."
                old, new = self._display.support_changes("", whole=True)
                yield Finding(Kind.UNCHECKED, "the steps with the old tests", summary, old=old, new=new)
                return

    def _unexplained_failure(self, record: SuiteRecord, combination: Combination) -> SuiteRun | None:
        run = next(iter(record.runs_of(combination)), None)
        if run is None or run.succeeded or run.problem:
            return None
        return None if any(case.is_failure for case in self._runs.cases(run)) else run
