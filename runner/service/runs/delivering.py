"""Ending a worktree run with a branch, and saying where the branch differs from what a user expects."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from runner.audit.file_times import created_at
from runner.engine.context import RunContext
from runner.formation.change import written_only_by_isolate
from runner.formation.newly_ignored import newly_ignored_files
from runner.formation.roles import VERIFIER
from runner.git.command import git
from runner.model import events as ev
from runner.model.globs import Globs
from runner.model.state import State
from runner.model.text import listing
from runner.trees import branches
from runner.trees.committing import StoredTree, store_tree
from runner.trees.files import TreeError, tree_errors
from runner.trees.worktree import Worktree

_CLOCK_TICK = 0.01  # the times of files can be behind the clock by this much


def make_branch(run: RunContext, worktree: Worktree, environ: Mapping[str, str]) -> None:
    """Raises TreeError or GitError."""
    origin, recorder = run.state.started.origin.worktree, run.recorder
    assert origin
    checkout, document = Path(origin.checkout), run.processes.runtime.document
    tree = _store(run, worktree, environ)
    task = recorder.masker(document.data.get("task") or document.data.get("edict") or document.title)
    message = branches.commit_message(task, worktree.run_id).encode(errors="replace")
    command = ("-c", "i18n.commitEncoding=UTF-8", "commit-tree", "-p", origin.commit, tree.id)
    commit = git(checkout, environ, *command, stdin=message).strip()

    earlier = _earlier_branch(run.state, checkout, environ)
    # Recorded first, so that after a crash the next resume finds the branch and makes no second one.
    recorder.record(ev.Committed(commit))
    if earlier:
        name = earlier.name
        branches.move_branch(name, commit, earlier.commit, checkout, environ)
    else:
        name = branches.create_branch(origin.branch, task, commit, checkout, environ)
    if origin.branch not in (None, name):
        recorder.warn(f"The name {origin.branch} was taken during the run, so the branch is {name}")
    diff = ("-c", "core.quotePath=false", "diff-tree", "-r", "-M", "--stat=100,70,40")
    recorder.record(ev.BranchMade(name, commit, git(checkout, environ, *diff, origin.commit, commit)))


def _store(run: RunContext, worktree: Worktree, environ: Mapping[str, str]) -> StoredTree:
    ignore, warn = Globs(run.processes.runtime.agent_settings.ignore), run.recorder.warn

    def is_watched(name: str) -> bool:
        return not ignore or os.path.relpath(worktree.top / name, run.workspace) not in ignore

    def is_leftover(name: str) -> bool:
        return not is_watched(name) and _made_by_a_verifier(worktree.top / name, run.state)

    created = worktree.names_of(run.workspace, run.auditor.created_files())
    tree = store_tree(worktree, environ, created, is_watched, is_leftover)
    if ignored := sorted({*tree.ignored, *newly_ignored_files(run)}):
        warn(f"The branch holds files that the change tells git to ignore: {listing(ignored, 5)}")
    diff = ("diff-tree", "-r", "-z", "--name-only", worktree.record.commit, tree.id)
    changed = git(Path(worktree.record.checkout), environ, *diff).split("\0")[:-1]
    _require_no_link_into(worktree, changed)
    if held := worktree.names_of(run.workspace, written_only_by_isolate(run.state)).intersection(changed):
        warn(f"The branch holds changes that only `isolate` wrote: {listing(sorted(held), 5)}")
    if lacking := [name for name in tree.left_out if _written_by_an_agent(worktree.top / name, run.state)]:
        saved = _save(lacking, worktree.top, run.processes.home.rescued / worktree.run_id / "ignored")
        warn(
            "An agent wrote source or test files that git ignores. The verifiers could use them, and "
            f"the branch lacks them: {listing(lacking, 5)}. They are saved in {saved}"
        )
    if tree.leftovers:
        saved = _save(tree.leftovers, worktree.top, run.processes.home.rescued / worktree.run_id / "ignored")
        warn(
            "The branch lacks new files under `ignore` that a verifier made or replaced: "
            f"{listing(tree.leftovers, 5)}. They are saved in {saved}"
        )
    return tree


def _require_no_link_into(worktree: Worktree, names: list[str]) -> None:
    """A link that spells out the worktree's path works for the verifiers, and for nobody after them."""
    for name in names:
        path = worktree.top / name
        if path.is_symlink() and path.readlink().is_relative_to(worktree.folder):
            raise TreeError(f"the link {name} names the worktree, which will be removed. Make it relative")


def _written_by_an_agent(path: Path, state: State) -> bool:
    """The audit does not see ignored files, so only the time tells an agent's edit from a step's build."""
    written = path.lstat().st_mtime
    turns = [
        each for each in state.attempts if each.all(ev.TurnStarted) and state.nodes[each.node].writes != ()
    ]
    return any(each.all(ev.TurnStarted)[0].at <= written <= each.events[-1].at for each in turns)


def _made_by_a_verifier(path: Path, state: State) -> bool:
    """In a later round, `work` commits what the verifiers of an earlier one left behind."""
    verifiers = [each for each in state.attempts if state.nodes[each.node].role == VERIFIER and each.ran]
    return all(
        any(each.events[0].at - _CLOCK_TICK <= time <= each.events[-1].at for each in verifiers)
        for time in (created_at(path), path.lstat().st_mtime)
    )


def _save(names: list[str], top: Path, folder: Path) -> Path:
    with tree_errors("save the ignored files"):
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).unlink(missing_ok=True)  # a resume saves it again
            shutil.copy(top / name, folder / name, follow_symlinks=False)
    return folder


def _earlier_branch(state: State, checkout: Path, environ: Mapping[str, str]) -> ev.BranchMade | None:
    """One that this run made before, if the user has neither moved it nor checked it out."""
    made = {each.commit: each.name for each in state.all(ev.BranchMade)}
    for commit in reversed([each.commit for each in state.all(ev.Committed)]):
        for name in branches.unused_branches_at(commit, checkout, environ):
            if made.get(commit, name) == name:
                return ev.BranchMade(name, commit)
    return None
