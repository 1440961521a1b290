"""The statuses of runs, nodes and steps."""

from enum import StrEnum


class Status(StrEnum):
    """Of a run."""

    RUNNING = "running"
    DONE = "done"
    WARN = "warn"
    FAILED = "failed"
    STOPPED = "stopped"
    INTERRUPTED = "interrupted"
    AWAITING_APPROVAL = "awaiting_approval"
    PARTIAL = "partial"
    REJECTED = "rejected"
    DECLINED = "declined"
    DISMISSED = "dismissed"

    @property
    def succeeded(self) -> bool:
        return self in (Status.DONE, Status.WARN)

    @property
    def paused(self) -> bool:
        return self in (Status.STOPPED, Status.INTERRUPTED, Status.AWAITING_APPROVAL)

    @property
    def finished(self) -> bool:
        return self is not Status.RUNNING and not self.paused

    @property
    def exit_code(self) -> int:
        if self.succeeded or self is Status.RUNNING:
            return 0
        return 3 if self.paused else 1


class Outcome(StrEnum):
    """Of a node or a step."""

    DONE = "done"
    WARN = "warn"
    FAILED = "failed"
    STOPPED = "stopped"
    SKIPPED = "skipped"  # not chosen
    BLOCKED = "blocked"  # prevented by a failure before it; nodes only

    @property
    def succeeded(self) -> bool:
        return self in (Outcome.DONE, Outcome.WARN)
