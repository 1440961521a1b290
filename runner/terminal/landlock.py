"""Starting a process that can write only in the given places, through Linux's Landlock."""

import ctypes
import os
import struct
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

# From linux/landlock.h. The three calls have the same numbers on every architecture but Alpha.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION, _PATH_BENEATH, _NO_NEW_PRIVS = 1, 1, 38
_WRITE_FILE, _TRUNCATE = 1 << 1, 1 << 14
_REMOVE_MAKE_AND_MOVE = sum(1 << bit for bit in range(4, 14))
_OLDEST_VERSION = 3  # before it, a file could still be truncated


def _call(number: int, *arguments: int | bytes | None) -> int:
    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in (number, *arguments)]
    result: int = ctypes.CDLL(None, use_errno=True).syscall(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"Landlock: {os.strerror(ctypes.get_errno())}")
    return result


def unavailable() -> str | None:
    """Why processes cannot be confined here, if they cannot."""
    if sys.platform != "linux":
        return "this system has neither Landlock nor sandbox-exec"
    try:
        version = _call(_CREATE_RULESET, None, 0, _ASK_VERSION)
    except OSError as error:
        return f"this kernel does not offer Landlock ({os.strerror(error.errno or 0)})"
    return None if version >= _OLDEST_VERSION else "it needs the Landlock of Linux 6.2 or later"


def confined(writable: Sequence[Path], start: Callable[[], T]) -> T:
    """Call `start` in a thread that is confined permanently; the processes that it starts inherit that."""

    def restrict_and_start() -> T:
        _restrict_this_thread(writable)
        return start()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(restrict_and_start).result()


def _restrict_this_thread(writable: Sequence[Path]) -> None:
    on_files = _WRITE_FILE | _TRUNCATE
    on_folders = on_files | _REMOVE_MAKE_AND_MOVE
    ruleset = _call(_CREATE_RULESET, struct.pack("=Q", on_folders), 8, 0)
    try:
        for path in filter(Path.exists, writable):
            handle = os.open(path, os.O_PATH)
            try:
                rule = struct.pack("=Qi", on_folders if path.is_dir() else on_files, handle)
                _call(_ADD_RULE, ruleset, _PATH_BENEATH, rule, 0)
            finally:
                os.close(handle)
        ctypes.CDLL(None).prctl(_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        _call(_RESTRICT_SELF, ruleset, 0)
    finally:
        os.close(ruleset)
