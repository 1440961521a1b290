"""What a run has to tell its reader, in one shape for every kind of document and every format.

Backticks in a sentence mark code. All other text is plain, and each format escapes it.
"""

import difflib
from enum import StrEnum

from msgspec import Struct

from runner.model.text import one_line

_WHOLE_TEXT_LINES = 30


class Level(StrEnum):
    """In the order in which to read them."""

    ERROR = "error"
    HOLD = "hold"  # it waits for a person's approval
    WARNING = "warning"
    NOTE = "note"


class Finding(Struct, frozen=True):
    rule: str
    level: Level
    title: str  # a few words
    text: str  # a sentence that stands alone
    file: str = ""
    line: int = 0
    paths: tuple[str, ...] = ()
    output: str = ""  # of the step that failed, or a failed test's message
    log: str | None = None
    old: str = ""
    new: str = ""
    old_failure: str = ""  # how a test's old form fails on the new code, or why a run gave no result
    is_gap: bool = False  # `old` and `new` are then lines of code, without a fault and with it

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.file and self.line else self.file

    @property
    def diff(self) -> list[str]:
        """From the old text to the new. A short text is shown whole, so that it can be judged alone."""
        old, new = self.old.splitlines(), self.new.splitlines()
        if old == new:
            return [f" {line}" for line in old]
        context = _WHOLE_TEXT_LINES if max(len(old), len(new)) <= _WHOLE_TEXT_LINES else 3
        lines = list(difflib.unified_diff(old, new, n=context, lineterm=""))[3:]  # without the headers
        return ["@@ …" if line.startswith("@@") else line for line in lines]

    def has_same_edit(self, other: "Finding | None") -> bool:
        """Several cases of one test often do, and a reader needs to see the edit only once."""
        if other is None or not self.diff:
            return False
        return (self.file, self.old, self.new) == (other.file, other.old, other.new)

    @property
    def failure_label(self) -> str:
        if self.rule == "weakened":
            return "The fault"
        return "The old form now gives" if self.file and (self.old or self.new) else "Cause"

    @property
    def details(self) -> str:
        """The old and new text, and how the old form fails, for a format that has only plain text."""
        lines = self.diff
        if self.old_failure:
            lines += ["", f"{self.failure_label}:", *self.old_failure.splitlines()]
        return "\n".join(lines).strip("\n")


class Fact(Struct, frozen=True):
    label: str
    text: str


class Report(Struct, frozen=True):
    """The fields are in the order in which they are shown."""

    why: str | None = None
    next_steps: tuple[str, ...] = ()
    facts: tuple[Fact, ...] = ()
    failed_tests: tuple[Finding, ...] = ()
    findings: tuple[Finding, ...] = ()
    warnings: tuple[str, ...] = ()  # those that are not findings
    notes: tuple[str, ...] = ()
    text: str = ""  # what a person asked for, or has to approve, such as a court's memorial
    survivors: tuple[Finding, ...] = ()  # faults that no test noticed, in code that is proven all the same

    def at(self, *levels: Level) -> list[Finding]:
        return [finding for finding in self.findings if finding.level in levels]


class JUnitCase(Struct, frozen=True):
    group: str
    name: str
    status: str  # a step's: done, warn, failed, stopped or skipped
    message: str = ""
    output: str = ""
    seconds: float = 0
    file: str = ""
    line: int = 0


def code(text: str, limit: int = 200) -> str:
    """`text` marked as code, for a sentence of a report."""
    return "`" + one_line(text, limit).replace("`", "'") + "`"
