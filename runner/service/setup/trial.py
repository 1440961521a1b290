"""Trying a project's commands before they go into a document.

They run in a new clone with nothing installed, as they would in CI. The user's files are only read.
"""

import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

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
from runner.service.setup.toolchains import Check, Command, Toolchain
from runner.store.evidence import read_pieces
from runner.store.files import as_json
from runner.suites.cases import Result
from runner.suites.host import ReportFormat, report_variables
from runner.suites.readers import read_report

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

    def __str__(self) -> str:
        where = "" if self.command.cwd == "." else f" in {self.command.cwd}"
        return f"`{shown(self.command)}`{where} {self.reason}"


def shown(command: Command) -> str:
    return one_line(command.cmd.splitlines()[-1].rpartition('bin:$PATH" ')[2], 70)


def try_policy(caller: Caller, policy: Policy, announce: Callable[[str], None]) -> Policy:
    """The policy with the alternatives that work, and with notes on what does not."""
    if not policy.toolchains:
        return policy
    with tempfile.TemporaryDirectory(prefix="runner-init-", ignore_cleanup_errors=True) as folder:
        try:
            trial = _Trial(caller, Path(folder).resolve(), announce)
            failure = trial.run(policy.checkout)
            toolchains = tuple(trial.try_toolchain(toolchain, failure) for toolchain in policy.toolchains)
        except GitError as error:
            raise Refused(f"cannot try the commands: {error}. Skip that with --no-try") from None
    return replace(policy, toolchains=toolchains)


class _Trial:
    def __init__(self, caller: Caller, folder: Path, announce: Callable[[str], None]) -> None:
        self.folder, self.announce = folder, announce
        self.report = folder / "report"
        environ = {name: value for name, value in caller.environ.items() if name not in _USERS_ENVIRONMENT}
        self.environ = environ | {
            INSTALL_VARIABLE: "1",
            "FORMATION_HOME": str(folder / "home"),
            **report_variables(self.report),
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
        checks, notes = [], list(toolchain.notes)
        for alternatives in toolchain.alternatives():
            working, failures = self._first_that_works(alternatives)
            if not alternatives[0].runs_tests:
                notes += [f"Left out, since {failure}" for failure in failures]
            elif working is None:
                working = alternatives[0]  # a gate without its tests would pass anything
                notes.append(f"The gate fails until the tests pass: {failures[0]}")
            elif failures and failures[0].reason == _NO_TESTS and not working.report:
                working = alternatives[0]  # it is no better without a report
                notes.append(f"The gate fails until there is a test: {failures[0]}")
            elif alternatives[0].report and not working.report:
                notes.append(f"The tests run without a report, since {failures[0]}")
            if working:
                checks.append(working)
        outputs = tuple(name for name in self._untracked() if name not in before)
        return replace(toolchain, checks=tuple(checks), notes=tuple(notes), outputs=outputs)

    def _first_that_works(self, alternatives: list[Check]) -> tuple[Check | None, list[_Failure]]:
        failures: list[_Failure] = []
        for check in alternatives:
            failure = self.run((*check.install, *check.steps), check.report)
            if failure is None:
                return check, failures
            failures.append(failure)
        return None, failures

    def run(self, commands: Sequence[Command], report: str | None = None) -> _Failure | None:
        """With `report`, the last command must give a report in that format."""
        for command in commands:
            self.announce(shown(command))
            self.report.unlink(missing_ok=True)
            reason = self._run_one(command, report if command is commands[-1] else None)
            if changed := self._git("diff", "--name-only", "--ignore-submodules=untracked", "-z", "HEAD"):
                self._git("reset", "--quiet", "--hard")
                reason = reason or f"rewrites files: {listing(changed.split(chr(0))[:-1], 3)}"
            if reason:
                return _Failure(command, reason)
        return None

    def _run_one(self, command: Command, report: str | None) -> str | None:
        """As a pipeline, for the shell, the terminal and the clean-up that the gate will give it."""
        document = self.folder / "trial.json"
        document.write_text(as_json({"timeout": _TIMEOUT, "steps": [command.as_step()]}), "utf-8")
        result = start(self.caller, loader.load(self.caller, str(document)), BudgetChange(None))
        if result.status is Status.STOPPED:
            raise KeyboardInterrupt
        (step,) = result.data["steps"]
        if not result.ok:
            output = [line.strip() for line in last_lines(step["output"], 12) if line.strip()]
            return f"fails already ({step['reason']}): {one_line(' | '.join(output[-3:]), 400)}"
        if report:
            return self._report_problem(ReportFormat(report), result.folder / step["log"])
        return None

    def _report_problem(self, format: ReportFormat, log: Path) -> str | None:
        report = read_report(format, self.report, lambda: read_pieces(log), self.workspace)
        if report.problem:
            return f"gives no readable report. {report.problem}"
        if any(case.is_failure for case in report.cases):
            return "succeeds, but reports a failed test"
        if not any(case.result is Result.PASSED for case in report.cases):
            return _NO_TESTS
        return None

    def _untracked(self) -> list[str]:
        options = ("--others", "--exclude-standard", "--directory", "--no-empty-directory", "-z")
        return git(self.workspace, self.environ, "ls-files", *options).split("\0")[:-1]
