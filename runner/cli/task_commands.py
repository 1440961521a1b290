"""Commands for everyday work: doing a task, and gating what is not committed yet."""

import sys
from functools import partial
from pathlib import Path

import click

from runner.cli import options
from runner.cli.printer import complain, out


@click.command()
@click.argument("task", required=False)
@click.option("--agent", metavar="USE[:MODEL]", help="Default: the policy's, else the first one installed.")
@click.option("--rounds", metavar="N", type=int, help="The most tries that the agent gets. Default: 3.")
@options.branch_option
@click.option("--onto", metavar="BRANCH", help="Add the work to this branch, and judge all of the branch.")
@click.option("--update", is_flag=True, help="With --onto and no TASK: merge the base into the branch.")
@click.option("--list", "task_list", metavar="FILE", help="Do each unchecked item of this Markdown list.")
@click.option("--jobs", metavar="N", type=int, help="With --list: how many run at once. Default: 2.")
@options.pr_option
@options.budget_option
@click.option("--quick", is_flag=True, help="The agent only edits: it does not plan, attack or review.")
@click.option("--review", is_flag=True, help="With --quick or --update: a second session reviews the diff.")
@options.input_option
@options.detach_option
@options.json_option
def do(
    task: str | None,
    agent: str | None,
    rounds: int | None,
    branch: str | None,
    onto: str | None,
    update: bool,
    task_list: str | None,
    jobs: int | None,
    pr: bool,
    budget: int | None,
    quick: bool,
    review: bool,
    inputs: tuple[str, ...],
    detach: bool,
    as_json: bool,
) -> int:
    """Have an agent do TASK in a worktree, and end with a branch.

    TASK may be @FILE. The committed formation.yaml supplies the tests. Your checkout is not touched.
    """
    from runner.cli.launch import launch
    from runner.service.runs.kept_documents import discarded_if_refused
    from runner.service.runs.pull_request import find_destination
    from runner.service.tasks.do import TaskRequest, prepare_task

    text, values = options.read_value(task or ""), options.read_inputs(inputs)
    request = TaskRequest(text, agent, rounds, branch, quick, values, review, onto, update)
    if task_list is not None:
        from runner.cli.list_view import follow_list
        from runner.service.tasks.backlog import ListRequest

        return follow_list(ListRequest(task_list, request, jobs, budget, pr), detach, as_json)
    if jobs is not None:
        raise click.UsageError("--jobs goes with --list")
    prepared = prepare_task(options.caller(), request)
    for note in prepared.notes:
        complain(note)
    with discarded_if_refused(options.caller(), prepared.loaded.origin.source):
        if pr:
            find_destination(options.caller(), prepared.loaded.origin)
        return launch(prepared.loaded, budget, detach, as_json, pr=pr)


@click.command()
@click.argument("file", required=False)
@options.input_option
@options.agent_option
@options.budget_option
@options.policy_option
@options.approve_option
@options.approver_option
@options.detach_option
@options.junit_option
@options.sarif_option
@options.json_option
def check(
    file: str | None,
    inputs: tuple[str, ...],
    agent: str | None,
    budget: int | None,
    policy_ref: str | None,
    approve: str | None,
    approver: str | None,
    detach: bool,
    junit: Path | None,
    sarif: Path | None,
    as_json: bool,
) -> int:
    """Gate the working tree as it stands, committed or not.

    The policy is FILE or the nearest formation.yaml, as the base has it.
    """
    from runner.cli.launch import launch
    from runner.service.runs.approver import prior_approval
    from runner.service.tasks.check import CheckRequest, prepare_check

    approval = prior_approval(options.caller(), approve, approver)
    request = CheckRequest(file, options.read_inputs(inputs), agent, policy_ref, approval)
    target, loaded = prepare_check(options.caller(), request)
    if loaded:
        return launch(loaded, budget, detach, as_json, junit, sarif)
    reason = f"No change: the working tree is the same as {target.base}, so there is nothing to check."
    if as_json:
        out().json({"id": None, "status": "done", "verdict": None, "reason": reason})
    else:
        out().text(reason)
    return 0


@click.command()
@click.option("--pre-push", is_flag=True, help="Be git's pre-push hook instead, and gate the pushed commits.")
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=click.FloatRange(0),
    default=3540,
    help="Give up on a check after this.",
)
def hook(pre_push: bool, timeout: float) -> int:
    """Be the Stop hook of Claude Code or Codex; see `init --hook`."""
    if sys.stdin is None or sys.stdin.isatty():
        raise click.UsageError("a hook reads its event from standard input. A person runs: runner check")
    if pre_push:
        return _gate_pushes(sys.stdin.read())
    from runner.service.tasks.hook import answer_hook

    out().json(answer_hook(options.caller(), sys.stdin.buffer.read(), timeout))
    return 0


def _gate_pushes(pushed: str) -> int:
    from runner.cli.follow import follow
    from runner.service.tasks.pre_push import gate_push, prepare_pushes

    for loaded in prepare_pushes(options.caller(), pushed):
        if code := follow(partial(gate_push, loaded=loaded), as_json=False):
            complain("The push was stopped. To push all the same: git push --no-verify")
            return code
    return 0
