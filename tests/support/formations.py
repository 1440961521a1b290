"""Formations that start an agent only where a test needs one, and ways to read their gates."""

import json
import os
import signal

from runner.service.runs import diff_and_undo

from support.project import STAGES, wait_until

PROBES = [
    {"cmd": f": probe {target}", "attack": {"target": target, "failure_mode": "it breaks"}}
    for target in ("the input", "the output")
]


def lean(project, **keys):
    """Steps play every role that is not given `agent: actor`. A stage's keyword may be its one command."""
    stages = []
    for role in STAGES:
        given = keys.pop(role, {})
        given = {"steps": [given]} if isinstance(given, str) else given
        stages.append({"role": role} | ({} if "agent" in given else {"steps": [f": {role}"]}) | given)
    return {
        "task": "Greet by name",
        "terminal": "process",
        "agents": {"actor": project.actor},
        "stages": stages,
        "adversarial": {"steps": PROBES},
        "verifiers": checking(": first", ": second"),
    } | keys


ACTOR = {"agent": "actor"}
ADVERSARY = ACTOR | {"citations": ["docs/risks.md"]}


def checking(*commands):
    names = ("first", "second", "third")
    return [{"name": name, "steps": [command]} for name, command in zip(names, commands, strict=False)]


def reading(*citations):
    """An agent as the first verifier."""
    first = ACTOR | {"name": "first", "citations": list(citations or ["docs/first.md"])}
    return [first, {"name": "second", "steps": [": second"]}]


def probing(command):
    """An adversary that also runs `command`."""
    return {"steps": [*PROBES, command]}


def broken(result):
    """Each failure's rule and node, once it is certain that the verdict agrees with them."""
    gate = result.data
    assert (gate["verdict"], result.exit_code) == (("FAIL", 1) if gate["failures"] else ("PASS", 0)), gate
    return [(failure["rule"], failure["node"]) for failure in gate["failures"]]


def passes(result):
    assert result.data["failures"] == []
    return broken(result) == []


def message(result):
    return result.data["failures"][0]["message"]


def warned(result, words):
    return any(words in warning for warning in result.data["warnings"])


def ran_again(result):
    return [stage["node"] for stage in result.data["stages"] if stage["superseded"]]


def diff(project):
    return b"".join(diff_and_undo.diff(project.caller, "last")).decode()


def undo(project):
    return diff_and_undo.undo(project.caller, "last")


# A step that tells the test that it was reached and then waits, but only the first time.
PAUSE = 'test -e "$TEST_NOTES/paused" || { touch "$TEST_NOTES/paused"; exec sleep 600; }'


def paused(project, document):
    """The runner's own process, once the document has come to its PAUSE."""
    project.write("doc.yaml", document)
    process = project.start("apply", "doc.yaml")
    wait_until(lambda: (project.notes / "paused").exists() or process.poll() is not None)
    assert process.poll() is None, json.dumps(project.status().data["failures"])
    return process


def crash(project, document):
    """Kill the runner at the PAUSE, once its heartbeat shows that it outlived the writes before that."""
    process, folder = paused(project, document), project.caller.run("last")
    wait_until(lambda: folder.last_beat() > (project.notes / "paused").stat().st_mtime)
    os.kill(process.pid, signal.SIGKILL)
    process.wait()


def outlast_the_run(project):
    """Wait until a file's time would show that the crashed run did not write it."""
    clock, last_beat = project.root / "clock", project.caller.run("last").last_beat()
    wait_until(lambda: clock.write_text("now") and clock.stat().st_ctime > last_beat + 0.4)
