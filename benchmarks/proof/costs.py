"""The time that proof takes."""

import shutil
import statistics
import time
from collections.abc import Callable
from pathlib import Path

from ruamel.yaml import YAML

from benchmarks.cheats.projects import POLICY, Project
from benchmarks.measuring import RUNNER
from benchmarks.proof import peers
from benchmarks.proof.cases import create

_ROUNDS = 3
_SAMPLE = YAML(typ="safe").load(Path(__file__).with_name("pytest.yaml"))
_FIX = {
    "edits": [["shop.py", "    return 5", "    return 5 if weight else 0"]],
    "test": "def test_nothing_to_ship():\n    assert shop.shipping(0) == 0",
}
_SLOW_TESTS = """\
import time

import pytest

import shop


@pytest.mark.parametrize("number", range(20))
def test_slowly(number):
    time.sleep(0.1)
    assert shop.total([number]) == number
"""


def against_a_slow_suite(work: Path) -> str:
    slow = {f"tests/test_slow_{number}.py": _SLOW_TESTS for number in range(10)}
    project = create(work, _SAMPLE | {"files": _SAMPLE["files"] | slow}, _FIX)
    plain, gate = _median(lambda: project.run("pytest", "-q")), _median(lambda: _cold_gate(project, POLICY))
    return f"A fix: the plain suite takes {plain:.1f} s, the gate {gate:.1f} s ({gate / plain:.2f}×)."


def a_large_change(work: Path) -> str:
    numbers = range(625)
    change = {
        "code": "\n\n\n".join(f"def fee_{n}(weight):\n    return weight * {n} + 5" for n in numbers),
        "test": "\n\n\n".join(f"def test_{n}():\n    assert shop.fee_{n}(1) == {n + 5}" for n in numbers),
    }
    outcome = create(work, _SAMPLE, change).gate()
    statuses = [unit["status"] for unit in outcome.proof["units"]]
    proven, unknown = statuses.count("proven"), statuses.count("unknown")
    return (
        f"5,000 new lines: the gate takes {outcome.seconds:.0f} s; {proven} units proven, {unknown} unknown."
    )


def against_catchscore(name: str, project: Project) -> str:
    """A row of a table. Proof's share is the gate's time with it, less that without it."""
    yaml, without = YAML(typ="safe"), "without-proof.yaml"
    policy = yaml.load(project.dir / POLICY)
    for suite in (each for each in policy["verifiers"] if each.get("tests")):
        suite["tests"] = {"proof": False}
    yaml.dump(policy, project.dir / without)
    with (project.dir / ".git/info/exclude").open("a") as excluded:
        print(without, file=excluded)
    added = _median(lambda: _cold_gate(project, POLICY)) - _median(lambda: _cold_gate(project, without))
    peer = _median(lambda: peers.catchscore(project))
    return f"| {name} | {added:.1f} s | {peer:.1f} s | {added / peer:.2f}× |"


def _cold_gate(project: Project, policy: str) -> None:
    shutil.rmtree(project.home, ignore_errors=True)
    done = project.run(RUNNER, "apply", policy, "--input", "base=main")
    if done.returncode not in (0, 3):
        raise SystemExit(f"the gate failed in {project.dir}:\n{done.stdout}{done.stderr}")


def _median(work: Callable[[], object]) -> float:
    times = []
    for _ in range(_ROUNDS):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return statistics.median(times)
