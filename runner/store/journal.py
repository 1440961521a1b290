"""The append-only record of a run.

Each line is one event as JSON. Its last field, `seal`, is the SHA-256 of the seal before it and the
rest of the line, so a line that was damaged, removed or moved is noticed when the journal is read.
"""

import hashlib
import json
import os
from pathlib import Path
from typing import IO

import runner.model.variables  # noqa: F401 - its event must be known before a journal is read
from runner.model.codec import Mask, decode, encode
from runner.model.errors import Refused
from runner.model.events import Event, RunStarted
from runner.model.state import State
from runner.model.version import JOURNAL_FORMAT

_SEAL = b',"seal":"'
_COMPACT = json.JSONEncoder(separators=(",", ":"))


class CorruptJournal(Refused):
    pass


def seal_line(previous: str, record: dict[str, object]) -> tuple[bytes, str]:
    body = _COMPACT.encode(record).encode()[:-1]
    seal = _seal(previous, body)
    return body + _SEAL + seal.encode() + b'"}\n', seal


def _seal(previous: str, body: bytes) -> str:
    return hashlib.sha256(previous.encode() + body).hexdigest()


def read_state(path: Path) -> State:
    return _replay(path)[0]


def started_in(path: Path) -> str | None:
    """The directory where the run was started, from the first line alone. None if that is damaged."""
    try:
        with path.open("rb") as file:
            return str(json.loads(file.readline())["origin"]["directory"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _replay(path: Path) -> tuple[State, int]:
    """The state, and the length of the whole lines that it was read from."""
    state, seal, length = None, "", 0
    with _open(path, "rb") as file:
        for number, line in enumerate(file, 1):
            if not line.endswith(b"\n"):
                break  # torn by a crash or a full disk: that event never happened
            try:
                event, seal = _read_line(line, seal)
                state = _fold(state, event)
            except (ValueError, TypeError, KeyError, RecursionError) as error:
                raise CorruptJournal(f"the journal {path} is corrupt at line {number}: {error}") from error
            state.note_seal(seal)
            length += len(line)
    if state is None:
        raise CorruptJournal(f"the journal {path} is corrupt: it holds no event")
    return state, length


def _open(path: Path, mode: str, buffering: int = -1) -> IO[bytes]:
    try:
        return path.open(mode, buffering)
    except FileNotFoundError:
        raise CorruptJournal(f"the journal {path} is missing") from None


def _read_line(line: bytes, previous: str) -> tuple[Event, str]:
    body, _, rest = line.rstrip(b"\r\n").rpartition(_SEAL)
    seal = _seal(previous, body)
    if rest != seal.encode() + b'"}':
        raise ValueError("the line does not match its seal")
    record = json.loads(body + b"}")
    if record.get("format_version", 0) > JOURNAL_FORMAT or record["type"] not in Event.types:
        raise Refused("this run was recorded by a later release of formation-runner; upgrade to open it")
    return decode(Event.types[record["type"]], record), seal


def _fold(state: State | None, event: Event) -> State:
    if state is not None:
        state.add(event)
        return state
    if not isinstance(event, RunStarted):
        raise ValueError("it does not begin with the start of a run")
    return State(event)


class Journal:
    """The one writer. Its caller holds the run's lock."""

    def __init__(self, path: Path, mask: Mask | None = None, start: RunStarted | None = None) -> None:
        self._path, self.mask = path, mask
        self._file = _open(path, "xb" if start else "r+b", buffering=0)
        try:
            if start:
                self._length = 0
                event, seal = self._write(start, "")
                self.state = _fold(None, event)
                self.state.note_seal(seal)
            else:
                self.state, self._length = _replay(path)
        except BaseException:
            self._file.close()
            raise
        self._torn = not start

    def append(self, event: Event) -> Event:
        """Record `event`, and return it as recorded: with its secrets masked."""
        if self._torn:
            self._file.truncate(self._file.seek(self._length))
        recorded, seal = self._write(event, self.state.seal)
        self.state.add(recorded)
        self.state.note_seal(seal)
        return recorded

    def sync(self) -> None:
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()

    def _write(self, event: Event, previous: str) -> tuple[Event, str]:
        fields = encode(event, self.mask)
        line, seal = seal_line(previous, {"type": type(event).__name__, **fields})
        self._torn, written = True, 0
        try:
            while written < len(line):
                written += self._file.write(line[written:])
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self._path)) from error
        self._torn, self._length = False, self._length + written
        return (decode(type(event), fields) if self.mask else event), seal
