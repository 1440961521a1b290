"""What a verifier's test runs hand on to proof."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from msgspec import Struct

from runner.suites.cases import Case
from runner.suites.change import SplitChange
from runner.suites.host import SuiteHost
from runner.suites.steps_runner import StepsRunner


class TestedChange(Struct, frozen=True):
    __test__ = False  # pytest would otherwise collect this class by its name

    host: SuiteHost
    steps: StepsRunner
    change: SplitChange
    folder: Path  # the steps may write there
    key: str  # equal only for the same old tree, steps, packages and environment
    cases: list[Case]  # of the ordinary run
    seconds: float  # that it took
    flaky: frozenset[str]  # tests that both passed and failed on one tree
    failures_on_old_code: dict[str, list[str]]  # the message of each run, by test
    old_forms: list[Case]  # the results of the old tests on the new code, if they differ from the new
    excusable: frozenset[str]  # tests that failed in the ordinary run, if the policy may excuse them


# It stores its evidence, and gives the digest.
Prove = Callable[[TestedChange], Awaitable[str]]
