"""Reading steps' logs, also while they grow."""

import codecs
import time
from collections.abc import Iterator
from pathlib import Path

from runner.model.errors import Refused
from runner.model.events import StepStarted
from runner.model.state import State
from runner.model.status import Status
from runner.model.text import suggestion
from runner.service.caller import Caller
from runner.store.folder import RunFolder

_CHUNK = 1 << 16


def read_logs(
    caller: Caller, name: str, step: str | None = None, tail: int | None = None, follow: bool = False
) -> Iterator[str]:
    """The logs in order, piece by piece. `step` is a step's name or index, or a node's id."""
    folder = caller.run(name)
    state = folder.state()
    wanted = _indices(state, step)
    offsets = {} if tail is None else _tail_offsets(_paths(folder, state, wanted), tail)
    decoders: dict[Path, codecs.IncrementalDecoder] = {}
    size = folder.journal.stat().st_size
    while True:
        for path in _paths(folder, state, wanted):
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
        if size != (size := folder.journal.stat().st_size) or not folder.is_live():
            state = folder.state()


def _indices(state: State, step: str | None) -> set[int]:
    found = {
        command.index
        for node in state.nodes.values()
        for command in node.commands
        if step in (None, command.name, str(command.index), f"{command.index:02}", node.id)
    }
    if step is not None and not found:
        raise Refused(
            f"there is no step '{step}'. {suggestion(step, (each.name for each in state.commands.values()))}"
        )
    return found


def _paths(folder: RunFolder, state: State, wanted: set[int]) -> list[Path]:
    return [folder.path / Path(step.log).name for step in state.all(StepStarted) if step.index in wanted]


def _tail_offsets(paths: list[Path], lines: int) -> dict[Path, int]:
    """Where to start in each log so that `lines` lines remain in all. It reads backwards, and no further."""
    offsets = {}
    for path in reversed(paths):
        with path.open("rb") as file:
            position = size = file.seek(0, 2)
            while lines and position:
                start = max(0, position - _CHUNK)
                file.seek(start)
                # The newline that ends the file begins no line.
                data = file.read(min(position, size - 1) - start)
                position = start
                while lines and (found := data.rfind(b"\n")) >= 0:
                    data, lines = data[:found], lines - 1
                    position = start if lines else start + found + 1
            lines -= bool(lines)  # the file's first line
        offsets[path] = position
    return offsets
