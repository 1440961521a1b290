"""Which of the changed files decide how CI runs the gate."""

import os
import re
from collections.abc import Iterator

from runner.suites.change import SplitChange, changed_lines
from runner.suites.facts import FileChange

_WORKFLOW = re.compile(r"(\.\./)*(\.gitlab-ci\.yml|\.gitlab/.+\.ya?ml|\.github/workflows/[^/]+\.ya?ml)")
_RUNS_THE_GATE = re.compile(r"""formation-runner|\brunner["']? (apply|check|merge)\b""")
# GitHub requires a check by its name alone, so another workflow's job can stand in for the gate.
_JOB_NAMED_GATE = re.compile(r"""^ +(["']?gate["']?:|name: *["']?gate["']? *(#.*)?\r?$)""", re.MULTILINE)


def edited_workflows(change: SplitChange) -> Iterator[FileChange]:
    """The change that first adds the gate edits none."""
    for path in filter(_WORKFLOW.fullmatch, change.paths):
        old, new = change.old_text(path), change.new_text(path)
        folder, name = os.path.split(path)
        if name == ".gitlab-ci.yml":  # it can leave out or override the jobs that it includes
            affects_gate = bool(change.old_text(os.path.join(folder, ".gitlab/formation.yml")))
        else:
            adds_gate_job = bool(_JOB_NAMED_GATE.search(new) and not _JOB_NAMED_GATE.search(old))
            affects_gate = adds_gate_job and bool(change.old_text(os.path.join(folder, "formation.yml")))
        if affects_gate or _RUNS_THE_GATE.search(old):
            yield FileChange(path, *changed_lines(old, new))
