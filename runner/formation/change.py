"""The change that a formation judges: the tree that it started from, and a record of what differs."""

import asyncio
import os
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from runner.agents.spec import CHECKS
from runner.audit.changes import folders_above
from runner.checks.change import change_between
from runner.checks.probes import holds_secret
from runner.checks.protocol import CheckContext, CheckError, Commits
from runner.engine.context import RunContext
from runner.formation.compile import Role
from runner.formation.events import BaseCompared, ChangedFile, ChangeMeasured
from runner.formation.newly_ignored import newly_ignored_files
from runner.git.command import GitError, ask_git
from runner.git.queries import top_of
from runner.model import events as ev
from runner.model.globs import Globs
from runner.model.patches import FilePatch, split_patch
from runner.model.state import State

if TYPE_CHECKING:
    from runner.trees.old import OldTree

# Git shows a larger file as binary, which bounds the diff of each file.
_LARGEST_FILE = "8m"


def old_tree(run: RunContext) -> "OldTree | None":
    """The commit where HEAD left `base`. With no `base`, the workspace just before `modify` first ran."""
    from runner.trees.old import CommitTree, SnapshotTree

    if compared := run.state.last(BaseCompared):
        newly_ignored = partial(newly_ignored_files, run)
        return CommitTree(run.workspace, compared.fork, run.environ, newly_ignored) if compared.fork else None
    return SnapshotTree(*run.auditor.snapshots_since(_state_before_modify(run.state)))


def _state_before_modify(state: State) -> State:
    for position, event in enumerate(state.events):
        if isinstance(event, ev.NodeStarted) and event.node == "modify":
            return state.before(position)
    return state


async def measure_change(run: RunContext, roles: Iterable[Role], must_change: bool) -> ChangeMeasured:
    """If the change cannot be read, every verifier applies, and it does not count as a change."""
    limited = [role for role in roles if role.paths]
    if not (limited or must_change):
        return await _describe(run)
    measured, paths = await asyncio.gather(_describe(run), asyncio.to_thread(_changed_paths, old_tree(run)))
    if paths is None:
        return measured
    if _changes_absent_submodule(run, measured, paths):
        return replace(measured, is_empty=False)
    if _changes_policy(run, paths):
        limited = []
    unconcerned = [role.node for role in limited if not any(map(Globs(role.paths).__contains__, paths))]
    is_empty = written_only_by_isolate(run.state).issuperset(paths)
    return replace(measured, is_empty=is_empty, not_applicable=tuple(unconcerned))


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
    files = (os.path.relpath(each, run.workspace) for each in run.processes.runtime.document.files)
    return not set(paths).isdisjoint((*run.auditor.watch.pinned, *files))


def _changed_paths(old: "OldTree | None") -> list[str] | None:
    from runner.trees.files import TreeError

    try:
        return [change.path for change in old.changes] if old else None
    except TreeError:
        return None


async def _describe(run: RunContext) -> ChangeMeasured:
    compared = run.state.last(BaseCompared)
    fork = compared.fork if compared else None
    branch = None
    if run.auditor.commit:
        branch = ask_git(run.workspace, run.environ, "symbolic-ref", "--quiet", "--short", "HEAD") or None
    measured = ChangeMeasured(
        tree=run.auditor.digest(),
        base=run.processes.runtime.settings.base,
        fork=fork,
        commit=run.auditor.commit,
        branch=branch,
    )
    try:
        patch = await asyncio.to_thread(_diff_since, run, fork) if fork else await run.auditor.diff()
    except (CheckError, GitError) as error:
        run.recorder.warn(f"the change's diff could not be made: {error}")
        return measured
    return await asyncio.to_thread(_with_files, run, measured, patch)


def _diff_since(run: RunContext, fork: str) -> str:
    processes = run.processes
    ignore = processes.runtime.agent_settings.ignore
    with processes.scratch() as scratch:
        context = CheckContext(run.workspace, run.environ, fork, processes.home.path, scratch, ignore)
        context = replace(context, working_tree=True, newly_ignored=partial(newly_ignored_files, run))
        change = change_between(context, Commits(head=run.auditor.commit or fork, base=fork, fork=fork))
        command = change.diff_command("--patch", "-M")
        return change.repository.git("-c", f"core.bigFileThreshold={_LARGEST_FILE}", *command)


def _with_files(run: RunContext, measured: ChangeMeasured, patch: str) -> ChangeMeasured:
    files = split_patch(patch)
    return replace(
        measured,
        files=tuple(ChangedFile(each.path, each.status, each.added, each.removed) for each in files),
        diff=run.recorder.store("".join(map(_safe_to_upload, files))),
    )


def _safe_to_upload(file: FilePatch) -> str:
    """Masking knows only the declared secrets, and the run's folder may be published."""
    if holds_secret(file.text.encode(errors="replace")):
        return f"{file.header}# Not shown: it holds what looks like a private key or an access token\n"
    return file.text
