"""Where a step runs, and the folder, variables and sandbox that it starts with."""

import os
from collections.abc import Awaitable, Callable, Hashable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from msgspec import Struct

from runner.engine.environment import ENV_VARIABLE
from runner.engine.processes import Processes
from runner.model.events import StepEnded
from runner.model.step import Step
from runner.model.text import for_system
from runner.terminal.supervisor import Launch

if TYPE_CHECKING:
    from runner.checks.protocol import Task
    from runner.suites.replaced_reports import ReportKeeper


class FailedStep(Struct, frozen=True):
    step: Step
    result: StepEnded
    workspace: Path
    log: Path


# Gives the result that a failed step is to have, before that is recorded and the next step starts.
Review = Callable[[FailedStep], Awaitable[StepEnded]]


class StepPlace(Struct, frozen=True):
    """Where one role's steps run: in the workspace, or in a copy of it. A pipeline has no `scratch`."""

    workspace: Path
    scratch: Path | None = None
    variables: Mapping[str, str] = {}  # over the document's and the step's own
    inherited: Mapping[str, str] = {}  # over the document's, under the step's own
    # From all the variables of a step: new values for those that the runner adds something to.
    additions: Callable[[Mapping[str, str]], Mapping[str, str]] = lambda environ: {}
    raw_output: BinaryIO | None = None  # gets the output of each step's last attempt, with no masking
    report_keeper: "ReportKeeper | None" = None
    on_spawn: Callable[[int], None] = lambda pid: None  # is told the first process of each command
    writable: tuple[Path, ...] = ()  # beside what the sandbox allows every step
    review: Review | None = None
    # For built-in checks. See CheckContext.
    shared: dict[Hashable, Any] = {}
    newly_ignored: Callable[[], Iterable[str]] = tuple
    task: "Task | None" = None


def env_file_for(processes: Processes, step: Step, place: StepPlace) -> str:
    """$FORMATION_ENV. A role's step can run in several places at once, while a pipeline's runs once."""
    if place.scratch:
        return os.path.join(place.scratch, f"variables-{os.urandom(6).hex()}")
    return os.path.join(processes.temporary, f"variables-{step.index}")


def launch_for(
    processes: Processes, step: Step, place: StepPlace, variables: Mapping[str, str], env_file: str
) -> Launch:
    """`variables` are those that earlier steps have set."""
    scratch, sandbox, environment = place.scratch, processes.runtime.sandbox, processes.runtime.environment
    extra, writable = {**place.inherited, **variables}, None
    if scratch:
        allowed = sandbox.for_steps(scratch, place.workspace) if sandbox else None
        folders, writable = processes.scratch_access(scratch, allowed)
        extra |= folders
    if environment.offers_env_file(step):
        extra[ENV_VARIABLE] = env_file
    env = environment.for_step(step, extra)
    over = {**place.additions(env), **place.variables}
    return Launch(
        argv=(),
        cwd=place.workspace / for_system(step.cwd),
        env=env | over,
        own_variables={*environment.set_by_document, *extra, *step.env, *over},
        writable=None if writable is None else [*writable, *place.writable],
    )
