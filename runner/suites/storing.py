"""Masking a verifier's test runs, and storing them as evidence with the source of the tests that matter."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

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
        return {case.id for case in self.cases if not results or case.result in results}

    @property
    def failures(self) -> set[str]:
        return self.ids(Result.FAILED, Result.UNLOADED)


def store_runs(
    record: SuiteRecord, runs: Sequence[RawRun], host: SuiteHost, old: Locator | None, new: Locator
) -> SuiteRecord:
    uneventful = _uneventful([each for each in runs if each.run.combination is not Combination.HIDDEN])
    sources = Sources({}, {})
    stored = []
    for each in runs:
        masked = _masked(each, host.mask)
        if each.run.combination is not Combination.HIDDEN:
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


def _masked(raw: RawRun, mask: Mask) -> list[Case]:
    """Each text is masked alone, so a secret such as "passed" cannot change a result."""
    cases = raw.cases
    if raw.run.combination is not Combination.ORDINARY:
        cases = [case._replace(seconds=0.0) for case in cases]  # so that equal results are stored once
    texts = "\0".join(f"{case.suite}\0{case.name}\0{case.message}\0{case.file}" for case in cases)
    if mask(texts) == texts:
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
