"""Whether a directory holds the tree that a formation's verifiers judged."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from runner.audit.changes import tree_digest
from runner.audit.scan_rules import relative_name
from runner.audit.scanner import Incomplete, Scanner, Watch
from runner.formation.events import Policy
from runner.git.command import ask_git
from runner.model import events as ev
from runner.model.globs import is_git_metadata
from runner.model.text import listing
from runner.service.caller import Caller
from runner.service.verification.attestation import ATTESTATION
from runner.service.verification.verify import Verification, recorded_digests

_IN_EVERY_RUN = (
    "journal.jsonl",
    "state.json",
    "receipt.json",
    "gate.json",
    "memorial.md",
    "lock",
    "heartbeat",
)


def tree_problems(caller: Caller, verification: Verification, workspace: Path) -> Iterator[str]:
    state, folder = verification.state, verification.folder
    if not (state and verification.gate and (policy := state.last(Policy))):
        return
    subject = verification.gate["subject"]
    if subject["tree"] is None:
        yield f"the run never reached its gate, so there is no verified tree to compare {workspace} with"
        return
    remains = {path: path not in audit.removed for audit in state.all(ev.Audited) for path in audit.paths}
    written = sorted(path for path in remains if not is_git_metadata(path))
    # The audit saw these, even if an ignore file that the run itself wrote would hide them now.
    watch = replace(policy.watch, pinned=(*policy.watch.pinned, *filter(remains.get, written)))
    try:
        snapshot = Scanner(workspace, watch, caller.environ, caller.home.path).scan()
    except Incomplete as error:
        yield f"{workspace} cannot be scanned: {error}"
        return
    # The run's folder may have been downloaded into the checkout. Any other file in it still counts.
    for name in (*_IN_EVERY_RUN, ATTESTATION, *recorded_digests(folder, state)):
        snapshot.pop(relative_name(folder.path / name, workspace), None)
    if tree_digest(snapshot) != subject["tree"]:
        hints = _hints(caller, workspace, subject["commit"], written, policy.watch)
        yield "; ".join([f"{workspace} is not the tree that was verified", *hints])


def _hints(
    caller: Caller, workspace: Path, commit: str | None, written: list[str], watch: Watch
) -> Iterator[str]:
    """A digest cannot tell which file differs. These are the likely ones."""
    head = ask_git(workspace, caller.environ, "rev-parse", "HEAD")
    if head and commit and head != commit:
        yield f"its HEAD is {head[:12]}, not {commit[:12]}"
    if dirty := ask_git(workspace, caller.environ, "status", "--porcelain").splitlines():
        yield f"it has not committed {listing((line[3:] for line in dirty), 5)}"
    if written:
        yield f"the verified tree includes what the run wrote: {listing(written, 5)}"
    if absent := [name for name in watch.pinned if not (workspace / name).exists()]:
        yield f"it lacks the document {listing(absent, 5)}"
