"""Files that a run made or untracked, and that git ignores only by a rule that is newer than the run.

The audit watches them, the verifiers see them and a branch holds them. So they belong to the change,
although git does not list them.
"""

import os

from runner.engine.context import RunContext
from runner.formation.events import Player, Seated
from runner.git.command import git, git_installed
from runner.git.queries import is_top, top_of
from runner.model import events as ev
from runner.model.state import State
from runner.trees.committer import is_own_file


def newly_ignored_files(run: RunContext) -> tuple[str, ...]:
    """As of the last scan, and relative to the top of the repository. Raises GitError."""
    top = top_of(run.workspace)
    created = run.auditor.created_files() - _installed_files(run.state)
    worktree = run.state.started.origin.worktree
    if not ((created or worktree) and is_top(top) and git_installed(run.environ)):
        return ()
    names = [os.path.relpath(run.workspace / each, top) for each in sorted(created)]
    if worktree:  # after `git rm --cached`, the file is still there for the verifiers
        options = ("--cached", "--diff-filter=D", "--name-only", "-z")
        names += git(top, run.environ, "diff-index", *options, worktree.commit, "--").split("\0")[:-1]
    # With `./`, git reads no name as a pattern.
    asked = "".join(f"./{name}\0" for name in names if not name.startswith("../") and is_own_file(top, name))
    if not asked:
        return ()
    ignored = git(top, run.environ, "check-ignore", "-z", "--stdin", stdin=os.fsencode(asked), absent=1)
    return tuple(name.removeprefix("./") for name in ignored.split("\0")[:-1])


def _installed_files(state: State) -> set[str]:
    """What the steps of `isolate` made, unless an agent had a hand in it."""
    return {
        path
        for attempt in state.attempts
        if attempt.node == "isolate" and all(each.player is Player.CHECKS for each in attempt.all(Seated))
        for audit in attempt.all(ev.Audited)
        for path in audit.added
    }
