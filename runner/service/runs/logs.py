"""Reading steps' logs, also while they grow."""

import codecs
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from runner.model.errors import Refused
from runner.model.events import StepStarted
from runner.model.state import State
from runner.model.status import Status
from runner.model.text import suggestion
from runner.service.caller import Caller
from runner.store.folder import RunFolder

_CHUNK = 1 << 16
ABOUT_AGENTS = "`runner status RUN` shows how far the agents are, and `runner serve` what they said."


class Excerpt(NamedTuple):
    text: str
    cut: bool  # the limit in bytes, not the number of lines, decided where it begins
    is_whole: bool


def read_logs(
    caller: Caller, name: str, step: str | None = None, tail: int | None = None, follow: bool = False
) -> Iterator[str]:
    """The logs in order, piece by piece. `step` is a step's name or index, a node's id, or a log's name."""
    folder = caller.run(name)
    size, state = _journal_size(folder), folder.state()  # in this order, no later event goes unnoticed
    offsets = {} if tail is None else _tail_offsets(_paths(folder, state, step), tail)
    decoders: dict[Path, codecs.IncrementalDecoder] = {}
    while True:
        for path in _paths(folder, state, step):
            if path.stat().st_size > offsets.get(path, 0):
                decoder = decoders.setdefault(path, codecs.getincrementaldecoder("utf-8")("replace"))
                with path.open("rb") as file:
                    file.seek(offsets.get(path, 0))
                    while data := file.read(_CHUNK):
                        yield decoder.decode(data)
                    offsets[path] = file.tell()
        if not follow or state.status is not Status.RUNNING:
            return
        time.sleep(0.1)
        if size != (size := _journal_size(folder)) or not folder.is_live():
            state = folder.state()


def excerpt(folder: RunFolder, state: State, step: str | int | None, lines: int, most_bytes: int) -> Excerpt:
    """The last lines of the logs. It reads no more than `most_bytes`, however long they are."""
    end = b""
    for path in reversed(_paths(folder, state, step)):
        if (room := most_bytes + 1 - len(end)) > 0:
            with path.open("rb") as file:
                file.seek(max(0, file.seek(0, os.SEEK_END) - room))
                end = file.read(room) + end
    kept = b"\n".join(end.split(b"\n")[-lines - end.endswith(b"\n") :])
    cut = len(kept) > most_bytes
    return Excerpt(kept[-most_bytes:].decode(errors="ignore"), cut, is_whole=kept == end and not cut)


def _journal_size(folder: RunFolder) -> int:
    return folder.journal.stat().st_size if folder.journal.exists() else 0


def _indices(state: State, step: str | int | None) -> set[int]:
    found = {
        command.index
        for node in state.nodes.values()
        for command in node.commands
        if step in (None, command.index, command.name, str(command.index), f"{command.index:02}", node.id)
    }
    if not found and step in state.nodes:
        raise Refused(f"{step} has no steps, and only steps have logs. {ABOUT_AGENTS}")
    if step is not None and not found:
        names = (each.name for each in state.commands.values())
        raise Refused(f"there is no step '{step}'. {suggestion(str(step), names)}")
    return found


def _paths(folder: RunFolder, state: State, step: str | int | None) -> list[Path]:
    names = [each.log for each in state.all(StepStarted) if each.log == step]
    if not names:
        wanted = _indices(state, step)
        names = [each.log for each in state.all(StepStarted) if each.index in wanted]
    # A run's folder may come from anywhere, so neither a name nor a link may lead out of it.
    paths = dict.fromkeys(folder.path / Path(name).name for name in names)
    return [path for path in paths if path.is_file() and not path.is_symlink()]


def _tail_offsets(paths: list[Path], lines: int) -> dict[Path, int]:
    """Where to start in each log so that `lines` lines remain in all."""
    offsets = {}
    for path in reversed(paths):
        with path.open("rb") as file:
            offsets[path] = size = file.seek(0, os.SEEK_END)
            starts = _line_starts(file, size)
            while lines and (start := next(starts, None)) is not None:
                offsets[path], lines = start, lines - 1
    return offsets


def _line_starts(file: BinaryIO, size: int) -> Iterator[int]:
    """From the last line to the first, reading no further back than is asked for."""
    for end in range(size - 1, 0, -_CHUNK):  # the newline that ends the file begins no line
        data = file.read(end - file.seek(max(0, end - _CHUNK)))
        found = len(data)
        while (found := data.rfind(b"\n", 0, found)) >= 0:
            yield end - len(data) + found + 1
    if size:
        yield 0
