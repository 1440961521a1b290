"""The hunks of a unified diff between two texts."""

import difflib
import io
import itertools
import os
import subprocess
import tempfile
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path
from subprocess import DEVNULL, PIPE

from runner.git.command import git_argv, git_installed

# difflib saves starting a process, but its time grows at least with the product of the two lengths.
_MOST_LINE_PAIRS_FOR_DIFFLIB = 200 * 200


class Stopped(Exception):
    pass


def hunks(old: bytes, new: bytes, environ: Mapping[str, str], stop: threading.Event) -> bytes:
    if old == new:
        return b""
    line_pairs = (old.count(b"\n") + 1) * (new.count(b"\n") + 1)
    if old and new and line_pairs <= _MOST_LINE_PAIRS_FOR_DIFFLIB:
        lines = difflib.diff_bytes(difflib.unified_diff, _lines(old), _lines(new))
        return _joined(itertools.islice(lines, 2, None))  # without the two names
    if old and new and git_installed(environ):
        return _by_git(old, new, environ, stop)
    return _replacing_all(_lines(old), _lines(new))


def _lines(text: bytes) -> list[bytes]:
    return io.BytesIO(text).readlines()  # unlike splitlines, this ends no line at a carriage return


def _joined(lines: Iterable[bytes]) -> bytes:
    return b"".join(
        each if each.endswith(b"\n") else each + b"\n\\ No newline at end of file\n" for each in lines
    )


def _replacing_all(old: list[bytes], new: list[bytes]) -> bytes:
    heading = f"@@ -{_range(len(old))} +{_range(len(new))} @@\n".encode()
    return heading + _joined(b"-" + line for line in old) + _joined(b"+" + line for line in new)


def _range(length: int) -> str:
    return {0: "0,0", 1: "1"}.get(length, f"1,{length}")


def _by_git(old: bytes, new: bytes, environ: Mapping[str, str], stop: threading.Event) -> bytes:
    # With no repository and no HOME, no setting of the user's can change the output or run a program.
    isolated = {name: environ[name] for name in ("PATH", "SYSTEMROOT") if name in environ}
    isolated |= {"GIT_DIR": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}
    argv = git_argv("diff", "--no-index", "--text", "old", "new")
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "old").write_bytes(old)
        Path(scratch, "new").write_bytes(new)
        with subprocess.Popen(argv, cwd=scratch, env=isolated, stdout=PIPE, stderr=DEVNULL) as process:
            output = _output_of(process, stop)
    _, first_heading, rest = output.partition(b"\n@@ ")
    if process.returncode != 1 or not first_heading:  # git was killed, or ran out of memory
        return _replacing_all(_lines(old), _lines(new))
    return b"@@ " + rest


def _output_of(process: "subprocess.Popen[bytes]", stop: threading.Event) -> bytes:
    try:
        while not stop.is_set():
            try:
                return process.communicate(timeout=0.05)[0]
            except subprocess.TimeoutExpired:
                continue
        raise Stopped
    finally:
        process.kill()
