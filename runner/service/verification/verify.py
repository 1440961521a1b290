"""Recomputing a formation's gate from its folder alone, and comparing all that the folder claims."""

from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from runner.formation.events import (
    ChangeMeasured,
    Cited,
    DiagnosticsCompared,
    ServiceEnded,
    SuiteLogged,
    TestsRun,
)
from runner.kinds import KINDS, register_events
from runner.model import events as ev
from runner.model.codec import Json
from runner.model.errors import Refused
from runner.model.state import State
from runner.service.caller import Caller
from runner.service.runs import results
from runner.service.verification.differences import json_problems, report_problems
from runner.store.evidence import file_digest
from runner.store.folder import RunFolder
from runner.store.journal import CorruptJournal, read_state


class Verification(Struct, frozen=True):
    """`state` and `gate` are None where the journal cannot be read."""

    folder: RunFolder
    problems: tuple[str, ...]
    state: State | None = None
    gate: Json | None = None

    @property
    def verdict(self) -> str | None:
        return self.gate["verdict"] if self.gate else None

    @property
    def consistent(self) -> bool:
        return not self.problems

    @property
    def passed(self) -> bool:
        return self.verdict == "PASS" and self.consistent

    def also(self, problems: Iterable[str]) -> "Verification":
        return replace(self, problems=(*self.problems, *problems))

    def as_json(self) -> Json:
        recomputed = self.gate or {}
        return {
            "verdict": self.verdict,
            "consistent": self.consistent,
            "problems": list(self.problems),
            **{key: recomputed.get(key) for key in ("id", "subject", "failures")},
        }


def find_folder(caller: Caller, name: str) -> RunFolder:
    """A run comes first, so that a change cannot answer for `last` by adding a folder of that name."""
    home, path = caller.home, caller.directory / name
    try:
        return home.folder(name)
    except Refused as error:
        if name == "last" or not path.is_dir():
            raise
        if not any((path / each).exists() for each in ("journal.jsonl", "gate.json")):
            raise Refused(f"{name} is not a run's folder: it holds no journal.jsonl") from error
        return RunFolder(path.resolve())


def verify(folder: RunFolder) -> Verification:
    """Writes nothing, and renders no template."""
    register_events()
    try:
        state = read_state(folder.journal)
    except CorruptJournal as error:
        return Verification(folder, (str(error),))
    if not KINDS[state.started.kind].has_gate:
        raise Refused(f"run {state.started.id} is a {state.started.kind}, and only a formation has a gate")
    try:
        result = results.result_of(folder, state)
        problems = list(_stored_files(folder, state))
        if state.ended is None:
            problems.append("the journal does not end: the run is still going, died, or lost its last lines")
        else:
            problems += _result_files(folder, state, result)
    except Refused:
        raise
    except OSError as error:
        return Verification(folder, (f"cannot read {error.filename}: {error.strerror}",))
    except Exception as error:  # anyone can seal a journal, so its events may be anything
        return Verification(folder, (f"the journal is not that of a formation: {error!r}",))
    return Verification(folder, tuple(problems), state, result.data)


def recorded_digests(folder: RunFolder, state: State) -> dict[str, str]:
    """Every stored file that the journal names, by its path in the folder."""
    blobs = [
        *(source.blob for source in state.started.sources),
        *filter(None, [state.started.memorial_template]),
        *(document.blob for cited in state.all(Cited) for document in cited.documents),
        *(turn.brief for turn in state.all(ev.TurnStarted)),
        *(turn.raw for turn in state.all(ev.TurnEnded)),
        *(digest for ran in state.all(TestsRun) for digest in ran.record.digests),
        *(logged.log for logged in state.all(SuiteLogged) if logged.log),
        *(service.log for service in state.all(ServiceEnded)),
        *(compared.comparison for compared in state.all(DiagnosticsCompared)),
        *(measured.diff for measured in state.all(ChangeMeasured) if measured.diff),
        *folder.evidence.digests(),
    ]
    logs = {step.log: step.log_digest for step in state.all(ev.StepEnded) if step.log and step.log_digest}
    return logs | {folder.evidence.path(blob).relative_to(folder.path).as_posix(): blob for blob in blobs}


def _stored_files(folder: RunFolder, state: State) -> Iterator[str]:
    for name, digest in recorded_digests(folder, state).items():
        if not _is_inside(folder, name):
            yield f"{name} is missing"
        elif file_digest(folder.path / name) != digest:
            yield f"{name} is not what the journal recorded"
    begun = {step.log for step in state.all(ev.StepStarted)}
    for name in sorted({path.name for path in folder.path.glob("*.log")} - begun):
        yield f"{name} is no log of this run"
    with folder.journal.open("rb") as file:
        file.seek(-1, 2)
        if file.read() != b"\n":
            yield "journal.jsonl ends in a line that has no seal"


def _result_files(folder: RunFolder, state: State, result: results.Result) -> Iterator[str]:
    """Their facts must follow from the journal. Where it has their digests, no byte may differ either."""
    recomputed, last = results.json_files(state, result), state.events[-1]
    if not isinstance(last, ev.Published) and state.started.format_version > 1:
        yield "the journal lacks the digests of the result files: the runner died, or it lost its last line"
    for name in (*recomputed, "memorial.md"):
        path = folder.path / name
        if not _is_inside(folder, name):
            yield f"{name} is missing"
            continue
        problems: list[str] = []
        if name in recomputed:
            problems += json_problems(path, recomputed[name])
        elif not state.started.memorial_template:
            problems += report_problems(path, result.data["verdict"])
        if not problems and isinstance(last, ev.Published) and file_digest(path) != last.digests.get(name):
            problems.append(f"{name} is not what the journal recorded")
        yield from problems


def _is_inside(folder: RunFolder, name: str) -> bool:
    path = folder.path / name
    return path.is_file() and path.resolve().is_relative_to(folder.path.resolve())
