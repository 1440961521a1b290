"""What a report says about steps, for every kind of document."""

from msgspec import Struct

from runner.engine import receipt
from runner.engine.step_lines import failed_line_in
from runner.model.report import Finding, JUnitCase, Level, code
from runner.model.state import State
from runner.model.text import one_line
from runner.suites.runners import failed_tests

# A built-in check prints its fix after this mark. Only its output is recorded.
_FIX = "Fix: "


class StepResult(Struct, frozen=True):
    index: int
    node: str
    name: str
    check: str | None
    status: str  # an outcome, or "running"
    exit_code: int | None
    reason: str | None
    output: str
    log: str | None
    seconds: float

    @property
    def problem(self) -> str:
        return _problem(self.name, self.check, self.exit_code, self.reason)

    @property
    def fix(self) -> str:
        """What a built-in check advises."""
        fixes = [line.partition(_FIX)[2] for line in self.output.splitlines() if _FIX in line]
        return fixes[-1] if self.check and fixes else ""

    @property
    def details(self) -> str:
        """A built-in check's output, without its problem and its fix."""
        problem = self.problem.rstrip(".")
        lines = [line for line in self.output.splitlines() if not problem.startswith(line.rstrip("."))]
        return "\n".join(line for line in lines if not line.startswith(_FIX))


def step_results(state: State) -> list[StepResult]:
    """The steps that receipt.json lists."""
    return [
        StepResult(
            index=row["index"],
            node=row["node"],
            name=row["name"],
            check=row.get("check"),
            status=row["status"],
            exit_code=row["exitCode"],
            reason=row["reason"],
            output=row["output"],
            log=row["log"],
            seconds=row["durationMs"] / 1000,
        )
        for row in receipt.steps(state)
    ]


def allowed_failure_text(name: str, check: str | None, exit_code: int | None, reason: str | None) -> str:
    problem = _problem(name, check, exit_code, reason)
    return problem if check else f"{problem} (allowed to fail)"


def _problem(name: str, check: str | None, exit_code: int | None, reason: str | None) -> str:
    if check and exit_code and reason:
        return reason  # a built-in check words it as a sentence
    if reason == f"exit code {exit_code}":
        return f"{code(name, 100)} exited with {exit_code}"
    if line := failed_line_in(reason or ""):
        number, command = line
        return f"{code(command, 100)} exited with {exit_code}, at line {number} of the step {code(name, 100)}"
    return f"{code(name, 100)}: {reason}"


def step_finding(step: StepResult, rule: str, level: Level, text: str) -> Finding:
    title = f"Step failed: {one_line(step.name, 100)}"
    return Finding(rule, level, title, text, output=step.output, log=step.log)


def allowed_failure(step: StepResult) -> Finding:
    text = allowed_failure_text(step.name, step.check, step.exit_code, step.reason)
    return step_finding(step, "step", Level.WARNING, text)


def tests_named_in(steps: list[StepResult]) -> tuple[Finding, ...]:
    """The failed tests that the output of failed steps names. Their place is in the step's own finding."""
    lines = (line for step in steps if step.status == "failed" for line in failed_tests(step.output))
    return tuple(Finding("step", Level.ERROR, "Failed test", code(line, 300)) for line in lines)


def step_cases(state: State, group: str | None = None) -> list[JUnitCase]:
    cases = []
    for step in step_results(state):
        message = "; ".join([step.reason or "", *failed_tests(step.output)])
        output = step.output
        if step.status == "warn":
            output = f"{output.rstrip()}\n{allowed_failure(step).text}"
        name = one_line(step.name)
        cases.append(JUnitCase(group or step.node, name, step.status, message, output, step.seconds))
    return cases
