import subprocess
import sys

import pytest

from support.project import RUNNER
from support.running import TERMINALS, one_step

PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


def test_more_output_than_the_memory_allowed(project):
    size = 160_000_000
    project.env |= {"TOKEN": "s3cr3t-value", "LINE": "x" * 999}
    cmd = f'(yes "$LINE" || true) | head -c {size}; echo "$TOKEN" END'
    step = {"cmd": cmd, "expect": {"match": "END$", "notMatch": "FAILED"}}
    project.write("doc.yaml", {"terminal": "process", "secrets": ["TOKEN"], "steps": [step]})
    command = [sys.executable, "-Sc", PEAK, *RUNNER, "apply", "doc.yaml"]
    assert int(subprocess.check_output(command, cwd=project.workspace, env=project.env)) < 150_000_000
    result = project.status()
    [row] = result.data["steps"]
    assert (len(row["output"]), row["output"][-9:]) == (262144, "\n*** END\n")
    log = result.folder / row["log"]
    assert log.stat().st_size > size
    log.unlink()


@pytest.mark.parametrize(("keep", "tail"), [(0, ""), (4, "界"), (6, "世界"), (100, "ab世界")])
def test_the_receipt_keeps_whole_characters_of_the_tail(project, keep, tail):
    step = one_step(project, {"cmd": "printf ab世界", "expect": {"match": "^ab"}}, maxOutputBytes=keep)
    assert (step["status"], step["output"]) == ("done", tail)


def test_a_log_has_a_header_and_the_whole_output(project):
    result = project.apply({"maxOutputBytes": 1, "steps": [{"name": "../Say it/", "cmd": "echo a\necho b"}]})
    header, _, body = (result.folder / "00-say-it.log").read_text().partition("# ---\n")
    assert body == "a\nb\n"
    assert header.startswith(
        f"# run: {result.id}\n# step: ../Say it/\n# command: echo a\n#   echo b\n# cwd: {project.workspace}\n"
    )
    assert "# shell: " in header
    assert "# time: " in header


@pytest.mark.parametrize("key", ["match", "notMatch"])
def test_an_expression_that_backtracks_for_ever_fails_its_step(project, key):
    step = one_step(project, {"cmd": f"echo {'a' * 60}b", "expect": {key: "^(a+)+$"}}, timeout="1s")
    assert step["status"] == "failed"
    assert step["timedOut"] or "took too long" in step["reason"]


@pytest.mark.parametrize("terminal", TERMINALS)
def test_endless_output_cannot_hold_off_the_timeout(project, terminal):
    step = one_step(project, "yes", timeout="100ms", terminal=terminal)
    assert step["timedOut"]
    (project.status().folder / step["log"]).unlink()
