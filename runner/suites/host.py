"""What judging a verifier's tests needs from the run that the verifier belongs to."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import StrEnum
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from runner.store.home import Home

REPORT_VARIABLE = "FORMATION_TEST_REPORT"
# The label of the one run that happens in the workspace. Only its steps decide the verifier's outcome.
ORDINARY_RUN = "ordinary"
UNITTEST_VARIABLE = "FORMATION_UNITTEST"


def report_variables(report: Path) -> dict[str, str]:
    """What the steps need to write their report."""
    reporter = Path(__file__).parent / "runners" / "unittest_reporter.py"
    return {REPORT_VARIABLE: str(report), UNITTEST_VARIABLE: str(reporter)}


class ReportFormat(StrEnum):
    JUNIT = "junit"
    TAP = "tap"
    GO = "go"
    JEST = "jest"
    CARGO = "cargo"


class TestSettings(Struct, frozen=True):
    """A verifier's `tests` key."""

    __test__ = False  # pytest would otherwise collect this class by its name

    format: ReportFormat = ReportFormat.JUNIT
    files: tuple[str, ...] = ()
    hidden: Path | None = None
    must_prove: bool = False
    retries: int = 0
    excuse: tuple[str, ...] = ()
    task: str = ""  # what the change is meant to do
    is_cell: bool = False  # of a matrix. If it is a shard, leaving tests out would move others between cells


class StepsRequest(Struct, frozen=True):
    """Where and how to run all of a verifier's steps once."""

    label: str
    workspace: Path
    report: Path  # the value of REPORT_VARIABLE
    inherited: Mapping[str, str]  # variables that a step's own `env` may use or replace
    # From all the variables of a step: new values for those that a run in a copy adds something to.
    additions: Callable[[Mapping[str, str]], Mapping[str, str]]
    private: bool  # their output reaches no agent and no uploaded file
    seconds: float | None = None  # a limit on their time, which also sets one on memory and processes


class StepsRun(Struct, frozen=True):
    """One run of all of a verifier's steps."""

    succeeded: bool
    failed_output: str  # the last lines of the step that failed, masked; empty if the run is private
    # All that the steps printed, in pieces of any size, without terminal escapes. Secrets are not
    # masked in it, since a secret such as "pass" would change a report. It is read in another thread,
    # before the next run starts.
    output: Callable[[], Iterator[str]]
    met_a_limit: bool = False


class SuiteHost(Protocol):
    """One verifier node. `store` and `mask` are also called from other threads."""

    @property
    def scratch(self) -> Path:
        """A folder outside the workspace where the steps may write. It is removed after a crash too."""

    @property
    def home(self) -> Home:
        """Its caches outlive the run."""

    @property
    def command_key(self) -> str:
        """Equal for two nodes only if their steps, the variables that they declare and their shell are."""

    @property
    def environ(self) -> Mapping[str, str]:
        """The environment of the steps, without a step's own `env`."""

    async def run_steps(self, request: StepsRequest) -> StepsRun:
        """Runs and logs the steps."""

    def store(self, pieces: Iterable[str]) -> str:
        """Keeps a text as evidence, unchanged, and gives its digest. The caller has masked it."""

    def mask(self, text: str) -> str: ...
