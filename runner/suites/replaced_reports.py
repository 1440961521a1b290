"""Keeping a report that one command wrote, before the next command writes to the same path."""

import asyncio
import contextlib
import os
import shlex
import shutil
from collections.abc import AsyncIterator
from pathlib import Path

from runner.suites.host import REPORT_VARIABLE
from runner.suites.readers.collector import MAX_REPORT_BYTES
from runner.suites.readers.report_files import copies_folder, files_at, is_start_of

_SECONDS_BETWEEN_LOOKS = 0.1
# `$_` is passed only so that the step's own `$_` stays as it was.
_BEFORE_EACH_COMMAND = (
    "_formation_keep() {{ if [[ -f {report} && ! {report} -ot {mark} ]]; then : >|{mark}; "
    'command -p cp {report} {folder}/"$RANDOM-$RANDOM".{name} || :; fi; }}; '
    "set -T; trap '{{ _formation_keep \"$_\"; }} 2>/dev/null' DEBUG; "
)


class ReportKeeper:
    """Copies each version of the report to the folder where `read_report` looks for earlier ones."""

    def __init__(self, report: Path) -> None:
        self._report, self._folder = report, copies_folder(report)
        self._folder.mkdir()
        self._seen: dict[Path, tuple[int, int]] = {}
        self._last_copies: dict[Path, Path] = {}
        # As they were when the current step began.
        self._before_step: dict[Path, tuple[int, int]] = {}
        self._of_earlier_steps: set[Path] = set()

    def bash_prelude(self, command: str) -> str:
        """A redirection empties the file at once, so only the shell can copy it in time."""
        if REPORT_VARIABLE not in command:
            return ""
        report, folder = self._report, self._folder
        paths = {"report": report, "name": report.name, "folder": folder, "mark": folder / ".copied"}
        return _BEFORE_EACH_COMMAND.format_map({key: shlex.quote(str(path)) for key, path in paths.items()})

    @contextlib.asynccontextmanager
    async def watching(self, is_retry: bool) -> AsyncIterator[None]:
        """Around one attempt at a step. A retry discards what the failed attempt wrote."""
        if is_retry:
            self._discard_attempt()
        else:
            self._look()
            self._of_earlier_steps = set(files_at(self._folder))
            self._before_step = dict(self._seen)
        watcher = asyncio.create_task(self._watch())
        try:
            yield
        finally:
            watcher.cancel()

    def _discard_attempt(self) -> None:
        with contextlib.suppress(OSError):
            for copy in set(files_at(self._folder)) - self._of_earlier_steps:
                copy.unlink()
            for file in files_at(self._report):
                if _stamp(file) != self._before_step.get(file):
                    file.unlink()

    async def _watch(self) -> None:
        """For the commands that a script or a task runner starts."""
        while True:
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
            self._look()

    def _look(self) -> None:
        for file in files_at(self._report):
            with contextlib.suppress(OSError):  # a command may remove it at any time
                if (stamp := _stamp(file)) != self._seen.get(file):
                    self._seen[file] = stamp
                    self._keep(file)

    def _keep(self, file: Path) -> None:
        if file.stat().st_size > MAX_REPORT_BYTES:
            return  # it is refused when it is read
        copy = self._folder / f"{os.urandom(6).hex()}.{file.name}"
        shutil.copyfile(file, copy)
        previous, self._last_copies[file] = self._last_copies.get(file), copy
        if previous and previous not in self._of_earlier_steps and is_start_of(previous, copy):
            previous.unlink()


def _stamp(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_mtime_ns, status.st_size
