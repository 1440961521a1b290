"""Starting a loaded document: in this process, or in the background."""

from pathlib import Path

from runner.cli import options
from runner.cli.follow import follow
from runner.cli.printer import complain, out
from runner.model.budget import BudgetChange
from runner.model.errors import Refused
from runner.reports.report_files import ReportFiles
from runner.service.runs.loader import Loaded
from runner.service.runs.start import start


def launch(
    loaded: Loaded,
    budget: int | None,
    detach: bool,
    as_json: bool,
    junit: Path | None = None,
    sarif: Path | None = None,
    pr: bool = False,
) -> int:
    """Returns the exit code."""
    reports = ReportFiles(junit, sarif)
    for warning in loaded.warnings:
        complain(warning.as_warning())
    if not detach and not loaded.procedure.document.settings.background:
        return follow(lambda caller: start(caller, loaded, BudgetChange(budget)), as_json, reports, pr)
    from runner.service.runs.background import detach_apply

    if junit or sarif:
        raise Refused("--junit and --sarif are written when the run ends, so it cannot be in the background")
    run = detach_apply(options.caller(), loaded.origin, budget, pr)
    if as_json:
        out().json({"id": run})
    else:
        out().text(run)
    return 0
