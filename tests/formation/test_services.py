"""A verifier's `services` and `lock`."""

import glob
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from ruamel.yaml import YAML

import runner
from runner.formation.locks import try_lock
from runner.service.verification.verify import verify
from runner.store.folder import RunFolder
from runner.store.home import Home

from support.formations import ACTOR, broken, lean, message, passes
from support.gating import commit
from support.project import wait_until
from support.tools import ROOT, require, unavailable

LISTEN = f'exec {sys.executable} -m http.server "$WEB_PORT" --bind 127.0.0.1'
IDLE = {"name": "idle", "cmd": "sleep 600", "ready": "true"}


def with_verifier(project, document=None, **keys):
    return lean(
        project, verifiers=[{"name": "first"} | keys, {"name": "b", "steps": [": b"]}], **document or {}
    )


def test_services_start_in_order_and_end_with_the_steps(project):
    web = {"name": "web", "cmd": f'cd "$WEB_DIR"; test -z "$(ls -A)"; echo "$CELL" > file; {LISTEN}'}
    connect = ': > "/dev/tcp/127.0.0.1/$WEB_PORT"'
    client = {"name": "my-client", "cmd": f"{connect}; sleep 600", "ready": 'test "$MY_CLIENT_PORT"'}
    step = {
        "cmd": f'{connect}; grep -x "$CELL" "$FILE"; dirname "$WEB_DIR" > "$TEST_NOTES/folder"',
        "env": {"FILE": "${{ env.WEB_DIR }}/file"},
    }
    result = project.apply(
        with_verifier(project, services=[web, client], matrix={"CELL": [1, 2]}, steps=[step])
    )
    assert passes(result) and verify(RunFolder(result.folder)).passed
    assert project.processes() == []
    assert not os.path.exists((project.notes / "folder").read_text().strip())


@pytest.mark.parametrize(
    ("service", "said"),
    [
        ({"cmd": "exit 3"}, "died: exit code 3"),
        ({"cmd": "sleep 600 &"}, "must stay in the foreground"),
        ({"cmd": "sleep 600", "timeout": "1s"}, "nothing listens on its port"),
        ({"cmd": "sleep 600", "ready": "echo not yet; false", "timeout": "1s"}, "not yet"),
        (
            {"cmd": 'until test -e "$DB_DIR/used"; do sleep 0.01; done; exit 4', "ready": "true"},
            "exit code 4",
        ),
    ],
)
def test_a_service_that_fails_shows_its_log_and_starts_no_round(project, service, said):
    service = service | {"name": "db", "cmd": f"echo the answer is $((6 * 7)); {service['cmd']}"}
    document = {"rounds": 3, "modify": ACTOR}
    steps = ['touch "$DB_DIR/used"; sleep 600']
    result = project.apply(with_verifier(project, document, services=[IDLE, service], steps=steps))
    assert (broken(result), len(result.data["rounds"])) == ([("services", "verifier/first")], 1)
    assert said in message(result)
    assert "the answer is 42" in (result.folder / "memorial.md").read_text()
    assert project.processes() == []


def test_a_test_that_failed_for_lack_of_its_service_is_not_proven(project):
    report = '<testsuite><testcase classname="a" name="%s">%s</testcase></testsuite>'
    script = f"""
        if test -e src/server; then result=; else result='<failure/>'; touch "$WEB_DIR/end"; fi
        printf '{report}' "$(cat tests/name)" "$result" > "$FORMATION_TEST_REPORT"
        test -z "$result" || sleep 600"""
    web = {"name": "web", "cmd": 'until test -e "$WEB_DIR/end"; do sleep 0.01; done', "ready": "true"}
    project.write("tests/name", "old")
    document = {"modify": "touch src/server; echo new > tests/name"}
    result = project.apply(with_verifier(project, document, services=[web], tests=True, steps=[script]))
    assert (result.data["verdict"], result.data["tests"]["proven"]) == ("HOLD", [])


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"services": [IDLE, IDLE | {"name": "IDLE"}], "steps": ["true"]}, "the same name"),
        ({"services": [IDLE | {"name": "a b"}], "steps": ["true"]}, "name"),
        (ACTOR | {"lock": "a", "citations": ["docs/first.md"]}, "has none"),
        ({"onlyNew": True, "tests": True, "steps": ["true"]}, "excuse"),
        ({"onlyNew": True, "steps": [{"cmd": "true", "expect": {"exitCode": 1}}]}, "expect"),
    ],
)
def test_keys_that_cannot_work_are_refused(project, keys, said):
    with pytest.raises(runner.InvalidDocument, match=said):
        project.apply(with_verifier(project, **keys))


def test_waiting_for_a_lock_is_shown_and_is_no_part_of_a_timeout(project):
    lock = try_lock(Home(project.home), "verifier ../port")
    step = {"cmd": 'touch "$TEST_NOTES/ran"', "timeout": "30s"}
    project.write("doc.yaml", with_verifier(project, lock="../port", steps=[step]))
    with (project.root / "output").open("w") as output:
        process = project.start("apply", "doc.yaml", stdout=output, stderr=output)
    wait_until(lambda: "waits for the lock '../port'" in (project.root / "output").read_text())
    assert not (project.notes / "ran").exists()
    lock.release()
    assert process.wait(60) == 0


def test_verifiers_of_one_run_take_turns(project):
    alone = 'mkdir "$TEST_NOTES/busy"; sleep 0.2; rmdir "$TEST_NOTES/busy"'
    assert passes(project.apply(with_verifier(project, lock="a", matrix={"N": [1, 2, 3]}, steps=[alone])))


# It passes only if both stores are empty, and it leaves something in them.
STORES_TEST = """\
import os, subprocess
import shop

def ask(command):
    return subprocess.run(command, shell=True, check=True, capture_output=True, text=True).stdout.strip()

def test_stores():
    assert ask('redis-cli -p "$REDIS_PORT" incr runs') == "1"
    assert ask('psql "$DATABASE_URL" -c "create table runs ()"') == "CREATE TABLE"
    with open(os.environ["TEST_NOTES"] + "/runs", "a") as log:
        print(os.environ["DB_DIR"], file=log)
    assert shop.fee(2) == 4
"""


def test_three_tasks_and_their_copies_each_get_a_real_redis_and_postgresql(project):
    """With the verifier that the guide shows."""
    require("redis-server")
    postgresql = glob.glob("/usr/lib/postgresql/*/bin") or unavailable("PostgreSQL is not installed")
    path = [os.path.dirname(sys.executable), *postgresql, project.env["PATH"]]
    project.env |= {"PATH": os.pathsep.join(path), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    guide = (ROOT / "docs/guides/projects.md").read_text().split("```yaml\n")[1].partition("```")[0]
    tests, _ = YAML(typ="safe").load(guide)["verifiers"]
    edit = "sed -i 's/a + a/a * 2/' shop.py; echo '    assert shop.fee(3) == 6' >> test_shop.py"
    reply = json.dumps({"role": "modify", "verdict": "pass", "findings": ["done"]})
    policy = {
        "extends": "builtin:pull-request",
        "agents": {
            "bot": {"use": "command", "command": ["sh", "-c", f"cat > /dev/null; {edit}; echo '{reply}'"]}
        },
        "verifiers": [tests | {"agent": "checks"}, {"name": "other", "agent": "checks", "steps": ["true"]}],
    }
    files = {"shop.py": "def fee(a):\n    return a + a\n", "test_shop.py": STORES_TEST}
    commit(project, files | {"formation.yaml": policy})

    def task(number):
        return project.json("do", f"Task {number}", "--agent", "bot", "--quick", "--rounds", "1", code=None)

    with ThreadPoolExecutor() as pool:
        gates = list(pool.map(task, range(3)))
    assert [(gate["verdict"], gate["failures"], gate["proof"]["gaps"]) for gate in gates] == [
        ("PASS", [], [])
    ] * 3
    folders = (project.notes / "runs").read_text().split()
    assert len(set(folders)) == len(folders) > 3
    assert not any(map(os.path.exists, folders)) and project.processes() == []
