"""A formation's diff, with its findings and its proof. The page fetches it file by file."""

import contextlib
import posixpath
from collections import defaultdict
from functools import lru_cache
from pathlib import Path

from msgspec import Struct
from starlette.datastructures import QueryParams

from runner.formation.events import ChangeMeasured
from runner.formation.report.overview import audits_since_measured
from runner.model.codec import Json
from runner.model.errors import Refused
from runner.model.globs import is_git_metadata
from runner.model.patches import FilePatch, split_patch
from runner.model.report import Finding
from runner.model.text import decode_lossy
from runner.panel import diffs
from runner.panel.context import LoadedRun, identity
from runner.panel.pieces import number_in, require_version, version_of
from runner.store.evidence import Evidence

FINDINGS_A_PIECE, FILES_A_PIECE, LINES_A_PIECE = 20, 100, 1_000
# A longer file starts folded, unless it has findings.
_OPEN_UP_TO_LINES, _OPEN_UP_TO_CHARACTERS = 400, 40_000


class ChangedFile(Struct, frozen=True):
    number: int  # its place in the stored diff. The order on the page changes with the findings
    path: str
    status: str
    added: int | None  # lines; None where the run has no diff
    removed: int | None
    characters: int  # of its patch
    findings: list[Finding]
    units: list[Json]  # the changed functions and constants, each with the status of its proof

    @property
    def starts_open(self) -> bool:
        lines = (self.added or 0) + (self.removed or 0)
        is_short = lines <= _OPEN_UP_TO_LINES and self.characters <= _OPEN_UP_TO_CHARACTERS
        return bool(self.findings) or (is_short and self.status != "removed")


def changed_files(run: LoadedRun) -> list[ChangedFile]:
    """The net change. Files with findings come first."""
    return sorted(_in_stored_order(run), key=lambda file: not file.findings)


def _in_stored_order(run: LoadedRun) -> list[ChangedFile]:
    gate, measured = run.result.data, run.state.last(ChangeMeasured)

    def path_in_diff(name: str) -> str:
        return posixpath.normpath(posixpath.join(measured.workspace, name)) if measured else name

    findings, units = defaultdict(list), defaultdict(list)
    for finding in (*run.report.findings, *run.report.failed_tests):
        findings[path_in_diff(finding.file)].append(finding)
    for unit in gate.get("proof", {}).get("units", ()):
        units[path_in_diff(unit["file"])].append(unit)
    patches = {}
    with contextlib.suppress(Refused):  # each file says so when it is opened
        patches = _stored_patches(run)
    return [
        ChangedFile(
            number,
            **each,
            characters=sum(len(patch.text) for patch in patches.get(each["path"], ())),
            findings=findings[each["path"]],
            units=units[each["path"]],
        )
        for number, each in enumerate(gate["change"]["files"] if measured else _audited_files(gate))
    ]


def written_since(run: LoadedRun) -> list[str] | None:
    """The files that are known to have changed since the diff was stored. None if the diff is current."""
    audits = audits_since_measured(run.state)
    if audits is None:
        return None
    return sorted({path for audit in audits for path in audit.paths if not is_git_metadata(path)})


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


def files_piece(run: LoadedRun, query: QueryParams) -> Json:
    _require_same_diff(run, query)
    files = changed_files(run)
    require_version(query, files)
    return {
        "files": files,
        "files_version": version_of(files),
        "start": number_in(query, "start"),
        "diff": diff_of(run),
    }


def patch_piece(run: LoadedRun, query: QueryParams) -> Json:
    """Some lines of one file. The file is given by its number, since a name need not be text."""
    _require_same_diff(run, query)
    digest, files = diff_of(run), _in_stored_order(run)
    number, start = number_in(query, "file"), number_in(query, "start")
    if digest is None or number >= len(files):
        raise Refused(f"run {run.folder.id} has no diff of a file number {number}")
    file = files[number]
    patches = _stored_patches(run).get(file.path, [])
    lines = [line for patch in patches for line in diffs.numbered_lines(patch)]
    rows = diffs.rows(lines[start : start + LINES_A_PIECE], file.path)
    above = []
    for finding in file.findings:
        position = diffs.position_of(finding, lines)
        if position is not None and start <= position < start + LINES_A_PIECE:
            rows[position - start].findings.append(finding)
        elif start == 0:
            above.append(finding)
    for position, unit in diffs.positions_of_units(file.units, lines):
        if start <= position < start + LINES_A_PIECE:
            rows[position - start].units.append(unit)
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


def _stored_patches(run: LoadedRun) -> dict[str, list[FilePatch]]:
    digest, evidence = diff_of(run), run.folder.evidence
    return _patches(evidence.directory, digest, identity(evidence.path(digest))) if digest else {}


@lru_cache(maxsize=4)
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
