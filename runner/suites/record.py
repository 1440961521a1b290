"""What the journal keeps of one verifier node's test runs. The bulk is in evidence, named by digest."""

from dataclasses import dataclass
from enum import StrEnum

from runner.model.codec import Id

# The rules that judge a record are those of its version, whichever release reads it.
VERSION = 1


class Combination(StrEnum):
    ORDINARY = "ordinary"  # new code, new tests
    BEFORE = "before"  # old code, old tests
    OLD_TESTS = "old-tests"  # new code, old tests
    OLD_CODE = "old-code"  # old code, new tests
    HIDDEN = "hidden"  # new code, with the hidden tests laid over it


@dataclass(frozen=True)
class SuiteRun:
    """One run of the suite. Further runs of the same combination confirm or complete the first."""

    combination: Combination
    succeeded: bool  # whether the steps did
    cases: Id | None = None  # the digest of its cases; None if it left no readable report
    problem: str | None = None  # why it left none
    cached: bool = False
    # Test files that this run left out or took from the other tree, because they stopped an earlier run.
    without: tuple[str, ...] = ()


@dataclass(frozen=True)
class SuiteRecord:
    version: int
    runs: tuple[SuiteRun, ...]  # the ordinary run comes first
    must_prove: bool = False
    change: Id | None = None  # the digest of what is known about the change's files
    problem: str | None = None  # why the change could not be compared with the old tree

    @property
    def steps_succeeded(self) -> bool:
        """Whether the steps of the ordinary run did."""
        return self.runs[0].succeeded

    @property
    def digests(self) -> list[str]:
        """All the evidence that judging this record reads."""
        named = [*(run.cases for run in self.runs), self.change]
        return list(dict.fromkeys(digest for digest in named if digest))
