"""The findings and the diff of a formation. Both can be long, so the page fetches them piece by piece."""

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path

from msgspec import Struct
from starlette.datastructures import QueryParams

from runner.model.codec import Json
from runner.model.errors import Refused
from runner.model.patches import FilePatch, split_patch
from runner.model.report import Finding, Level
from runner.model.text import decode_lossy
from runner.panel import diffs, log_views
from runner.panel.context import LoadedRun, identity
from runner.store.evidence import Evidence

FINDINGS_A_PIECE, FILES_A_PIECE, LINES_A_PIECE = 20, 100, 1_000
_OPEN_UP_TO_LINES = 400  # a longer file starts folded, unless it has findings


class ChangedFile(Struct, frozen=True):
    path: str
    status: str
    added: int | None  # lines; None where the run has no diff
    removed: int | None
    findings: list[Finding]

    @property
    def starts_open(self) -> bool:
        is_short = (self.added or 0) + (self.removed or 0) <= _OPEN_UP_TO_LINES
        return bool(self.findings) or (is_short and self.status != "removed")


def findings(run: LoadedRun) -> list[Finding]:
    """What broke or needs a decision, then the failed tests, then the warnings."""
    report = run.report
    return [*report.at(Level.ERROR, Level.HOLD), *report.failed_tests, *report.at(Level.WARNING)]


def changed_files(run: LoadedRun) -> list[ChangedFile]:
    """The net change. Files with findings come first."""
    by_file = defaultdict(list)
    for finding in (*run.report.findings, *run.report.failed_tests):
        by_file[finding.file].append(finding)
    gate = run.result.data
    listed = gate["change"]["files"] if gate.get("change") else _audited_files(gate)
    files = [
        ChangedFile(each["path"], each["status"], each["added"], each["removed"], by_file[each["path"]])
        for each in listed
    ]
    return sorted(files, key=lambda file: not file.findings)


def _audited_files(gate: Json) -> list[Json]:
    """For a run that has stored no diff: one that is still going, or one of release 0.1.0."""
    first: dict[str, str] = {}
    last: dict[str, str] = {}
    for audit in gate["snapshot"]["changes"]:
        for how in ("added", "changed", "removed"):
            for path in audit[how]:
                first.setdefault(path, how)
                last[path] = how
    statuses = {(True, True): "changed", (False, True): "added", (True, False): "removed"}
    existence = {path: (first[path] != "added", last[path] != "removed") for path in sorted(first)}
    return [
        {"path": path, "status": statuses[exists], "added": None, "removed": None}
        for path, exists in existence.items()
        if exists in statuses
    ]


def diff_of(run: LoadedRun) -> str | None:
    """The digest under which the run keeps its diff."""
    return (run.result.data.get("change") or {}).get("diff")


def log_reader(run: LoadedRun) -> Callable[[str], log_views.LogView]:
    return partial(log_views.end_of, run, size=log_views.AMONG_OTHERS)


def findings_piece(run: LoadedRun, query: QueryParams) -> Json:
    return {"findings": findings(run), "start": _number(query, "start"), "log_of": log_reader(run)}


def files_piece(run: LoadedRun, query: QueryParams) -> Json:
    _require_same_diff(run, query)
    return {"files": changed_files(run), "start": _number(query, "start"), "diff": diff_of(run)}


def patch_piece(run: LoadedRun, query: QueryParams) -> Json:
    """Some lines of one file. The file is given by its number in the list, since a name need not be text."""
    _require_same_diff(run, query)
    digest, files = diff_of(run), changed_files(run)
    number, start = _number(query, "file"), _number(query, "start")
    if digest is None or number >= len(files):
        raise Refused(f"run {run.folder.id} has no diff of a file number {number}")
    file, evidence = files[number], run.folder.evidence
    patches = _patches(evidence.directory, digest, identity(evidence.path(digest))).get(file.path, [])
    lines = [line for patch in patches for line in diffs.numbered_lines(patch)]
    rows = diffs.rows(lines[start : start + LINES_A_PIECE], file.path)
    above = []
    for finding in file.findings:
        position = diffs.position_of(finding, lines)
        if position is not None and start <= position < start + LINES_A_PIECE:
            rows[position - start].findings.append(finding)
        elif start == 0:
            above.append(finding)
    notes = [f"Renamed from {patch.old_path}" for patch in patches if patch.old_path]
    notes += [note for patch in patches for note in diffs.header_notes(patch)]
    if not (lines or notes):
        notes = ["The file is empty." if patches else "The stored diff leaves this file out."]
    return {
        "diff": digest,
        "number": number,
        "notes": notes if start == 0 else [],
        "above": above,
        "rows": rows,
        "next_start": start + len(rows),
        "remaining": max(0, len(lines) - start - len(rows)),
    }


def _require_same_diff(run: LoadedRun, query: QueryParams) -> None:
    if query.get("diff") != diff_of(run):
        raise Refused("the change is no longer the one that this page showed")


def _number(query: QueryParams, name: str) -> int:
    digits = query.get(name, "0")
    if not digits.isdecimal() or len(digits) > 9:
        raise Refused(f"`{name}` must be a whole number")
    return int(digits)


@lru_cache(maxsize=2)
def _patches(directory: Path, digest: str, version: object) -> dict[str, list[FilePatch]]:
    """By path. A file that became a link has two patches."""
    evidence = Evidence(directory)
    if not evidence.intact(digest):
        raise Refused("the run's copy of the diff is missing, or was changed after the run")
    found = defaultdict(list)
    # As bytes, so that a carriage return stays where it is.
    for patch in split_patch(decode_lossy(evidence.path(digest).read_bytes())):
        found[patch.path].append(patch)
    return found
