"""Keeps this version's runs for later versions to open: uv run python tests/records/record.py

An archive is never written again. It holds a folder for each scenario, with a home and a workspace.
"""

import sys
import tarfile
import tempfile
from pathlib import Path

from runner.model.version import VERSION

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.project import Project
from support.records import ACTOR, cast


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


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


with tarfile.open(Path(__file__).with_name(f"{VERSION}.tar.xz"), "x:xz") as archive:
    for scenario in (pipeline, formation, passed, court):
        with tempfile.TemporaryDirectory(prefix="record-") as root:
            scenario(project := cast(Project(Path(root))))
            for folder in (project.home, project.workspace):
                archive.add(folder, f"{scenario.__name__}/{folder.name}", filter=anonymous)
