"""The messages of an `api` session: kept on disk, and kept small enough to send."""

from pathlib import Path

from pydantic_ai import messages as m

from runner.store.files import write_text

# Bytes of JSON, or roughly 100,000 tokens. A model with a smaller context lowers it by refusing a request.
MAX_HISTORY = 400_000
_LEFT_OUT = "[This result was removed to save space. Call the tool again if you need it.]"


class History:
    """Each tool call is followed by its result, so the messages can always be sent as they are."""

    def __init__(self, file: Path, continued: bool) -> None:
        self._file = file
        self._limit = MAX_HISTORY
        self.messages: list[m.ModelMessage] = []
        if continued and file.exists():
            self.messages = m.ModelMessagesTypeAdapter.validate_json(file.read_bytes())
        self._brief = 0  # the index of the current turn's brief

    def begin_turn(self, brief: str) -> None:
        self._brief = len(self.messages)
        self.add(m.ModelRequest([m.UserPromptPart(brief)]))

    def add(self, *messages: m.ModelMessage) -> None:
        self.messages += messages
        if _size(self.messages) > self._limit:
            # Down to half, since every change to the beginning makes the provider's cache useless.
            self._shrink_to(self._limit // 2)
        write_text(self._file, m.ModelMessagesTypeAdapter.dump_json(self.messages).decode())

    def shrink_after_refusal(self) -> bool:
        """For a model that found the messages too long. Returns whether anything could be removed."""
        before = _size(self.messages)
        self._limit = before * 3 // 4
        self._shrink_to(before // 2)
        return _size(self.messages) < before

    def _shrink_to(self, size: int) -> None:
        """Removes old tool results, then earlier turns, then old steps. The brief and the last step stay."""
        excess = _size(self.messages) - size
        for message in self.messages[:-1]:
            for part in message.parts:
                if (
                    excess > 0
                    and isinstance(part, m.ToolReturnPart)
                    and len(str(part.content)) > len(_LEFT_OUT)
                ):
                    excess -= len(str(part.content)) - len(_LEFT_OUT)
                    part.content = _LEFT_OUT
        while excess > 0 and self._brief > 0:
            end = next(i for i in range(1, self._brief + 1) if _is_prompt(self.messages[i]))
            excess -= _size(self.messages[:end])
            del self.messages[:end]
            self._brief -= end
        # A step is a response and the request that answers it.
        first_step = slice(self._brief + 1, self._brief + 3)
        while excess > 0 and len(self.messages) >= self._brief + 5:
            excess -= _size(self.messages[first_step])
            del self.messages[first_step]


def _size(messages: list[m.ModelMessage]) -> int:
    return len(m.ModelMessagesTypeAdapter.dump_json(messages))


def _is_prompt(message: m.ModelMessage) -> bool:
    return any(isinstance(part, m.UserPromptPart) for part in message.parts)
