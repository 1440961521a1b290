"""What a verifier did with the old versions of its settings and scripts, and the findings that follow."""

from collections.abc import Iterator

from msgspec import Struct

from runner.model.text import listing, one_line
from runner.suites.facts import excerpt
from runner.suites.findings import Finding, FindingKind


class CheckFile(Struct, frozen=True):
    """The lines that only the old version has, and those that only the new one has."""

    path: str
    old: str
    new: str
    # It differs in more than layout, and is read by a step that did not succeed with the old versions.
    in_doubt: bool = False


class CheckRecord(Struct, frozen=True):
    files: tuple[CheckFile, ...]
    failed_step: str | None = None  # its name
    output: str = ""
    fails_with_new_files: bool = False  # in a copy, at that step or an earlier one
    problem: str | None = None  # why the steps could not be run


def check_findings(verifier: str, record: CheckRecord) -> Iterator[Finding]:
    in_doubt = [file for file in record.files if file.in_doubt]
    names = listing((file.path for file in in_doubt or record.files), 3) or "its settings and scripts"
    step = f"`{one_line(record.failed_step or '', 100)}`"
    if record.problem:
        kind, summary = FindingKind.UNCHECKED, f"This verifier could not be run with the old {names}."
    elif record.failed_step is None:
        return
    elif not record.fails_with_new_files:
        kind, summary = FindingKind.LOOSENED, f"{step} passes only with the change to {names}."
    elif in_doubt:
        kind = FindingKind.UNCHECKED
        summary = f"{step} fails in any copy, so no run shows whether the change to {names} loosens it."
    else:
        return
    old = excerpt("\n\n".join(f"In {file.path}:\n{file.old}".rstrip() for file in record.files))
    new = excerpt("\n\n".join(f"In {file.path}:\n{file.new}".rstrip() for file in record.files))
    place = record.files[0].path if record.files else ""
    yield Finding(kind, verifier, summary, place, 0, old, new, record.problem or record.output)
