"""Recomputing a formation's gate from its folder alone, and comparing all that the folder claims."""

import copy
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import runner.court.events  # noqa: F401 - so that a court's journal is known for one
from runner.formation.events import Cited
from runner.model import events as ev
from runner.model.codec import Json
from runner.model.errors import Refused
from runner.model.state import State
from runner.model.text import listing
from runner.model.version import VERSION
from runner.service.caller import Caller
from runner.service.runs import results
from runner.store.evidence import file_digest
from runner.store.files import as_bytes
from runner.store.folder import RunFolder
from runner.store.journal import CorruptJournal, read_state


@dataclass(frozen=True)
class Verification:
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


def verify(folder: RunFolder, own_template: bool = True) -> Verification:
    """Writes nothing. Without `own_template`, a run's `memorialTemplate` is not rendered, nor compared."""
    try:
        state = read_state(folder.journal)
    except CorruptJournal as error:
        return Verification(folder, (str(error),))
    if state.started.kind != "formation":
        raise Refused(f"run {state.started.id} is a {state.started.kind}, and only a formation has a gate")
    try:
        gate = results.result_of(folder, state).data
        problems = list(_stored_files(folder, state))
        if state.ended is None:
            problems.append("the journal does not end: the run is still going, died, or lost its last lines")
        else:
            problems += _derived_files(folder, state, own_template)
    except OSError as error:
        return Verification(folder, (f"cannot read {error.filename}: {error.strerror}",))
    except Exception as error:  # anyone can seal a journal, so its events may be anything
        return Verification(folder, (f"the journal is not that of a formation: {error!r}",))
    if problems and state.started.runner_version != VERSION:
        problems.append(f"the run was made by release {state.started.runner_version}, and this is {VERSION}")
    return Verification(folder, tuple(problems), state, gate)


def recorded_digests(folder: RunFolder, state: State) -> dict[str, str]:
    """Every stored file that the journal names, by its path in the folder."""
    blobs = [
        *(source.blob for source in state.started.sources),
        *filter(None, [state.started.memorial_template]),
        *(document.blob for cited in state.all(Cited) for document in cited.documents),
        *(turn.brief for turn in state.all(ev.TurnStarted)),
        *(turn.raw for turn in state.all(ev.TurnEnded)),
        *(path.stem for path in folder.evidence.directory.glob("[0-9a-f]" * 64 + ".txt")),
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


def _derived_files(folder: RunFolder, state: State, own_template: bool) -> Iterator[str]:
    if own_template or not state.started.memorial_template:
        expected = results.derived_files(folder, state)
    else:
        without = copy.copy(state)
        without.started = replace(state.started, memorial_template=None)
        expected = results.derived_files(folder, without)
        del expected["memorial.md"]
    for name, content in expected.items():
        if not _is_inside(folder, name):
            yield f"{name} is missing"
        elif isinstance(content, dict):
            yield from _compare_json(folder.path / name, content)
        elif (folder.path / name).read_bytes() != as_bytes(content):
            yield f"{name} is not what the journal gives"


def _compare_json(path: Path, expected: Json) -> Iterator[str]:
    try:
        found = json.loads(path.read_bytes(), object_pairs_hook=_without_duplicates)
        differing = [
            key
            for key in expected | found
            if _canonical(expected.get(key, ...)) != _canonical(found.get(key, ...))
        ]
    except (ValueError, TypeError, RecursionError) as error:
        yield f"{path.name} is not a valid result: {error}"
    else:
        if differing:
            yield f"{path.name} differs from what the journal gives in: {listing(differing)}"


def _canonical(value: Any) -> str:
    """Text, in which `true` does not equal `1`, nor a missing key `null`."""
    return "" if value is ... else json.dumps(value, sort_keys=True)


def _without_duplicates(pairs: list[tuple[str, Any]]) -> Json:
    # Readers differ over which of two verdicts counts.
    if len(whole := dict(pairs)) != len(pairs):
        raise ValueError("a key occurs twice")
    return whole


def _is_inside(folder: RunFolder, name: str) -> bool:
    path = folder.path / name
    return path.is_file() and path.resolve().is_relative_to(folder.path.resolve())
