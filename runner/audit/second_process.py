"""A second process that compares half of the stamps in a large workspace, on another core.

A thread would gain nothing, since half of the time of `os.lstat` is spent under Python's global lock.
The process remembers nothing between scans. Whatever it does not confirm, the scanner looks at itself.
"""

import marshal
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import compress

from runner.audit import stamps
from runner.audit.stamps import Stamp

Question = dict[str, tuple[str, list[str], list[Stamp]]]  # by any name: the arguments of `still_have`


class SecondProcess:
    """Start it before any role runs: a role may be able to replace the program. Raises OSError."""

    def __init__(self) -> None:
        argv = [sys.executable, "-I", "-S", stamps.__file__]
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        # One thread asks and waits, so an answer that a failed scan has left never reaches the next scan.
        self._thread = ThreadPoolExecutor(1)

    def ask(self, folders: Question) -> "Future[set[str]]":
        """The names of the folders whose files still have their stamps. Empty if the process has died."""
        return self._thread.submit(self._ask, folders)

    def close(self) -> None:
        self._process.kill()
        self._thread.shutdown()
        self._process.communicate()

    def _ask(self, folders: Question) -> set[str]:
        question, answer = self._process.stdin, self._process.stdout
        assert question and answer
        with suppress(OSError):
            if self._process.poll() is None:
                # As bytes inside, since `marshal.load` would read a list from the pipe item by item.
                marshal.dump(marshal.dumps(list(folders.values())), question)
                question.flush()
                return set(compress(folders, answer.read(len(folders))))
        return set()
