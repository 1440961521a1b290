"""The public Python API, which `runner` exports. Each function raises `Refused` where the command exits 2."""

import os
from collections.abc import Mapping
from pathlib import Path

from runner.engine.procedure import Resume
from runner.model.budget import BudgetChange
from runner.model.plan import Plan
from runner.service.caller import Caller
from runner.service.runs import detaching, loading, results, resuming, starting, steering
from runner.service.runs.results import Result

StrPath = str | os.PathLike[str]
Env = Mapping[str, str]


class Loaded:
    """A valid document. It can be given to `apply` in place of a file."""

    def __init__(self, loaded: loading.Loaded, env: Env | None) -> None:
        document = loaded.procedure.document
        self._loaded, self._env = loaded, env
        self.kind: str = document.kind
        self.title: str = document.title
        self.plan: Plan = loaded.procedure.plan
        self.warnings: list[str] = list(map(str, loaded.procedure.warnings))


def load(
    file: StrPath,
    *,
    inputs: Mapping[str, str] | None = None,
    agent: str | None = None,
    policy_ref: str | None = None,
    cwd: StrPath | None = None,
    env: Env | None = None,
) -> Loaded:
    """Validate and compile a document. `cwd` and `env` stand in for the process's own, here and below."""
    return Loaded(loading.load(_caller(cwd, env), os.fspath(file), inputs, agent, policy_ref), env)


def apply(
    file: StrPath | Loaded,
    *,
    inputs: Mapping[str, str] | None = None,
    agent: str | None = None,
    budget: int | None = None,
    detach: bool = False,
    policy_ref: str | None = None,
    cwd: StrPath | None = None,
    env: Env | None = None,
) -> Result:
    """Run a document to its end, or with `detach` only until it has started. Failed work raises nothing."""
    if not isinstance(file, Loaded):
        file = load(file, inputs=inputs, agent=agent, policy_ref=policy_ref, cwd=cwd, env=env)
    elif inputs or agent or policy_ref or cwd:
        raise TypeError("inputs, agent, policy_ref and cwd go to load() when apply() is given its result")
    loaded = file._loaded
    caller = _caller(loaded.origin.directory, file._env if env is None else env)
    if detach or loaded.procedure.document.settings.background:
        return results.status(caller, detaching.detach_apply(caller, loaded.origin, budget))
    return starting.start(caller, loaded, BudgetChange(budget))


def resume(
    run: str,
    *,
    start: str | None = None,
    note: str | None = None,
    budget: int | None = None,
    cwd: StrPath | None = None,
    env: Env | None = None,
) -> Result:
    """Carry a run on. `start` is the command line's --from."""
    return resuming.resume(_caller(cwd, env), run, Resume(start, note, budget))


def status(run: str = "last", *, cwd: StrPath | None = None, env: Env | None = None) -> Result:
    """A run's result so far."""
    return results.status(_caller(cwd, env), run)


def stop(run: str, *, cwd: StrPath | None = None, env: Env | None = None) -> Result:
    """Returns once the run has stopped."""
    return steering.stop(_caller(cwd, env), run)


def _caller(cwd: StrPath | None, env: Env | None) -> Caller:
    return Caller(Path(cwd or ".").resolve(), dict(os.environ if env is None else env))
