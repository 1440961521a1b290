"""Test runs as they are planned and made, and how they are masked and stored as evidence."""

import sys
from collections.abc import Sequence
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


class PlannedRun(Struct, frozen=True):
    combination: Combination
    origin: Origin = Origin.STEPS
    without: tuple[str, ...] = ()  # files whose tests are left out, because they stopped an earlier run
    emptied: tuple[str, ...] = ()  # test files that are left empty, because they can show nothing
    old_helpers: tuple[str, ...] = ()  # test files that keep their old version among the new tests
    confirms: bool = False  # it repeats the last run of its combination, to show flaky tests


class RawRun(Struct, frozen=True, dict=True):
    """A run before it is masked and stored."""

    planned: PlannedRun
    cases: list[Case]
    succeeded: bool = True  # whether the steps did
    problem: str | None = None  # why its report is missing or incomplete
    failed_output: str = ""  # the last lines of the step that failed in a copy

    def ids(self, *results: Result) -> set[str]:
        """Of the cases with one of these results, or of all."""
        return set().union(*(self._ids[result] for result in results or Result))

    @cached_property
    def _ids(self) -> dict[Result, list[str]]:
        found: dict[Result, list[str]] = {result: [] for result in Result}
        for case in self.cases:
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
        return not (self.succeeded or self.problem or self.failures)

    @property
    def passed(self) -> bool:
        return self.is_clean and bool(self._ids[Result.PASSED])

    def recorded(self, digest: str | None) -> SuiteRun:
        """`digest` names its stored cases."""
        output = self.failed_output if self.failed_without_report else ""
        return SuiteRun(
            self.planned.combination,
            self.succeeded,
            digest,
            self.problem,
            cached=self.planned.origin is Origin.CACHE,
            inferred=self.planned.origin is Origin.INFERRED,
            without=self.planned.without,
            failed_output=output,
            below_coverage=runners.names_coverage_threshold(output),
        )


def store_runs(
    record: SuiteRecord, runs: Sequence[RawRun], host: SuiteHost, old: Locator | None, new: Locator
) -> SuiteRecord:
    """The source of a test is stored only if it did not pass in every run."""
    uneventful = _uneventful([each for each in runs if each.planned.combination is not Combination.HIDDEN])
    sources = Sources({}, {})
    stored: list[SuiteRun] = []
    for each in runs:
        if equal := [run for run, raw in zip(stored, runs, strict=False) if raw.cases == each.cases]:
            stored.append(each.recorded(equal[0].cases))
            continue
        masked = _masked(each.cases, host.mask)
        if each.planned.combination is not Combination.HIDDEN and not each.ids() <= uneventful:
            for case, shown in zip(each.cases, masked, strict=True):
                if case.id not in uneventful and shown.id not in sources.new:
                    sources.new[shown.id] = _locate(new, case)
                    sources.old[shown.id] = _locate(old, case)
        stored.append(each.recorded(host.store(dump_cases(masked)) if masked else None))
    return replace(record, runs=tuple(stored), sources=host.store(sources.dump(host.mask)))


def _uneventful(runs: Sequence[RawRun]) -> set[str]:
    """The tests that passed in every run."""
    passed = runs[0].ids(Result.PASSED)
    for each in runs[1:]:
        if each.planned.combination is Combination.OLD_CODE and not each.ids(Result.UNLOADED):
            passed -= each.ids() - each.ids(Result.PASSED)  # it may leave out the files that did not change
        else:
            passed &= each.ids(Result.PASSED)
    return passed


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


def _locate(locator: Locator | None, case: Case) -> Source:
    try:
        return locator.locate(case) if locator else Source()
    except OSError:
        return Source()  # a file that cannot be read has no text to show
