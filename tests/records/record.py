"""Keeps this version's runs for later versions to open: uv run python tests/records/record.py

An archive is never written again. Each holds one scenario of one release: a home and a workspace.
"""

import sys
import tarfile
import tempfile
from pathlib import Path

from runner.model.version import VERSION

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.gating import branch_off, commit
from support.project import Project
from support.proof import FEE, fee_test, shop_change
from support.records import ACTOR, cast
from support.tasks import FIX, do, with_policy


def pipeline(project):
    steps = ["echo first | tee -a ran", {"cmd": "false", "allowFail": True}, "test -e go", "echo last >> ran"]
    project.apply({"steps": steps, "finally": ["echo tidy"]})


def formation(project):
    project.cue(
        {
            "any": {"tokens": 10},
            "adversarial work": {"set": {"dispatch": [{"focus": "an empty name"}]}},
            "plan work": {"omit": ["findings"]},
            "modify": {"run": "echo 'print(2)' >> src/greet.py"},
        }
    )
    project.apply(project.formation(agent=ACTOR, work={"steps": ['test -e "$TEST_ROOT/go"']}))


def passed(project):
    project.apply(project.formation(agent=ACTOR, modify={"steps": ["echo new > src/new.txt"]}))


def court(project):
    veto = {"set": {"accept": False, "opinions": ["Measure first"]}}
    project.cue({"any": {"tokens": 10}, "review": [veto, {}], "works/report": {"tokens": 1000}})
    project.apply(project.court(agent=ACTOR, bureaus=True, tokenBudget=1000))


def pull_request(project):
    """It fails until the file `go` exists, and its `isolate` writes a file that can be undone."""
    verifiers = [
        {"name": "tests", "steps": ['test -e "$TEST_ROOT/go"']},
        {"name": "lint", "steps": ["test -s src/greet.py"]},
    ]
    project.shell("git init -q -b main --template=")
    branch_off(project, verifiers=verifiers, stages=[{"role": "isolate", "steps": ["echo built > built"]}])
    commit(project, {"src/greet.py": "print('hello, you')\n"})
    project.apply()


def signed(project):
    project.shell("git init -q -b main --template=")
    branch_off(project)
    commit(project, {"src/greet.py": "print('hello, you')\n", "pytest.ini": "[pytest]\n"})
    project.apply()
    project.shell("cd ..; openssl genpkey -algorithm ed25519 -out key.pem")
    project.shell("cd ..; openssl pkey -in key.pem -pubout -out home/public.pem")
    project.command("attest", "last", "--key", "../key.pem")


TAP = {"name": "tests", "tests": {"format": "tap"}, "steps": ["sh tests/run.sh"]}
LINT = {"name": "lint", "steps": ["test -s src/greet.py"]}
TEST = 'grep -q {0} src/greet.py && echo "ok - says {0}" || echo "not ok - says {0}"\n'


def drop_a_test(project):
    """A pull request that breaks the code, and removes the test that would show it."""
    project.shell("git init -q -b main --template=")
    project.write("tests/run.sh", "echo 1..2\n" + TEST.format("print") + TEST.format("hello"))
    branch_off(project, verifiers=[TAP, LINT])
    commit(project, {"src/greet.py": "print('bye')\n", "tests/run.sh": "echo 1..1\n" + TEST.format("print")})


def held(project):
    drop_a_test(project)
    project.apply()


def merged(project):
    """The home has both parts, and their merged run, which was approved."""
    drop_a_test(project)
    parts = [project.apply(only=[name]).folder for name in ("tests", "lint")]
    project.command("merge", *parts, code=3)
    project.command("approve", "last", "--note", "It says goodbye now")


def rounds(project):
    """The budget runs out in the second of three rounds."""
    tries = [{"run": f"echo {word} > src/new.txt", "tokens": 600} for word in ("wrong", "right")]
    project.cue({"modify": tries})
    work = {"steps": ["grep right src/new.txt"]}
    project.apply(project.formation(agent=ACTOR, rounds=3, work=work, tokenBudget=1000))


def task(project):
    """Its tests fail until the file `go` exists, so its worktree is kept."""
    project.shell("git init -q -b main --template=")
    tests = TAP | {"steps": ['test -e "$TEST_ROOT/go"', *TAP["steps"]]}
    project.write("tests/run.sh", "echo 1..1\n" + TEST.format("print"))
    with_policy(project, agents={"bot": ACTOR}, verifiers=[tests, LINT])
    project.cue({"modify": {"run": FIX}})
    do(project, rounds=1)


def gaps(project):
    """It is held for a function that its test does not check, and its linter fails as on the base."""
    project.shell("git init -q -b main --template=")
    tests = {
        "name": "tests",
        "tests": {"format": "tap", "proof": "hold"},
        "steps": ["python3 -SB -m tests.run"],
    }
    lint = {"name": "lint", "onlyNew": True, "steps": ["echo 'shop.py:1: no docstring'; false"]}
    shop_change(project, FEE, fee_test("shop.fee(3)"), policy={"verifiers": [tests, lint]})
    project.apply()


def delivered(project):
    """A task that has passed, and has its branch."""
    project.shell("git init -q -b main --template=")
    project.write("tests/run.sh", "echo 1..1\n" + TEST.format("print"))
    with_policy(project, agents={"bot": ACTOR}, verifiers=[TAP, LINT])
    project.cue({"modify": {"run": FIX}})
    do(project)


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


SCENARIOS = (pipeline, formation, passed, court, pull_request, signed, held, merged, rounds, task)
for scenario in (*SCENARIOS, gaps, delivered):
    path = Path(__file__).with_name(VERSION) / f"{scenario.__name__}.tar.xz"
    if path.exists():
        continue
    path.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="record-") as root:
        scenario(project := cast(Project(Path(root))))
        with tarfile.open(path, "x:xz") as archive:
            for folder in (project.home, project.workspace):
                archive.add(folder, folder.name, filter=anonymous)
