"""Commands that carry a run out."""

from pathlib import Path

import click

from runner.cli import options
from runner.cli.options import budget_option, json_option, run_argument
from runner.cli.printing import complain, out
from runner.model.errors import Refused


@click.command()
@click.argument("file")
@options.input_option
@options.agent_option
@budget_option
@options.policy_option
@click.option("--detach", is_flag=True, help="Run in the background, and print the run's id.")
@options.junit_option
@options.sarif_option
@json_option
def apply(
    file: str,
    inputs: tuple[str, ...],
    agent: str | None,
    budget: int | None,
    policy_ref: str | None,
    detach: bool,
    junit: Path | None,
    sarif: Path | None,
    as_json: bool,
) -> int:
    """Run FILE, or builtin:NAME."""
    from runner.cli.following import follow
    from runner.model.budget import BudgetChange
    from runner.reports.files import ReportFiles
    from runner.service.runs.loading import load
    from runner.service.runs.starting import start

    reports = ReportFiles(junit, sarif)
    loaded = load(options.caller(), file, options.read_inputs(inputs), agent, policy_ref)
    for warning in loaded.procedure.warnings:
        complain(warning.as_warning())
    if detach or loaded.procedure.document.settings.background:
        from runner.service.runs.detaching import detach_apply

        if junit or sarif:
            raise Refused(
                "--junit and --sarif are written when the run ends, so it cannot be in the background"
            )
        run = detach_apply(options.caller(), loaded.origin, budget)
        out().json({"id": run}) if as_json else out().text(run)
        return 0
    return follow(lambda caller: start(caller, loaded, BudgetChange(budget)), as_json, reports)


@click.command()
@run_argument
@click.option("--from", "start", metavar="ROLE", help="Run this role or step again, and all after it.")
@click.option("--note", metavar="TEXT", help="Tell the first role that runs again what to change.")
@budget_option
@options.junit_option
@options.sarif_option
@json_option
def resume(
    run: str,
    start: str | None,
    note: str | None,
    budget: int | None,
    junit: Path | None,
    sarif: Path | None,
    as_json: bool,
) -> int:
    """Keep what finished, and run the rest under the same id."""
    from runner.cli.following import follow
    from runner.engine.procedure import Resume
    from runner.reports.files import ReportFiles
    from runner.service.runs import resuming

    request = Resume(start, note, budget)
    return follow(lambda caller: resuming.resume(caller, run, request), as_json, ReportFiles(junit, sarif))


@click.command()
@run_argument
@click.option("--reject", is_flag=True, help="Reject the orders instead.")
@click.option("--note", metavar="TEXT", help="Recorded, and passed on to the ministries.")
@json_option
def approve(run: str, reject: bool, note: str | None, as_json: bool) -> int:
    """Rule on a court's waiting orders, and carry on."""
    from runner.cli.following import follow
    from runner.engine.procedure import Resume
    from runner.service.runs import resuming

    return follow(
        lambda caller: resuming.resume(caller, run, Resume(note=note, approved=not reject)), as_json
    )


@click.command()
@run_argument
@budget_option
@json_option
def reopen(run: str, budget: int | None, as_json: bool) -> int:
    """Start a court over under a new id."""
    from runner.cli.following import follow
    from runner.service.runs import resuming

    return follow(lambda caller: resuming.reopen(caller, run, budget), as_json)


COMMANDS = [apply, resume, approve, reopen]
