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
from runner.service.runs.prune import prune
from runner.service.verification.verify import verify

from support.formations import ACTOR, lean
from support.gate_sequences import TESTED
from support.gating import branch_off, commit
from support.project import Project
from support.victim import killed

KILLS = int(os.environ.get("FORMATION_CRASH_KILLS", 21))
SEED = os.environ.get("FORMATION_CRASH_SEED", "0")
# Unlike its step, this survives the hang-up when the runner's terminal goes.
DAEMON = "(trap '' HUP; setsid sleep 600 >/dev/null 2>&1 &)"
# A pipeline's servers are started again for the steps that remain, and a court's closing is made again.
REPEATED = ("step/0", "censor", "memorial", "reconcile")
IN_EACH_ROUND = ("modify", "verifier/")
PARTS = ("first", "second")


def step(node, cmd="true", **keys):
    return {"cmd": f'echo {node} >>"$TEST_NOTES/ran"; {cmd}'} | keys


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


def rounds(project):
    """The second round fixes what the first broke."""
    project.cue(
        {"modify": {"run": 'ls "$TEST_ROOT/failed" >answer || echo wrong >answer; sed -i s,/.*/,, answer'}}
    )
    check = step("verifier/first", 'grep failed answer || ! touch "$TEST_ROOT/failed"')
    verifiers = [{"name": "first", "steps": [check]}, {"name": "second", "steps": [step("verifier/second")]}]
    return lean(project, modify=ACTOR, verifiers=verifiers, rounds=3)


def held_in_a_worktree(project):
    """The agent drops a test, and changes nothing in the second round."""
    project.write("tests/kept", "true")
    project.write("tests/dropped", "true")
    project.commit_all()
    project.cue({"modify": {"run": "rm -f tests/dropped; echo 'print(name)' >src/greet.py"}})
    verifiers = [TESTED, {"name": "second", "steps": [step("verifier/second")]}]
    return lean(project, modify=ACTOR, verifiers=verifiers, rounds=2, worktree=True, base="HEAD")


def part(project):
    """The first of two. It is merged with the other in the end."""
    branch_off(project, verifiers=[{"name": name, "steps": [step(f"verifier/{name}")]} for name in PARTS])
    commit(project, {"src/greet.py": "print(name)\n"})
    return project.read("doc.yaml")


SCENARIOS = {
    pipeline: "warn",
    formation: "done",
    failing_formation: "failed",
    court: "done",
    rounds: "done",
    held_in_a_worktree: "awaiting_approval",
    part: "done",
}


def prepare(root, scenario):
    root.mkdir()
    project = Project(root)
    project.write("doc.yaml", scenario(project))
    return project


def executions(project):
    """How often each node was at work, by the word of its steps and agents and not of the runner."""
    ran = project.notes / "ran"
    return Counter(ran.read_text().split() if ran.exists() else ()) + Counter(
        request["node"] for request in project.requests()
    )


def outcome(project):
    result = project.status()
    assert result.kind != "formation" or verify(project.caller.run("last")).problems == ()
    data = json.loads((result.folder / KINDS[result.kind].result_file).read_text())
    steps = json.loads((result.folder / "receipt.json").read_text())["steps"]
    return {
        "status": (data["status"], json.loads((result.folder / "state.json").read_text())["status"]),
        "verdict": data.get("verdict"),
        "failures": [(each["rule"], each["node"]) for each in data.get("failures", ())],
        "rounds": [each["verdict"] for each in data.get("rounds", ())],
        "hold": data.get("hold"),
        "steps": [(each["node"], each["status"], each["exitCode"]) for each in steps],
        "files": project.shell(
            "find . -name .git -prune -o -type f ! -name doc.yaml -exec cksum {} + | sort"
        ),
        **what_follows(project, result),
    }


def what_follows(project, result):
    """The approval of a HOLD with its branch, or the merge of a part."""
    where = {"cwd": project.workspace, "env": project.env}
    if result.status == "awaiting_approval":
        prune(project.caller, keep=1)  # it removes the worktree of a run that died before it began
        branches = project.shell("git for-each-ref --format='%(refname) %(tree)' refs/heads/runner")
        return {"branches": branches, "approved": runner.approve(result.id, **where).data["verdict"]}
    if "part" in result.data:
        other = project.apply(only=PARTS[1:])
        return {"merged": runner.merge([result.folder, other.folder], **where).data["verdict"]}
    return {}


def state_of(project):
    """None if the runner died before the run began."""
    return project.caller.run("last").state() if any(project.home.glob("runs/*/state.json")) else None


def crash_and_recover(project, only, repeated, rng, events, most):
    """Kill the run up to `most` times, and then let it finish. Returns the number of kills."""
    kills, state, finished = 0, None, {}
    while kills < most and not (state and state.status.finished):
        remaining = max(events - len(state.events) if state else events, 5)
        kills += killed(
            project, state is not None, only, rng.randrange(remaining), 10 ** rng.uniform(-5, -1.5)
        )
        for path in project.home.rglob("*.json"):
            json.loads(path.read_bytes())
        if state := state_of(project):
            counts = executions(project)
            done = (node for node in state.nodes if state.outcome(node) in (Outcome.DONE, Outcome.WARN))
            finished = {node: counts[node] for node in done if not node.startswith(repeated)} | finished
    if state is None:
        project.apply(only=only)
    elif state.status.succeeded:
        with pytest.raises(runner.Refused, match="nothing to resume"):
            project.resume()
    else:
        project.resume()
    counts = executions(project)
    assert {node: counts[node] for node in finished} == finished
    assert [(each.cmdline(), each.environ().get("FORMATION_TREE")) for each in project.processes()] == []
    return kills


@pytest.mark.parametrize(("scenario", "status"), SCENARIOS.items())
def test_a_killed_run_ends_as_an_undisturbed_one(tmp_path, scenario, status):
    only = PARTS[:1] if scenario is part else ()
    repeated = IN_EACH_ROUND if scenario in (rounds, held_in_a_worktree) else REPEATED
    undisturbed = prepare(tmp_path / "undisturbed", scenario)
    assert undisturbed.apply(only=only).status == status
    assert set(executions(undisturbed)) <= set(state_of(undisturbed).nodes)
    events, expected = len(state_of(undisturbed).events), outcome(undisturbed)
    assert {expected.get("approved", "PASS"), expected.get("merged", "PASS")} == {"PASS"}
    wanted, trial = -(-KILLS // len(SCENARIOS)), 0
    while wanted:
        trial += 1
        rng = random.Random(f"{SEED} {scenario.__name__} {trial}")
        project = prepare(tmp_path / f"trial-{trial}", scenario)
        try:
            wanted -= crash_and_recover(project, only, repeated, rng, events, min(wanted, rng.randint(1, 3)))
        finally:
            for process in project.processes():
                process.kill()
        assert outcome(project) == expected, f"trial {trial}"
