"""`--pr`: pushing a task's branch, and opening its pull request. Nothing else in the runner pushes."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

from runner.engine.receipt import current_branch
from runner.git.command import GitError, ask_git, git
from runner.git.queries import contains
from runner.model import events as ev
from runner.model.errors import Refused, RunnerError
from runner.model.state import State
from runner.model.status import Status
from runner.model.task_text import first_line
from runner.model.text import decode_lossy, encode_lossy, one_line
from runner.service.caller import Caller
from runner.service.errors import system_errors
from runner.service.runs.control import opened
from runner.service.runs.hosting import Hosting, ProgramFailed, Proposal, hosting_of
from runner.service.runs.results import Result, publish
from runner.store.files import write_text
from runner.store.folder import RunFolder
from runner.trees import branches

_LONGEST_TEXT = 60_000  # bytes; GitHub takes 65,536 characters


class NotOpened(RunnerError):
    """The run and its branch stand. The message has the commands that finish the job."""


class Destination(NamedTuple):
    hosting: Hosting
    checkout: Path
    remote: str
    target: str  # the remote's branch


def find_destination(caller: Caller, origin: ev.Origin) -> Destination:
    """Raises Refused if the task could not end with a pull request. It changes nothing."""
    if origin.task is None or origin.worktree is None:
        raise Refused("--pr is for a task that this release's `runner do` started")
    checkout, environ = Path(origin.worktree.checkout), caller.environ
    remote = _remote(caller, checkout)
    hosting = hosting_of(ask_git(checkout, environ, "remote", "get-url", remote), checkout, environ)

    # A pull request has all commits that its target lacks, and the report must be about all of them.
    fork, base = origin.inputs["base"], branches.split_remote(origin.task.base, checkout, environ)[1]
    own = origin.follow_up.branch if origin.follow_up else None
    targets = [name for name in dict.fromkeys([base, origin.task.checked_out]) if name not in (None, own)]
    for target in targets:
        if target and contains(f"refs/remotes/{remote}/{target}", fork, checkout, environ):
            try:
                hosting.find(target)  # it fails if the login cannot see the repository
            except ProgramFailed as error:
                raise Refused(f"--pr: {error}") from error
            return Destination(hosting, checkout, remote, target)
    raise Refused(
        f"--pr: the work is judged against {fork[:12]}, which {remote}/{base} lacks, so the pull request "
        "would publish commits that this gate has not seen. Push those first"
    )


def _remote(caller: Caller, checkout: Path) -> str:
    remotes = ask_git(checkout, caller.environ, "remote").splitlines()
    for name in (ask_git(checkout, caller.environ, "config", "remote.pushDefault"), "origin"):
        if name in remotes:
            return name
    if len(remotes) == 1:
        return remotes[0]
    fix = "git config remote.pushDefault NAME" if remotes else "git remote add origin URL"
    raise Refused(f"--pr cannot tell which remote to push to. Fix: {fix}")


def open_pull_request(caller: Caller, result: Result) -> Result:
    """Only a PASS or a HOLD gets one. If the branch has one already, the report becomes a comment there."""
    if not _is_due(result.state):
        return result
    folder = RunFolder(result.folder)
    with system_errors(), opened(folder) as journal:
        made = current_branch(journal.state)
        if made is None or not _is_due(journal.state):
            return result  # it was resumed, or rejected, just now
        try:
            url = _push_and_open(caller, folder, journal.state, made)
        except (Refused, NotOpened) as error:
            why = str(error) if isinstance(error, NotOpened) else _not_opened(error, folder, made)
            journal.append(ev.Warned(f"--pr failed. To try again: runner resume {folder.id} --pr"))
            publish(folder, journal)  # for a run in the background, which has no other way to tell
            raise NotOpened(why) from error
        journal.append(ev.PullRequestOpened(made.commit, url))
        return publish(folder, journal, caller.environ)


def _is_due(state: State) -> bool:
    made, earlier = current_branch(state), state.last(ev.PullRequestOpened)
    if made is None or not (state.status.succeeded or state.status is Status.AWAITING_APPROVAL):
        return False
    return earlier is None or earlier.commit != made.commit


def _push_and_open(caller: Caller, folder: RunFolder, state: State, made: ev.BranchMade) -> str:
    hosting, checkout, remote, target = find_destination(caller, state.started.origin)
    if made.name == target:
        raise Refused(f"{made.name} is the pull request's own target")
    if branches.tip_of(made.name, checkout, caller.environ) != made.commit:
        raise Refused(f"{made.name} is no longer at the commit that was judged, {made.commit[:12]}")
    text = caller.home.make(caller.home.private(folder.id)) / "pull-request.md"
    write_text(text, _text(caller, folder, made, checkout))
    follow_up = state.started.origin.follow_up
    title = (
        one_line(first_line(follow_up.earlier[0]), 80)
        if follow_up and follow_up.earlier
        else state.started.title
    )
    proposal = Proposal(made.name, target, title, text, is_draft=not state.status.succeeded)
    # By its id, so that nothing is pushed but what was judged.
    push = ("push", "--no-follow-tags", remote, f"{made.commit}:refs/heads/{made.name}")
    existing = None
    try:
        existing = hosting.find(made.name)
        if existing and proposal.is_draft and not existing.is_draft:
            hosting.make_draft(existing)  # before the push, or the host might merge held work by itself
        git(checkout, caller.environ, *push)
        if existing is None:
            return hosting.create(proposal)
        hosting.comment(existing, text)
    except (GitError, ProgramFailed) as error:
        by_hand = [shlex.join(["git", *push]), *([] if existing else [hosting.command_to_create(proposal)])]
        commands = "".join(f"\n  {each}" for each in by_hand)
        raise NotOpened(f"{_not_opened(error, folder, made)}\nOr by hand:{commands}") from error
    return existing.url


def _not_opened(error: Exception, folder: RunFolder, made: ev.BranchMade) -> str:
    return (
        f"the work is on {made.name}, but its pull request is not up to date: {str(error).rstrip('.')}.\n"
        f"To try again: runner resume {folder.id} --pr"
    )


def _text(caller: Caller, folder: RunFolder, made: ev.BranchMade, checkout: Path) -> str:
    if made.replies_are_private:
        report = ask_git(
            checkout, caller.environ, "log", "-1", "--no-show-signature", "--format=%B", made.commit
        )
    else:
        report = decode_lossy((folder.path / "memorial.md").read_bytes())
    # GitLab obeys a line such as `/merge`, and the gate's workflows one that approves.
    data = encode_lossy(re.sub(r"^(?=[ \t]*/)", "\u200b", report, flags=re.MULTILINE))
    if len(data) > _LONGEST_TEXT:
        return decode_lossy(data[:_LONGEST_TEXT].rpartition(b"\n")[0]) + "\n\nThe report is cut here.\n"
    return decode_lossy(data)
