"""The command that makes one gate from its parts."""

from pathlib import Path

import click

from runner.cli import options


@click.command()
@click.argument("folders", metavar="FOLDER...", nargs=-1, required=True, type=Path)
@options.approve_option
@options.approver_option
@options.junit_option
@options.sarif_option
@options.json_option
def merge(
    folders: tuple[Path, ...],
    approve: str | None,
    approver: str | None,
    junit: Path | None,
    sarif: Path | None,
    as_json: bool,
) -> int:
    """Judge the parts of a gate as one run.

    Each FOLDER is the run of an `apply --only`, or holds such runs.
    """
    from runner.cli.follow import follow
    from runner.reports.report_files import ReportFiles
    from runner.service.verification.merge import merge as merge_run

    reports = ReportFiles(junit, sarif)
    return follow(lambda caller: merge_run(caller, folders, approve, approver), as_json, reports)
