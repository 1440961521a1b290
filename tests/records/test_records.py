"""Runs that released versions recorded open whole, verify and resume. See record.py."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from runner.service.runs.results import derived_files

from support.records import cast

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name.removesuffix(".tar.xz"))
def unpack(request, project):
    def into_the_project(scenario):
        shutil.rmtree(project.workspace)
        subprocess.run(
            ["tar", "-xpf", request.param, "--strip-components=1", scenario], cwd=project.root, check=True
        )
        return cast(project).caller.run("last")

    return into_the_project


def only_what_was_there(now, then):
    """A later version may add fields."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: only_what_was_there(now[key], then[key]) for key in now if key in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(only_what_was_there, now, then))
    return now


def test_the_first_release_is_among_them():
    assert "0.1.0.tar.xz" in [path.name for path in ARCHIVES]


@pytest.mark.parametrize("scenario", ["pipeline", "formation", "passed", "court"])
def test_the_journal_still_gives_every_field_of_every_file(unpack, scenario):
    folder = unpack(scenario)
    derived = derived_files(folder, folder.state())
    written = {path.name: json.loads(path.read_bytes()) for path in folder.path.glob("*.json")}
    assert only_what_was_there(derived, written) == written
    assert len(written) >= 2


def test_a_pass_still_verifies(project, unpack):
    unpack("passed")
    report = project.json("verify", "last", "--workspace", ".")
    assert (report["verdict"], report["consistent"]) == ("PASS", True)


def test_a_pipeline_resumes(project, unpack):
    folder = unpack("pipeline")
    journal = folder.journal.read_bytes()
    project.write("go", "")
    assert project.resume().status == "warn"
    assert project.read("ran") == "first\nlast\n"
    assert folder.journal.read_bytes().startswith(journal)


def test_a_formation_resumes_and_is_undone(project, unpack):
    unpack("formation")
    project.write("../go", "")
    gate = project.resume().data
    assert (gate["verdict"], gate["resume"]["changed"]) == ("PASS", [])
    assert sorted(each["node"] for each in project.requests()) == [
        "verifier/first",
        "verifier/second",
        "work",
    ]
    assert "+print(2)" in project.command("diff", "last").stdout
    project.command("undo", "last")
    assert project.read("src/greet.py") == "print('hello')\n"


def test_a_court_resumes_and_remembers_its_spending(project, unpack):
    unpack("court")
    spent = project.status().data["treasury"]["used"]
    memorial = project.resume(budget=5000).data
    assert (memorial["status"], memorial["treasury"]["used"]) == ("done", spent)
    assert [review["accept"] for review in memorial["reviews"]] == [False, True]
    assert [each["node"] for each in project.requests()] == [
        "works/report",
        "censor",
        "memorial",
        "reconcile",
    ]
