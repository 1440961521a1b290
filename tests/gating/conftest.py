import shutil

import pytest

from support.project import Project


@pytest.fixture(scope="session")
def passed_once(tmp_path_factory):
    """A project with one formation that passed, which tests read and never change."""
    project = Project(tmp_path_factory.mktemp("passed"))
    verifiers = [
        {"name": "read", "citations": ["docs/first.md"]},
        {"name": "ran", "steps": ["echo all is well"]},
    ]
    project.write("doc.yaml", project.formation(verifiers=verifiers))
    project.write(".gitignore", "*.log\n")
    project.write("tracked.log", "ignored by name, but tracked\n")
    project.commit_all()
    project.shell("git add -f tracked.log; git commit -q -m log")
    assert project.apply().data["verdict"] == "PASS"
    return project


@pytest.fixture
def copy(passed_once, project):
    """That run's folder, as another machine has it."""
    return shutil.copytree(passed_once.status().folder, project.root / "downloaded")
