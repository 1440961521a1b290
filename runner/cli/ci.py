"""The commands with which a generated workflow talks to its host.

Jobs whose token may write install only the packages in `workflows.PINNED_PACKAGES`. So `comment` and
`rerun` must import no other.
"""

import os
from pathlib import Path

import click

from runner.cli.printer import complain, out
from runner.model.errors import Refused
from runner.model.text import decode_lossy, one_line

_folder_argument = click.argument("folder", type=Path)
_policy_option = click.option(
    "--policy", metavar="PATH", default="formation.yaml", help="The policy's path in the repository."
)
_ROOM_FOR_OUR_TEXT = 2_000


@click.group()
def ci() -> None:
    """For the workflows of `init --ci`: approvals and comments."""


@ci.command()
@_policy_option
def approval(policy: str) -> None:
    """Print the latest approval of this pull or merge request, as digest=… and approver=…"""
    from runner.service.hosts.approvals import approved_digest, latest_approval
    from runner.service.hosts.github_pulls import PullRequest
    from runner.service.hosts.gitlab_merges import TOKEN_VARIABLE, MergeRequest
    from runner.service.hosts.host_api import HostError

    on_gitlab = os.environ.get("GITLAB_CI") and not os.environ.get("GITHUB_ACTIONS")
    if on_gitlab and not os.environ.get(TOKEN_VARIABLE):
        complain(f"No approval is looked for, since {TOKEN_VARIABLE} is not set.")
        return
    request = MergeRequest(os.environ) if on_gitlab else PullRequest(os.environ)
    try:
        found = latest_approval(request, policy, complain)
    except HostError as error:
        # A change that needs no approval must not fail over this, and one that needs it stays held.
        complain(f"No approval counts, since they could not be read: {error}")
        return
    if found:
        out().text(f"digest={approved_digest(found.text)}\napprover={one_line(found.author)}")


@ci.command("how-to-approve")
@_folder_argument
@click.option("--found", metavar="DIGEST", help="That of the approval which the job found.")
def how_to_approve(folder: Path, found: str | None) -> None:
    """Say how to approve the held run in FOLDER from a GitLab merge request."""
    from runner.service.hosts.approvals import APPROVE_COMMAND
    from runner.service.hosts.ci_comment import held_digest

    digest = held_digest(folder)
    if digest is None:
        raise Refused(f"no run in {folder} waits for approval")
    if found:
        out().text("The latest approval is for other findings than these.")
    out().text("To approve, write this comment on the merge request, then retry this job.")
    out().text("If it was written while this job ran, only retry the job.")
    out().text(f"{APPROVE_COMMAND} {digest}")


@ci.command()
@_folder_argument
@click.option("--job-result", required=True, help="How the gate's job ended: success, failure…")
def comment(folder: Path, job_result: str) -> None:
    """Put the report of the run in FOLDER into the GitHub pull request's one comment."""
    from runner.reports.length_limit import fitted
    from runner.service.hosts import ci_comment
    from runner.service.hosts.github_pulls import COMMENT_LIMIT, PullRequest
    from runner.service.hosts.host_api import HostError

    request = PullRequest(os.environ)
    report = fitted(ci_comment.report(folder, COMMENT_LIMIT), COMMENT_LIMIT - _ROOM_FOR_OUR_TEXT)
    heading = ci_comment.heading(folder, request, job_result)
    try:
        request.post_report(f"{heading}\n\n{decode_lossy(report)}")
    except HostError as error:
        if error.status != 403 or not request.is_from_fork:
            raise
        out().text("This job's token may not comment, as is usual for a fork. See the gate job's summary.")


@ci.command()
@click.argument("workflow")
@_policy_option
def rerun(workflow: str, policy: str) -> None:
    """Reply to the comment that started this job. If it is an approval, run the GitHub WORKFLOW again."""
    from runner.service.hosts.github_pulls import PullRequest
    from runner.service.hosts.github_runs import act_on_approval
    from runner.service.hosts.host_api import HostError

    request = PullRequest(os.environ)
    try:
        reply = act_on_approval(request, workflow, policy)
    except HostError as error:
        reply = f"That comment could not be checked: {error}. Write it again later."
    out().text(reply)
    try:
        request.post(reply)
    except HostError as error:
        complain(f"That reply could not be posted: {error}")


@ci.command("earlier-result")
@click.argument("workflow")
def earlier_result(workflow: str) -> None:
    """Print how the gate of the GitHub WORKFLOW last ended for this commit and base, as result=…"""
    from runner.service.hosts import github_runs
    from runner.service.hosts.github_pulls import PullRequest
    from runner.service.hosts.host_api import HostError

    try:
        result = github_runs.earlier_result(PullRequest(os.environ), workflow)
    except HostError as error:
        complain(f"The gate runs in full, since its earlier result could not be read: {error}")
        return
    if result:
        out().text(f"result={result}")
