"""What the journal keeps of one verifier node's test runs. The bulk is in evidence, named by digest."""

from enum import StrEnum

from msgspec import Struct

from runner.model.codec import Id

# Of the record and its evidence. A release refuses to judge a version that it does not know.
VERSION = 1


class Combination(StrEnum):
    ORDINARY = "ordinary"  # new code, new tests
    BEFORE = "before"  # old code, old tests
    OLD_TESTS = "old-tests"  # new code, old tests
    OLD_CODE = "old-code"  # old code, new tests
    CONTROL = "control"  # new code, new tests, in a copy: shows tests that pass only in the workspace
    HIDDEN = "hidden"  # new code, with the hidden tests laid over it
    # These four follow an ordinary run in which a few tests failed.
    RETRY = "retry"  # new code, new tests: those that failed
    FAILED_BEFORE = "failed-before"  # old code, old tests: those that failed each time
    FAILED_UNBUILT = "failed-unbuilt"  # the same, without the workspace's build output
    REMAINING = "remaining"  # new code, new tests, without those that failed: whatever a failure had stopped

    @property
    def has_old_code(self) -> bool:
        return self is Combination.OLD_CODE or self._is_old_tree

    @property
    def has_old_tests(self) -> bool:
        return self is Combination.OLD_TESTS or self._is_old_tree

    @property
    def _is_old_tree(self) -> bool:
        return self in (Combination.BEFORE, Combination.FAILED_BEFORE, Combination.FAILED_UNBUILT)


class SuiteRun(Struct, frozen=True):
    """One run of the suite. Further runs of the same combination confirm or complete the first."""

    combination: Combination
    succeeded: bool  # whether the steps did
    cases: Id | None = None  # the digest of its cases; None if it reported none
    problem: str | None = None  # why its report is missing or incomplete
    cached: bool = False
    inferred: bool = False  # a `before` run that could show nothing, and has the cases of `old-tests`
    without: tuple[str, ...] = ()  # test files that it left out, because they stopped an earlier run
    left_out: Id | None = None  # the digest of the ordinary run's cases that it was not asked to run
    # These two only if the steps failed in a copy, and their report shows no failure.
    failed_output: str = ""
    below_coverage: bool = False  # the output names a coverage threshold that was not met


class SuiteRecord(Struct, frozen=True):
    version: int
    runs: tuple[SuiteRun, ...]  # the ordinary run comes first
    must_prove: bool = False
    change: Id | None = None  # the digest of its ChangeFacts
    problem: str | None = None  # why the change could not be compared with the old tree
    sources: Id | None = None  # the digest of its Sources
    old_tree_has_tests: bool = True
    warnings: tuple[str, ...] = ()
    files_not_run: tuple[str, ...] = ()  # the old form of an edited or removed test in each is in no report
    # Some tests failed, and the change edits none of them, nor does the task name one.
    failures_untouched: bool = False
    excuse: tuple[Id, ...] = ()  # the kinds of finding that only warn
    proof: Id | None = None  # the digest of its ProofRecord

    @property
    def steps_succeeded(self) -> bool:
        """Whether the steps of the ordinary run did."""
        return self.runs[0].succeeded

    @property
    def digests(self) -> list[str]:
        """All the evidence that judging this record reads."""
        named = [digest for run in self.runs for digest in (run.cases, run.left_out)]
        named += [self.change, self.sources, self.proof]
        return list(dict.fromkeys(digest for digest in named if digest))

    def runs_of(self, combination: Combination) -> list[SuiteRun]:
        return [run for run in self.runs if run.combination is combination]
