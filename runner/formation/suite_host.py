"""Running a verifier's steps for the code that judges tests: in the workspace, and in copies of it."""

import hashlib
import json
import re
import tempfile
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from runner.engine.context import RunContext
from runner.engine.runtime import Runtime
from runner.engine.step_place import StepPlace
from runner.formation.compile import Role, hidden_folder
from runner.formation.events import SuiteLogged, TestsRun
from runner.formation.measurement import change_of, policy_files
from runner.formation.services import ServiceFailed, with_services
from runner.formation.settings import VerifierTests
from runner.model import events as ev
from runner.model.codec import encode
from runner.model.status import Outcome
from runner.model.step import Step
from runner.model.text import last_lines
from runner.proof.prover import ProofSettings, prove
from runner.store.evidence import read_pieces
from runner.store.files import remove
from runner.suites.executor import run_tests
from runner.suites.host import (
    ORDINARY_RUN,
    ReportFormat,
    StepsRequest,
    StepsRun,
    TestSettings,
    report_variables,
)
from runner.suites.replaced_reports import ReportKeeper
from runner.suites.tested_change import Prove
from runner.terminal import confinement
from runner.terminal.watchdog import Watchdog


async def run_steps_and_tests(run: RunContext, role: Role, scratch: Path) -> None:
    assert role.tests
    runtime, follow_up = run.processes.runtime, run.state.started.origin.follow_up
    settings = TestSettings(
        ReportFormat(role.tests.format),
        role.tests.files,
        hidden_folder(role, runtime),
        role.tests.must_prove,
        role.tests.retries,
        role.tests.excuse,
        "\n".join([*(follow_up.earlier if follow_up else ()), runtime.document.data.get("task") or ""]),
        role.matrix is not None,
    )
    with run.processes.scratch() as logs:
        host = VerifierHost(run, role, scratch, logs)
        record = await run_tests(
            host,
            settings,
            run.workspace,
            change_of(run),
            policy_files(run),
            _prover(role.tests, runtime),
        )
    run.recorder.record(TestsRun(role.node, record))


def _prover(tests: VerifierTests, runtime: Runtime) -> Prove | None:
    if tests.proof is None:
        return None
    unconfined = confinement.unavailable() if runtime.sandbox else "`sandbox` is false"
    if runtime.environment.outer.get("CI", "").lower() not in ("", "0", "false"):
        unconfined = None  # the machine is thrown away afterwards
    return partial(prove, ProofSettings(tests.proof == "hold", tests.proof_budget, unconfined))


class VerifierHost:
    """A SuiteHost. `logs` is a folder for output, which the steps are not told about."""

    def __init__(self, run: RunContext, role: Role, scratch: Path, logs: Path) -> None:
        runtime = run.processes.runtime
        self._run, self._role, self._logs = run, role, logs
        self.scratch = scratch
        self.home = run.processes.home
        self.environ = runtime.environment.for_steps
        steps = [encode(replace(step, index=0, timeout=0)) for step in role.steps]
        described = [
            steps,
            *map(encode, role.services),
            runtime.settings.env,
            runtime.document.inputs,
            runtime.settings.shell,
        ]
        self.command_key = hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()

    async def run_steps(self, request: StepsRequest) -> StepsRun:
        try:
            return await self._run_steps(request)
        except ServiceFailed as error:
            if request.label == ORDINARY_RUN:
                raise
            remove(request.report)  # a test that failed for lack of the service says nothing about the code
            return StepsRun(False, "" if request.private else str(error), lambda: iter(()))

    async def _run_steps(self, request: StepsRequest) -> StepsRun:
        label, private = request.label, request.private
        logs = Path(tempfile.mkdtemp(dir=self._logs))
        with (logs / "output").open("wb") as output:
            place = StepPlace(
                request.workspace,
                self.scratch,
                variables=report_variables(request.report),
                inherited=request.inherited,
                additions=request.additions,
                raw_output=output,
                report_keeper=ReportKeeper(request.report),
            )
            if label == ORDINARY_RUN:
                run_all = partial(self._run.steps.run_all, self._role.node, self._role.steps)
                await with_services(self._run, self._role.node, self._role.services, place, run_all)
                results = self._run.state.current[self._role.node].all(ev.StepEnded)
            elif request.seconds is None:
                results = await self.run_in_copy(label, place, logs, private)
            else:
                watchdog = Watchdog(request.seconds)
                watched = replace(place, on_spawn=watchdog.watch)
                ended = await watchdog.run(self.run_in_copy(label, watched, logs, private))
                if ended is None:
                    return StepsRun(False, "", lambda: iter(()), met_a_limit=True)
                results = ended
        failed = [result for result in results if result.status is Outcome.FAILED]
        failed_output = "\n".join(last_lines(failed[0].output, 8)) if failed and not private else ""
        return StepsRun(not failed, failed_output, lambda: read_pieces(logs / "output"))

    def store(self, pieces: Iterable[str]) -> str:
        return self._run.recorder.folder.evidence.put(pieces)

    def mask(self, text: str) -> str:
        return self._run.recorder.masker(text)

    async def run_in_copy(
        self, label: str, place: StepPlace, logs: Path, private: bool
    ) -> list[ev.StepEnded]:
        recorder, node = self._run.recorder, self._role.node
        recorder.listener.output(node, f"\nRunning the steps in a copy: {label}\n")
        if self._run.processes.runtime.sandbox and (why := confinement.unavailable()):
            recorder.warn(f"The tests in copies were not confined: {why}")
        steps = [self._for_copy(step, place.workspace) for step in self._role.steps]
        services = [
            replace(each, step=self._for_copy(each.step, place.workspace)) for each in self._role.services
        ]
        run_all = partial(self._run.steps.run_unrecorded, node, steps, logs=logs, private=private)
        results = await with_services(self._run, node, services, place, run_all)
        log = None
        if not private:
            log = self.store(piece for each in results if each.log for piece in read_pieces(logs / each.log))
        recorder.record(SuiteLogged(node, label, log, sum(each.duration_ms for each in results)))
        return results

    def _for_copy(self, step: Step, copy: Path) -> Step:
        """The step with the copy's path for the workspace's. Tests may fail there, so it is not retried."""
        workspace = re.compile(re.escape(str(self._run.workspace)) + r"(?![\w.-])")

        def moved(text: str) -> str:
            return workspace.sub(lambda found: str(copy), text)

        env = {name: moved(value) for name, value in step.env.items()}
        return replace(step, cmd=moved(step.cmd), cwd=moved(step.cwd), env=env, retries=0)
