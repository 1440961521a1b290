"""What the generated workflows say. test_workflow_runs.py runs them."""

import subprocess
import tomllib
from importlib import metadata

import pytest
from ruamel.yaml import YAML

from runner.model.errors import Refused
from runner.service.caller import Caller
from runner.service.setup.scaffold import scaffold
from runner.service.setup.workflows import PINNED_PACKAGES

from support.tools import ROOT, require

yaml = YAML(typ="safe").load
MAKE = {"Makefile": "test:\n"}
MANY = {
    "web/package.json": {"scripts": {"test": "jest"}, "packageManager": "yarn@4.1.0"},
    "web/.nvmrc": "22",
    "go.mod": "",
    "a_test.go": "",
    "core/Cargo.toml": "",
    "pdm.lock": "",
    "test_a.py": "",
    ".gitmodules": "",
}


def init(project, files, ci, folder=".", split=False):
    for name, content in files.items():
        project.write(f"{folder}/{name}", content)
    project.shell("git init -q")
    caller = Caller((project.workspace / folder).resolve(), project.env)
    return " ".join(scaffold(caller, ci=ci, split=split, try_commands=False).notes)


@pytest.mark.parametrize("split", [False, True])
@pytest.mark.parametrize(("files", "folder"), [(MAKE, "."), (MANY, "it's: here")])
def test_githubs_workflows_are_valid_and_no_write_token_meets_the_change(project, files, folder, split):
    init(project, files, "github", folder, split)
    linted = subprocess.run([require("actionlint")], cwd=project.workspace, capture_output=True, text=True)
    assert (linted.returncode, linted.stdout) == (0, "")

    workflows = {path.stem: yaml(path) for path in project.workspace.glob(".github/workflows/*")}
    writers = []
    for workflow in workflows.values():
        for name, job in workflow["jobs"].items():
            if "write" in job.get("permissions", workflow["permissions"]).values():
                writers.append(name)
                assert "checkout" not in str(job["steps"])
                assert str(job["steps"]).count('pip" install') == str(job["steps"]).count("--no-deps") == 2
            assert not any("${{" in step.get("run", "") for step in job["steps"])
    assert sorted(writers) == ["report", "rerun"]
    gate = workflows["formation"]["jobs"]["gate"]
    assert (gate.get("if"), gate.get("needs")) == (("always()", ["plan", "part"]) if split else (None, None))


def test_githubs_job_installs_every_toolchain(project):
    init(project, MANY, "github")
    steps = str(yaml(project.read(".github/workflows/formation.yml"))["jobs"]["gate"]["steps"])
    wanted = ["setup-python", "web/.nvmrc", "setup-go", "pipx install pdm", "corepack enable", "submodules"]
    assert [each for each in wanted if each not in steps] == []


def test_gitlabs_job_installs_the_toolchains_that_its_image_lacks(project):
    init(project, MANY, "gitlab")
    jobs = yaml(project.read(".gitlab-ci.yml"))
    assert jobs[".formation"]["image"].startswith("node:")
    wanted = ["golang-go", "rustup default", "--quiet pdm", "corepack enable", "GIT_SUBMODULE_STRATEGY"]
    assert [each for each in wanted if each not in str(jobs["gate"])] == []


def test_gitlab_jobs_that_a_merge_requests_pipeline_would_lack_are_named(project):
    existing = """
workflow: {rules: [{when: always}]}
plain: {script: !reference [.setup, script]}
on-branches: {only: [branches]}
on-both: {rules: [{if: $CI_COMMIT_BRANCH}, {if: $CI_PIPELINE_SOURCE == "merge_request_event"}]}
"""
    notes = init(project, MAKE | {".gitlab-ci.yml": existing}, "gitlab")
    assert ("pipeline: on-branches." in notes, "its own workflow rules" in notes) == (True, True)
    assert "workflow" not in yaml(project.read(".gitlab/formation.yml"))


def test_a_workflow_installs_the_very_commit_that_wrote_it(project, monkeypatch):
    origin = {"url": "https://example.org/runner.git", "vcs_info": {"vcs": "git", "commit_id": "abc123"}}
    project.write("site/formation_runner-1.dist-info/direct_url.json", origin)
    installed = metadata.Distribution.at(project.workspace / "site/formation_runner-1.dist-info")
    monkeypatch.setattr(metadata, "distribution", lambda name: installed)
    init(project, MAKE, "gitlab")
    source = yaml(project.read(".gitlab-ci.yml"))[".formation"]["variables"]["FORMATION_RUNNER"]
    assert source == "git+https://example.org/runner.git@abc123"


def test_the_address_is_written_into_the_file_for_forks_unless_it_holds_a_login(project):
    project.env["FORMATION_RUNNER"] = "git+https://me:sesame@example.org/runner.git@abc123"
    with pytest.raises(Refused, match="holds a login"):
        init(project, MAKE, "github")
    project.env["FORMATION_RUNNER"] = address = "git+https://example.org/runner.git@abc123"
    init(project, MAKE, "github")
    workflows = [yaml(path) for path in project.workspace.glob(".github/workflows/*")]
    assert [each["env"]["FORMATION_RUNNER"] for each in workflows] == [address] * 2


def test_the_pinned_packages_are_those_that_the_tests_run_with():
    locked = tomllib.loads((ROOT / "uv.lock").read_text())["package"]
    assert set(PINNED_PACKAGES) <= {f"{each['name']}=={each.get('version')}" for each in locked}


@pytest.mark.parametrize(
    ("pyproject", "version"),
    [
        ('[project]\nrequires-python = ">=3.10,<3.12"', {"python-version-file": "app/pyproject.toml"}),
        ('[tool.poetry.dependencies]\npython = "~3.11"', {"python-version-file": "app/pyproject.toml"}),
        ('[project]\nname = "shop"', {"python-version": "3.x"}),
    ],
)
def test_the_jobs_python_is_one_that_the_project_allows(project, pyproject, version):
    for host in ("github", "gitlab"):
        init(project, {"pyproject.toml": pyproject, "test_a.py": ""}, host, "app")
    steps = yaml(project.read(".github/workflows/formation.yml"))["jobs"]["gate"]["steps"]
    assert [step["with"] for step in steps if "setup-python" in step.get("uses", "")] == [version]
    assert ("--directory app /opt/python" in project.read(".gitlab-ci.yml")) == (
        "python-version" not in version
    )
