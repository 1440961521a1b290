"""Timing whole processes."""

import json
import os
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

BIN = Path(sys.executable).parent
RUNNER = str(BIN / "runner")


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float  # the peak of resident memory


@dataclass(frozen=True)
class Row:
    work: str
    ours: str
    against: str
    result: float
    must: float
    aim: float | None = None
    unit: str = "×"

    def __str__(self) -> str:
        standing = (
            "missed" if self.result > self.must else "aim met" if self.result <= (self.aim or 0) else "met"
        )
        digits = 2 if self.unit in ("×", " s") else 0
        limits = (f"{limit:g}{self.unit}" if limit else "" for limit in (self.must, self.aim))
        cells = (
            self.work,
            self.ours,
            self.against,
            f"{self.result:.{digits}f}{self.unit}",
            *limits,
            standing,
        )
        return f"| {' | '.join(cells)} |"


def ratio(work: str, ours: Cost, against: Cost, must: float, aim: float | None = None) -> Row:
    return Row(
        work, f"{ours.seconds:.2f} s", f"{against.seconds:.2f} s", ours.seconds / against.seconds, must, aim
    )


def memory(work: str, ours: Cost, must: float) -> Row:
    return Row(work, "", "", ours.megabytes, must, must / 2, " MB")


class Bench:
    def __init__(self, root: Path, rounds: int) -> None:
        self.root, self.rounds = root, rounds
        self.workspace, self.home = root / "workspace", root / "home"
        self.workspace.mkdir()
        # Both sides get to cache their bytecode, as they would for a user.
        inherited = {
            name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "GITHUB_"))
        }
        self.env = inherited | {"FORMATION_HOME": str(self.home)}

    def write(self, name: str, data: object) -> str:
        (self.workspace / name).write_text(data if isinstance(data, str) else json.dumps(data, indent=1))
        return name

    def commit(self) -> None:
        git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.org", "-c", "gc.auto=0"]
        for arguments in (
            ["init", "-q"],
            ["-c", "core.compression=0", "add", "."],
            ["commit", "-qm", "files"],
        ):
            subprocess.run([*git, *arguments], cwd=self.workspace, check=True)

    def once(self, argv: Sequence[str]) -> Cost:
        began = time.perf_counter()
        process = subprocess.Popen(argv, cwd=self.workspace, env=self.env, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - began, os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise SystemExit(f"{' '.join(argv)} exited with {process.returncode}")
        return Cost(seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))

    @contextmanager
    def serving(self, argv: Sequence[str]) -> Iterator[str]:
        """The address that a server prints once it is listening."""
        with subprocess.Popen(argv, env=self.env, stdout=subprocess.PIPE, text=True) as server:
            try:
                yield server.stdout.readline().strip()
            finally:
                server.terminate()

    def fetch(self, address: str, path: str) -> float:
        """The median of the seconds that the panel at `address` takes to answer."""
        parts = urlsplit(address)

        def get() -> None:
            with closing(HTTPConnection(parts.netloc)) as connection:
                token = parts.query.removeprefix("token=")
                connection.request("GET", path, headers={"Authorization": f"Bearer {token}"})
                response = connection.getresponse()
                if not (response.read() and response.status == 200):
                    raise SystemExit(f"GET {path} gave status {response.status}")

        return statistics.median(timeit.repeat(get, number=1, repeat=self.rounds * 4))

    def in_turns(
        self, *commands: Sequence[str], factor: int = 1, before: Callable[[], object] = lambda: None
    ) -> list[Cost]:
        """Each command's median. A first round that is not counted warms the caches."""
        costs: list[list[Cost]] = [[] for _ in commands]
        for _ in range(1 + self.rounds * factor):
            for own, argv in zip(costs, commands, strict=True):
                before()
                own.append(self.once(argv))
        return [
            Cost(statistics.median(each.seconds for each in own[1:]), max(each.megabytes for each in own))
            for own in costs
        ]
