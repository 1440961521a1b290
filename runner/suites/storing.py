"""Masking a verifier's test runs, and storing them as evidence with the source of the tests that matter."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from runner.model.codec import Mask
from runner.suites.cases import Case, Result, dump_cases, number_repeats
from runner.suites.facts import Source, Sources
from runner.suites.host import SuiteHost
from runner.suites.locating import Locator
from runner.suites.record import Combination, SuiteRecord, SuiteRun


@dataclass
class RawRun:
    """A run before it is masked and stored."""

    run: SuiteRun
    cases: list[Case]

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


def store_runs(
    record: SuiteRecord, runs: Sequence[RawRun], host: SuiteHost, old: Locator | None, new: Locator
) -> SuiteRecord:
    uneventful = _uneventful([each for each in runs if each.run.combination is not Combination.HIDDEN])
    sources = Sources({}, {})
    stored: list[SuiteRun] = []
    for each in runs:
        if equal := [run for run, raw in zip(stored, runs, strict=False) if raw.cases == each.cases]:
            stored.append(replace(each.run, cases=equal[0].cases))
            continue
        masked = _masked(each.cases, host.mask)
        if each.run.combination is not Combination.HIDDEN and not each.ids() <= uneventful:
            for case, shown in zip(each.cases, masked, strict=True):
                if case.id not in uneventful and shown.id not in sources.new:
                    sources.new[shown.id] = _locate(new, case)
                    sources.old[shown.id] = _locate(old, case)
        stored.append(replace(each.run, cases=host.store(dump_cases(masked)) if masked else None))
    return replace(record, runs=tuple(stored), sources=host.store(sources.dump(host.mask)))


def _uneventful(runs: Sequence[RawRun]) -> set[str]:
    """The tests that passed in every run, or were skipped in every run."""
    uneventful: set[str] = set()
    for result in (Result.PASSED, Result.SKIPPED):
        same = runs[0].ids(result)
        for each in runs[1:]:
            if each.run.combination is Combination.OLD_CODE and not each.ids(Result.UNLOADED):
                same -= each.ids() - each.ids(result)  # it may leave out the files that did not change
            else:
                same &= each.ids(result)
        uneventful |= same
    return uneventful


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
