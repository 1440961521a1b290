"""The public Python API, which `runner` exports. Each function raises `Refused` where the command exits 2."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from runner.engine.procedure import Resume
from runner.model.budget import BudgetChange
from runner.model.plan import Plan
from runner.service.caller import Caller
from runner.service.runs import background, control, loader, results
from runner.service.runs.approver import prior_approval
from runner.service.runs.kept_documents import discarded_if_refused
from runner.service.runs.pull_request import find_destination, open_pull_request
from runner.service.runs.results import Result
from runner.service.runs.resume import resume as resume_run
from runner.service.runs.start import start as start_run
from runner.service.tasks.list_progress import ListResult

StrPath = str | os.PathLike[str]
Env = Mapping[str, str]


class Loaded:
    """A valid document. It can be given to `apply` in place of a file."""

    def __init__(self, loaded: loader.Loaded, env: Env | None) -> None:
        document = loaded.procedure.document
        self._loaded, self._env = loaded, env
        self.kind: str = document.kind
        self.title: str = document.title
        self.plan: Plan = loaded.procedure.plan
        self.warnings: list[str] = list(map(str, loaded.warnings))


def load(
    file: StrPath,
    *,
    inputs: Mapping[str, str] | None = None,
    agent: str | None = None,
    policy_ref: str | None = None,
    cwd: StrPath | None = None,
    env: Env | None = None,
) -> Loaded:
    """Validate and compile a document. `cwd` and `env` replace the process's own, here and below."""
    return Loaded(loader.load(_caller(cwd, env), os.fspath(file), inputs, agent, policy_ref), env)


def apply(
    file: StrPath | Loaded,
    *,
    inputs: Mapping[str, str] | None = None,
    agent: str | None = None,
    budget: int | None = None,
    detach: bool = False,
    policy_ref: str | None = None,
    only: Sequence[str] = (),
    approve: str | None = None,
    approver: str | None = None,
    worktree: bool = False,
    branch: str | None = None,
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
    loaded = loader.with_options(loaded, only, prior_approval(caller, approve, approver))
    if worktree or branch is not None:
        from runner.service.runs.worktrees import in_worktree

        loaded = in_worktree(caller, loaded, branch)
    return _launch(caller, loaded, budget, detach)


def do(
    task: str = "",
    *,
    agent: str | None = None,
    rounds: int | None = None,
    branch: str | None = None,
    quick: bool = False,
    review: bool = False,
    onto: str | None = None,
    update: bool = False,
    pr: bool = False,
    inputs: Mapping[str, str] | None = None,
    budget: int | None = None,
    detach: bool = False,
    cwd: StrPath | None = None,
    env: Env | None = None,
) -> Result:
    """Have an agent do the task in a worktree. If it passes, the result's `data["branch"]` holds the work."""
    from runner.service.tasks.do import TaskRequest, prepare_task

    caller = _caller(cwd, env)
    request = TaskRequest(task, agent, rounds, branch, quick, dict(inputs or {}), review, onto, update)
    loaded = prepare_task(caller, request).loaded
    with discarded_if_refused(caller, loaded.origin.source):
        if pr:
            find_destination(caller, loaded.origin)
        return _launch(caller, loaded, budget, detach, pr)


def do_list(
    file: StrPath,
    *,
    jobs: int | None = None,
    agent: str | None = None,
    rounds: int | None = None,
    quick: bool = False,
    review: bool = False,
    pr: bool = False,
    inputs: Mapping[str, str] | None = None,
    budget: int | None = None,
    detach: bool = False,
    cwd: StrPath | None = None,
    env: Env | None = None,
) -> ListResult:
    """Do each unchecked task of a Markdown list that has no branch yet. `budget` is for all of them."""
    from runner.service.tasks.backlog import Backlog, ListRequest, detach_list
    from runner.service.tasks.do import TaskRequest

    options = TaskRequest(agent=agent, rounds=rounds, quick=quick, inputs=dict(inputs or {}), review=review)
    caller, request = _caller(cwd, env), ListRequest(os.fspath(file), options, jobs, budget, pr)
    return detach_list(caller, request) if detach else Backlog(caller, request).run()


def check(
    file: StrPath | None = None,
    *,
    inputs: Mapping[str, str] | None = None,
    agent: str | None = None,
    budget: int | None = None,
    policy_ref: str | None = None,
    cwd: StrPath | None = None,
    env: Env | None = None,
) -> Result | None:
    """Gate the working tree as it stands. None if it has no change."""
    from runner.service.tasks.check import CheckRequest, prepare_check

    caller = _caller(cwd, env)
    request = CheckRequest(os.fspath(file) if file else None, inputs or {}, agent, policy_ref)
    _, loaded = prepare_check(caller, request)
    return _launch(caller, loaded, budget, detach=False) if loaded else None


def _launch(
    caller: Caller, loaded: loader.Loaded, budget: int | None, detach: bool, pr: bool = False
) -> Result:
    if detach or loaded.procedure.document.settings.background:
        return results.status(caller, background.detach_apply(caller, loaded.origin, budget, pr))
    result = start_run(caller, loaded, BudgetChange(budget))
    return open_pull_request(caller, result) if pr else result


def resume(
    run: str,
    *,
    start: str | None = None,
    note: str | None = None,
    budget: int | None = None,
    pr: bool = False,
    cwd: StrPath | None = None,
    env: Env | None = None,
) -> Result:
    """Continue a run. `start` is the command line's --from. A note on a passed task starts a follow-up."""
    from runner.service.tasks.send_back import resume_or_follow_up

    caller = _caller(cwd, env)
    result = resume_or_follow_up(caller, run, Resume(start, note, budget), pr)
    return open_pull_request(caller, result) if pr else result


def approve(
    run: str,
    *,
    reject: bool = False,
    note: str | None = None,
    digest: str | None = None,
    cwd: StrPath | None = None,
    env: Env | None = None,
) -> Result:
    """Rule on a gate's HOLD or a court's orders. With `digest`, only on findings that have that digest."""
    return resume_run(_caller(cwd, env), run, Resume(note=note, approved=not reject, digest=digest))


def merge(
    folders: Sequence[StrPath],
    *,
    approve: str | None = None,
    approver: str | None = None,
    cwd: StrPath | None = None,
    env: Env | None = None,
) -> Result:
    """Judge the parts of a gate as one run."""
    from runner.service.verification.merge import merge as merge_run

    return merge_run(_caller(cwd, env), list(map(Path, folders)), approve, approver)


def status(run: str = "last", *, cwd: StrPath | None = None, env: Env | None = None) -> Result:
    """A run's result so far."""
    return results.status(_caller(cwd, env), run)


def stop(run: str, *, cwd: StrPath | None = None, env: Env | None = None) -> Result:
    """Returns once the run has stopped."""
    return control.stop(_caller(cwd, env), run)


def _caller(cwd: StrPath | None, env: Env | None) -> Caller:
    return Caller(Path(os.path.realpath(cwd or ".")), dict(os.environ if env is None else env))
