"""The commands with which a generated workflow talks to its host."""

import os
from pathlib import Path

import click

from runner.cli.printer import complain, out
from runner.model.errors import Refused
from runner.model.text import decode_lossy, one_line

_folder_argument = click.argument("folder", type=Path)
_ROOM_FOR_OUR_TEXT = 2_000


@click.group()
def ci() -> None:
    """For the workflows of `init --ci`: approvals and comments."""


@ci.command()
def approval() -> None:
    """Print the latest approval of this pull or merge request, as digest=… and approver=…"""
    from runner.service.hosts.github_pulls import PullRequest
    from runner.service.hosts.gitlab_merges import TOKEN_VARIABLE, MergeRequest
    from runner.service.hosts.host_api import HostError

    on_gitlab = os.environ.get("GITLAB_CI") and not os.environ.get("GITHUB_ACTIONS")
    if on_gitlab and not os.environ.get(TOKEN_VARIABLE):
        complain(f"No approval is looked for, since {TOKEN_VARIABLE} is not set.")
        return
    request = MergeRequest(os.environ) if on_gitlab else PullRequest(os.environ)
    try:
        found = request.latest_approval()
    except HostError as error:
        # A change that needs no approval must not fail over this, and one that needs it stays held.
        complain(f"No approval counts, since they could not be read: {error}")
        return
    if found:
        out().text(f"digest={found.digest}\napprover={one_line(found.approver)}")


@ci.command("how-to-approve")
@_folder_argument
def how_to_approve(folder: Path) -> None:
    """Say how to approve the held run in FOLDER from a GitLab merge request."""
    from runner.service.hosts.ci_comment import held_digest
    from runner.service.hosts.host_api import APPROVE_COMMAND

    digest = held_digest(folder)
    if digest is None:
        raise Refused(f"no run in {folder} waits for approval")
    out().text("To approve, write this comment on the merge request, then retry this job:")
    out().text(f"{APPROVE_COMMAND} {digest}")


@ci.command()
@_folder_argument
@click.option("--job-result", required=True, help="How the gate's job ended: success, failure…")
def comment(folder: Path, job_result: str) -> None:
    """Put the report of the run in FOLDER into the GitHub pull request's one comment."""
    from runner.reports.github import fitted
    from runner.service.hosts import ci_comment
    from runner.service.hosts.github_pulls import COMMENT_LIMIT, PullRequest
    from runner.service.hosts.host_api import HostError

    request = PullRequest(os.environ)
    report = fitted(ci_comment.report(folder, COMMENT_LIMIT), COMMENT_LIMIT - _ROOM_FOR_OUR_TEXT)
    heading = ci_comment.heading(folder, request, job_result)
    try:
        request.post_report(f"{heading}\n\n{decode_lossy(report)}")
    except HostError as error:
        if error.status != 403:
            raise
        out().text("This job's token may not comment, as is usual for a fork. See the gate job's summary.")


@ci.command()
@click.argument("workflow")
def rerun(workflow: str) -> None:
    """Run the GitHub WORKFLOW again, if the comment that started this job is an approval."""
    from runner.service.hosts.github_pulls import PullRequest

    out().text(PullRequest(os.environ).rerun_after_approval(workflow))
