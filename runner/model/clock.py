"""Times as records show them, and the clock that limits are measured on."""

import time
from datetime import UTC, datetime


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class RunningClock:
    """Like `time.monotonic`, without the time for which this process was suspended."""

    def __init__(self) -> None:
        self._last_read = time.monotonic()
        self._suspended = 0.0

    def __call__(self) -> float:
        self._last_read = time.monotonic()
        return self._last_read - self._suspended

    def leave_out_suspension(self) -> None:
        """Call this on being continued. SIGSTOP gives no notice, so the last reading counts as its start."""
        now = time.monotonic()
        self._suspended += now - self._last_read
        self._last_read = now


running_time = RunningClock()
