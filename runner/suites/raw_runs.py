"""Test runs as they are planned and made, and how they are masked and stored as evidence."""

import sys
from collections.abc import Collection, Sequence
from enum import Enum, auto
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from runner.model.codec import Mask
from runner.suites import runners
from runner.suites.cases import Case, Result, dump_cases, number_repeats
from runner.suites.facts import Source, Sources
from runner.suites.host import SuiteHost
from runner.suites.locator import Locator
from runner.suites.record import Combination, SuiteRecord, SuiteRun


class Origin(Enum):
    """Where the results of a run come from."""

    STEPS = auto()
    CACHE = auto()
    INFERRED = auto()  # they are those of `old-tests`, since a real run could show nothing more


class Selection(Struct, frozen=True):
    """What a narrowed run need not run."""

    left_out: frozenset[str]  # ids of the ordinary run
    finds_lost: bool = False  # the tests that the ordinary run did not have must run too, which takes longer
    excluded: frozenset[str] = frozenset()  # these must not run, even if some tests beside them then do not


class PlannedRun(Struct, frozen=True):
    combination: Combination
    origin: Origin = Origin.STEPS
    without: tuple[str, ...] = ()  # files whose tests are left out, because they stopped an earlier run
    selection: Selection | None = None
    old_helpers: tuple[str, ...] = ()  # test files that keep their old version among the new tests
    confirms: bool = False  # it repeats the last run of its combination, to show flaky tests


class RawRun(Struct, frozen=True, dict=True):
    """A run before it is masked and stored."""

    planned: PlannedRun
    cases: list[Case]
    succeeded: bool = True  # whether the steps did
    problem: str | None = None  # why its report is missing or incomplete
    failed_output: str = ""  # the last lines of the step that failed in a copy
    left_out: list[Case] = []  # the selection kept these from running; their results are the ordinary run's
    met_a_limit: bool = False

    def ids(self, *results: Result) -> set[str]:
        """Of the cases with one of these results, or of all."""
        return set().union(*(self._ids[result] for result in results or Result))

    @cached_property
    def _ids(self) -> dict[Result, list[str]]:
        found: dict[Result, list[str]] = {result: [] for result in Result}
        for case in (*self.cases, *self.left_out):
            found[case.result].append(sys.intern(case.id))
        return found

    @property
    def failures(self) -> set[str]:
        return self.ids(Result.FAILED, Result.UNLOADED)

    @property
    def is_clean(self) -> bool:
        return self.succeeded and not self.problem and not self.failures

    @property
    def failed_without_report(self) -> bool:
        """Whether the steps failed although their report is complete and shows no failure."""
        return not (self.succeeded or self.problem or any(case.is_failure for case in self.cases))

    @property
    def fails_for_another_reason(self) -> bool:
        """Whether the steps failed, and neither a test nor a coverage threshold is the cause."""
        return self.failed_without_report and not runners.names_coverage_threshold(self.failed_output)

    @property
    def passed(self) -> bool:
        return self.is_clean and bool(self._ids[Result.PASSED])

    def without_tests(self, ids: Collection[str]) -> "RawRun":
        """As if it had not had them. Steps that failed with only those failures count as succeeded."""
        if not ids:
            return self
        failed = [case.id for case in self.cases if case.is_failure]
        return replace(
            self,
            cases=[case for case in self.cases if case.id not in ids],
            left_out=[case for case in self.left_out if case.id not in ids],
            succeeded=self.succeeded or (bool(failed) and all(test in ids for test in failed)),
        )

    def recorded(self, cases: str | None, left_out: str | None) -> SuiteRun:
        """The arguments are digests of stored cases."""
        output = self.failed_output if self.failed_without_report else ""
        return SuiteRun(
            self.planned.combination,
            self.succeeded,
            cases,
            self.problem,
            cached=self.planned.origin is Origin.CACHE,
            inferred=self.planned.origin is Origin.INFERRED,
            without=self.planned.without,
            left_out=left_out,
            failed_output=output,
            below_coverage=runners.names_coverage_threshold(output),
        )


def runs_of(combination: Combination, runs: Sequence[RawRun]) -> list[RawRun]:
    return [run for run in runs if run.planned.combination is combination]


def store_runs(
    record: SuiteRecord, runs: Sequence[RawRun], host: SuiteHost, old: Locator | None, new: Locator
) -> SuiteRecord:
    """The source of a test is stored only if it did not pass in every run."""
    compared = [each for each in runs if each.planned.combination is not Combination.HIDDEN]
    uneventful = set.intersection(*(each.ids(Result.PASSED) for each in compared))
    sources, current = Sources({}, {}), runs[0].ids()
    stored: list[tuple[list[Case], str | None]] = [([], None)]

    def store(cases: list[Case], with_sources: bool) -> str | None:
        for earlier, digest in stored:
            if earlier == cases:
                return digest
        masked = _masked(cases, host.mask)
        for case, shown in zip(cases, masked, strict=True):
            if with_sources and case.id not in uneventful and shown.id not in sources.new:
                is_gone = case.id not in current and _file_is_gone(old, new, case)
                sources.new[shown.id] = Source() if is_gone else _locate(new, case)
                sources.old[shown.id] = _locate(old, case)
        stored.append((cases, host.store(dump_cases(masked))))
        return stored[-1][1]

    recorded = [
        each.recorded(
            store(each.cases, each.planned.combination is not Combination.HIDDEN), store(each.left_out, False)
        )
        for each in runs
    ]
    return replace(record, runs=tuple(recorded), sources=host.store(sources.dump(host.mask)))


def has_secret(cases: Sequence[Case], mask: Mask) -> bool:
    texts = "\0".join(f"{case.suite}\0{case.name}\0{case.message}\0{case.file}" for case in cases)
    return mask(texts) != texts


def _masked(cases: list[Case], mask: Mask) -> list[Case]:
    """Each text is masked alone, so a secret such as "passed" cannot change a result."""
    if not has_secret(cases, mask):
        return cases
    return number_repeats(
        [
            case._replace(
                suite=mask(case.suite), name=mask(case.name), message=mask(case.message), file=mask(case.file)
            )
            for case in cases
        ]
    )


def _file_is_gone(old: Locator | None, new: Locator, case: Case) -> bool:
    """A search of the new tree could then only find another test of the same name."""
    return bool(old and old.running_file(case)) and not new.running_file(case)


def _locate(locator: Locator | None, case: Case) -> Source:
    try:
        return locator.locate(case) if locator else Source()
    except OSError:
        return Source()  # a file that cannot be read has no text to show
