"""Trying a project's commands before they go into a document.

They run in a new clone with nothing installed, as they would in CI. The user's files are only read.
"""

import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from runner.diagnostics.commands import may_run_several_tools
from runner.diagnostics.comparison import Comparison
from runner.diagnostics.reader import read_tool_run
from runner.git.command import GitError, ask_git, git
from runner.git.queries import common_folder, is_top, top_of
from runner.model.budget import BudgetChange
from runner.model.errors import Refused
from runner.model.status import Status
from runner.model.text import last_lines, listing, one_line
from runner.model.variables import INSTALL_VARIABLE
from runner.service.caller import Caller
from runner.service.runs import loader
from runner.service.runs.start import start
from runner.service.setup.detected_policy import Policy
from runner.service.setup.needed_services import refused_in
from runner.service.setup.toolchains import Check, Command, Toolchain
from runner.store.evidence import read_pieces
from runner.store.files import as_json, remove
from runner.suites.cases import Result
from runner.suites.host import ReportFormat, report_variables
from runner.suites.readers import Report, read_report
from runner.suites.triage import MOST_FAILURES

_TIMEOUT = "10m"
_NO_TESTS = "runs no test"
# With these, an installer would write into the user's own environment, and point it at the clone.
_USERS_ENVIRONMENT = {
    *("VIRTUAL_ENV", "CONDA_PREFIX", "CONDA_DEFAULT_ENV", "UV_PROJECT_ENVIRONMENT", "UV_PROJECT"),
    *("PDM_PYTHON", "PDM_PROJECT", "CARGO_TARGET_DIR"),
}
_IDENTITY = ("-c", "user.name=runner", "-c", "user.email=runner@example.invalid")


class _Failure(Struct, frozen=True):
    command: Command
    reason: str
    suits_only_new: bool = False
    failed_tests: tuple[str, ...] = ()  # if they are few enough to be excused
    services: tuple[str, ...] = ()  # those that it could not reach
    timed_out: bool = False

    def __str__(self) -> str:
        where = "" if self.command.cwd == "." else f" in {self.command.cwd}"
        return f"`{shown(self.command)}`{where} {self.reason}"


class _Choice(Struct, frozen=True):
    check: Check | None
    notes: tuple[str, ...] = ()
    services: tuple[str, ...] = ()


def _excusing(check: Check, failed: tuple[str, ...]) -> _Choice:
    note = f"These tests fail already: {listing(failed, 3)}. "
    if not check.can_leave_tests_out:
        return _Choice(check, (f"{note}Every change is held for approval until they pass.",))
    note += "With `excuse: [preexisting]`, a test that fails on the base too only gives a warning."
    return _Choice(replace(check, excuses_failures=True), (note,))


def shown(command: Command) -> str:
    return one_line(command.name or command.cmd.splitlines()[-1].rpartition('bin:$PATH" ')[2], 70)


def try_policy(caller: Caller, policy: Policy, announce: Callable[[str], None], with_tests: bool) -> Policy:
    """The policy with the alternatives that work, and with notes on what does not."""
    if not policy.toolchains:
        return policy
    with tempfile.TemporaryDirectory(prefix="runner-init-", ignore_cleanup_errors=True) as folder:
        try:
            trial = _Trial(caller, Path(folder).resolve(), announce, with_tests)
            failure = trial.run(policy.checkout)
            toolchains = tuple(trial.try_toolchain(toolchain, failure) for toolchain in policy.toolchains)
        except GitError as error:
            raise Refused(f"cannot try the commands: {error}. Skip that with --no-try") from None
    return replace(policy, toolchains=toolchains)


class _Trial:
    def __init__(
        self, caller: Caller, folder: Path, announce: Callable[[str], None], with_tests: bool
    ) -> None:
        self.folder, self.announce, self._with_tests = folder, announce, with_tests
        self.report = folder / "report"
        environ = {name: value for name, value in caller.environ.items() if name not in _USERS_ENVIRONMENT}
        self.environ = environ | {
            INSTALL_VARIABLE: "1",
            "FORMATION_HOME": str(folder / "home"),
            **report_variables(self.report),
            "FORMATION_SCRATCH": str(folder / "scratch"),
            "POETRY_VIRTUALENVS_PATH": str(folder / "poetry"),
        }
        top = top_of(caller.directory)
        self.clone = folder / "clone" / (top.name or "project")
        self.workspace = self.clone / caller.directory.relative_to(top)
        self._make_clone(top)
        self.caller = replace(caller, directory=self.workspace, environ=self.environ)

    def _make_clone(self, top: Path) -> None:
        """With the history and tags, which versions come from, and the files as they are now."""
        self.clone.mkdir(parents=True)
        if is_top(top):
            self._git("clone", "--quiet", "--shared", "--no-checkout", "--origin=origin", str(top), ".")
            # The addresses of submodules may be relative to this one.
            if address := ask_git(top, self.environ, "remote", "get-url", "origin"):
                self._git("config", "remote.origin.url", address)
            if (excludes := common_folder(top, self.environ) / "info" / "exclude").is_file():
                (self.clone / ".git" / "info").mkdir(exist_ok=True)
                shutil.copyfile(excludes, self.clone / ".git" / "info" / "exclude")
        else:
            self._git("init", "--quiet")
        self._git("reset", "--quiet")
        self._git("--work-tree", str(top), "add", "--all", "--", ":/")
        self._git(*_IDENTITY, "commit", "--quiet", "--allow-empty", "--no-gpg-sign", "--message=trial")
        self._git("reset", "--quiet", "--hard")
        self.workspace.mkdir(parents=True, exist_ok=True)

    def _git(self, *arguments: str) -> str:
        # A user's global hooks are not meant for this clone.
        return git(self.clone, self.environ, "-c", f"core.hooksPath={os.devnull}", *arguments)

    def try_toolchain(self, toolchain: Toolchain, earlier: _Failure | None) -> Toolchain:
        before = self._untracked()
        if failure := earlier or self.run(toolchain.install):
            note = f"The gate fails until the install works, and its commands were not tried: {failure}"
            return replace(toolchain, notes=(*toolchain.notes, note))
        for alternatives in toolchain.alternatives():
            choose = self._choose_tests if alternatives[0].runs_tests else self._choose_linter
            others = tuple(check for check in toolchain.checks if check.name != alternatives[0].name)
            choice = choose(alternatives)
            toolchain = replace(
                toolchain,
                checks=(*others, *filter(None, [choice.check])),
                notes=(*toolchain.notes, *choice.notes),
                services=(*toolchain.services, *choice.services),
            )
        return replace(toolchain, outputs=tuple(name for name in self._untracked() if name not in before))

    def _choose_tests(self, alternatives: list[Check]) -> _Choice:
        if not self._with_tests:
            return _Choice(alternatives[0])
        failures: list[_Failure] = []
        nearly: _Choice | None = None  # the first form in which only a few tests fail
        for check in alternatives:
            if nearly and not (check.report and check.build):
                continue  # only a build may yet repair them
            failure = self.run((*check.install, *check.steps), check.report)
            if failure is None and (check.report or not alternatives[0].report):
                return _Choice(check)
            if failure is None and failures[0].reason == _NO_TESTS:  # it is no better without a report
                return _Choice(alternatives[0], (f"The gate fails until there is a test: {failures[0]}",))
            if failure is None:
                return _Choice(check, (f"The tests run without a report, since {failures[0]}",))
            if failure.services or failure.timed_out:  # no other form would do better
                return _Choice(check, (f"The gate fails until the tests pass: {failure}",), failure.services)
            if failure.failed_tests and not nearly:
                nearly = _excusing(check, failure.failed_tests)
            failures.append(failure)
        # A gate without its tests would pass anything.
        return nearly or _Choice(alternatives[0], (f"The gate fails until the tests pass: {failures[0]}",))

    def _choose_linter(self, alternatives: list[Check]) -> _Choice:
        notes: list[str] = []
        for check in alternatives:
            failure = self.run(check.steps)
            if failure is None:
                return _Choice(replace(check, only_new=False), tuple(notes))
            if check.build:
                return _Choice(None, (*notes, f"Left out, since {failure}"))
            # In one script, the first tool that fails would keep the others from running.
            results = [(part, self.run([part])) for part in check.parts] or [(check.command, failure)]
            kept = [part for part, failed in results if failed is None or failed.suits_only_new]
            for _, failed in results:
                if failed and failed.suits_only_new:
                    notes.append(
                        f"`{shown(failed.command)}` fails already. With `onlyNew`, only new faults count."
                    )
                elif failed:
                    notes.append(f"Left out, since {failed}")
            if kept:
                return _Choice(
                    replace(check, build=tuple(kept[:-1]), command=kept[-1], only_new=True), tuple(notes)
                )
        return _Choice(None, tuple(notes))

    def run(self, commands: Sequence[Command], report: str | None = None) -> _Failure | None:
        """With `report`, the last command must give a report in that format."""
        for command in commands:
            self.announce(shown(command))
            remove(self.report)
            failure = self._run_one(command, report if command is commands[-1] else None)
            if changed := self._git("diff", "--name-only", "--ignore-submodules=untracked", "-z", "HEAD"):
                self._git("reset", "--quiet", "--hard")
                failure = _Failure(command, f"rewrites files: {listing(changed.split(chr(0))[:-1], 3)}")
            if failure:
                return failure
        return None

    def _run_one(self, command: Command, format: str | None) -> _Failure | None:
        """As a pipeline, for the shell, the terminal and the clean-up that the gate will give it."""
        document = self.folder / "trial.json"
        document.write_text(as_json({"timeout": _TIMEOUT, "steps": [command.as_step()]}), "utf-8")
        result = start(self.caller, loader.load(self.caller, str(document)), BudgetChange(None))
        if result.status is Status.STOPPED:
            raise KeyboardInterrupt
        (step,) = result.data["steps"]
        report = None
        if format:
            log = partial(read_pieces, result.folder / step["log"])
            report = read_report(ReportFormat(format), self.report, log, self.workspace)
        if result.ok:
            problem = report and _report_problem(report)
            return _Failure(command, problem) if problem else None
        last = [line.strip() for line in last_lines(step["output"], 12) if line.strip()][-3:]
        run = read_tool_run(step["exitCode"], step["output"], self.workspace, command.cwd)
        is_one_tool = not may_run_several_tools(command.cmd, self.workspace / command.cwd)
        return _Failure(
            command,
            f"fails already ({step['reason']}): {one_line(' | '.join(last), 400)}",
            suits_only_new=is_one_tool and Comparison(run, run).failure() is None,
            failed_tests=_few_failures(report) if report else (),
            services=tuple(refused_in(step["output"])),
            timed_out=step["timedOut"],
        )

    def _untracked(self) -> list[str]:
        options = ("--others", "--exclude-standard", "--directory", "--no-empty-directory", "-z")
        return git(self.workspace, self.environ, "ls-files", *options).split("\0")[:-1]


def _report_problem(report: Report) -> str | None:
    if report.problem:
        return f"gives no readable report. {report.problem}"
    if any(case.is_failure for case in report.cases):
        return "succeeds, but reports a failed test"
    if not any(case.result is Result.PASSED for case in report.cases):
        return _NO_TESTS
    return None


def _few_failures(report: Report) -> tuple[str, ...]:
    """None if there are so many that the command or the install must be wrong, or a file did not load."""
    failed = [case for case in report.cases if case.is_failure]
    passed = sum(case.result is Result.PASSED for case in report.cases)
    are_few = len(failed) <= min(MOST_FAILURES, passed) and all(
        case.result is Result.FAILED for case in failed
    )
    return tuple(case.id for case in failed) if are_few and not report.problem else ()
