"""A formation's findings. The list can be long, so the page fetches it piece by piece."""

from collections.abc import Callable
from functools import partial

from starlette.datastructures import QueryParams

from runner.model.codec import Json
from runner.model.errors import Refused
from runner.model.report import Finding, Level, Report
from runner.panel import log_views
from runner.panel.context import LoadedRun
from runner.panel.pieces import number_in, require_version, version_of
from runner.panel.rounds import rounds_of


def in_reading_order(report: Report) -> list[Finding]:
    """What broke or needs a decision, then the failed tests, then the warnings."""
    return [*report.at(Level.ERROR, Level.HOLD), *report.failed_tests, *report.at(Level.WARNING)]


def log_reader(run: LoadedRun) -> Callable[[str], log_views.LogView]:
    return partial(log_views.end_of, run, size=log_views.AMONG_OTHERS)


def piece(run: LoadedRun, query: QueryParams) -> Json:
    """Of the present round, or of the one that `round` names, counted from 1."""
    report, number = run.report, number_in(query, "round")
    if number:
        rounds = rounds_of(run)
        if number > len(rounds):
            raise Refused(f"run {run.folder.id} has no round {number}")
        report = rounds[number - 1].report
    findings = in_reading_order(report)
    require_version(query, findings)
    return {
        "findings": findings,
        "findings_version": version_of(findings),
        "round_number": number,
        "start": number_in(query, "start"),
        "log_of": log_reader(run),
    }
