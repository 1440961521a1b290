"""Hashing and storing the documents that a role cites."""

import hashlib
import itertools
import json
import os
from collections.abc import Container, Iterable, Iterator, Sequence

from runner.checks.task_steps import DIFF
from runner.engine.context import RunContext
from runner.formation.events import TRANSCRIPT, ChangeMeasured, Citation, Cited
from runner.model.events import StepEnded
from runner.model.step import Step
from runner.store.evidence import file_digest, read_pieces
from runner.terminal.output import HEADER_END


def is_document(run: RunContext, name: str) -> bool:
    path = os.path.join(run.workspace, name)
    return os.path.isfile(path) and os.access(path, os.R_OK) and os.path.getsize(path) > 0


def same_document(run: RunContext, one: str, other: str) -> bool:
    names = (one, other)
    return all(is_document(run, each) for each in names) and (
        file_digest(run.workspace / one) == file_digest(run.workspace / other)
    )


def cite_files(run: RunContext, node: str, names: Iterable[str], barred: Container[str]) -> Cited:
    documents, missing = [], []
    for name in names:
        if name not in barred and is_document(run, name):
            path = run.workspace / name
            blob = run.recorder.folder.evidence.put(run.recorder.masker.stream(read_pieces(path)))
            documents.append(Citation(name, file_digest(path), blob))
        else:
            missing.append(name)
    return Cited(node, tuple(documents), tuple(missing))


def transcript_identity(steps: Sequence[Step]) -> str:
    """By what ran, not by what it printed: a timestamp must not make one test run count twice."""
    ran = sorted({json.dumps([s.cmd.strip(), os.path.normpath(s.cwd), s.env], sort_keys=True) for s in steps})
    return TRANSCRIPT + hashlib.sha256("\n".join(ran).encode()).hexdigest()


def cite_transcript(run: RunContext, node: str, steps: Sequence[Step]) -> Cited:
    results = run.state.current[node].all(StepEnded)
    blob = run.recorder.folder.evidence.put(piece for result in results for piece in _transcript(run, result))
    ran = {result.index for result in results if result.attempts}
    identity = transcript_identity([step for step in steps if step.index in ran])
    documents = (Citation(str(run.recorder.folder.evidence.path(blob)), identity, blob),)
    return Cited(node, documents if ran else ())


def reviews_diff(steps: Sequence[Step]) -> bool:
    return [step.check for step in steps] == [DIFF]


def cite_diff(run: RunContext, node: str, steps: Sequence[Step]) -> Cited:
    """The whole change, as `work` left it."""
    measured = run.state.last(ChangeMeasured)
    if measured is None or measured.diff is None:
        return Cited(node, (), ("of the diff",))
    if not measured.files:
        return cite_transcript(run, node, steps)  # an empty document could not be quoted
    path = run.recorder.folder.evidence.path(measured.diff)
    return Cited(node, (Citation(str(path), transcript_identity(steps), measured.diff),))


def _transcript(run: RunContext, step: StepEnded) -> Iterator[str]:
    yield f"$ {run.state.commands[step.index].cmd.rstrip()}\n"
    last = "\n"
    if step.log:
        pieces, head = read_pieces(run.recorder.folder.path / step.log), ""
        while f"\n{HEADER_END}" not in head and (piece := next(pieces, None)):
            head += piece
        for piece in filter(None, itertools.chain([head.partition(f"\n{HEADER_END}")[2]], pieces)):
            last = piece
            yield piece
    status = f"exit status {step.exit_code}" if step.exit_code is not None else step.reason
    yield "\n" * (not last.endswith("\n")) + f"[the command ended: {status}]\n"
