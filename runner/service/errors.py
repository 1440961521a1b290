"""Turning what went wrong in the runner itself into one line."""

import contextlib
import os
import tempfile
import time
import traceback
from collections.abc import Iterator
from pathlib import Path

from runner.model.errors import RunnerError
from runner.model.text import one_line


@contextlib.contextmanager
def system_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RunnerError(_system_error(error)) from error


def _system_error(error: OSError) -> str:
    return f"cannot go on: {error.strerror or error}" + (f" ({error.filename})" if error.filename else "")


def describe(error: Exception, home: Path) -> str:
    """A full disk is no bug. For anything else, the traceback goes to a file that the line points to."""
    if isinstance(error, OSError):
        return _system_error(error)
    name = f"formation-runner-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.txt"
    line = f"internal error: {type(error).__name__}: {one_line(str(error))}"
    for directory in (home / "errors", Path(tempfile.gettempdir())):
        with contextlib.suppress(OSError):
            directory.mkdir(mode=0o700, exist_ok=True)
            with open(directory / name, "x", encoding="utf-8", errors="backslashreplace") as file:
                traceback.print_exception(error, file=file)
            return f"{line}. The traceback is in {directory / name}"
    return line
