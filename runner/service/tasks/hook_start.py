"""What the hook fixes when a session starts: the project, its policy and its files."""

import contextlib
import itertools
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from runner.git.command import ask_git, git
from runner.git.queries import checked_out_branch, contains, unambiguous
from runner.git.repository import Repository
from runner.model.events import Origin
from runner.service.caller import Caller
from runner.service.runs.kept_documents import discard_document
from runner.service.tasks.check import CheckRequest, Target, find_target
from runner.service.tasks.hook_session import Start
from runner.trees.checkout import POLICY, find_checkout, is_in_commit, refusing_git_errors
from runner.trees.snapshots import snapshot_of_working_tree

_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-][\d:]+)")


def note_start(caller: Caller) -> Start:
    environ, (top, head) = caller.environ, find_checkout(caller.directory, caller.environ)
    with refusing_git_errors():
        files = snapshot_of_working_tree(Repository.around(top, environ), head, caller.home.path)
        listed = git(
            top, environ, "for-each-ref", "--format=%(refname) %(objectname)", "refs/heads", "refs/remotes"
        )
    tips = dict(line.split(" ") for line in listed.splitlines())
    policy, detected = _fixed_policy(caller, find_target(caller, CheckRequest()), files)
    return Start(policy, detected, head, files, checked_out_branch(top, environ), tips)


def guess_start(caller: Caller, transcript: str | None) -> Start:
    """For a session whose start the hook did not see. All that the base then lacked counts as its work."""
    target, environ = find_target(caller, CheckRequest()), caller.environ
    top, name, base = target.top, target.base, target.base_commit
    if (earlier := _base_at_first_message(name, transcript, top, environ)) not in (None, base):
        discard_document(caller, target.origin.source)
        target = find_target(caller, CheckRequest(base=earlier))
    commit = target.base_commit
    if contains(base, commit, top, environ):  # else the session has rewritten the base
        commit = ask_git(top, environ, "merge-base", commit, "HEAD") or commit
    policy, detected = _fixed_policy(caller, target, commit)
    return Start(
        policy, detected, commit, commit, checked_out_branch(top, environ), {name: target.base_commit}
    )


def _fixed_policy(caller: Caller, target: Target, files: str) -> tuple[Origin, str | None]:
    """With its text, if it was detected."""
    origin, path = target.origin, Path(target.origin.directory, target.origin.source)
    if path.parent.parent == caller.home.path / "documents":
        text = path.read_text("utf-8")
        discard_document(caller, origin.source)
        return replace(origin, source=POLICY), text
    if origin.policy_commit is None and is_in_commit(path, target.top, files, caller.environ):
        origin = replace(origin, policy_commit=files)
    return origin, None


def _base_at_first_message(
    base: str, transcript: str | None, top: Path, environ: Mapping[str, str]
) -> str | None:
    """Git's reflog knows where the base was then."""
    with contextlib.suppress(OSError), open(transcript or os.devnull, "rb") as file:
        for line in itertools.islice(file, 20):
            with contextlib.suppress(ValueError, KeyError, TypeError):
                if _TIMESTAMP.fullmatch(time := json.loads(line)["timestamp"]):
                    moment = f"{unambiguous(base, top, environ)}@{{{time}}}"
                    return ask_git(top, environ, "rev-parse", "--verify", "--end-of-options", moment) or None
    return None
