"""SIGKILL at random moments, of first runs and of resumes.

FORMATION_CRASH_KILLS=500 pytest tests/crash   is the full test; FORMATION_CRASH_SEED picks other moments.
"""

import json
import os
import random
from collections import Counter

import pytest

import runner
from runner.kinds import KINDS
from runner.model.status import Outcome

from support.project import Project
from support.victim import killed

KILLS = int(os.environ.get("FORMATION_CRASH_KILLS", 16))
SEED = os.environ.get("FORMATION_CRASH_SEED", "0")
# Unlike its step, this survives the hang-up when the runner's terminal goes.
DAEMON = "(trap '' HUP; setsid sleep 600 >/dev/null 2>&1 &)"
# A pipeline's servers are started again for the steps that remain, and a court's closing is made afresh.
AFRESH = ("step/0", "censor", "memorial", "reconcile")


def step(node, cmd="true", **keys):
    return {"cmd": f'echo {node} >>"$TEST_ROOT/ran"; {cmd}'} | keys


def pipeline(project):
    return {
        "steps": [
            step("step/0", DAEMON, keepAlive=True),
            step("step/1", "seq 20000; echo made >made", expect={"match": "^20000$"}),
            step("step/2", f"{DAEMON}; sleep 0.02"),
            step("step/3", "false", retries=1, allowFail=True),
            step("step/4", **{"if": "false"}),
            step("step/5", "cat made"),
        ],
        "finally": [step("finally/6")],
    }


def formation(project, check="grep -r name src"):
    project.commit_all()
    project.cue({"modify": {"run": f"{DAEMON}; echo 'print(name)' >src/greet.py"}})
    return project.formation(
        modify={"writes": ["src/"]},
        work={"agent": "checks", "steps": [step("work", f"{DAEMON}; echo built >built")]},
        verifiers=[
            {"name": "first", "citations": ["docs/first.md"]},
            {"name": "second", "agent": "checks", "steps": [step("verifier/second", check)]},
        ],
    )


def failing_formation(project):
    return formation(project, check="grep -r absent src")


def court(project):
    project.cue({"ministry at works": {"run": f"{DAEMON}; echo quick >src/greet.py"}})
    return project.court(offices={"war": {"steps": [step("war/steps")]}})


def prepare(root, scenario):
    root.mkdir()
    project = Project(root)
    project.write("doc.yaml", scenario(project))
    return project


def executions(project):
    """How often each node was at work, by the word of its steps and agents and not of the runner."""
    ran = project.root / "ran"
    return Counter(ran.read_text().split() if ran.exists() else ()) + Counter(
        request["node"] for request in project.requests()
    )


def outcome(project):
    result = project.status()
    data = json.loads((result.folder / KINDS[result.kind].result_file).read_text())
    steps = json.loads((result.folder / "receipt.json").read_text())["steps"]
    return {
        "status": (data["status"], json.loads((result.folder / "state.json").read_text())["status"]),
        "verdict": data.get("verdict"),
        "failures": [(each["rule"], each["node"]) for each in data.get("failures", ())],
        "steps": [(each["node"], each["status"], each["exitCode"]) for each in steps],
        "files": project.shell(
            "find . -name .git -prune -o -type f ! -name doc.yaml -exec cksum {} + | sort"
        ),
    }


def state_of(project):
    """None if the runner died before the run began."""
    return project.caller.run("last").state() if any(project.home.glob("runs/*/state.json")) else None


def crash_and_recover(project, rng, events, most):
    """Kill the run up to `most` times, and then let it finish. Returns the number of kills."""
    kills, state, finished = 0, None, {}
    while kills < most and not (state and state.status.finished):
        remaining = max(events - len(state.events) if state else events, 5)
        kills += killed(project, state is not None, rng.randrange(remaining), 10 ** rng.uniform(-5, -1.5))
        for path in project.home.rglob("*.json"):
            json.loads(path.read_bytes())
        if state := state_of(project):
            counts = executions(project)
            done = (node for node in state.nodes if state.outcome(node) in (Outcome.DONE, Outcome.WARN))
            finished = {node: counts[node] for node in done if not node.startswith(AFRESH)} | finished
    if state is None:
        project.apply()
    elif state.status.succeeded:
        with pytest.raises(runner.Refused, match="nothing to resume"):
            project.resume()
    else:
        project.resume()
    counts = executions(project)
    assert {node: counts[node] for node in finished} == finished
    assert [(each.cmdline(), each.environ().get("FORMATION_TREE")) for each in project.processes()] == []
    return kills


@pytest.mark.parametrize(
    ("scenario", "status"),
    [(pipeline, "warn"), (formation, "done"), (failing_formation, "failed"), (court, "done")],
)
def test_a_killed_run_ends_as_an_undisturbed_one(tmp_path, scenario, status):
    undisturbed = prepare(tmp_path / "undisturbed", scenario)
    assert undisturbed.apply().status == status
    expected, events = outcome(undisturbed), len(state_of(undisturbed).events)
    assert set(executions(undisturbed)) <= set(state_of(undisturbed).nodes)
    wanted, trial = -(-KILLS // 4), 0
    while wanted:
        trial += 1
        rng = random.Random(f"{SEED} {scenario.__name__} {trial}")
        project = prepare(tmp_path / f"trial-{trial}", scenario)
        try:
            wanted -= crash_and_recover(project, rng, events, min(wanted, rng.randint(1, 3)))
        finally:
            for process in project.processes():
                process.kill()
        assert outcome(project) == expected, f"trial {trial}"
