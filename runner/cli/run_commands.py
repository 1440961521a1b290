"""Commands that start or continue a run."""

from pathlib import Path

import click

from runner.cli import options
from runner.cli.options import budget_option, json_option, run_argument


@click.command()
@click.argument("file")
@options.input_option
@options.agent_option
@budget_option
@options.policy_option
@click.option("--only", metavar="NAME", multiple=True, help="Run only this step, or this part of a gate.")
@options.approve_option
@options.approver_option
@click.option("--worktree", is_flag=True, help="Run in a private worktree of HEAD, and end with a branch.")
@options.branch_option
@options.detach_option
@options.junit_option
@options.sarif_option
@json_option
def apply(
    file: str,
    inputs: tuple[str, ...],
    agent: str | None,
    budget: int | None,
    policy_ref: str | None,
    only: tuple[str, ...],
    approve: str | None,
    approver: str | None,
    worktree: bool,
    branch: str | None,
    detach: bool,
    junit: Path | None,
    sarif: Path | None,
    as_json: bool,
) -> int:
    """Run FILE, or builtin:NAME."""
    from runner.cli.launch import launch
    from runner.service.runs.approver import prior_approval
    from runner.service.runs.loader import load, with_options

    loaded = load(options.caller(), file, options.read_inputs(inputs), agent, policy_ref)
    loaded = with_options(loaded, only, prior_approval(options.caller(), approve, approver))
    if worktree or branch is not None:
        from runner.service.runs.worktrees import in_worktree

        loaded = in_worktree(options.caller(), loaded, branch)
    return launch(loaded, budget, detach, as_json, junit, sarif)


@click.command()
@run_argument
@click.option("--from", "start", metavar="ROLE", help="Run this role or step again, and all after it.")
@click.option("--note", metavar="TEXT", help="Tell the first role that runs again what to change.")
@options.pr_option
@budget_option
@options.junit_option
@options.sarif_option
@json_option
def resume(
    run: str,
    start: str | None,
    note: str | None,
    pr: bool,
    budget: int | None,
    junit: Path | None,
    sarif: Path | None,
    as_json: bool,
) -> int:
    """Keep what finished, and run the rest under the same id.

    On a task that has passed, --note starts a follow-up on its branch.
    """
    from runner.cli.follow import follow
    from runner.engine.procedure import Resume
    from runner.reports.report_files import ReportFiles
    from runner.service.tasks.send_back import resume_or_follow_up

    request, reports = Resume(start, note, budget), ReportFiles(junit, sarif)
    return follow(lambda caller: resume_or_follow_up(caller, run, request, pr), as_json, reports, pr)


@click.command()
@run_argument
@click.option("--reject", is_flag=True, help="Reject instead.")
@click.option("--note", metavar="TEXT", help="Recorded. A court passes it on to its ministries.")
@json_option
def approve(run: str, reject: bool, note: str | None, as_json: bool) -> int:
    """Approve a gate's HOLD, or a court's waiting orders."""
    from runner.cli.follow import follow
    from runner.engine.procedure import Resume
    from runner.service.runs.resume import resume as resume_run

    return follow(lambda caller: resume_run(caller, run, Resume(note=note, approved=not reject)), as_json)


@click.command()
@run_argument
@budget_option
@json_option
def reopen(run: str, budget: int | None, as_json: bool) -> int:
    """Start a court over under a new id."""
    from runner.cli.follow import follow
    from runner.service.runs.resume import reopen as reopen_run

    return follow(lambda caller: reopen_run(caller, run, budget), as_json)
