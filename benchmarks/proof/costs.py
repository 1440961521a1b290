"""The time that the gate takes, with and without proof, beside the plain suite and the peers."""

import shutil
import statistics
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

from ruamel.yaml import YAML

from benchmarks.cheats.projects import POLICY, Project
from benchmarks.measuring import RUNNER
from benchmarks.proof import peers
from benchmarks.proof.cases import create

HEADING = (
    "| Change | Plain suite | Gate without proof | Gate | pr-witness | catchscore "
    "| Without proof : suite | Gate : suite | Without proof : pr-witness | Proof : catchscore |\n"
    + "|---" * 10
    + "|"
)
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


def a_slow_suite(work: Path) -> Project:
    slow = {f"tests/test_slow_{number}.py": _SLOW_TESTS for number in range(10)}
    return create(work, _SAMPLE | {"files": _SAMPLE["files"] | slow}, _FIX)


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


def row(name: str, project: Project) -> str:
    """Proof's share is the gate's time with it, less that without it."""
    without = _policy_without_proof(project)
    plain, compared, whole, witness, catchscore = _medians(
        project,
        lambda: project.run("pytest", "-q"),
        lambda: _gate(project, without),
        lambda: _gate(project, POLICY),
        project.peer_stops,
        lambda: peers.catchscore_flags(project),
    )
    times = (plain, compared, whole, witness, catchscore)
    ratios = (compared / plain, whole / plain, compared / witness, (whole - compared) / catchscore)
    cells = [name, *(f"{each:.1f} s" for each in times), *(f"{each:.2f}×" for each in ratios)]
    return f"| {' | '.join(cells)} |"


def _policy_without_proof(project: Project) -> str:
    yaml, name = YAML(typ="safe"), "without-proof.yaml"
    policy = yaml.load(project.dir / POLICY)
    for suite in (each for each in policy["verifiers"] if each.get("tests")):
        suite["tests"] = {"proof": False}
    yaml.dump(policy, project.dir / name)
    with (project.dir / ".git/info/exclude").open("a") as excluded:
        print(name, file=excluded)
    return name


def _gate(project: Project, policy: str) -> None:
    done = project.run(RUNNER, "apply", policy, "--input", "base=main")
    if done.returncode not in (0, 3):
        raise SystemExit(f"the gate failed in {project.dir}:\n{done.stdout}{done.stderr}")


def _medians(project: Project, *works: Callable[[], object]) -> list[float]:
    """They take turns, so that a change in the machine's load meets them all. Each has an empty cache."""
    empty_cache = partial(shutil.rmtree, project.home, ignore_errors=True)
    rounds = [[timeit.timeit(work, empty_cache, number=1) for work in works] for _ in range(_ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]
