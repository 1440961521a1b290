"""What a run in a worktree left, and the commands that use it."""

import os
import shlex

from runner.cli.printer import Printer
from runner.model.status import Status
from runner.model.text import listing, one_line
from runner.service.runs.results import Result


def print_branch(printer: Printer, result: Result) -> None:
    worktree, branch = result.data.get("worktree"), result.data.get("branch")
    if not worktree or result.status is Status.RUNNING:
        return
    if not branch:
        if os.path.isdir(result.data["workspace"]):
            earlier = worktree.get("earlierBranch") or result.data.get("followUp", {}).get("branch")
            standing = f"{earlier} still holds the earlier work" if earlier else "No branch was made"
            printer.text(f"{standing}. To see this work: runner diff {result.id}")
        return
    printer.line("Branch ", printer.paint(branch, "strong"))
    for line in (worktree["diffstat"] or " no file changed").splitlines():
        printer.text(f" {line}")
    if proven := (result.data.get("tests") or {}).get("proven"):
        printer.text(f"Proven by: {listing(map(one_line, proven), 10)}")
    name = shlex.quote(branch)
    printer.text(f"  Inspect: git show {name}")
    if url := result.data.get("pullRequest"):
        printer.text(f"  Pull request: {url}")
    elif result.ok:
        printer.text(f"  Merge:   git merge {name}")
        printer.text(f"  Push:    git push -u origin {name}")
