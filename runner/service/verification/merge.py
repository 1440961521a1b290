"""`runner merge`: one run, and one verdict, from the runs of a gate's parts."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from runner.formation import merged_facts
from runner.formation.events import Merged, PartBegan, Ruled
from runner.formation.merged_facts import Part
from runner.formation.roles import GATE
from runner.formation.rules.decision import GATE_OUTCOMES, decide, ending_of
from runner.formation.rules.gate_facts import GateFacts
from runner.model import events as ev
from runner.model.errors import Refused
from runner.model.state import State
from runner.model.status import Status
from runner.model.text import listing
from runner.model.version import JOURNAL_FORMAT, VERSION
from runner.service.caller import Caller
from runner.service.errors import system_errors
from runner.service.runs.approver import prior_approval
from runner.service.runs.results import Result, publish
from runner.service.verification.verify import verify
from runner.store.folder import RunFolder
from runner.store.journal import Journal


def merge(
    caller: Caller, paths: Sequence[Path], approve: str | None = None, approver: str | None = None
) -> Result:
    """Needs no workspace. The new run's folder holds all that its verdict rests on."""
    approval = prior_approval(caller, approve, approver)
    with system_errors():
        usable, problems = _read_parts(caller, paths)
        parts = merged_facts.choose(usable)
        problems += merged_facts.disagreements(usable)
        problems += merged_facts.failures_left_out(parts)
        problems += merged_facts.objections_left_out(usable, parts)
        folder = caller.home.new_run()
        with folder.locked(), closing(Journal(folder.journal, start=_first_event(parts, folder))) as journal:
            for part in parts:
                _copy_evidence(part, folder)
            for event in merged_facts.merged_events(parts):
                journal.append(event)
            _copy_logs(parts, journal.state, folder)
            journal.append(
                Merged(tuple(part.record for part in parts), parts[0].began.names, tuple(problems))
            )
            if approval:
                journal.append(Ruled(approval.digest, approved=True, by=approval.by))
            _judge(journal, parts, folder)
            return publish(folder, journal)


def _read_parts(caller: Caller, paths: Sequence[Path]) -> tuple[list[Part], list[str]]:
    """The parts that are whole and finished, and what is wrong with the others."""
    parts, problems = [], []
    for path in dict.fromkeys(run for given in paths for run in _run_folders(caller.directory / given)):
        found = verify(RunFolder(path))
        began = found.state.last(PartBegan) if found.state else None
        if not (found.state and found.consistent):
            problems.append(f"the part in {path} is unfinished or altered: {listing(found.problems, 3)}")
        elif found.state.started.merged:
            continue  # an earlier merge in the same home
        elif found.state.status not in (Status.DONE, Status.FAILED):
            problems.append(f"the part in {path} is unfinished: it ended as {found.state.status}")
        elif began is None:
            problems.append(f"the run in {path} is no part: it was not started with --only")
        else:
            parts.append(Part(GateFacts.of(found.state, found.folder.evidence), began))
    if not parts:
        raise Refused("there is no part to merge" + "".join(f"\n{problem}" for problem in problems))
    return parts, problems


def _run_folders(path: Path) -> Iterator[Path]:
    """The runs at or below `path`."""
    if not path.is_dir():
        raise Refused(f"{path} is not a folder")

    def refuse(error: OSError) -> None:
        raise Refused(f"{error.filename} may hold a part, and cannot be read: {error.strerror}")

    for folder, subfolders, files in os.walk(path, onerror=refuse):
        subfolders.sort()
        if "journal.jsonl" in files or "gate.json" in files:
            subfolders.clear()
            yield Path(folder).resolve()


def _first_event(parts: Sequence[Part], folder: RunFolder) -> ev.RunStarted:
    started = parts[0].state.started
    return replace(
        started,
        at=min(part.state.started.at for part in parts),
        format_version=JOURNAL_FORMAT,
        runner_version=VERSION,
        id=folder.id,
        merged=True,
        origin=replace(started.origin, only=(), approval=None),
        plan=merged_facts.merged_plan(parts),
    )


def _copy_evidence(part: Part, folder: RunFolder) -> None:
    folder.evidence.directory.mkdir(exist_ok=True)
    for digest in part.facts.evidence.digests():
        if not folder.evidence.path(digest).exists():
            shutil.copyfile(part.facts.evidence.path(digest), folder.evidence.path(digest))


def _copy_logs(parts: Sequence[Part], merged: State, folder: RunFolder) -> None:
    """Only logs whose digests `verify` has checked, so no name leads out of a part's folder."""
    by_verifier = {part.verifier.id: part for part in parts}
    for step in merged.all(ev.StepEnded):
        if step.log and step.log_digest:
            source = by_verifier.get(step.node, parts[0]).facts.evidence.directory.parent
            shutil.copyfile(source / step.log, folder.path / Path(step.log).name)


def _judge(journal: Journal, parts: Sequence[Part], folder: RunFolder) -> None:
    journal.append(ev.NodeStarted(GATE))
    if sealed := merged_facts.sealed_tree(parts):
        journal.append(sealed)
    verdict, _ = decide(GateFacts.of(journal.state, folder.evidence))
    journal.append(ev.NodeEnded(GATE, GATE_OUTCOMES[verdict]))
    journal.append(ending_of(journal.state))
