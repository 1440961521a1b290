"""The change that a formation judges: the tree that it started from, and a record of what differs."""

import asyncio
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from runner.agents.spec import CHECKS
from runner.audit.changes import folders_above
from runner.change.git_change import GitChange
from runner.change.snapshot_change import SnapshotChange
from runner.change.two_trees import Change
from runner.change.working_tree import WorkingTree
from runner.checks.probes import holds_secret
from runner.engine.context import RunContext
from runner.formation.compile import Role
from runner.formation.events import BaseCompared, ChangedFile, ChangeMeasured
from runner.formation.newly_ignored import newly_ignored_files
from runner.git.command import GitError, ask_git
from runner.git.queries import top_of
from runner.git.repository import Repository
from runner.languages.file_kinds import is_documentation
from runner.model import events as ev
from runner.model.globs import Globs
from runner.model.patches import FilePatch, split_patch
from runner.model.state import State
from runner.model.text import encode_lossy


def change_of(run: RunContext) -> Change | None:
    """From the commit where HEAD left `base`. With no `base`, from just before `modify` first ran.

    None if the base could not be resolved.
    """
    compared = run.state.last(BaseCompared)
    if compared is None:
        return SnapshotChange(*run.auditor.snapshots_since(_state_before_modify(run.state)), run.environ)
    return _since(run, compared.fork) if compared.fork else None


def _since(run: RunContext, fork: str) -> GitChange:
    files = WorkingTree(run.processes.temporary, run.processes.home.path, partial(newly_ignored_files, run))
    return GitChange(Repository.around(run.workspace, run.environ), fork, files, run.workspace)


def _state_before_modify(state: State) -> State:
    for position, event in enumerate(state.events):
        if isinstance(event, ev.NodeStarted) and event.node == "modify":
            return state.before(position)
    return state


async def measure_change(run: RunContext, roles: Sequence[Role], must_change: bool) -> ChangeMeasured:
    """If the change cannot be read, every verifier applies, and it does not count as a change."""
    limited = [role for role in roles if role.paths]
    tested = {role.node for role in roles if role.tests}
    compared = run.state.last(BaseCompared)
    fork = compared.fork if compared else None
    in_git = _since(run, fork) if fork else None
    measured = await _describe(run, fork, in_git)
    if not (limited or must_change):
        return measured
    paths = await asyncio.to_thread(_changed_paths, in_git or change_of(run))
    if paths is None:
        return measured
    if _changes_absent_submodule(run, measured, paths):
        return replace(measured, is_empty=False)
    if _changes_policy(run, paths):
        limited = []
    unconcerned = [role.node for role in limited if not any(map(Globs(role.paths).__contains__, paths))]
    work = set(paths) - written_only_by_isolate(run.state)
    if tested.issubset(unconcerned) and not all(map(is_documentation, work)):
        # Nothing says which tests read these files, and a PASS must rest on some.
        unconcerned = [node for node in unconcerned if node not in tested]
    is_empty = not work or await asyncio.to_thread(_adds_nothing_to_its_branch, run)
    return replace(measured, is_empty=is_empty, not_applicable=tuple(unconcerned))


def _adds_nothing_to_its_branch(run: RunContext) -> bool:
    """A follow-up is judged with the branch's earlier work, which does not do its task."""
    origin = run.state.started.origin
    if origin.follow_up is None or origin.is_update:
        return False
    paths = _changed_paths(_since(run, origin.follow_up.tip)) or ()
    return written_only_by_isolate(run.state).issuperset(paths)


def policy_files(run: RunContext) -> tuple[Path, ...]:
    """The run's own document, and for a task the policy that it was made from."""
    task = run.state.started.origin.task
    of_task = (run.workspace / name for name in (task.policy_files if task else ()))
    return (*run.processes.runtime.document.files, *of_task)


def written_only_by_isolate(state: State) -> set[str]:
    """Such as a lock file that an installer made. It is not the work that a task asks for."""
    installed, others = set[str](), set[str]()
    for audit in state.all(ev.Audited):
        if audit.nodes == ("isolate",):
            installed.update(audit.paths)
        elif audit.nodes != ("work",) or state.nodes["work"].agent != CHECKS:  # a task installs there again
            others.update(audit.added, audit.changed)
    return installed.difference(others, *(each.changed_files for each in state.all(ev.Resumed)))


def _changes_absent_submodule(run: RunContext, measured: ChangeMeasured, paths: list[str]) -> bool:
    """The diff names one that is not checked out, while `paths` cannot tell which of its files differ."""
    if measured.fork is None:
        return False
    top, known = top_of(run.workspace), {each for path in paths for each in (path, *folders_above(path))}
    return any(os.path.relpath(top / each.path, run.workspace) not in known for each in measured.files)


def _changes_policy(run: RunContext, paths: list[str]) -> bool:
    """The audit pins only files that exist, and a change may also remove one."""
    files = (os.path.relpath(each, run.workspace) for each in policy_files(run))
    return not set(paths).isdisjoint((*run.auditor.watch.pinned, *files))


def _changed_paths(change: Change | None) -> list[str] | None:
    try:
        return [each.path for each in change.paths] if change else None
    except (GitError, OSError):
        return None


async def _describe(run: RunContext, fork: str | None, in_git: GitChange | None) -> ChangeMeasured:
    branch = None
    if run.auditor.commit:
        branch = ask_git(run.workspace, run.environ, "symbolic-ref", "--quiet", "--short", "HEAD") or None
    measured = ChangeMeasured(
        tree=run.auditor.digest(),
        base=run.processes.runtime.settings.base,
        fork=fork,
        commit=run.auditor.commit,
        branch=branch,
        workspace=run.workspace.relative_to(top_of(run.workspace)).as_posix() if in_git else ".",
    )
    try:
        patch = await asyncio.to_thread(in_git.patch) if in_git else await run.auditor.diff()
    except (GitError, OSError) as error:
        run.recorder.warn(f"the change's diff could not be made: {error}")
        return measured
    return await asyncio.to_thread(_with_files, run, measured, patch)


def _with_files(run: RunContext, measured: ChangeMeasured, patch: str) -> ChangeMeasured:
    files = split_patch(patch)
    return replace(
        measured,
        files=tuple(ChangedFile(each.path, each.status, each.added, each.removed) for each in files),
        diff=run.recorder.store("".join(map(_safe_to_upload, files))),
    )


def _safe_to_upload(file: FilePatch) -> str:
    """Masking knows only the declared secrets, and the run's folder may be published."""
    if holds_secret(encode_lossy(file.text)):
        return f"{file.header}# Not shown: it holds what looks like a private key or an access token\n"
    return file.text
