"""A second process that compares half of the stamps in a large workspace, on another core.

A thread would gain nothing, since half of the time of `os.lstat` is spent under Python's global lock.
The process remembers nothing between scans. Whatever it does not confirm, the scanner looks at itself.
"""

import marshal
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from runner.audit import stamps
from runner.audit.stamps import Stamp

Question = dict[str, tuple[str, list[str], list[Stamp]]]  # by any name: the arguments of `still_have`
# The scanner waits only after it has done as much work itself, so a process this late has been stopped.
PATIENCE = 5.0


class SecondProcess:
    """Start it before any role runs: a role may be able to replace the program. Raises OSError."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", stamps.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            process_group=0,  # out of the reach of Ctrl-C and Ctrl-Z
        )
        # One thread asks and waits, so an answer that a failed scan has left never reaches the next scan.
        self._thread = ThreadPoolExecutor(1)
        self._answers: dict[str, Future[set[str]]] = {}

    def ask(self, folders: Question) -> None:
        """At the start of a scan."""
        self._answers = dict.fromkeys(folders, self._thread.submit(self._exchange, folders))

    def confirms(self, name: str) -> bool:
        """Whether that folder's files still have their stamps. An answer counts only once."""
        try:
            return name in self._answers and name in self._answers.pop(name).result(PATIENCE)
        except TimeoutError:
            self._process.kill()
            return False

    def close(self) -> None:
        self._process.kill()
        self._thread.shutdown()
        self._process.communicate()

    def _exchange(self, folders: Question) -> set[str]:
        question, answer = self._process.stdin, self._process.stdout
        assert question and answer
        with suppress(OSError):
            if self._process.poll() is None:
                # As bytes inside, since `marshal.load` would read a list from the pipe item by item.
                marshal.dump(marshal.dumps(list(folders.values())), question)
                question.flush()
                answers = zip(folders, answer.read(len(folders)), strict=False)  # fewer, if it has died
                return {name for name, byte in answers if byte == 1}
        return set()
