"""Collecting an agent's output within a limit, without losing a verdict that lies beyond it."""

import re

from runner.agents.program_output import Tail
from runner.agents.protocol import AgentError
from runner.agents.replies import MAX_REPLY, identifying_keys
from runner.model.codec import Json
from runner.model.text import decode_lossy
from runner.terminal.masker import Masker

_OVERLAP = 128  # more than the longest match, which may be split between two pieces of output
_MAX_FIELDS = 100


class ReplyBuffer:
    """Keeps the last MAX_REPLY bytes. Earlier output may be dropped only if no reply began in it."""

    def __init__(self, masker: Masker, schema: Json) -> None:
        self._tail = Tail(masker, MAX_REPLY)
        keys = "|".join(map(re.escape, identifying_keys(schema)))
        self._field = re.compile(
            rf'"(?:{keys})"\s{{0,8}}:\s{{0,8}}(?:"[a-z]{{1,20}}"|true|false|\W)'.encode(), re.I
        )
        self._first_seen: dict[bytes, int] = {}  # the offset of each distinct field, with a one-word value
        self._recent = b""
        self._size = 0

    def feed(self, data: bytes) -> None:
        window, start = self._recent + data, self._size - len(self._recent)
        for found in self._field.finditer(window):
            if len(self._first_seen) < _MAX_FIELDS:
                self._first_seen.setdefault(found.group(), start + found.start())
        self._recent = window[-_OVERLAP:]
        self._size += len(data)
        self._tail.feed(data)

    @property
    def text(self) -> str:
        """The dropped fields come first, so that a refusal among them still counts."""
        dropped = "".join(f"{decode_lossy(field)},\n" for field in self._dropped_fields())
        return dropped + self._tail.text

    def check_size(self) -> None:
        if self._dropped_fields():
            raise AgentError(
                f"the reply and what follows it are longer than the limit of {MAX_REPLY >> 20} MiB"
            )

    def _dropped_fields(self) -> list[bytes]:
        return [field for field, offset in self._first_seen.items() if offset < self._size - MAX_REPLY]
