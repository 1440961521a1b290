"""What is measured. Logs, journal and audit are on throughout."""

import random
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import BIN, RUNNER, Bench, Cost, Row, memory, ratio
from benchmarks.parts import merge
from benchmarks.review_page import review
from benchmarks.tasks import backlog, packages, tasks

HERE = Path(__file__).parent
SCALING = 12


def steps(bench: Bench) -> Iterator[Row]:
    def pipeline(count: int) -> list[str]:
        return [RUNNER, "apply", bench.write(f"{count}.yaml", "steps:\n" + "  - echo hi\n" * count)]

    bench.write(
        "Taskfile.yml", "version: '3'\ntasks:\n  default:\n    cmds:\n" + "      - bash -c 'echo hi'\n" * 1000
    )
    ours, theirs, tenfold = bench.in_turns(pipeline(1000), [str(BIN / "task"), "--silent"], pipeline(10_000))
    yield ratio("1,000 steps of `echo hi`, against Task", ours, theirs, 1.4, 1.0)
    yield ratio("10,000 steps, against 1,000", tenfold, ours, SCALING)


def start(bench: Bench) -> Iterator[Row]:
    bench.write("peer.yaml", "steps:\n  - name: pypyr.steps.shell\n    in: {cmd: echo hi}\n")
    apply = [RUNNER, "apply", bench.write("one.yaml", "steps: [echo hi]\n")]
    commands = ([str(BIN / "pypyr"), "peer", "--log", "50"], apply, [RUNNER, "--help"], [RUNNER, "status"])
    theirs, one_step, usage, status = bench.in_turns(*commands, factor=4)
    yield ratio("A one-step pipeline, against pypyr", one_step, theirs, 2.5, 1.5)
    yield ratio("`runner --help`, against one step of pypyr", usage, theirs, 1.5, 1.0)
    yield ratio("`runner status`, against one step of pypyr", status, theirs, 1.5, 1.0)


def gate(bench: Bench) -> Iterator[Row]:
    bench.write("peer.yaml", "steps:\n  - name: pypyr.steps.shell\n    in: {cmd: echo hi}\n")
    verifiers = [{"name": name, "steps": [f"echo {name}"]} for name in ("one", "two")]
    policy = bench.write("policy.yaml", {"extends": "builtin:pull-request", "verifiers": verifiers})
    _commit_files(bench, range(10))
    _commit_files(bench, range(10, 20))
    apply = [RUNNER, "apply", policy, "--input", "base=HEAD~1"]
    theirs, ours = bench.in_turns([str(BIN / "pypyr"), "peer", "--log", "50"], apply, factor=4)
    yield ratio(
        "The pull-request gate with trivial verifiers, against one step of pypyr", ours, theirs, 4.5, 2.5
    )


def audit(bench: Bench) -> Iterator[Row]:
    probes = [
        {"cmd": f"echo {each}", "attack": {"target": each, "failure_mode": "it breaks"}} for each in "ab"
    ]
    stages = ("split", "path", "plan", "isolate", "modify", "work")
    formation = {
        "stages": [{"role": role, "steps": [f"echo {role}"]} for role in stages],
        "adversarial": {"steps": probes},
        "verifiers": [{"name": name, "steps": [f"echo {name}"]} for name in ("one", "two")],
    }
    apply = [RUNNER, "apply", bench.write("formation.yaml", formation)]
    hash_all = ["bash", "-c", "find files -type f -print0 | xargs -0 sha256sum"]
    costs, made = {}, 0
    for count in (10_000, 20_000, 100_000):
        _commit_files(bench, range(made, count))
        made = count
        # With a fresh home, each run hashes and copies every file, as the first one in a workspace does.
        costs[count], theirs = bench.in_turns(apply, hash_all, before=lambda: _clear_home(bench))
        if count > 10_000:
            yield ratio(
                f"A nine-role formation over {count:,} files, against `sha256sum`",
                costs[count],
                theirs,
                3.3 if count == 20_000 else 3,
                1.5,
            )
    yield ratio("100,000 files, against 10,000", costs[100_000], costs[10_000], SCALING)
    yield memory("Peak memory at 100,000 files", costs[100_000], 300)


def output(bench: Bench) -> Iterator[Row]:
    def printing(megabytes: int) -> str:
        return f"head -c {megabytes}000000 < <(yes 'a line of about the length that a test runner prints')"

    def pipeline(megabytes: int, **keys: object) -> list[str]:
        step = {"cmd": printing(megabytes)} | ({"expect": {"notMatch": r"^FAILED \w+"}} if keys else {})
        return [RUNNER, "apply", bench.write(f"{megabytes}.yaml", {"steps": [step], **keys})]

    loop = [sys.executable, str(HERE / "read_loop.py"), printing(200)]
    ours, theirs, tenth = bench.in_turns(pipeline(200), loop, pipeline(20), before=lambda: _clear_home(bench))
    yield ratio("200 MB of output, against a bare read loop", ours, theirs, 2, 1.2)
    yield ratio("200 MB of output, against 20 MB", ours, tenth, SCALING)
    bench.env["TOKEN"] = "a-secret-to-mask"
    yield memory(
        "Peak memory at 1 GB of output, matched and masked",
        bench.once(pipeline(1000, secrets=["TOKEN"])),
        150,
    )


def archive(bench: Bench) -> Iterator[Row]:
    bench.once([RUNNER, "apply", bench.write("one.yaml", "steps: [echo hi]\n")])
    (run,) = (bench.home / "runs").iterdir()
    costs, made = [], 1
    for count in (100, 1000):
        for number in range(made, count):
            shutil.copytree(run, run.with_name(f"19700101-000000-{number:09}"))
        made = count
        costs += bench.in_turns([RUNNER, "status"], factor=4)
    yield ratio("`runner status` with 1,000 archived runs, against 100", costs[1], costs[0], SCALING)
    with bench.serving([RUNNER, "serve", "--port", "0"]) as address:
        page, route = (bench.fetch(address, path) for path in ("/runs", "/court/api/memorials"))
    yield Row("The panel's list of 1,000 runs: the page", "", "", page * 1000, 200, unit=" ms")
    yield Row("The panel's list of 1,000 runs: as JSON", "", "", route * 1000, 200, unit=" ms")


def court(bench: Bench) -> Iterator[Row]:
    document = {
        "edict": "Keep every office busy for a second.",
        "agent": {"use": "command", "command": ["bash", str(HERE / "agent.sh")]},
        "maxParallel": 6,
        "bureauMaxParallel": 24,
        "crewLimit": 24,
    }
    (ours,) = bench.in_turns([RUNNER, "apply", bench.write("court.yaml", document)])
    # triage, draft, review, assign, bureau, report, censorate beside the draft memorial, reconcile
    yield ratio("A full parallel court, against its critical path", ours, Cost(8, 0), 1.25, 1.05)


def _commit_files(bench: Bench, numbers: range) -> None:
    source = random.Random(numbers.start)
    for number in numbers:
        path = (
            bench.workspace / "files" / f"{number // 5000:02}" / f"{number // 50 % 100:02}" / f"{number}.txt"
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(source.randbytes(source.randrange(1500, 2600)).hex())
    bench.commit()


def _clear_home(bench: Bench) -> None:
    shutil.rmtree(bench.home, ignore_errors=True)


CASES = {
    case.__name__: case
    for case in (steps, start, gate, audit, output, archive, court, tasks, backlog, packages, merge, review)
}
