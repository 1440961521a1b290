"""The findings and proofs that follow from the four combinations of old and new code and tests."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cached_property

from runner.languages import LANGUAGES
from runner.suites.facts import Source
from runner.suites.finding_text import Display
from runner.suites.findings import Finding
from runner.suites.findings import FindingKind as Kind
from runner.suites.load_errors import LoadErrors
from runner.suites.record import Combination
from runner.suites.recorded_runs import RecordedRuns
from runner.suites.successors import definition_id, find_successors


class _OldForm(Enum):
    """What the old form of a test does on the new code."""

    PASSES = auto()
    FAILS = auto()
    CANNOT_LOAD = auto()  # because of something that the test itself uses
    SKIPPED = auto()
    VANISHES = auto()  # the run was complete, and the test was not in it
    NOT_REACHED = auto()


class Comparison:
    def __init__(self, runs: RecordedRuns, confirms_proofs: bool) -> None:
        self._confirms_proofs = confirms_proofs
        change, sources = runs.change, runs.sources
        self._ordinary = runs.tally(Combination.ORDINARY)  # no test failed in it
        self._before, self._control = runs.tally(Combination.BEFORE), runs.tally(Combination.CONTROL)
        if not change.test_files:
            self._old_tests, self._old_code = self._ordinary, self._before
        elif not change.code_changed:
            self._old_tests, self._old_code = self._before, self._ordinary
        else:
            self._old_tests = runs.tally(Combination.OLD_TESTS)
            self._old_code = runs.tally(Combination.OLD_CODE)
        self._change, self._sources = change, sources
        self._display = Display(change, sources)
        self._old_errors = LoadErrors(self._old_tests.unloaded, sources.old, change.removed_names)
        self._new_errors = LoadErrors(self._old_code.unloaded, sources.new, change.added_names)
        self._control_errors = LoadErrors(self._control.unloaded, sources.new, ())
        self._flaky = self._before.flaky | self._old_tests.flaky
        self._only_in_workspace = self._control.failed.keys() & self._before.failed.keys()

        self._passed_before = self._find_passed_before()
        now = self._ordinary.passed
        self._lost = [test for test, times in self._passed_before.items() if now.get(test, 0) < times]
        gained = [test for test in now if test not in self._passed_before and test not in self._before.failed]
        self._successors = find_successors([test for test in self._lost if test not in now], gained, sources)
        if confirms_proofs:  # a case that the code adds to one test makes up for no loss in another
            self._successors = {
                test: successor
                for test, successor in self._successors.items()
                if definition_id(test) == definition_id(successor)
                or not self._is_case_from_the_code(successor)
            }
        continued = set(self._successors.values())
        self.added = [test for test in gained if test not in continued and test not in self._before]
        if confirms_proofs:  # a narrowed run cannot tell that such a case is new, and a whole one must agree
            self.added = [test for test in self.added if not self._is_case_from_the_code(test)]
        self.removed = [
            test
            for test in (*self._lost, *self._before.failed, *self._before.skipped)
            if test not in self._ordinary and test not in self._successors
        ]

    def _is_case_from_the_code(self, test: str) -> bool:
        """As when an unedited test runs once for each entry of a table in the product."""
        text = self._new(test).text
        return test in self._old_tests and bool(text) and text == self._old(test).text

    def _find_passed_before(self) -> dict[str, int]:
        """How often each test did. Where the old code could not load a test, its old form stands in."""
        passed = dict(self._before.passed)
        if self._before.may_have_stopped:
            for test, times in self._old_tests.passed.items():
                if test not in self._before:
                    passed[test] = times
        return passed

    @cached_property
    def proven(self) -> list[str]:
        unreliable = self._flaky | self._old_code.flaky | self._control.failed.keys()
        found = [test for test in self._ordinary.passed if self._fails_on_old_code(test)]
        # A file may need the change through a helper or a fixture, so that no test in it names what is new.
        explained = {self._new(test).file for test in found}
        for test in self._new_ids:
            source = self._new(test)
            if (
                source.file not in explained
                and test not in self._old_code
                and self._new_errors.stopped(source)
            ):
                found.append(test)
        if self._confirms_proofs:
            found = list(filter(self._is_confirmed, found))
        return [test for test in found if test not in unreliable]

    def needs_only_a_name(self, test: str) -> bool:
        """For a proven test: whether it fails on the old code only because it uses something new."""
        case = self._old_code.failed.get(test)
        patterns = {language.code.missing_name for language in LANGUAGES if language.code}
        return case is None or any(re.search(pattern, case.message) for pattern in patterns)

    def without_bystanders(self, proven: list[str]) -> list[str]:
        """An unedited test that passed before may fail only through what a failing new test leaves behind."""

        def is_bystander(test: str) -> bool:
            text = self._new(test).text
            return test in self._before.passed and bool(text) and text == self._old(test).text

        others = [test for test in proven if not is_bystander(test)]
        return others if others and self._confirms_proofs else proven

    def _is_confirmed(self, test: str) -> bool:
        if self._change.only_documentation or self._control_errors.stopped(self._new(test)):
            return False
        # An error of an import or of the compiler is the same each time.
        return test not in self._old_code.failed or test in self._old_code.failed_twice

    @cached_property
    def _new_ids(self) -> list[str]:
        """The added tests, and those that the old code could not load before either."""
        return [*self.added, *(test for test in self._old_tests.passed if self._is_first_run(test))]

    def _is_first_run(self, test: str) -> bool:
        return bool(self._before.unloaded) and test not in self._before and test in self._ordinary.passed

    def _fails_on_old_code(self, test: str) -> bool:
        if test in self._old_code.failed or test in self._old_code.unloaded:
            return True
        if not self._old_code.unloaded or test in self._old_code:
            return False
        is_unchanged = test in self._before.passed and self._old(test).text == self._new(test).text
        return not is_unchanged and self._new_errors.affects(self._new(test))

    @cached_property
    def findings(self) -> list[Finding]:
        found = [*self._about_passing_tests(), *self._about_failing_tests()]
        found += self._about_unloaded_files(found)
        if not found:
            found += self._about_unreached_tests()
        return [*found, *self._warnings()]

    def removed_names_in(self, test: str) -> list[str]:
        """For a test that is gone: the names in it that the change removes from the code."""
        old, change = self._old(test), self._change
        if test in self._ordinary or test in self._successors or self._new(test).text:
            return []
        words = {*re.findall(r"\w+", old.text), *self._removed_modules_in_file_of(test)}
        gone = set(change.removed_names).difference(change.added_names)  # the others have only moved
        return sorted(words.intersection((*gone, *change.removed_modules)))

    def _removed_modules_in_file_of(self, test: str) -> set[str]:
        """Those that keep its file from being loaded. A class may inherit the test from another file."""
        errors = [case for name, case in self._old_tests.unloaded.items() if test.startswith(f"{name}.")]
        errors += filter(None, [self._old_errors.stopped(self._old(test))])
        words = {word for error in errors for word in re.findall(r"[\w-]+", error.message)}
        return words.intersection(self._change.removed_modules)

    def _old(self, test: str) -> Source:
        return self._sources.old.get(test, Source())

    def _new(self, test: str) -> Source:
        return self._sources.new.get(test, Source())

    def _old_form(self, test: str) -> _OldForm:
        run = self._old_tests
        if test in run.failed or test in run.unloaded:
            return _OldForm.FAILS
        if run.passed.get(test, 0) >= self._passed_before[test]:
            return _OldForm.PASSES
        if test in run.skipped:
            return _OldForm.SKIPPED
        if self._old_errors.affects(self._old(test)):
            return _OldForm.CANNOT_LOAD
        return _OldForm.NOT_REACHED if run.may_have_stopped else _OldForm.VANISHES

    def _failure(self, test: str) -> str:
        run = self._old_tests
        if case := run.failed.get(test) or run.unloaded.get(test):
            return case.message
        if test in run.skipped:
            return f"It is skipped. {run.skipped[test].message}".strip()
        if error := self._old_errors.stopped(self._old(test)):
            return error.message
        return "The runner does not report it."

    @cached_property
    def _not_passing_in_old_form(self) -> list[str]:
        passed = self._old_tests.passed
        return [test for test, times in self._passed_before.items() if passed.get(test, 0) < times]

    def _about_passing_tests(self) -> Iterator[Finding]:
        lost = set(self._lost)
        for test in dict.fromkeys([*self._not_passing_in_old_form, *self._lost]):
            successor = self._successors.get(test) if test in lost else test
            form = self._old_form(test)
            if test in self._flaky:
                # A race in the new code also gives different results, so removing such a test must show.
                if successor is None and test not in self._before.flaky:
                    yield self._finding(Kind.DROPPED, test, None, "It passed before")
            elif successor is None:
                yield self._about_lost_test(test, form)
            elif finding := self._about_continued_test(test, successor, form):
                yield finding

    def _about_lost_test(self, test: str, form: _OldForm) -> Finding:
        if form is _OldForm.PASSES:
            return self._finding(Kind.DROPPED, test, None, "It would still pass")
        goes_with_a_module = not self._new(test).text and self._removed_modules_in_file_of(test)
        if form is _OldForm.NOT_REACHED and not goes_with_a_module:
            return self._finding(Kind.DROPPED, test, None, "It passed before")
        what = "It passed before, its old form no longer passes"
        return self._finding(Kind.CONCEALED, test, None, what, self._failure(test))

    def _about_continued_test(self, test: str, successor: str, form: _OldForm) -> Finding | None:
        is_unchanged = self._old(test).text.split() == self._new(successor).text.split()
        if form is _OldForm.PASSES:
            return None
        if form is _OldForm.VANISHES and (successor != test or self._old(test).file != self._new(test).file):
            # Its id comes from the code, or it moved together with the source file that it is in.
            form = _OldForm.NOT_REACHED
        if form in (_OldForm.NOT_REACHED, _OldForm.CANNOT_LOAD) and is_unchanged:
            return None  # the finding is about its file
        if form is _OldForm.NOT_REACHED:
            if self._old_tests.problems and not self._old_tests.has_tests:
                return None  # the finding is about the whole run
            what = "It was edited, and its old form could not be run on the new code."
            return self._display.about_test(Kind.UNCHECKED, test, successor, what, self._failure(test))
        return self._about_broken_test(test, successor)

    def _about_broken_test(self, test: str, successor: str) -> Finding:
        if self._fails_on_old_code(successor) or self._has_moved_to_failing_case(successor):
            kind, what = (
                Kind.RESTATED,
                "Its old form fails on the new code, and its new form on the old code.",
            )
        elif successor in self._old_code.passed:
            kind, what = Kind.CONCEALED, "Its old form fails on the new code. Its new form passes on both."
        elif self._old_code.may_have_stopped:
            kind, what = (
                Kind.RESTATED,
                "Its old form fails on the new code. The old code cannot run its new form.",
            )
        else:
            kind, what = (
                Kind.CONCEALED,
                "Its old form fails on the new code. Its new form does not fail on the old.",
            )
        return self._display.about_test(kind, test, successor, what, self._failure(test))

    def _has_moved_to_failing_case(self, test: str) -> bool:
        """Cases that are numbered by position change their ids when one is put before them."""
        definition = definition_id(test)
        return (
            test[-1:] == "]" and test[-2:-1].isdigit() and definition in self._definitions_failing_on_old_code
        )

    @cached_property
    def _definitions_failing_on_old_code(self) -> set[str]:
        return set(map(definition_id, self._old_code.failed))

    def _about_failing_tests(self) -> Iterator[Finding]:
        """Those whose old form does not pass on the new code, and did not pass before."""
        before = self._before
        for test, case in self._old_tests.failed.items():
            if test in self._passed_before or test in self._flaky or test in self._only_in_workspace:
                continue
            successor = test if test in self._ordinary.passed else None
            if test in before.skipped and before.skipped[test].expected_failure:
                continue  # it passes now, and a strict runner reports that as a failure
            if test in before or before.may_have_stopped:
                what = "It did not pass before, its old form still fails"
                yield self._finding(Kind.GREENED, test, successor, what, case.message)
            elif successor:
                yield self._about_broken_test(test, successor)
            else:
                yield self._finding(
                    Kind.CONCEALED, test, None, "Its old form fails on the new code", case.message
                )
        for test, case in self._old_tests.skipped.items():
            is_green = test in self._ordinary.passed and test in self._old_code.passed
            if case.expected_failure and is_green and test not in self._passed_before:
                yield self._finding(
                    Kind.GREENED, test, test, "Its old form still fails, as expected", case.message
                )

    def _finding(self, kind: Kind, test: str, successor: str | None, what: str, failure: str = "") -> Finding:
        if successor:
            fate = "its new form passes"
        elif test in self._ordinary.skipped:
            fate = "it is now skipped"
        elif test in self._ordinary.passed:
            fate = "it now runs in fewer cells"
        elif self._new(test).text:
            fate = "it no longer runs"
        else:
            fate = "it is now gone"
        return self._display.about_test(kind, test, successor or test, f"{what}, and {fate}.", failure)

    def _about_unloaded_files(self, found: list[Finding]) -> list[Finding]:
        """Old test files that the new code cannot load, unless the findings about their tests say it all."""
        named = {finding.test for finding in found}
        explained = {self._old(test).file for test in named}
        changed = {file.path: file for file in self._change.test_files}
        helpers_changed = any(not file.defines_tests for file in changed.values())
        findings = []
        for path, error in self._old_errors.by_file.items():
            support_changed = helpers_changed or (path in changed and changed[path].support_changed)
            if error.id in named or (path in explained and not support_changed):
                continue
            own = [test for test in named if test.startswith(f"{error.id}.") and not self._new(test).text]
            if own and self._removed_modules_in_file_of(own[0]) and self._has_no_tests_left(error.id):
                continue  # its tests are all inherited, and all removed
            if error.id in self._before.unloaded and path in changed:
                kind, what = Kind.GREENED, "It could not be loaded before, and its old form still cannot."
            elif path in changed and path in self._new_errors.by_file:
                kind, what = (
                    Kind.RESTATED,
                    "The new code cannot load its old form, nor the old code its new form.",
                )
            else:
                kind, what = (
                    Kind.UNCHECKED,
                    "Its old form could not be loaded, so its tests were not checked.",
                )
            findings.append(self._display.about_file(kind, path, what, error.message))
        return findings

    def _has_no_tests_left(self, module: str) -> bool:
        return not any(test.startswith((f"{module}.", f"{module}::")) for test in self._ordinary.passed)

    def _about_unreached_tests(self) -> list[Finding]:
        unreached = [test for test in self._not_passing_in_old_form if test not in self._old_tests]
        if not unreached or not self._old_tests.failed or self._old_tests.problems:
            return []
        what = f"The old tests stopped at a failure, before this test and {len(unreached) - 1:,} more."
        return [self._display.about_test(Kind.UNCHECKED, unreached[0], unreached[0], what)]

    def _warnings(self) -> Iterator[Finding]:
        for test in sorted(self._flaky):
            yield self._display.about_test(Kind.FLAKY, test, test, "It both passed and failed on one tree.")
        for test in sorted(self._only_in_workspace - self._flaky):
            what = "It passes in the workspace and fails in a copy of it, so it cannot be compared."
            yield self._display.about_test(Kind.FLAKY, test, test, what, self._control.failed[test].message)
        all_pass = all(test in self._old_code.passed for test in self.added)
        proofs = self.proven
        if self._confirms_proofs:  # a narrowed run has no other tests, and a whole one must say the same
            changed = {file.path for file in self._change.test_files}
            proofs = [test for test in proofs if self._new(test).file in changed or test in self.added]
        if self._change.source_changed and all_pass and not proofs:
            for test in self.added:
                what = "It is new, but passes on the old code too, so it does not show that the change works."
                yield self._display.about_test(Kind.UNPROVEN, test, test, what)
