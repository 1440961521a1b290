"""The steps with which a task turns an agent's files into what a fresh clone of its branch would have.

They change the task's private worktree. Anywhere else they do nothing.
"""

import os
import re
from collections.abc import Callable
from functools import wraps
from pathlib import Path

from msgspec import Struct

from runner.checks.protocol import CLEAN, HIT, CheckContext, CheckResult, Task
from runner.git.command import NO_HOOKS, git
from runner.git.queries import tracked_files
from runner.model.codec import decode, encode
from runner.model.state import State
from runner.model.step import Step
from runner.model.text import listing
from runner.model.variables import INSTALL_VARIABLE
from runner.store.files import read_json, write_json
from runner.trees import manifests
from runner.trees.committer import Committer
from runner.trees.files import TreeError
from runner.trees.fresh_tree import clear_untracked
from runner.trees.ignored_files import is_extension_module
from runner.trees.publishable import SecretsFound, require_publishable
from runner.trees.python_environments import uninstall
from runner.trees.worktree import Worktree

COMMIT_WORK = "commit-work"
FRESH_TREE = "fresh-tree"
AFTER_INSTALL = "after-install"
DIFF = "diff"

TaskStep = Callable[[CheckContext, Task], CheckResult]


class Work(Struct, frozen=True):
    """What `commit-work` committed last. The verifiers judge this tree, and the branch gets it."""

    tree: str
    parents: tuple[str, ...]
    changed: tuple[str, ...]  # in a follow-up, also what the branch had changed before

    @classmethod
    def of(cls, worktree: Worktree) -> "Work":
        return decode(cls, read_json(worktree.folder / "work.json"))


def is_task(state: State) -> bool:
    """Whether the run commits its work in a worktree, before the verifiers judge it."""
    commits = any(each.check == COMMIT_WORK for each in state.commands.values())
    return commits and state.started.origin.worktree is not None


def _in_a_worktree(step: TaskStep) -> Callable[[CheckContext], CheckResult]:
    @wraps(step)
    def check(context: CheckContext) -> CheckResult:
        if context.task is None:
            return CheckResult(CLEAN, "Only the stage `work` in a private worktree needs this step.\n")
        context.shared.clear()  # what earlier checks saw is about to change
        try:
            return step(context, context.task)
        except TreeError as error:
            problem = str(error)[0].upper() + str(error)[1:]
            secrets = error.texts if isinstance(error, SecretsFound) else []
            return CheckResult(HIT, f"{problem}.\n", problem, secrets=tuple(secrets))

    return check


@_in_a_worktree
def commit_work(context: CheckContext, task: Task) -> CheckResult:
    """Verifiers then see what they see in a pull request: a clean tree, and the change in base..HEAD."""
    committer = Committer(task.worktree, context.environ)
    tree = committer.store_tree(None, lambda name: not task.is_leftover(name), task.is_leftover).id
    parents, changed = committer.parents(task.base, task.merges), committer.changed_names(task.base, tree)
    require_publishable(committer, parents, changed)

    # A fixed name and date give the same commit for the same files. The branch gets a commit of its own.
    date = committer.git("log", "-1", "--no-show-signature", "--format=%cI", task.base, "--").strip()
    fields = {"NAME": "runner", "EMAIL": "runner@localhost", "DATE": date}
    identity = {f"GIT_{who}_{key}": value for who in ("AUTHOR", "COMMITTER") for key, value in fields.items()}
    committer.check_out(committer.commit(tree, parents, "Do the task", identity), changed)
    edited = {name for each in task.installed_for for name in committer.changed_names(each, tree)}
    work = Work(tree, tuple(parents), tuple(sorted(edited.union(changed))))
    write_json(task.worktree.folder / "work.json", encode(work))
    return CheckResult(CLEAN, committer.git("diff-tree", "-r", "--stat=160", task.base, tree))


@_in_a_worktree
def make_fresh_tree(context: CheckContext, task: Task) -> CheckResult:
    """Beside the commit, only the packages and the ignored settings that the checkout had are left."""
    worktree, record, install = task.worktree, task.worktree.record, _install_steps(task)
    changed = manifests.manifests_among(Work.of(worktree).changed)
    # Such a step would find the folder and skip the install.
    guarded = {
        name for name in record.packages if changed and any(_waits_for(step, name) for step in install)
    }
    clear_untracked(worktree, context.environ, set(record.packages) - guarded, task.made_by_steps)
    folders = worktree.install_again(context.environ, without=guarded)

    lines = ["The tree has the commit, and the packages and ignored settings of the checkout."]
    if record.built:
        lines.append(f"Left out as build output: {listing(record.built, 5)}")
    if changed and install:
        dropped = _dropped_requirements(context, task, changed)
        if removed := [name for folder in folders for name in uninstall(folder, dropped)]:
            lines.append(f"Uninstalled, since no manifest names them now: {listing(removed)}")
    must_install = changed or any(map(is_extension_module, record.built))
    return CheckResult(
        CLEAN, "\n".join(lines) + "\n", variables={INSTALL_VARIABLE: "1"} if must_install else {}
    )


@_in_a_worktree
def check_install(context: CheckContext, task: Task) -> CheckResult:
    """An install must not edit the work. Its edits are undone, so that the next round does not keep them."""
    top = task.worktree.top
    options = ("--no-ext-diff", "--ignore-submodules=dirty")
    if edits := git(top, context.environ, "diff", *options, "HEAD", "--"):
        git(top, context.environ, *NO_HOOKS, "reset", "--quiet", "--hard", "--no-recurse-submodules")
        problem = "Installing edited tracked files, and the edits are undone"
        return CheckResult(HIT, f"{edits}{problem}. Make them yourself, or remove their cause.\n", problem)

    changed, warnings = Work.of(task.worktree).changed, []
    has_packages = task.worktree.record.packages or task.worktree.record.environments
    untried = (manifests.manifests_among if has_packages else manifests.python_manifests_among)(changed)
    if untried and not any(map(task.has_run, _install_steps(task))):
        warnings.append(
            f"The change edits {listing(untried, 5)}, but no step of `isolate` installed it. "
            "The verifiers had the packages of the checkout"
        )
    return CheckResult(CLEAN, "Installing changed no tracked file.\n", warnings=tuple(warnings))


def _install_steps(task: Task) -> list[Step]:
    checks = [step.check for step in task.steps]
    if FRESH_TREE not in checks or AFTER_INSTALL not in checks:
        return []
    return list(task.steps[checks.index(FRESH_TREE) + 1 : checks.index(AFTER_INSTALL)])


def _waits_for(step: Step, folder: str) -> bool:
    """Whether the step's `if` asks about this package folder, as in `test ! -d node_modules`."""
    condition = step.condition or ""
    is_named = re.search(rf"(?<![\w.-]){re.escape(os.path.basename(folder))}\b", condition)
    return is_named is not None and INSTALL_VARIABLE not in condition


def _dropped_requirements(context: CheckContext, task: Task, changed: list[str]) -> set[str]:
    """Python's installers leave such a package in place, and a fresh clone would lack it."""
    top = task.worktree.top
    edited = manifests.python_manifests_among(changed)
    if not edited:
        return set()
    old = (
        git(top, context.environ, "cat-file", "blob", f"{commit}:{name}", absent=128)
        for commit in {task.base, *task.installed_for}
        for name in edited
    )
    paths = (top / name for name in manifests.python_manifests_among(tracked_files(top, context.environ)))
    new = (os.fsdecode(path.read_bytes()) for path in filter(Path.is_file, paths))
    return manifests.names_in(old) - manifests.names_in(new)
